// Who sends to whom: tiles over the exchange of their chip, or chips over links.

const TRAFFIC = {
  tiles: { ...data.traffic, noun: "tile" },
  chips: { unit: 1, side: report.target.ipus, noun: "chip",
    cells: report.links.filter((link) => link.bytes).map(({ from, to, bytes }) => [from, to, bytes])
      .sort((a, b) => a[0] - b[0] || a[1] - b[1]) },
};
const shownTraffic = () => TRAFFIC[byId("traffic-kind").value];

function trafficNote({ cells, unit, noun }) {
  const { link_out: overLinks, host_out: toHost } = report.off_chip;
  if (noun === "chip") {
    return `Tiles sent ${bytesText(overLinks)} to other chips, over ${plural(cells.length, "link")}. ` +
      "A message counts on each link of its route.";
  }
  const within = cells.length
    ? `${plural(cells.length, "pair")} of ${unit > 1 ? `groups of ${unit} ` : ""}tiles.`
    : !report.bytes_sent ? "No tile sends anything."
      : overLinks || toHost ? "Nothing is sent within a chip." : "The trace names no receivers.";
  return within + (overLinks ? ` ${bytesText(overLinks)} go to other chips.` : "") +
    (toHost ? ` ${bytesText(toHost)} go to the host.` : "");
}

function drawTraffic() {
  const [pen, area] = prepare("traffic", { left: 76, top: 6, right: 18, bottom: 22 });
  const { cells, side, unit } = shownTraffic();
  const amounts = cells.map(([, , bytes]) => bytes);
  const [least, most] = [cells.length ? smallest(amounts) : 0, largest(amounts)];
  const [width, height] = [area.width / side, area.height / side];
  const shades = Array.from({ length: 33 }, (_, at) => rampColour(at / 32));
  box(pen, colour("page"), area.left, area.top, area.width, area.height);
  for (const [from, to, bytes] of cells) {
    const share = most > least ? Math.log(bytes / least) / Math.log(most / least) : 0.2;
    box(pen, shades[Math.round(32 * share)], area.left + to * width, area.top + from * height,
      Math.max(width, 2), Math.max(height, 2));
  }
  for (const end of ticks(0, side * unit - 1, 5)) {
    const share = (end + 0.5) / (side * unit);
    caption(pen, `from ${end}`, area.left - 5, area.top + share * area.height, "right");
    caption(pen, `to ${end}`, area.left + share * area.width, area.top + area.height + 12);
  }
  byId("traffic-note").textContent = trafficNote(shownTraffic());
  byId("traffic-least").textContent = bytesText(least);
  byId("traffic-most").textContent = bytesText(most);
}

function trafficMarks() {
  const traffic = shownTraffic();
  const { cells, side, unit, noun } = traffic;
  const name = (at) => (unit > 1 ? `${noun}s ${at * unit}-${(at + 1) * unit - 1}` : `${noun} ${at}`);
  traffic.marks ??= cells.map(([from, to, bytes]) => ({
    x: (to + 0.5) / side,
    y: (from + 0.5) / side,
    describe: () => ({
      lines: [`From ${name(from)} to ${name(to)}`, plural(bytes, "byte")],
      tile: indexOfTile.get(from * (noun === "chip" ? report.target.tiles : unit)),
    }),
  }));
  return traffic.marks;
}

function probeTraffic(place) {
  const { width, height } = byId("traffic").area;
  const reach = Math.max(6, Math.hypot(width, height) / shownTraffic().side / 2);
  return nearestTo("traffic", trafficMarks(), place, reach)?.describe();
}

function wireTraffic() {
  const choice = byId("traffic-kind");
  choice.hidden = !TRAFFIC.chips.cells.length;
  choice.value = !choice.hidden && !TRAFFIC.tiles.cells.length ? "chips" : "tiles";
  choice.addEventListener("change", drawTraffic);
  explore("traffic", probeTraffic, trafficMarks);
}
