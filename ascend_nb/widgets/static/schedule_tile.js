// One tile on a canvas: its values as shades, under the marks of the current step.

const READ = 1, WRITE = 2, MASKED = 4, TRACED = 8, ODD = 16;
const PANEL_GAP = 10, MAX_HEIGHT = 260, LABEL_WIDTH = 58, LABEL_HEIGHT = 18;
// Each mark has a texture as well as a colour. schedule.css repeats them in the legend.
const MARKS = [
  { bit: MASKED, colour: "128,128,128", strength: 0.15, lines: [[0, 6, 6, 0]] },
  { bit: READ, colour: "30,136,229", strength: 0.45, lines: [] },
  { bit: WRITE, colour: "245,124,0", strength: 0.5, lines: [[0, 0, 6, 6]] },
  { bit: TRACED, colour: "171,71,188", strength: 0.75, lines: [[0, 0, 6, 6], [0, 6, 6, 0]] },
];

function texture(pen, { colour, strength, lines }, isOdd) {
  const swatch = element("canvas", { width: 6, height: 6 }).getContext("2d");
  swatch.fillStyle = `rgba(${colour},${strength + (isOdd ? 0.2 : 0)})`;
  swatch.fillRect(0, 0, 6, 6);
  swatch.strokeStyle = `rgb(${colour})`;
  for (const [x, y, toX, toY] of lines) swatch.stroke(new Path2D(`M${x} ${y}L${toX} ${toY}`));
  return pen.createPattern(swatch.canvas, "repeat");
}

// The largest cells that fit. A long row wraps, and a tall tile goes on in further panels.
function arrange(tile, room) {
  const rowLength = tile.columns === 1 ? tile.rows : tile.columns; // a packed dst is one line
  const squares = [14, 12, 10, 8, 7, 6, 5, 4, 3, 2, 1].map((side) => [side, side]);
  const options = [[LABEL_WIDTH, LABEL_HEIGHT], ...squares].map(([width, height]) => {
    const fit = Math.max(1, Math.floor(room / width));
    const perLine = rowLength <= fit ? rowLength : 2 ** Math.floor(Math.log2(fit));
    const perRow = Math.ceil(rowLength / perLine);
    const lines = (tile.size / rowLength) * perRow;
    const pitch = perLine * width + PANEL_GAP;
    const most = perRow > 1 ? 1 : Math.floor((room + PANEL_GAP) / pitch);
    const panels = Math.max(1, Math.min(most, Math.ceil((lines * height) / MAX_HEIGHT)));
    return { width, height, rowLength, perLine, perRow, lines, pitch, panels, perPanel: Math.ceil(lines / panels) };
  });
  const fits = (each) => each.perPanel * each.height <= (each.width === LABEL_WIDTH ? 8 * LABEL_HEIGHT : MAX_HEIGHT);
  const isPlain = (each) => each.width === LABEL_WIDTH
    ? each.perRow === 1 || each.rowLength === tile.size
    : each.width >= 3 && each.panels === 1 && (each.perRow === 1 || each.rowLength === tile.size);
  return options.find((each) => fits(each) && isPlain(each)) ?? options.find(fits) ?? options.at(-1);
}

function shortNumber(value, digits) {
  const isWhole = Number.isInteger(value) && Math.abs(value) < 10 ** (digits + 3);
  return String(isWhole ? value : Number(value.toPrecision(digits))).replace("Infinity", "∞");
}

class TileView {
  constructor(tile, tape) {
    Object.assign(this, { tile, tape, marks: new Uint8Array(tile.size), cursor: null });
    const label = `${tile.name}. Arrow keys move between its elements, and Enter traces one`;
    this.canvas = element("canvas", { tabindex: 0, role: "img", "aria-label": label, "data-tile": tile.name });
    this.pen = this.canvas.getContext("2d");
    this.textures = MARKS.map((mark) => [false, true].map((isOdd) => texture(this.pen, mark, isOdd)));
    this.counts = element("span", { class: "anb-small" });
    const title = element("b", {}, `${tile.name} ${tile.rows}×${tile.columns} `);
    this.el = element("figure", {}, element("figcaption", {}, title, this.counts), this.canvas);
  }

  resize(room) {
    const at = (this.at = arrange(this.tile, room));
    const [width, height] = [at.panels * at.pitch - PANEL_GAP, at.perPanel * at.height];
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.imageSmoothingEnabled = false;
    this.shades = element("canvas", { width: at.perLine, height: at.lines }).getContext("2d");
    this.image = this.shades.createImageData(at.perLine, at.lines);
  }

  // A line's first element, how many it has, and its top left corner.
  line(index) {
    const { rowLength, perLine, perRow, perPanel, pitch, height } = this.at;
    const column = (index % perRow) * perLine;
    const first = Math.floor(index / perRow) * rowLength + column;
    return [first, Math.min(perLine, rowLength - column), Math.floor(index / perPanel) * pitch, (index % perPanel) * height];
  }

  cellAt({ offsetX, offsetY }) {
    const { perPanel, pitch, width, height, lines } = this.at;
    const index = Math.floor(offsetX / pitch) * perPanel + Math.min(perPanel - 1, Math.floor(offsetY / height));
    if (offsetX < 0 || offsetY < 0 || index >= lines) return null;
    const [first, count, x] = this.line(index);
    const along = Math.floor((offsetX - x) / width);
    return along < count ? first + along : null;
  }

  describe(cell) {
    const { name, columns, values, known } = this.tile;
    const words = [[READ, "read"], [WRITE, "written"], [MASKED, "masked off"]];
    const marks = words.filter(([bit]) => this.marks[cell] & bit).map(([, word]) => word);
    const exact = this.tape.dtype[0] === "i" ? values[cell] : shortNumber(values[cell], this.tape.dtype === "f16" ? 5 : 8);
    const where = `byte ${(cell * 32) / this.tape.block}, block ${Math.floor(cell / this.tape.block)}`;
    const now = marks.length ? `; ${marks.join(" and ")} in this step` : "";
    return `${name}[${Math.floor(cell / columns)}, ${cell % columns}] ${known[cell] ? `= ${exact}` : "is unwritten"} (${where}${now})`;
  }

  draw(ink) {
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.drawShades();
    this.drawMarks();
    this.drawGrid(ink);
    this.pen.fillStyle = this.pen.strokeStyle = ink;
    if (this.at.width === LABEL_WIDTH) this.drawNumbers();
    if (this.cursor !== null) this.drawCursor();
  }

  drawShades() {
    const { values, known, size } = this.tile;
    const { perLine, lines, perPanel, panels, pitch, width, height } = this.at;
    const pixels = new Uint32Array(this.image.data.buffer);
    let largest = Number.MIN_VALUE;
    for (let cell = 0; cell < size; cell++) {
      if (known[cell] && Number.isFinite(values[cell])) largest = Math.max(largest, Math.abs(values[cell]));
    }
    for (let index = 0; index < lines; index++) {
      const [first, count] = this.line(index);
      for (let along = 0; along < count; along++) {
        const share = Math.min(1, Math.abs(values[first + along]) / largest) || 0;
        pixels[index * perLine + along] = known[first + along] ? ((45 + 80 * share) << 24) | 0x888888 : 0;
      }
    }
    this.shades.putImageData(this.image, 0, 0);
    for (let panel = 0; panel < panels; panel++) {
      this.pen.drawImage(this.shades.canvas, 0, panel * perPanel, perLine, perPanel, panel * pitch, 0, perLine * width, perPanel * height);
    }
  }

  drawMarks() {
    const { marks, pen, at } = this;
    const totals = MARKS.map(() => 0);
    for (let index = 0; index < at.lines; index++) {
      const [first, count, x, y] = this.line(index);
      for (let from = 0, to = 0; from < count; from = to) {
        const mark = marks[first + from];
        while (to < count && marks[first + to] === mark) to++;
        for (let kind = 0; mark && kind < MARKS.length; kind++) {
          if (!(mark & MARKS[kind].bit)) continue;
          totals[kind] += to - from;
          if (MARKS[kind].bit === READ && mark & WRITE) continue; // the two would mix to mud
          pen.fillStyle = this.textures[kind][mark & ODD ? 1 : 0];
          pen.fillRect(x + from * at.width, y, (to - from) * at.width, at.height);
        }
      }
    }
    const [masked, read, written, traced] = totals;
    Object.assign(this.canvas.dataset, { masked, read, written, traced });
    const counts = Object.entries({ read, written, masked, traced }).filter(([, total]) => total);
    this.counts.textContent = counts.map(([word, total]) => `${total.toLocaleString("en")} ${word}`).join(", ");
  }

  drawGrid(ink) {
    const { pen, at, tape } = this;
    pen.fillStyle = ink;
    for (let panel = 0; panel < at.panels; panel++) {
      const lines = Math.min(at.perPanel, at.lines - panel * at.perPanel);
      for (let along = 0; along < at.perLine; along += tape.block) {
        pen.globalAlpha = along && along % tape.lanes === 0 ? 0.55 : 0.16;
        pen.fillRect(panel * at.pitch + along * at.width, 0, 1, lines * at.height);
      }
      pen.globalAlpha = 0.1;
      for (let line = 1; at.height >= 4 && line < lines; line++) {
        pen.fillRect(panel * at.pitch, line * at.height, at.perLine * at.width, 1);
      }
    }
    pen.globalAlpha = 1;
  }

  drawNumbers() {
    Object.assign(this.pen, { font: "11px system-ui, sans-serif", textAlign: "right" });
    for (let index = 0; index < this.at.lines; index++) {
      const [first, count, x, y] = this.line(index);
      for (let along = 0; along < count; along++) {
        const text = this.tile.known[first + along] ? shortNumber(this.tile.values[first + along], 4) : "";
        this.pen.fillText(text, x + (along + 1) * LABEL_WIDTH - 4, y + 13, LABEL_WIDTH - 6);
      }
    }
  }

  drawCursor() {
    const { rowLength, perLine, perRow, width, height } = this.at;
    const index = Math.floor(this.cursor / rowLength) * perRow + Math.floor((this.cursor % rowLength) / perLine);
    const [first, , x, y] = this.line(index);
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x + (this.cursor - first) * width, y, width, height);
  }
}
