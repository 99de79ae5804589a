// The heading, and start-up.

function figure(title, value, note) {
  return element("dl", { className: "figure" }, element("dt", {}, title),
    element("dd", { className: "value" }, value), element("dd", { className: "note" }, note));
}

// Many programs have one of these names, so they say less than the trace's and the busiest function's.
const COMMON_NAMES = ["", "job.json", "graph", "model.onnx"];

function pageTitle() {
  if (!COMMON_NAMES.includes(report.program)) return report.program;
  const trace = data.trace.replace(/(\.json)?(\.gz)?$/, "");
  return report.functions.length ? `${trace}: ${report.functions[0].name}` : trace;
}

function showHeading() {
  const { target, rates, off_chip: offChip } = report;
  const moved = offChip.host_in + offChip.host_out + offChip.link_out;
  document.title = `${pageTitle()} on ${target.name} - ipusim report`;
  byId("title").textContent = pageTitle();
  for (const label of document.querySelectorAll(".of-all")) {
    label.textContent = IS_POD ? " \u00b7 all chips" : "";
  }
  byId("status").textContent = report.status;
  byId("status").classList.toggle("failed", report.status !== "ok");
  byId("subtitle").textContent = [
    report.program !== pageTitle() && report.program,
    `${target.name} at ${scaled(target.clock_hz, "Hz")}`,
    `${count(report.tiles)} of ${plural(target.tiles * target.ipus, "tile")}`,
    plural(report.supersteps, "superstep") + (IS_POD ? ` over ${target.ipus} chips` : ""),
    plural(report.instructions, "instruction"),
    moved && `${bytesText(moved)} off chip`,
    report.assumed.length && `assumed: ${report.assumed.join(", ")}`,
  ].filter(Boolean).join(" \u00b7 ");
  byId("figures").append(
    figure("Cycles", count(report.cycles), `${scaled(report.seconds, "s")} on the target`),
    figure("Time split", phaseBar(0, report),
      `${percent(report.compute_share)} compute, ${percent(report.sync_share)} sync`),
    figure("Arithmetic", scaled(rates.flop_per_s, "FLOP/s"), peakShares(rates.flop_per_s, report)),
    figure("Exchange", scaled(rates.bytes_per_s, "B/s"),
      `${percent(ratio(rates.bytes_per_s, rates.peak_bytes_per_s))} of peak`),
    figure("Tile balance", percent(report.balance), "average against busiest tile"));
  if (report.energy) {
    byId("figures").append(figure("Energy", scaled(report.energy.joules, "J"),
      `${scaled(report.energy.watts, "W")}, ${report.energy.provenance}`));
  }
}

function showDiagnosis() {
  byId("diagnosis-card").hidden = !report.diagnosis;
  byId("diagnosis-title").textContent =
    report.status === "deadlock" ? "Who waits for whom" : "Where the tiles were at the end";
  byId("diagnosis").textContent = report.diagnosis ?? "";
}

function drawAll() {
  for (const draw of [drawTimeline, drawSpans, drawFloor, drawTraffic, drawRoofline, drawMemory]) {
    draw();
  }
}

showHeading();
showDiagnosis();
showTables();
byId("spans-card").hidden = !data.spans.length;
await unpackLanes();
for (const wire of [wireTimeline, wireCharts, wireTraffic, wireRoofline, wireBoxes]) wire();
byId("grouping").addEventListener("change", showSteps);
addEventListener("resize", drawAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
selectChip(0);
resetView();
showSteps();
if (data.tiles.length) selectTile(indexOfTile.get(report.stragglers[0]?.tile) ?? 0);
drawAll();
document.body.dataset.ready = "true";
