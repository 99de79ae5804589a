// Drawing helpers.

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

const RAMP = ["#27306f", "#2f74d0", "#35b5b0", "#b9dc6b", "#ffd94d", "#f0653f"];
const RAMP_CHANNELS = RAMP.map(channels);

function rampColour(share) {
  const place = clamp(share, 0, 1) * (RAMP.length - 1);
  const below = Math.min(Math.floor(place), RAMP.length - 2);
  const [from, to] = RAMP_CHANNELS.slice(below);
  return `rgb(${from.map((value, at) => Math.round(value + (to[at] - value) * (place - below)))})`;
}

// Clears a canvas, and gives a pen that works in CSS pixels and the area inside the margins.
function prepare(id, { left = 0, top = 0, right = 0, bottom = 0 } = {}) {
  const canvas = byId(id);
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  canvas.area = {
    left, top,
    width: Math.max(1, canvas.clientWidth - left - right),
    height: Math.max(1, canvas.clientHeight - top - bottom),
  };
  return [pen, canvas.area];
}

function box(pen, fill, x, y, width, height) {
  pen.fillStyle = fill;
  pen.fillRect(x, y, width, height);
}

function caption(pen, text, x, y, align = "center", fill = colour("soft")) {
  pen.fillStyle = fill;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

// Round whole numbers in a range, about `wanted` of them.
function ticks(from, to, wanted) {
  const rough = Math.max(1, (to - from) / Math.max(1, wanted));
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const found = [];
  for (let n = Math.ceil(from / step); n * step <= to && found.length < 50; n++) {
    found.push(Math.abs(n * step));
  }
  return found;
}

// The pointer's place in a canvas's area, from 0 to 1 each way.
function placeOf(event) {
  const { left, top, width, height } = event.currentTarget.area;
  const corner = event.currentTarget.getBoundingClientRect();
  const x = (event.clientX - corner.left - left) / width;
  const y = (event.clientY - corner.top - top) / height;
  return { x, y, isInside: x >= 0 && x < 1 && y >= 0 && y < 1 };
}

// The item nearest to a place in a canvas, if it is within `reach` pixels. Items have x and y.
function nearestTo(id, items, { x, y }, reach) {
  const { width, height } = byId(id).area;
  let nearest;
  for (const item of items) {
    const distance = Math.hypot((item.x - x) * width, (item.y - y) * height);
    if (distance < reach) [nearest, reach] = [item, distance];
  }
  return nearest;
}
