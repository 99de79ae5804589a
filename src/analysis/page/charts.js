// The floor plan, the traffic map, the roofline and memory by tile.

const METRICS = {
  "compute cycles": [(index) => totals.compute[index], count],
  "sync cycles": [(index) => totals.sync[index], count],
  "exchange cycles": [(index) => totals.exchange[index], count],
  "instructions": [(index) => totals.instructions[index], count],
  "FLOP": [(index) => totals.flop[index], count],
  "bytes sent": [(index) => totals.bytes_sent[index], bytesText],
  "bytes received": [(index) => totals.bytes_received[index], bytesText],
  "barriers held": [(index) => totals.barriers[index], count],
  "memory used": [memoryOf, bytesText],
};

// Eight columns, each four tiles wide, stand on either side of the exchange's spine.
const FLOOR = { rows: 23, spine: 2, columnPitch: 4.5, width: 35.5, height: 48 };
const floorCells = data.places.map(([side, row, column, across]) => ({
  x: column * FLOOR.columnPitch + across,
  y: side ? FLOOR.rows + FLOOR.spine + row : FLOOR.rows - 1 - row,
}));

function tileOnFloor(logical) {
  const tile = state.chip * report.target.tiles + logical;
  return logical >= 0 && logical < report.target.tiles ? indexOfTile.get(tile) : undefined;
}

function drawFloor() {
  const [pen, area] = prepare("floor", { left: 2, top: 2, right: 2, bottom: 2 });
  const [measure, format] = METRICS[byId("metric").value];
  const lane = currentLane();
  const values = Array.from({ length: lane.count }, (_, row) => measure(lane.first + row));
  const [least, most] = [lane.count ? smallest(values) : 0, largest(values)];
  const [width, height] = [area.width / FLOOR.width, area.height / FLOOR.height];
  const snap = (length) => Math.round(length * devicePixelRatio) / devicePixelRatio;
  const rectangle = ({ x, y }) => {
    const [left, top] = [snap(area.left + x * width), snap(area.top + y * height)];
    return [left, top, snap(area.left + (x + 1) * width) - left - 1,
      snap(area.top + (y + 1) * height) - top - 1];
  };
  const unused = colour("sync");
  floorCells.forEach((cell, logical) => {
    const index = tileOnFloor(logical);
    const share = most > least ? (measure(index) - least) / (most - least) : 0.2;
    box(pen, index === undefined ? unused : rampColour(share), ...rectangle(cell));
  });
  caption(pen, "exchange spine", area.left + area.width / 2, area.top + area.height / 2);
  if (lane.count) {
    pen.strokeStyle = colour("mark");
    pen.lineWidth = 2;
    pen.strokeRect(...rectangle(floorCells[data.tiles[state.tile] % report.target.tiles]));
  }
  byId("floor-least").textContent = format(least);
  byId("floor-most").textContent = format(most);
}

function probeFloor({ x, y }) {
  const holds = (cell) =>
    Math.floor(x * FLOOR.width - cell.x) === 0 && Math.floor(y * FLOOR.height - cell.y) === 0;
  const tile = tileOnFloor(floorCells.findIndex(holds));
  if (tile === undefined) return undefined;
  const [measure, format] = METRICS[byId("metric").value];
  return { tile, lines: [`Tile ${data.tiles[tile]}`, `${byId("metric").value}: ${format(measure(tile))}`] };
}

function drawTraffic() {
  const [pen, area] = prepare("traffic", { left: 68, top: 6, right: 14, bottom: 22 });
  const { cells, side, unit } = data.traffic;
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
  for (const tile of ticks(0, side * unit - 1, 5)) {
    const share = (tile + 0.5) / (side * unit);
    caption(pen, `from ${tile}`, area.left - 5, area.top + share * area.height, "right");
    caption(pen, `to ${tile}`, area.left + share * area.width, area.top + area.height + 12);
  }
  byId("traffic-note").textContent = !cells.length ? "no tile sends to another"
    : `${plural(cells.length, "pair")}${unit > 1 ? ` of groups of ${unit}` : ""}`;
  byId("traffic-least").textContent = bytesText(least);
  byId("traffic-most").textContent = bytesText(most);
}

function probeTraffic({ x, y }) {
  const { cells, side, unit } = data.traffic;
  const name = (at) => (unit > 1 ? `tiles ${at * unit}-${(at + 1) * unit - 1}` : `tile ${at}`);
  let [nearest, reach] = [undefined, Math.max(0.71, side / 80)];
  for (const cell of cells) {
    const distance = Math.hypot(cell[0] + 0.5 - y * side, cell[1] + 0.5 - x * side);
    if (distance < reach) [nearest, reach] = [cell, distance];
  }
  if (!nearest) return undefined;
  const [from, to, bytes] = nearest;
  return { lines: [`From ${name(from)} to ${name(to)}`, plural(bytes, "byte")],
    tile: indexOfTile.get(from * unit) };
}

// Both axes are powers of ten. A step that receives nothing stands at the right-hand edge.
function layOutRoofline() {
  const { peak_flop_per_s: peaks, peak_bytes_per_s: bandwidth } = report.rates;
  const dots = report.steps.filter((step) => step.flop > 0 && step.cycles > 0).map((step) => ({
    step,
    intensity: step.flop / step.bytes_received,
    rate: (step.flop * report.target.clock_hz * report.tiles) /
      (step.compute + step.sync + step.exchange),
  }));
  const finite = dots.map((dot) => dot.intensity).filter(Number.isFinite).concat(0.5, 200);
  const rates = dots.map((dot) => dot.rate).concat(Object.values(peaks), peaks.fp32 / 50);
  const decades = (values) =>
    [Math.floor(Math.log10(smallest(values))), Math.ceil(Math.log10(largest(values) * 1.5))];
  const [across, up] = [decades(finite), decades(rates)];
  const share = (value, [low, high]) => Math.min((Math.log10(value) - low) / (high - low), 1);
  return { peaks, bandwidth, dots, across, up,
    x: (intensity) => share(intensity, across), y: (rate) => 1 - share(rate, up) };
}

function drawRoofline() {
  const [pen, area] = prepare("roofline", { left: 84, top: 8, right: 16, bottom: 22 });
  if (!report.tiles) return;
  const plot = layOutRoofline();
  const x = (intensity) => area.left + plot.x(intensity) * area.width;
  const y = (rate) => area.top + plot.y(rate) * area.height;
  for (let power = plot.across[0]; power <= plot.across[1]; power++) {
    box(pen, colour("line"), x(10 ** power), area.top, 1, area.height);
    caption(pen, power < 0 ? (10 ** power).toFixed(-power) : scaled(10 ** power, ""),
      x(10 ** power), area.top + area.height + 12);
  }
  for (let power = plot.up[0]; power <= plot.up[1]; power++) {
    box(pen, colour("line"), area.left, y(10 ** power), area.width, 1);
    caption(pen, scaled(10 ** power, "FLOP/s"), area.left - 6, y(10 ** power), "right");
  }
  const lowest = Math.max(10 ** plot.across[0], 10 ** plot.up[0] / plot.bandwidth);
  pen.strokeStyle = colour("exchange");
  pen.lineWidth = 2;
  for (const [format, peak] of Object.entries(plot.peaks)) {
    pen.beginPath();
    pen.moveTo(x(lowest), y(lowest * plot.bandwidth));
    pen.lineTo(x(peak / plot.bandwidth), y(peak));
    pen.lineTo(x(Infinity), y(peak));
    pen.stroke();
    caption(pen, format, x(Infinity) - 4, y(peak) - 8, "right");
  }
  pen.strokeStyle = colour("card");
  for (const { step, intensity, rate } of plot.dots) {
    pen.beginPath();
    pen.arc(x(intensity), y(rate), 4 + 5 * Math.sqrt(step.share), 0, 2 * Math.PI);
    pen.fillStyle = colour("compute");
    pen.fill();
    pen.stroke();
  }
  for (const { step, intensity, rate } of plot.dots.slice(0, 1)) {
    caption(pen, step.name, x(intensity) - 12, y(rate), "right", colour("ink"));
  }
  if (!plot.dots.length) {
    caption(pen, "no floating-point work", area.left + area.width / 2, area.top + area.height * 0.8);
  }
}

function probeRoofline({ x, y }) {
  const plot = layOutRoofline();
  const dot = plot.dots.find(({ intensity, rate }) =>
    Math.hypot(plot.x(intensity) - x, plot.y(rate) - y) < 0.04);
  if (!dot) return undefined;
  const intensity = dot.step.bytes_received
    ? `${dot.intensity.toPrecision(3)} FLOP for each byte` : "receives nothing";
  return { lines: [dot.step.name, scaled(dot.rate, "FLOP/s"), intensity] };
}

function drawMemory() {
  const [pen, area] = prepare("memory", { ...TIME_MARGINS, top: 8 });
  const lane = currentLane();
  const used = Array.from({ length: lane.count }, (_, row) => memoryOf(lane.first + row));
  const limit = report.memory.tile_bytes;
  const fullest = largest(used);
  byId("memory-note").textContent = !data.code.length ? "The trace has no account of memory."
    : `The fullest tile uses ${bytesText(fullest)} of its ${bytesText(limit)}.`;
  if (!fullest) return;
  const top = fullest > limit / 2 ? Math.max(limit, fullest) : Math.max(1.15 * fullest, 1024);
  const y = (bytes) => area.top + area.height * (1 - bytes / top);
  for (const kib of ticks(0, top / 1024, 5)) {
    box(pen, colour("line"), area.left, y(1024 * kib), area.width, 1);
    caption(pen, `${kib} KiB`, area.left - 9, y(1024 * kib), "right");
  }
  const x = (row) => area.left + Math.floor((row * area.width) / lane.count);
  const fills = MEMORY_USES.map((use) => [data[use], colour(use)]);
  const gap = area.width / lane.count >= 5 ? 1 : 0;
  for (let row = 0; row < lane.count; row++) {
    let below = 0;
    for (const [bytes, fill] of fills) {
      const above = below + (bytes[lane.first + row] ?? 0);
      box(pen, fill, x(row), y(above), Math.max(x(row + 1) - x(row) - gap, 1), y(below) - y(above));
      below = above;
    }
  }
  if (top === limit) box(pen, colour("mark"), area.left, y(limit), area.width, 1);
  for (const row of ticks(0, lane.count - 1, area.width / 90)) {
    caption(pen, `tile ${data.tiles[lane.first + row]}`, x(row + 0.5), area.top + area.height + 13);
  }
}

function probeMemory({ x }) {
  const tile = currentLane().first + Math.floor(x * currentLane().count);
  if (!memoryOf(tile)) return undefined;
  const uses = MEMORY_USES.map((use) => `${use} ${bytesText(data[use][tile] ?? 0)}`);
  return { tile, lines: [`Tile ${data.tiles[tile]}: ${bytesText(memoryOf(tile))}`, uses.join(", ")] };
}

function wireCharts() {
  document.body.style.setProperty("--ramp", `linear-gradient(to right, ${RAMP})`);
  byId("metric").append(...Object.keys(METRICS).map((name) => element("option", {}, name)));
  byId("metric").addEventListener("change", drawFloor);
  explore("floor", probeFloor);
  explore("traffic", probeTraffic);
  explore("roofline", probeRoofline);
  explore("memory", probeMemory);
}
