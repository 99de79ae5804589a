// Sortable tables. A column is [heading, key, format]; one with no format holds text.

const MOST_ROWS = 300;

function tableRow(row, columns, onPick) {
  const cells = columns.map(([, key, format]) => (format
    ? element("td", {}, format(row[key], row))
    : element("td", { className: "text", title: row[key] }, row[key])));
  return element("tr", onPick ? { className: "active", onclick: () => onPick(row) } : {}, ...cells);
}

function showTable(id, rows, columns, onPick, order = {}) {
  const sign = order.isRising ? 1 : -1;
  const compare = (a, b) => sign * ((a[order.key] > b[order.key]) - (a[order.key] < b[order.key]));
  const shown = (order.key ? [...rows].sort(compare) : rows).slice(0, MOST_ROWS);
  const headings = columns.map(([heading, key, format]) => {
    const isRising = key === order.key ? !order.isRising : !format;
    const onclick = () => showTable(id, rows, columns, onPick, { key, isRising });
    const cell = element("th", { className: format ? "" : "text", onclick },
      element("button", {}, heading));
    if (key === order.key) cell.setAttribute("aria-sort", order.isRising ? "ascending" : "descending");
    return cell;
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...shown.map((row) => tableRow(row, columns, onPick))));
  const note = !rows.length ? "None." : rows.length > shown.length
    ? `The first ${MOST_ROWS} of ${count(rows.length)}; sort to see others.` : "";
  byId(id).replaceChildren(element("div", { className: "scroller", hidden: !rows.length }, table),
    element("p", { className: "note" }, note));
}

const phaseBar = (_, row) => splitBar({ exchange: row.exchange_share, compute: row.compute_share });

const SPLIT_COLUMNS = [
  ["cycles", "cycles", count],
  ["of run", "share", percent],
  ["", "busy", phaseBar],
  ["exchange", "exchange_share", percent],
  ["compute", "compute_share", percent],
  ["sync", "sync_share", percent],
  ["balance", "balance", percent],
  ["straggler", "straggler", String],
  ["in", "function"],
];

function superstepRows(lane) {
  return lane.columns.map((column, at) => {
    let [exchange, compute, most] = [0, 0, 0];
    for (let time = 2 * at * lane.count; time < 2 * (at + 1) * lane.count; time += 2) {
      exchange += lane.times[time];
      compute += lane.times[time + 1];
      most = Math.max(most, lane.times[time + 1]);
    }
    const cycles = column.end - column.start;
    const all = cycles * lane.count;
    return { ...column, cycles,
      share: ratio(cycles, report.cycles),
      exchange_share: ratio(exchange, all),
      compute_share: ratio(compute, all),
      sync_share: ratio(all - exchange - compute, all),
      balance: most ? compute / (most * lane.count) : 1 };
  });
}

const pickTile = (tile) => indexOfTile.has(tile) && selectTile(indexOfTile.get(tile));

function showSteps() {
  if (byId("grouping").value === "name") {
    const columns = [["step", "name"], ["runs", "supersteps", count], ...SPLIT_COLUMNS,
      ["FLOP", "flop", count], ["received", "bytes_received", bytesText]];
    showTable("steps", report.steps, columns, (row) => pickTile(row.straggler));
    return;
  }
  const columns = [["superstep", "first", count], ["step", "name"], ["start", "start", count],
    ...SPLIT_COLUMNS];
  showTable("steps", superstepRows(currentLane()), columns, (row) => {
    pickTile(row.straggler);
    setView(row.start - 0.05 * row.cycles, 1.1 * row.cycles);
    byId("timeline").scrollIntoView({ behavior: "smooth", block: "center" });
  });
}

function showOptionalTable(id, rows, columns, onPick) {
  byId(`${id}-card`).hidden = !rows.length;
  showTable(id, rows, columns, onPick);
}

function showTables() {
  const { pipeline, failures } = report;
  showTable("stragglers", report.stragglers, [["tile", "tile", String], ["function", "function"],
    ["barriers held", "barriers", count], ["cycles after the average", "excess", count],
    ["of run", "share", percent]], (row) => pickTile(row.tile));
  showTable("functions", report.functions, [["function", "name"], ["tile cycles", "cycles", count],
    ["of compute", "share", percent], ["launches", "launches", count]]);
  showOptionalTable("faults", report.faults, [["kind", "kind"], ["tile", "tile", String],
    ["context", "context"], ["at", "symbol"], ["cycle", "cycle", count]], (row) => pickTile(row.tile));
  showOptionalTable("nodes", report.nodes, [["node", "name"], ["supersteps", "supersteps", count],
    ["cycles", "cycles", count], ["of run", "share", percent], ["FLOP", "flop", count],
    ["memory", "bytes", bytesText]]);
  showOptionalTable("links", report.links, [["from chip", "from", String], ["to chip", "to", String],
    ["carried", "bytes", bytesText], ["load", "load", percent], ["state", "state"]]);
  showOptionalTable("stages", pipeline?.stages ?? [], [["stage", "name"], ["tiles", "tiles", count],
    ["compute cycles", "compute", count], ["with exchange", "busy", count],
    ["of run", "share", percent]]);
  showOptionalTable("failures", failures.events,
    [["failure", "text"], ["action", "action"], ["pause", "pause", count]]);
  byId("failure-cost").textContent = `${plural(failures.paused_cycles, "cycle")} in pauses, and ` +
    `${count(failures.detour_cycles)} in the detours of ${plural(failures.rerouted_messages, "message")}.`;
  if (pipeline) {
    byId("pipeline").textContent = `Fill ${count(pipeline.fill)}, steady state ` +
      `${count(pipeline.steady)}, drain ${count(pipeline.drain)} cycles. ` +
      `The slowest stage is ${pipeline.slowest_stage}.`;
  }
}
