// The trace's figures, and what the views share. The scripts of this folder are joined into one
// module in the order of meson.build. Names reach the page only as text, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const report = data.report;
const totals = data.totals;
const WORKERS = data.workers;
const PHASES = ["exchange", "compute", "sync"];
const indexOfTile = new Map(data.tiles.map((tile, index) => [tile, index]));

const IS_POD = data.lanes.length > 1;
const chipOfTile = (tile) => Math.floor(tile / report.target.tiles);

// `tile` is a place in data.tiles; `column`, `top` and `bottom` count within the chip.
const state = { chip: 0, tile: 0, column: 0, start: 0, end: 1, top: 0, bottom: 1 };
const currentLane = () => data.lanes[state.chip];

// Undoes pack_times in timeline.c, and gives the place of the next byte.
function unpackTimes(bytes, at, times) {
  for (let index = 0; index < times.length; index++) {
    const sign = bytes[at] & 1 ? -1 : 1;
    let size = (bytes[at] & 127) >> 1;
    for (let scale = 64; bytes[at++] & 128; scale *= 128) size += (bytes[at] & 127) * scale;
    times[index] = (index >= 2 ? times[index - 2] : 0) + sign * size;
  }
  return at;
}

// Gives each chip its columns, and `times`: exchange and compute by column and tile.
async function unpackLanes() {
  const letters = atob(data.times);
  const compressed = new Uint8Array(letters.length);
  for (let index = 0; index < letters.length; index++) compressed[index] = letters.charCodeAt(index);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let at = 0;
  for (const lane of data.lanes) {
    let passed = 0;
    lane.columns = lane.columns.map(([start, end, , count, name, straggler, where], index) => ({
      start, end, count, straggler, index,
      first: (passed += count) - count,
      name: data.names[name] || "(unnamed)",
      function: data.names[where],
    }));
    lane.times = new Float64Array(2 * lane.count * lane.columns.length);
    at = unpackTimes(bytes, at, lane.times);
  }
}

function phasesOf(lane, column, row) {
  const at = 2 * (column * lane.count + row);
  const { start, end } = lane.columns[column];
  const exchange = lane.times[at];
  const compute = lane.times[at + 1];
  return { exchange, compute, sync: end - start - exchange - compute };
}

// Whether the tiles came to the column's barrier together, so that none can be blamed.
function isTie(lane, column) {
  const waitOf = (row) => phasesOf(lane, column, row).sync;
  for (let row = 1; row < lane.count; row++) if (waitOf(row) !== waitOf(0)) return false;
  return true;
}

// The peaks, as [format, FLOP/s], that can apply to the run or a step: no tile beats its format's.
function possiblePeaks({ widest_format: widest }) {
  const peaks = Object.entries(report.rates.peak_flop_per_s);
  return peaks.slice(peaks.findIndex(([format]) => format === widest));
}

const peakShares = (rate, of) => possiblePeaks(of)
  .map(([format, peak]) => `${percent(ratio(rate, peak))} of ${format} peak`).join(", ");

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const ratio = (part, whole) => (whole > 0 ? part / whole : 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const MEMORY_USES = ["code", "stack", "data", "gaps"];
const memoryOf = (index) => MEMORY_USES.reduce((sum, use) => sum + (data[use][index] ?? 0), 0);

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const count = (value) => grouped.format(value);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

function scaled(value, unit) {
  const prefixes = ["p", "n", "\u00b5", "m", "", "k", "M", "G", "T", "P", "E"];
  const step = value > 0 ? clamp(Math.floor(Math.log10(value) / 3), -4, 6) : 0;
  return `${Number((value / 1000 ** step).toPrecision(4))} ${prefixes[step + 4]}${unit}`.trim();
}

function bytesText(bytes) {
  const step = bytes >= 1 ? Math.min(Math.floor(Math.log2(bytes) / 10), 4) : 0;
  return `${(bytes / 1024 ** step).toFixed(step ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `shares` maps a colour's class to its part of the bar.
function splitBar(shares) {
  const parts = Object.entries(shares).map(([className, share]) =>
    element("span", { className, style: `width:${100 * share}%` }));
  return element("div", { className: "split" }, ...parts);
}
