// Tiles through time, and the chosen tile's workers on the same axis.

const TIME_MARGINS = { left: 62, top: 22, right: 8, bottom: 22 };
const cycleAt = (share) => state.start + share * (state.end - state.start);
const xOfCycle = (area, cycle) =>
  area.left + ((cycle - state.start) / (state.end - state.start)) * area.width;

// The first column that ends after the cycle.
function columnAt(lane, cycle) {
  let [low, high] = [0, lane.columns.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (lane.columns[middle].end <= cycle) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Notes in `edges` that a phase starts (weight 1) or stops (weight -1) at a fraction of a pixel.
function addEdge(edges, x, weight) {
  const inside = x < 0 ? 0 : x > edges.length - 2 ? edges.length - 2 : x;
  const pixel = inside | 0;
  edges[pixel] += weight * (1 - (inside - pixel));
  edges[pixel + 1] += weight * (inside - pixel);
}

// The edges of some tiles' phases; a running sum of them is the share of each pixel that they cover.
function findEdges(lane, starts, firstColumn, scale, firstTile, tiles, exchange, busy) {
  const { times, count: laneTiles } = lane;
  for (let at = 0; at < starts.length; at++) {
    addEdge(exchange, starts[at], 1);
    addEdge(busy, starts[at], 1);
    const first = 2 * ((firstColumn + at) * laneTiles + firstTile);
    for (let time = first; time < first + 2 * tiles; time += 2) {
      addEdge(exchange, starts[at] + times[time] * scale, -1 / tiles);
      addEdge(busy, starts[at] + (times[time] + times[time + 1]) * scale, -1 / tiles);
    }
  }
}

function paintRow(pixels, exchangeEdges, busyEdges, [exchange, compute, sync]) {
  let exchanging = 0;
  let busy = 0;
  for (let x = 0; 4 * x < pixels.length; x++) {
    exchanging += exchangeEdges[x];
    busy += busyEdges[x];
    for (let channel = 0; channel < 3; channel++) {
      pixels[4 * x + channel] = exchanging * exchange[channel] +
        (busy - exchanging) * compute[channel] + (1 - busy) * sync[channel];
    }
    pixels[4 * x + 3] = 255;
  }
}

// A pixel may cover many tiles and supersteps, so it takes the mean of their colours.
function phasePicture(lane, width, rows) {
  const colours = PHASES.map((phase) => channels(colour(phase)));
  const scale = width / (state.end - state.start);
  const firstColumn = columnAt(lane, state.start);
  const columns = lane.columns.slice(firstColumn, columnAt(lane, state.end) + 1);
  const starts = Float64Array.from(columns, ({ start }) => (start - state.start) * scale);
  const tileOfRow = (row) => state.top + Math.floor((row * (state.bottom - state.top)) / rows);
  const [exchange, busy] = [new Float64Array(width + 2), new Float64Array(width + 2)];
  const image = new ImageData(width, rows);
  for (let row = 0; row < rows; row++) {
    findEdges(lane, starts, firstColumn, scale, tileOfRow(row), tileOfRow(row + 1) - tileOfRow(row),
      exchange.fill(0), busy.fill(0));
    paintRow(image.data.subarray(4 * width * row, 4 * width * (row + 1)), exchange, busy, colours);
  }
  const picture = element("canvas", { width, height: rows });
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

function drawTimeAxis(pen, area) {
  const spacing = 50 + 7 * count(state.end).length;
  for (const cycle of ticks(state.start, state.end, area.width / spacing)) {
    const x = xOfCycle(area, cycle);
    const isLast = x + pen.measureText(count(cycle)).width / 2 > area.left + area.width;
    box(pen, colour("soft"), x, area.top + area.height, 1, 4);
    caption(pen, count(cycle), x, area.top + area.height + 13, isLast ? "right" : "center");
  }
}

function drawStepNames(pen, area, lane) {
  const [line, soft] = [colour("line"), colour("soft")];
  for (let at = columnAt(lane, state.start); lane.columns[at]?.start < state.end; at++) {
    const { start, end, name } = lane.columns[at];
    const left = Math.max(area.left, xOfCycle(area, start));
    const width = Math.min(area.left + area.width, xOfCycle(area, end)) - left;
    if (width < 8) continue;
    box(pen, line, left, 2, width - 1, area.top - 6);
    if (pen.measureText(name).width < width - 6) caption(pen, name, left + 4, 10, "left", soft);
  }
}

function markChosenColumn(pen, area, column) {
  if (!column || column.end <= state.start || column.start >= state.end) return;
  const left = xOfCycle(area, Math.max(column.start, state.start));
  const right = xOfCycle(area, Math.min(column.end, state.end));
  box(pen, colour("mark"), left, area.top - 4, Math.max(right - left, 3), 3);
}

function drawTimeline() {
  const [pen, area] = prepare("timeline", TIME_MARGINS);
  const lane = currentLane();
  const tiles = state.bottom - state.top;
  if (!lane.count) return;
  const pixels = (length) => Math.round(length * devicePixelRatio);
  const picture = phasePicture(lane, pixels(area.width), Math.min(tiles, pixels(area.height)));
  pen.imageSmoothingEnabled = false;
  pen.drawImage(picture, area.left, area.top, area.width, area.height);
  const pitch = area.height / tiles;
  const yOfRow = (row) => area.top + (row - state.top) * pitch;
  for (let row = state.top + 1; pitch >= 5 && row < state.bottom; row++) {
    box(pen, colour("card"), area.left, Math.round(yOfRow(row)), area.width, 1);
  }
  for (const row of ticks(state.top, state.bottom - 1, area.height / 36)) {
    caption(pen, `tile ${data.tiles[lane.first + row]}`, area.left - 9, yOfRow(row + 0.5), "right");
  }
  const chosen = state.tile - lane.first;
  if (chosen >= state.top && chosen < state.bottom) {
    const height = Math.max(pitch, 5);
    box(pen, colour("mark"), area.left - 6, yOfRow(chosen + 0.5) - height / 2, 5, height);
  }
  drawStepNames(pen, area, lane);
  markChosenColumn(pen, area, lane.columns[state.column]);
  drawTimeAxis(pen, area);
  const merged = lane.columns[0]?.count > 1 ? `, ${lane.columns[0].count} supersteps a column` : "";
  byId("view").textContent = `Cycles ${count(state.start)} to ${count(state.end)}, tiles ` +
    `${data.tiles[lane.first + state.top]} to ${data.tiles[lane.first + state.bottom - 1]}${merged}`;
}

const columnTitle = ({ first, count: steps }) =>
  steps > 1 ? `${steps} supersteps from ${first}` : `Superstep ${first}`;

function lastToArrive(lane, column) {
  const { straggler, function: where } = lane.columns[column];
  return isTie(lane, column) ? "none" : `tile ${straggler}${where ? ` in ${where}` : ""}`;
}

function describeCell(at, row) {
  const lane = currentLane();
  const column = lane.columns[at];
  if (!column) return undefined;
  const phases = phasesOf(lane, at, row);
  const lines = [
    `Tile ${data.tiles[lane.first + row]}`,
    `${columnTitle(column)}: ${column.name}`,
    `cycles ${count(column.start)} to ${count(column.end)}`,
    PHASES.map((phase) => `${phase} ${count(phases[phase])}`).join(", "),
    `straggler: ${lastToArrive(lane, at)}`,
  ];
  return { lines, tile: lane.first + row, column: at };
}

const probeTimeline = ({ x, y }) => describeCell(columnAt(currentLane(), cycleAt(x)),
  Math.floor(state.top + y * (state.bottom - state.top)));

// Pans as little as it takes to show the chosen tile and superstep.
function revealChoice() {
  const { start, end } = currentLane().columns[state.column] ?? state;
  const [length, tiles] = [state.end - state.start, state.bottom - state.top];
  const row = state.tile - currentLane().first;
  const isInView = end > state.start && start < state.end;
  setView(isInView ? state.start : (start + end - length) / 2, length,
    clamp(state.top, row - tiles + 1, row));
}

function moveChoice(columns, rows) {
  const lane = currentLane();
  if (!lane.columns.length) return;
  hideTip();
  selectTile(clamp(state.tile + rows, lane.first, lane.first + lane.count - 1),
    clamp(state.column + columns, 0, lane.columns.length - 1));
  revealChoice();
}

const spansOfTile = () => data.spans.filter(([tile]) => tile === data.tiles[state.tile]);

function drawSpans() {
  if (!data.spans.length) return;
  const [pen, area] = prepare("spans", { ...TIME_MARGINS, top: 0 });
  const pitch = area.height / WORKERS;
  const fills = ["compute", "data", "code", "mark"].map(colour);
  const spans = spansOfTile();
  for (let worker = 0; worker < WORKERS; worker++) {
    box(pen, colour("sync"), area.left, worker * pitch, area.width, pitch - 2);
    caption(pen, `worker ${worker}`, area.left - 9, (worker + 0.5) * pitch, "right");
  }
  for (const [, worker, start, end, name] of spans) {
    if (end <= state.start || start >= state.end) continue;
    const left = xOfCycle(area, Math.max(start, state.start));
    const width = xOfCycle(area, Math.min(end, state.end)) - left;
    box(pen, fills[name % fills.length], left, worker * pitch, Math.max(width - 1, 0.5), pitch - 2);
    if (width > 20 && pen.measureText(data.names[name]).width < width - 8) {
      caption(pen, data.names[name], left + 4, (worker + 0.5) * pitch - 1, "left", "#fff");
    }
  }
  drawTimeAxis(pen, area);
  byId("spans-note").textContent = plural(spans.length, "span") +
    (data.spansCut ? ` among the trace's first ${count(data.spans.length)}` : "");
}

const describeSpan = ([, worker, start, end, name]) => ({
  lines: [data.names[name], `worker ${worker}, ${plural(end - start, "cycle")} from ${count(start)}`],
});

function probeSpans({ x, y }) {
  const span = spansOfTile().find(([, worker, start, end]) =>
    worker === Math.floor(y * WORKERS) && start <= cycleAt(x) && cycleAt(x) < end);
  return span && describeSpan(span);
}

const spanMarks = () => spansOfTile()
  .filter(([, , start, end]) => end > state.start && start < state.end)
  .map((span) => ({
    x: Math.max(0, (span[2] - state.start) / (state.end - state.start)),
    y: (span[1] + 0.5) / WORKERS,
    describe: () => describeSpan(span),
  }))
  .sort((a, b) => a.y - b.y || a.x - b.x);

let isRedrawDue = false;

function setView(start, length, top = state.top, tiles = state.bottom - state.top) {
  const whole = Math.max(report.cycles, 1);
  const laneTiles = Math.max(currentLane().count, 1);
  length = clamp(length, Math.min(8, whole), whole);
  tiles = clamp(Math.round(tiles), 1, laneTiles);
  state.start = clamp(start, 0, whole - length);
  state.end = state.start + length;
  state.top = clamp(Math.round(top), 0, laneTiles - tiles);
  state.bottom = state.top + tiles;
  if (isRedrawDue) return;
  isRedrawDue = true;
  requestAnimationFrame(() => {
    isRedrawDue = false;
    drawTimeline();
    drawSpans();
    refreshTip();
  });
}

const resetView = () => setView(0, Infinity, 0, Infinity);

// A factor below 1 zooms in, about the given place.
function zoomTime(factor, x = 0.5) {
  const length = Math.max((state.end - state.start) * factor, 8);
  setView(cycleAt(x) - x * length, length);
}

function zoomTiles(factor, y = 0.5) {
  const before = state.bottom - state.top;
  const after = Math.max(1, (factor < 1 ? Math.floor : Math.ceil)(before * factor));
  setView(state.start, state.end - state.start, state.top + y * (before - after), after);
}

function pan(from, x, y) {
  const [length, tiles] = [from.end - from.start, from.bottom - from.top];
  setView(from.start + x * length, length, from.top + y * tiles, tiles);
}

function wireDragging(canvas) {
  let grip;
  canvas.addEventListener("pointerdown", (event) => {
    grip = { ...placeOf(event), view: { ...state } };
    canvas.wasDragged = false;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!grip) return;
    const [x, y] = [grip.x - placeOf(event).x, grip.y - placeOf(event).y];
    canvas.wasDragged ||= Math.hypot(x * canvas.area.width, y * canvas.area.height) > 4;
    if (canvas.wasDragged) pan(grip.view, x, y);
  });
  canvas.addEventListener("lostpointercapture", () => { grip = undefined; });
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = {
  "+": () => zoomTime(0.5),
  "-": () => zoomTime(2),
  "]": () => zoomTiles(0.5),
  "[": () => zoomTiles(2),
  "0": resetView,
};

function onTimelineKey(event) {
  const arrow = ARROWS[event.key];
  if (!(arrow || ZOOMS[event.key]) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const tiles = state.bottom - state.top;
  if (!arrow) ZOOMS[event.key]();
  else if (event.shiftKey) moveChoice(...arrow);
  else pan(state, 0.2 * arrow[0], Math.max(0.2, 1 / tiles) * arrow[1]);
}

// The wheel alone scrolls the page. A pinch on a touch pad comes with Ctrl.
function onTimelineWheel(event) {
  if (!event.ctrlKey && !event.metaKey && !event.shiftKey) return;
  event.preventDefault();
  const { x, y } = placeOf(event);
  const turn = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
  const factor = 2 ** clamp(turn / 200, -1, 1);
  if (event.shiftKey || x < 0) zoomTiles(factor, clamp(y, 0, 1));
  else zoomTime(factor, x);
}

function wireTimeline() {
  const canvas = byId("timeline");
  const buttons = { "zoom-in": "+", "zoom-out": "-", "tiles-in": "]", "tiles-out": "[",
    "zoom-reset": "0" };
  canvas.addEventListener("keydown", onTimelineKey);
  canvas.addEventListener("wheel", onTimelineWheel, { passive: false });
  canvas.addEventListener("dblclick", resetView);
  for (const [id, key] of Object.entries(buttons)) byId(id).addEventListener("click", ZOOMS[key]);
  wireDragging(canvas);
  followPointer(canvas, probeTimeline);
  explore("spans", probeSpans, spanMarks);
}
