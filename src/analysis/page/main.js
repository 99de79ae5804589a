// The heading, the chosen tile's panel, and start-up.

function figure(title, value, note) {
  return element("dl", { className: "figure" }, element("dt", {}, title),
    element("dd", { className: "value" }, value), element("dd", { className: "note" }, note));
}

function showHeading() {
  const { target, rates, off_chip: offChip } = report;
  const moved = offChip.host_in + offChip.host_out + offChip.link_out;
  document.title = `${report.program || "Run"} - ipusim report`;
  byId("title").textContent = report.program || "Run";
  byId("status").textContent = report.status;
  byId("status").classList.toggle("failed", report.status !== "ok");
  byId("subtitle").textContent = [
    `${target.name} at ${scaled(target.clock_hz, "Hz")}`,
    `${count(report.tiles)} of ${plural(target.tiles * target.ipus, "tile")}`,
    plural(report.supersteps, "superstep"),
    plural(report.instructions, "instruction"),
    moved && `${bytesText(moved)} off chip`,
    report.assumed.length && `assumed: ${report.assumed.join(", ")}`,
  ].filter(Boolean).join(" \u00b7 ");
  byId("figures").append(
    figure("Cycles", count(report.cycles), `${scaled(report.seconds, "s")} on the target`),
    figure("Time split", phaseBar(0, report),
      `${percent(report.compute_share)} compute, ${percent(report.sync_share)} sync`),
    figure("Arithmetic", scaled(rates.flop_per_s, "FLOP/s"),
      `${percent(ratio(rates.flop_per_s, rates.peak_flop_per_s.fp32))} of fp32, ` +
      `${percent(ratio(rates.flop_per_s, rates.peak_flop_per_s.fp16))} of fp16 peak`),
    figure("Exchange", scaled(rates.bytes_per_s, "B/s"),
      `${percent(ratio(rates.bytes_per_s, rates.peak_bytes_per_s))} of peak`),
    figure("Tile balance", percent(report.balance), "average against busiest tile"));
}

function showTileFacts(index) {
  const all = PHASES.reduce((sum, phase) => sum + totals[phase][index], 0);
  const sum = (...keys) => keys.reduce((total, key) => total + totals[key][index], 0);
  const facts = [
    ["compute", "compute cycles", count(sum("compute"))],
    ["exchange", "exchange cycles", count(sum("exchange"))],
    ["sync", "sync cycles", count(sum("sync"))],
    ["barriers", "barriers held", count(sum("barriers"))],
    ["instructions", "instructions", count(sum("instructions"))],
    ["slots", "worker slots used", percent(ratio(sum("worker_instructions"), sum("compute")))],
    ["supervisor-stalls", "supervisor stall cycles", count(sum("hazard", "branch", "csr", "launch"))],
    ["worker-stalls", "worker stall turns", count(sum("worker_get", "multi_turn", "split_bundle"))],
    ["flop", "FLOP", count(sum("flop"))],
    ["sent", "bytes sent", count(sum("bytes_sent"))],
    ["received", "bytes received", count(sum("bytes_received"))],
    ["memory", "memory", bytesText(memoryOf(index))],
  ];
  byId("tile-split").replaceChildren(
    splitBar({ exchange: ratio(sum("exchange"), all), compute: ratio(sum("compute"), all) }));
  byId("tile-facts").replaceChildren(...facts.flatMap(([id, name, value]) =>
    [element("dt", {}, name), element("dd", { id: `tile-${id}` }, value)]));
}

function showTileWorkers(index) {
  const busy = data.workerCycles.slice(WORKERS * index, WORKERS * (index + 1));
  byId("tile-workers").replaceChildren(...busy.flatMap((cycles, worker) => {
    const launches = data.workerLaunches[WORKERS * index + worker];
    return [
      element("span", { className: "note" }, String(worker)),
      splitBar({ compute: ratio(cycles, report.cycles) }),
      element("span", { id: `worker-${worker}` },
        `${plural(cycles, "cycle")}, ${plural(launches, "run")}`),
    ];
  }));
}

function selectChip(chip) {
  state.chip = chip;
  byId("chip").value = chip;
  setView(state.start, state.end - state.start, 0, Infinity);
  showSteps();
  drawMemory();
}

function selectTile(index) {
  const tile = data.tiles[index];
  const chip = Math.floor(tile / report.target.tiles);
  state.tile = index;
  if (chip !== state.chip) selectChip(chip);
  for (const id of ["tile-number", "spans-tile", "symbols-tile"]) byId(id).textContent = tile;
  byId("tile-choice").value = tile;
  showTileFacts(index);
  showTileWorkers(index);
  const symbols = (data.layouts[data.layout[index]] ?? []).map(([name, address, bytes]) =>
    ({ name: data.names[name], address, bytes }));
  showTable("tile-symbols", symbols, [["symbol", "name"],
    ["address", "address", (address) => `0x${address.toString(16)}`], ["size", "bytes", bytesText]]);
  drawFloor();
  setView(state.start, state.end - state.start);
}

function drawAll() {
  for (const draw of [drawTimeline, drawSpans, drawFloor, drawTraffic, drawRoofline, drawMemory]) {
    draw();
  }
}

function wireChoices() {
  byId("chip-choice").hidden = data.lanes.length === 1;
  byId("chip").max = data.lanes.length - 1;
  byId("chip").addEventListener("change", () => {
    const lane = data.lanes[byId("chip").valueAsNumber];
    if (lane?.count) selectTile(lane.first);
  });
  byId("tile-choice").addEventListener("change", () => pickTile(byId("tile-choice").valueAsNumber));
  byId("grouping").addEventListener("change", showSteps);
  addEventListener("resize", drawAll);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
}

showHeading();
showTables();
byId("spans-card").hidden = !data.spans.length;
await unpackLanes();
wireTimeline();
wireCharts();
wireChoices();
resetView();
showSteps();
if (data.tiles.length) selectTile(indexOfTile.get(report.stragglers[0]?.tile) ?? 0);
drawAll();
document.body.dataset.ready = "true";
