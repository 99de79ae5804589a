// Tips, and reaching every mark of a canvas by pointer, touch or keyboard.

let pointing; // {canvas, probe, place, x, y} while a tip follows the pointer

function showTip(lines, x, y) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.textContent = lines.join("\n");
  tip.style.left = tip.style.top = "0";
  tip.style.left = `${clamp(x + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${clamp(y + 16, 0, innerHeight - tip.offsetHeight - 8)}px`;
}

function hideTip() {
  pointing = undefined;
  byId("tip").hidden = true;
}

// Also needed when a view has changed under a pointer that stood still.
function refreshTip() {
  if (!pointing) return undefined;
  const hit = pointing.place.isInside ? pointing.probe(pointing.place) : undefined;
  showTip(hit?.lines, pointing.x, pointing.y);
  return hit;
}

function showTipAt(canvas, { x, y }, lines) {
  const { left, top, width, height } = canvas.area;
  const corner = canvas.getBoundingClientRect();
  pointing = undefined;
  showTip(lines, corner.left + left + x * width, corner.top + top + y * height);
}

function pick(hit) {
  if (hit?.tile !== undefined) selectTile(hit.tile, hit.column);
}

// `probe` turns a place into {lines, tile, column} or nothing: the lines make a tip, and a click or
// a tap chooses the rest. A click's own coordinates are rounded, so the release's are used.
function followPointer(canvas, probe) {
  const point = (event) => {
    pointing = { probe, place: placeOf(event), x: event.clientX, y: event.clientY };
    return refreshTip();
  };
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerup", (event) => {
    if (event.button === 0 && !canvas.wasDragged) pick(point(event));
  });
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideTip());
  canvas.addEventListener("pointercancel", hideTip);
  canvas.addEventListener("blur", () => pointing || hideTip());
}

// The nearest mark above (-1) or below (1), preferring one in line.
function markToward(marks, from, direction) {
  let [best, least] = [from, Infinity];
  marks.forEach(({ x, y }, index) => {
    const ahead = direction * (y - marks[from].y);
    const cost = ahead + 4 * Math.abs(x - marks[from].x);
    if (ahead > 1e-9 && cost < least) [best, least] = [index, cost];
  });
  return best;
}

// `listMarks` gives all that the canvas shows, each with x, y and a function `describe` like a
// probe's result. Left and Right go through them in turn.
function followKeys(canvas, listMarks) {
  let current = -1;
  const moves = {
    ArrowRight: (marks, at) => at + 1,
    ArrowLeft: (marks, at) => at - 1,
    ArrowDown: (marks, at) => (at < 0 ? 0 : markToward(marks, at, 1)),
    ArrowUp: (marks, at) => (at < 0 ? 0 : markToward(marks, at, -1)),
    PageDown: (marks, at) => at + Math.ceil(marks.length / 20),
    PageUp: (marks, at) => at - Math.ceil(marks.length / 20),
    Home: () => 0,
    End: (marks) => marks.length,
  };
  canvas.addEventListener("keydown", (event) => {
    const marks = moves[event.key] && !event.altKey ? listMarks() : [];
    if (!marks.length) return;
    event.preventDefault();
    current = clamp(moves[event.key](marks, Math.min(current, marks.length - 1)), 0, marks.length - 1);
    const hit = marks[current].describe();
    pick(hit);
    showTipAt(canvas, marks[current], hit.lines);
  });
}

function explore(id, probe, listMarks) {
  followPointer(byId(id), probe);
  followKeys(byId(id), listMarks);
}

addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
addEventListener("scroll", () => pointing && hideTip());
addEventListener("pointerdown", (event) => event.target.tagName === "CANVAS" || hideTip());
