// The chosen chip, tile and superstep, and the tile's panel.

// `facts` are [id, name, value].
function showFacts(prefix, facts, { exchange, compute, sync }) {
  const all = exchange + compute + sync;
  byId(`${prefix}-split`).replaceChildren(
    splitBar({ exchange: ratio(exchange, all), compute: ratio(compute, all) }));
  byId(`${prefix}-facts`).replaceChildren(...facts.flatMap(([id, name, value]) =>
    [element("dt", {}, name), element("dd", { id: `${prefix}-${id}` }, value)]));
}

function showStepFacts() {
  const lane = currentLane();
  const column = lane.columns[state.column];
  byId("step-choice").hidden = !column;
  if (!column) return;
  const phases = phasesOf(lane, state.column, state.tile - lane.first);
  byId("step-title").textContent = `In ${columnTitle(column).toLowerCase()}`;
  byId("step-choice").value = column.first;
  showFacts("step", [
    ["name", "step", column.name],
    ["cycles", "cycles", `${count(column.start)} to ${count(column.end)}`],
    ...["compute", "exchange", "sync"].map((phase) => [phase, `${phase} cycles`, count(phases[phase])]),
    ["straggler", "straggler", lastToArrive(lane, state.column)],
  ], phases);
}

function showTileFacts(index) {
  const sum = (...keys) => keys.reduce((total, key) => total + totals[key][index], 0);
  showFacts("tile", [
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
  ], Object.fromEntries(PHASES.map((phase) => [phase, sum(phase)])));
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

function showTileSymbols(index) {
  const symbols = (data.layouts[data.layout[index]] ?? []).map(([name, address, bytes]) =>
    ({ name: data.names[name], address, bytes }));
  showTable("tile-symbols", symbols, [["symbol", "name"], ["size", "bytes", bytesText],
    ["address", "address", (address) => `0x${address.toString(16)}`]]);
}

function selectChip(chip) {
  state.chip = chip;
  byId("chip").value = chip;
  for (const label of document.querySelectorAll(".of-chip")) {
    label.textContent = IS_POD ? ` \u00b7 chip ${chip}` : "";
  }
  setView(state.start, state.end - state.start, 0, Infinity);
  if (byId("grouping").value !== "name") showSteps();
  drawMemory();
}

function selectTile(index, column = state.column) {
  const tile = data.tiles[index];
  state.tile = index;
  if (chipOfTile(tile) !== state.chip) selectChip(chipOfTile(tile));
  state.column = Math.max(0, Math.min(column, currentLane().columns.length - 1));
  for (const id of ["tile-number", "spans-tile", "symbols-tile"]) byId(id).textContent = tile;
  for (const refusal of document.querySelectorAll(".refusal")) refusal.textContent = "";
  byId("tile-choice").value = tile;
  showStepFacts();
  showTileFacts(index);
  showTileWorkers(index);
  showTileSymbols(index);
  drawFloor();
  setView(state.start, state.end - state.start);
}

// A box never keeps a number that the views do not show. `choices` are the valid ones, rising;
// a step of one, as its arrows make, goes on to the next of them.
function wireBox(id, { choices, current, choose, refusal }) {
  byId(id).addEventListener("change", () => {
    const [wanted, valid] = [byId(id).valueAsNumber, choices()];
    const onward = wanted > current() ? valid.find((each) => each >= wanted)
      : valid.findLast((each) => each <= wanted);
    const found = onward === wanted || Math.abs(wanted - current()) === 1 ? onward : undefined;
    if (found !== undefined) choose(found);
    byId(id).value = current();
    byId(`${id}-refusal`).textContent = found === wanted ? ""
      : Number.isNaN(wanted) ? "That is not a number." : refusal(wanted);
  });
}

function wireBoxes() {
  const absent = (noun, limit) => (number) => (Number.isInteger(number) && number >= 0 && number < limit
    ? `No program ran on ${noun} ${number}.` : `There is no ${noun} ${number}; the last is ${limit - 1}.`);
  const chips = [...data.lanes.keys()].filter((chip) => data.lanes[chip].count);
  const firsts = () => currentLane().columns.map((column) => column.first);
  byId("chip-choice").hidden = !IS_POD;
  wireBox("chip", { choices: () => chips, current: () => state.chip,
    choose: (chip) => selectTile(data.lanes[chip].first), refusal: absent("chip", data.lanes.length) });
  wireBox("tile-choice", { choices: () => data.tiles, current: () => data.tiles[state.tile],
    choose: pickTile, refusal: absent("tile", report.target.tiles * report.target.ipus) });
  wireBox("step-choice", { choices: firsts, current: () => firsts()[state.column],
    choose: (first) => moveChoice(firsts().indexOf(first) - state.column, 0),
    refusal: (number) => `No column starts at superstep ${number}; the last is ${firsts().at(-1)}.` });
}
