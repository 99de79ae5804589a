// The floor plan, and memory by tile.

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

const tilesOfChip = () =>
  Array.from({ length: currentLane().count }, (_, row) => currentLane().first + row);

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

function describeFloorTile(tile) {
  const [measure, format] = METRICS[byId("metric").value];
  return { tile, lines: [`Tile ${data.tiles[tile]}`, `${byId("metric").value}: ${format(measure(tile))}`] };
}

function probeFloor({ x, y }) {
  const holds = (cell) =>
    Math.floor(x * FLOOR.width - cell.x) === 0 && Math.floor(y * FLOOR.height - cell.y) === 0;
  const tile = tileOnFloor(floorCells.findIndex(holds));
  return tile === undefined ? undefined : describeFloorTile(tile);
}

const floorMarks = () => tilesOfChip().map((tile) => {
  const { x, y } = floorCells[data.tiles[tile] % report.target.tiles];
  return { x: (x + 0.5) / FLOOR.width, y: (y + 0.5) / FLOOR.height,
    describe: () => describeFloorTile(tile) };
}).sort((a, b) => a.y - b.y || a.x - b.x);

function memoryNote(fullestOfChip) {
  const [fullest] = report.memory.fullest_tiles;
  if (!fullest) return "The trace has no account of memory.";
  const chip = IS_POD ? ` on chip ${chipOfTile(fullest.tile)}` : "";
  const own = IS_POD ? ` On chip ${state.chip} the fullest uses ${bytesText(fullestOfChip)}.` : "";
  return `The fullest tile of the run, tile ${fullest.tile}${chip}, uses ` +
    `${bytesText(fullest.bytes)} of its ${bytesText(report.memory.tile_bytes)}.${own}`;
}

function drawMemory() {
  const [pen, area] = prepare("memory", { ...TIME_MARGINS, top: 8 });
  const lane = currentLane();
  const used = Array.from({ length: lane.count }, (_, row) => memoryOf(lane.first + row));
  const limit = report.memory.tile_bytes;
  const fullest = largest(used);
  byId("memory-note").textContent = memoryNote(fullest);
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

function describeMemory(tile) {
  const uses = MEMORY_USES.map((use) => `${use} ${bytesText(data[use][tile] ?? 0)}`);
  return { tile, lines: [`Tile ${data.tiles[tile]}: ${bytesText(memoryOf(tile))}`, uses.join(", ")] };
}

function probeMemory({ x }) {
  const tile = currentLane().first + Math.floor(x * currentLane().count);
  return memoryOf(tile) ? describeMemory(tile) : undefined;
}

const memoryMarks = () => tilesOfChip().map((tile, row, all) =>
  ({ x: (row + 0.5) / all.length, y: 0.5, describe: () => describeMemory(tile) }));

function wireCharts() {
  document.body.style.setProperty("--ramp", `linear-gradient(to right, ${RAMP})`);
  byId("metric").append(...Object.keys(METRICS).map((name) => element("option", {}, name)));
  byId("metric").addEventListener("change", drawFloor);
  explore("floor", probeFloor, floorMarks);
  explore("memory", probeMemory, memoryMarks);
}
