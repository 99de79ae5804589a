// Sortable tables. A column is [heading, key, format]; one with no format holds text.

const ROWS_AT_ONCE = 300;

function tableRow(row, columns) {
  const cells = columns.map(([, key, format]) => (format
    ? element("td", {}, format(row[key], row))
    : element("td", { className: "text" }, row[key])));
  return element("tr", { row }, ...cells);
}

// One row of a table is a stop for Tab, and the arrow keys move between the rows.
function wireRows(body, onChoice) {
  const focus = (line) => {
    for (const other of body.rows) other.tabIndex = other === line ? 0 : -1;
    line.focus();
  };
  body.addEventListener("click", (event) => {
    const line = event.target.closest("tr");
    if (!line) return;
    focus(line);
    onChoice(line.row);
  });
  body.addEventListener("keydown", (event) => {
    const at = event.target.sectionRowIndex;
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: Infinity }[event.key];
    if (next !== undefined) focus(body.rows[clamp(next, 0, body.rows.length - 1)]);
    else if (event.key === "Enter" || event.key === " ") onChoice(event.target.row);
    else return;
    event.preventDefault();
  });
}

function tableNote(rows, shown, none) {
  const cut = rows.length >= data.mostRows
    ? ` The page holds only the ${count(data.mostRows)} largest; the run has more.` : "";
  if (!rows.length) return none;
  return (rows.length > shown ? `The first ${count(shown)} of ${count(rows.length)}.` : "") + cut;
}

// Sorting replaces only the rows, so that the focus and the scrolling stay.
function showTable(id, rows, columns, { onPick, none = "None." } = {}) {
  const view = { rows, shown: ROWS_AT_ONCE };
  const body = element("tbody", { className: onPick ? "active" : "" });
  const note = element("span", {});
  const more = element("button", {}, "Show more");
  const markChosen = () => {
    for (const line of body.rows) line.ariaSelected = String(line.row === view.chosen);
  };
  const fill = () => {
    const { scrollTop, scrollLeft } = scroller;
    body.replaceChildren(...view.rows.slice(0, view.shown).map((row) => tableRow(row, columns)));
    for (const line of body.rows) line.tabIndex = line.sectionRowIndex ? -1 : 0;
    markChosen();
    note.textContent = tableNote(rows, view.shown, none);
    more.hidden = rows.length <= view.shown;
    scroller.scrollTo(scrollLeft, scrollTop);
  };
  const sortBy = (cell, key, isText) => {
    const isRising = cell.ariaSort ? cell.ariaSort === "descending" : isText;
    for (const other of headings) other.removeAttribute("aria-sort");
    cell.ariaSort = isRising ? "ascending" : "descending";
    view.rows = [...rows].sort((a, b) => (isRising ? 1 : -1) * ((a[key] > b[key]) - (a[key] < b[key])));
    fill();
  };
  const headings = columns.map(([heading, key, format]) => (!heading ? element("th", {})
    : element("th", { className: format ? "" : "text",
      onclick: (event) => sortBy(event.currentTarget, key, !format) }, element("button", {}, heading))));
  const table = element("table", { role: "grid" },
    element("thead", {}, element("tr", {}, ...headings)), body);
  const scroller = element("div", { className: "scroller", hidden: !rows.length }, table);
  wireRows(body, (row) => {
    view.chosen = row;
    markChosen();
    onPick?.(row);
  });
  more.addEventListener("click", () => {
    const firstNew = view.shown;
    view.shown *= 2;
    fill();
    body.rows[firstNew].focus();
  });
  byId(id).replaceChildren(scroller, element("p", { className: "note" }, note, " ", more));
  fill();
}

const phaseBar = (_, row) => splitBar({ exchange: row.exchange_share, compute: row.compute_share });
const stragglerText = (tile, row) => (row.isTie ? "none" : String(tile));
const chipColumn = IS_POD ? [["chip", "tile", (tile) => String(chipOfTile(tile))]] : [];

const SPLIT_COLUMNS = [
  ["cycles", "chip_cycles", count],
  ["of run", "chip_share", percent],
  ["", "busy", phaseBar],
  ["exchange", "exchange_share", percent],
  ["compute", "compute_share", percent],
  ["sync", "sync_share", percent],
  ["balance", "balance", percent],
  ["straggler", "straggler", stragglerText],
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
    return { ...column,
      isTie: isTie(lane, at),
      chip_cycles: cycles,
      chip_share: ratio(cycles, report.cycles),
      exchange_share: ratio(exchange, all),
      compute_share: ratio(compute, all),
      sync_share: ratio(all - exchange - compute, all),
      balance: most ? compute / (most * lane.count) : 1 };
  });
}

const pickTile = (tile, column) => indexOfTile.has(tile) && selectTile(indexOfTile.get(tile), column);
const picksTile = { onPick: (row) => pickTile(row.tile) };
const LONGEST_CHIP = IS_POD ? " \u00b7 cycles on the chip that took longest, the rest over all chips" : "";

function showSteps() {
  const isByName = byId("grouping").value === "name";
  byId("steps-scope").textContent = isByName ? LONGEST_CHIP : ` of chip ${state.chip}`;
  byId("steps-scope").hidden = !IS_POD;
  if (isByName) {
    const columns = [["step", "name"], ["runs", "chip_supersteps", count], ...SPLIT_COLUMNS,
      ["FLOP", "flop", count], ["received", "bytes_received", bytesText]];
    showTable("steps", report.steps.map((step) => ({ ...step, isTie: !step.excess })), columns,
      { onPick: (row) => pickTile(row.straggler) });
    return;
  }
  const columns = [["superstep", "first", count], ["step", "name"], ["start", "start", count],
    ...SPLIT_COLUMNS];
  const onPick = (row) => {
    pickTile(row.straggler, row.index);
    setView(row.start - 0.05 * row.chip_cycles, 1.1 * row.chip_cycles);
  };
  showTable("steps", superstepRows(currentLane()), columns, { onPick });
}

function showOptionalTable(id, rows, columns, options) {
  byId(`${id}-card`).hidden = !rows.length;
  showTable(id, rows, columns, options);
}

function showMemoryTables() {
  const { fullest_tiles: fullest, symbols } = report.memory;
  showOptionalTable("fullest", fullest, [["tile", "tile", String], ...chipColumn,
    ["used", "bytes", bytesText], ["of SRAM", "share", percent], ["code", "code", bytesText],
    ["data", "data", bytesText], ["largest symbol", "largest_symbol"]], picksTile);
  showOptionalTable("symbols", symbols, [["symbol", "name"], ["kind", "kind"],
    ["size", "bytes", bytesText], ["tiles", "tiles", count]]);
}

function showPodTables() {
  const { pipeline, failures } = report;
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

function showTables() {
  showTable("stragglers", report.stragglers, [["tile", "tile", String], ...chipColumn,
    ["function", "function"], ["barriers held", "barriers", count],
    ["cycles after the average", "excess", count], ["of run", "share", percent]],
  { ...picksTile, none: "None: no tile came to a barrier later than the others of its chip." });
  showTable("functions", report.functions, [["function", "name"], ["tile cycles", "cycles", count],
    ["of compute", "share", percent], ["launches", "launches", count]]);
  showOptionalTable("regions", report.regions, [["region", "name"], ["tile cycles", "cycles", count],
    ["of run", "share", percent], ["entries", "entries", count]]);
  showOptionalTable("faults", report.faults, [["kind", "kind"], ["tile", "tile", String],
    ...chipColumn, ["context", "context"], ["at", "symbol"], ["cycle", "cycle", count]], picksTile);
  byId("nodes-scope").textContent = LONGEST_CHIP;
  showOptionalTable("nodes", report.nodes, [["node", "name"], ["supersteps", "chip_supersteps", count],
    ["cycles", "chip_cycles", count], ["of run", "chip_share", percent], ["FLOP", "flop", count],
    ["memory", "bytes", bytesText]]);
  showOptionalTable("critical", report.critical_path ?? [], [["part", "name"], ["kind", "kind"],
    ["cycles", "cycles", count], ["of run", "share", percent]]);
  showOptionalTable("energy", report.energy?.parts ?? [], [["part", "name"], ["count", "count", count],
    ["energy", "joules", (joules) => scaled(joules, "J")], ["of all", "share", percent]]);
  showMemoryTables();
  showPodTables();
}
