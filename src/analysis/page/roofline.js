// Each step's rate of arithmetic against its FLOP for each byte received.

// Both axes are powers of ten. A step that receives nothing stands at the right-hand edge.
function layOutRoofline() {
  const { peak_flop_per_s: peaks, peak_bytes_per_s: bandwidth } = report.rates;
  const dots = report.steps.filter((step) => step.flop > 0 && step.cycles > 0).map((step) => ({
    step,
    intensity: step.flop / step.bytes_received,
    rate: (step.flop * report.target.clock_hz * report.tiles) /
      (step.compute + step.sync + step.exchange),
  }));
  const finite = dots.map((dot) => dot.intensity).filter(Number.isFinite).concat(0.5, 200);
  const rates = dots.map((dot) => dot.rate).concat(Object.values(peaks), peaks.fp32 / 50);
  const decades = (values) =>
    [Math.floor(Math.log10(smallest(values))), Math.ceil(Math.log10(largest(values) * 1.5))];
  const [across, up] = [decades(finite), decades(rates)];
  const share = (value, [low, high]) => Math.min((Math.log10(value) - low) / (high - low), 1);
  return { peaks, bandwidth, dots, across, up,
    x: (intensity) => share(intensity, across), y: (rate) => 1 - share(rate, up) };
}

const ROOFLINE = layOutRoofline();

const rooflineMarks = ROOFLINE.dots.map(({ step, intensity, rate }) => ({
  x: ROOFLINE.x(intensity),
  y: ROOFLINE.y(rate),
  describe: () => ({ lines: [step.name, scaled(rate, "FLOP/s"), peakShares(rate, step),
    step.bytes_received ? `${intensity.toPrecision(3)} FLOP for each byte` : "receives nothing"] }),
}));

function rooflineNote() {
  const peaks = Object.entries(ROOFLINE.peaks)
    .map(([format, peak]) => `${scaled(peak, "FLOP/s")} for ${format}`);
  const [longest] = ROOFLINE.dots;
  return `Peaks of the tiles in use: ${peaks.join(", ")}, and ${scaled(ROOFLINE.bandwidth, "B/s")}.` +
    (longest ? ` ${longest.step.name} reaches ${peakShares(longest.rate, longest.step)}.` : "");
}

function drawRoofs(pen, x, y) {
  const { across, up, bandwidth, peaks } = ROOFLINE;
  const lowest = Math.max(10 ** across[0], 10 ** up[0] / bandwidth);
  pen.strokeStyle = colour("exchange");
  pen.lineWidth = 2;
  for (const [format, peak] of Object.entries(peaks)) {
    pen.beginPath();
    pen.moveTo(x(lowest), y(lowest * bandwidth));
    pen.lineTo(x(peak / bandwidth), y(peak));
    pen.lineTo(x(Infinity), y(peak));
    pen.stroke();
    caption(pen, `${format}: ${scaled(peak, "FLOP/s")}`, x(Infinity) - 4, y(peak) - 8, "right");
  }
}

function drawRoofline() {
  const [pen, area] = prepare("roofline", { left: 84, top: 8, right: 16, bottom: 22 });
  if (!report.tiles) return;
  const { across, up, dots } = ROOFLINE;
  const x = (intensity) => area.left + ROOFLINE.x(intensity) * area.width;
  const y = (rate) => area.top + ROOFLINE.y(rate) * area.height;
  for (let power = across[0]; power <= across[1]; power++) {
    box(pen, colour("line"), x(10 ** power), area.top, 1, area.height);
    caption(pen, power < 0 ? (10 ** power).toFixed(-power) : scaled(10 ** power, ""),
      x(10 ** power), area.top + area.height + 12);
  }
  for (let power = up[0]; power <= up[1]; power++) {
    box(pen, colour("line"), area.left, y(10 ** power), area.width, 1);
    caption(pen, scaled(10 ** power, "FLOP/s"), area.left - 6, y(10 ** power), "right");
  }
  drawRoofs(pen, x, y);
  pen.strokeStyle = colour("card");
  pen.fillStyle = colour("compute");
  for (const { step, intensity, rate } of dots) {
    pen.beginPath();
    pen.arc(x(intensity), y(rate), 4 + 5 * Math.sqrt(step.share), 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
  for (const { step, intensity, rate } of dots.slice(0, 1)) {
    const side = ROOFLINE.x(intensity) < 0.5 ? 1 : -1;
    caption(pen, step.name, x(intensity) + 12 * side, y(rate), side > 0 ? "left" : "right",
      colour("ink"));
  }
  if (!dots.length) {
    caption(pen, "no floating-point work", area.left + area.width / 2, area.top + area.height * 0.8);
  }
  byId("roofline-note").textContent = rooflineNote();
}

const wireRoofline = () => explore("roofline",
  (place) => nearestTo("roofline", rooflineMarks, place, 16)?.describe(), () => rooflineMarks);
