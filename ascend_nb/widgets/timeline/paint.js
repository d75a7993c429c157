// Draws a picture from the kernel into any window, so a drag need not wait for the next picture.

const BOX_BYTES = 12;
const MARKED = 128;
const OVERVIEW = 20; // the height of the strip above the axis
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

function grouped(value, decimals = 0) {
  return value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

function lengthText(length, unit) {
  return unit === "ns" ? `${grouped(length / 1000, 3)} µs` : tr("{length} cycles", { length: grouped(length) });
}

// Round times about 130 pixels apart, with as many decimals as tell them apart.
function ticks([start, end], width, unit) {
  const rough = Math.max(((end - start) * 130) / width, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
  const [size, name] = unit === "ns" ? (UNITS.find(([own]) => own <= Math.max(end, 1)) ?? UNITS[3]) : [1, ""];
  const decimals = Math.max(Math.ceil(Math.log10(size / step) - 1e-9), 0);
  const found = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) found.push([time, `${grouped(time / size + 0, decimals)} ${name}`]);
  return found;
}

// Sizes a canvas for the screen's pixels, and gives its cleared context and the theme's colours.
function surface(canvas, width, height) {
  const ratio = devicePixelRatio;
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas.closest(".anb") ?? canvas);
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, ink: style.color, accent: style.getPropertyValue("--anb-accent"), paper: style.getPropertyValue("--anb-paper") };
}

function fill(pen, colour, alpha, ...rectangle) {
  pen.fillStyle = colour;
  pen.globalAlpha = alpha;
  pen.fillRect(...rectangle);
  pen.globalAlpha = 1;
}

function paintBoxes({ pen, ink }, data, names, toX, top, width, state) {
  for (let at = 0; at < data.byteLength; at += BOX_BYTES) {
    const left = Math.min(Math.max(toX(data.getFloat32(at, true)), -2), width + 2);
    const right = Math.min(toX(data.getFloat32(at + 4, true)), width + 2);
    if (right < 0 || left > width + 1) continue;
    const [x, own] = [Math.min(left, width - 1), data.getUint8(at + 11)];
    const size = Math.max(right - left - (right - left > 4 ? 0.6 : 0), 1);
    const isFaded = state.hasMarks && own < MARKED;
    fill(pen, state.palette[data.getUint8(at + 10)], (0.55 + (0.45 * (own % MARKED)) / MARKED) * (isFaded ? 0.72 : 1), x, top + 1, size, 16);
    if (own >= MARKED) fill(pen, ink, 1, x, top + 15, Math.max(size, 2), 4);
    const name = names[data.getUint16(at + 8, true)];
    if (!name || size < 24) continue;
    const from = Math.max(x, 0) + 3;
    const room = x + size - from - 2;
    pen.fillStyle = "#111";
    const letters = Math.floor((name.length * room) / pen.measureText(name).width);
    if (letters > 2) pen.fillText(letters < name.length ? `${name.slice(0, letters - 1)}…` : name, from, top + 9.5, room);
  }
}

function paintCurve({ pen, ink, paper }, data, toX, pixels, top, line) {
  const [count, floor] = [data.byteLength / 4, top + line.height - 2];
  pen.beginPath();
  for (let at = 0; at < count; at++) {
    const height = Math.min(data.getFloat32(4 * at, true), 1) * (line.height - 4);
    const [left, right] = [at, at + 1].map((edge) => Math.round(toX((edge * pixels) / count)));
    if (height > 0) pen.rect(left, floor, right - left, -Math.max(height, 1));
  }
  pen.fillStyle = "#9c8ad6";
  pen.fill();
  fill(pen, ink, 0.2, 0, top + 1, pixels, 1);
  fill(pen, paper, 0.8, 0, top + 2, pen.measureText(line.top).width + 6, 13);
  pen.fillStyle = ink;
  pen.fillText(line.top, 3, top + 9);
}

function paintArrow({ pen, ink }, [x0, y0], [x1, y1]) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.strokeStyle = ink;
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  for (const turn of [-0.45, 0.45]) {
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - 8 * Math.cos(angle + turn), y1 - 8 * Math.sin(angle + turn));
  }
  pen.stroke();
}

function paintLanes(canvas, { width, height, scrolled, lines, tops, span, range, picture, state }) {
  const tools = surface(canvas, width, height);
  const { pen, ink, accent } = tools;
  const xOf = (time) => Math.min(Math.max(((time - span[0]) * width) / (span[1] - span[0]), -1e5), 1e5);
  for (const [time] of ticks(span, width, state.unit)) fill(pen, ink, 0.1, Math.round(xOf(time)), 0, 1, height);
  lines.forEach((line, at) => {
    const top = tops[at] - scrolled;
    if (top > height || top + line.height < 0) return;
    if (line.isGroup) fill(pen, ink, 0.13, 0, top, width, line.height);
    const data = picture?.data[at - picture.first];
    if (!data || picture.curves[at - picture.first] !== Boolean(line.top)) return;
    const [from, to] = picture.window.map((time) => ((time - span[0]) * width) / (span[1] - span[0]));
    const toX = (x) => from + (x * (to - from)) / picture.pixels;
    if (line.top) paintCurve(tools, data, toX, picture.pixels, top, line);
    else paintBoxes(tools, data, picture.names, toX, top, width, state);
  });
  if (range) {
    const [left, right] = range.map(xOf);
    fill(pen, accent, 0.14, left, 0, right - left, height);
    [left, right].forEach((x) => fill(pen, accent, 1, x - 0.5, 0, 1, height));
  }
  if (state.picked) {
    const [left, right] = state.picked.span.map(xOf);
    pen.strokeStyle = ink;
    pen.lineWidth = 2;
    pen.strokeRect(left - 1, tops[state.picked.line] - scrolled + 1, right - left + 2, 17);
  }
  for (const [cause, effect, atEnds] of state.arrows) {
    paintArrow(tools, ...[cause, effect].map((end) => [xOf(end.span[atEnds ? 1 : 0]), tops[end.line] - scrolled + 9]));
  }
}

// The overview strip, which always holds the whole run, and under it the axis.
function paintHead(canvas, { width, span, range, state, overview }) {
  canvas.style.width = `${width}px`;
  const { pen, ink, accent, paper } = surface(canvas, width, 44);
  const within = ([start, end]) => (time) => ((time - start) * width) / (end - start);
  fill(pen, ink, 0.06, 0, 0, width, OVERVIEW);
  overview.forEach((share, at) => share > 0 && fill(pen, ink, 0.45, (at * width) / overview.length, OVERVIEW, width / overview.length, -1 - share * (OVERVIEW - 3)));
  const [left, right] = span.map(within(state.extent));
  fill(pen, accent, 0.2, left, 0, right - left, OVERVIEW);
  pen.strokeStyle = accent;
  pen.lineWidth = 2;
  pen.strokeRect(Math.min(left + 1, width - 2), 1, Math.max(right - left - 2, 1), OVERVIEW - 2);
  for (const [time, text] of ticks(span, width, state.unit)) {
    const x = Math.round(within(span)(time));
    fill(pen, ink, 0.5, x, 30, 1, 14);
    if (x + 4 + pen.measureText(text).width <= width) pen.fillText(text, x + 4, 35);
  }
  if (!range || range[1] < span[0] || range[0] > span[1]) return;
  const [from, to] = range.map((time) => Math.min(Math.max(within(span)(time), 0), width));
  const text = lengthText(range[1] - range[0], state.unit);
  const size = pen.measureText(text).width + 10;
  const x = Math.min(Math.max((from + to - size) / 2, 0), width - size);
  fill(pen, accent, 1, from, 41, to - from, 3);
  fill(pen, ink, 1, x, 25, size, 16);
  pen.fillStyle = paper;
  pen.fillText(text, x + 5, 33.5);
}
