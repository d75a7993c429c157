// One tile on a canvas: its values as shades, under the marks of the current step.

const READ = 1, WRITE = 2, MASKED = 4, TRACED = 8, ODD = 16, WRONG = 32;
const PANEL_GAP = 10, BAND_GAP = 4, MAX_HEIGHT = 260, LABEL_WIDTH = 58, LABEL_HEIGHT = 18, FEW_RUNS = 8;
const FIGURE_GAP = 16, figureWidth = (room) => Math.max(100, Math.min(0.19 * (room + 2), 140)); // as in schedule.css
// Each mark has a texture as well as a colour. schedule.css repeats them in the legend.
const MARKS = [
  { bit: MASKED, colour: "128,128,128", strength: 0.15, lines: [[0, 6, 6, 0]] },
  { bit: READ, colour: "30,136,229", strength: 0.45, lines: [] },
  { bit: WRITE, colour: "245,124,0", strength: 0.5, lines: [[0, 0, 6, 6]] },
  { bit: TRACED, colour: "171,71,188", strength: 0.75, lines: [[0, 0, 6, 6], [0, 6, 6, 0]] },
  { bit: WRONG, colour: "211,47,47", strength: 0.6, lines: [[0, 3, 6, 3]] },
];
const MARK_LABELS = {
  read: trc("tile mark", "read"),
  written: trc("tile mark", "written"),
  masked: trc("tile mark", "masked"),
  traced: trc("tile mark", "traced"),
  wrong: trc("tile mark", "wrong"),
  unwritten: trc("tile mark", "unwritten"),
};

function texture(pen, { colour, strength, lines }, isOdd) {
  const swatch = element("canvas", { width: 6, height: 6 }).getContext("2d");
  swatch.fillStyle = `rgba(${colour},${strength + (isOdd ? 0.2 : 0)})`;
  swatch.fillRect(0, 0, 6, 6);
  swatch.strokeStyle = `rgb(${colour})`;
  for (const [x, y, toX, toY] of lines) swatch.stroke(new Path2D(`M${x} ${y}L${toX} ${toY}`));
  return pen.createPattern(swatch.canvas, "repeat");
}

// Cells as [width, height], largest first. The smallest need not be square.
const CELLS = [
  [LABEL_WIDTH, LABEL_HEIGHT],
  ...[18, 14, 12, 10, 8, 7, 6, 5, 4, 3].map((side) => [side, side]),
  [2, 4], [4, 2], [2, 3], [3, 2], [2, 2], [1, 4], [1, 3], [3, 1], [1, 2], [2, 1], [1, 1],
];

// A tile is drawn as lines, in panels that lie `across` and `down` from each other. A single row
// wraps, a wide tile goes on in a band below, and a tall one in a panel to the right.
function layout(tile, room, [width, height]) {
  const rowLength = tile.columns === 1 ? tile.rows : tile.columns; // a packed dst is one row
  const rows = tile.size / rowLength;
  const fit = Math.max(1, Math.floor(room / width));
  const perLine = rowLength <= fit ? rowLength : 2 ** Math.floor(Math.log2(fit));
  const bands = Math.ceil(rowLength / perLine);
  const at = { width, height, rowLength, rows, perLine, lines: rows * bands, panels: 1, across: 0, down: 0, note: "" };
  if (rows === 1) {
    at.note = bands > 1 || tile.rows > 1 ? tr("{count} per line", { count: perLine }) : "";
  } else if (bands > 1) {
    Object.assign(at, { panels: bands, down: rows * height + BAND_GAP, note: tr("in bands of {count} columns", { count: perLine }) });
  } else {
    at.across = perLine * width + PANEL_GAP;
    at.panels = Math.min(Math.floor((room + PANEL_GAP) / at.across), Math.ceil((rows * height) / MAX_HEIGHT)) || 1;
    at.note = at.panels > 1 ? tr("in panels of {count} rows", { count: Math.ceil(rows / at.panels) }) : "";
  }
  at.perPanel = Math.ceil(at.lines / at.panels);
  at.size = [(at.panels - 1) * at.across + perLine * width, (at.panels - 1) * at.down + at.perPanel * height];
  return at;
}

// The largest cells that show the tile in one piece or, failing that, in several.
function arrange(tile, room, widest = Infinity) {
  const options = CELLS.filter(([width]) => width <= widest || width === LABEL_WIDTH).map((cell) => layout(tile, room, cell));
  const fitting = options.filter((at) => at.size[1] <= (at.width === LABEL_WIDTH ? 8 * LABEL_HEIGHT : MAX_HEIGHT));
  return fitting.find((at) => at.panels === 1 && at.width * at.height > 4)
    ?? fitting.find((at) => at.width !== LABEL_WIDTH)
    ?? options.at(-1);
}

// Cells shrink, down to two pixels, if that lets all the tiles stand side by side, or else the first two.
// The last try also drops the numbers from a packed dst, as two steppers side by side need. Tensors wrap instead.
function arrangeAll(tiles, room) {
  const half = Math.max(room / 2 - FIGURE_GAP, Math.min(room, 8 * LABEL_WIDTH)); // flat tensors wrap, two side by side
  const roomOf = (tile) => (tile.columns === 1 ? Math.min(room, 8 * LABEL_WIDTH) : tile.rows === 1 && "address" in tile ? half : room);
  const tries = [Infinity, 12, 8, 6, 4, 3, 2].map((widest) => tiles.map((tile) => arrange(tile, roomOf(tile), widest)));
  const width = (row) => row.reduce((sum, at) => sum + Math.max(at.size[0] + 2, figureWidth(room)) + FIGURE_GAP, -FIGURE_GAP);
  const smallest = tiles.map((tile, at) => {
    if (tile.columns === 1) return layout(tile, figureWidth(room), [8, 8]);
    return tile.rows === 1 ? tries.at(-1)[at] : layout(tile, room, [2, 2]);
  });
  const fits = (row) => width(row) <= room && row.every((at) => at.panels === 1);
  const mayShrink = !tiles.some((tile) => "address" in tile) && smallest.every((at) => at.size[1] <= MAX_HEIGHT);
  return [...tries, ...(mayShrink ? [smallest] : [])].find(fits) ?? tries.find((all) => fits(all.slice(0, 2))) ?? tiles.map((tile) => arrange(tile, room));
}

function shortNumber(value, digits) {
  const isWhole = Number.isInteger(value) && Math.abs(value) < 10 ** (digits + 3);
  return String(isWhole ? value : Number(value.toPrecision(digits))).replace("Infinity", "∞");
}

class TileView {
  constructor(tile, tape) {
    Object.assign(this, { tile, tape, marks: new Uint8Array(tile.size), cursor: null, chosen: null });
    const label = tr("{name}. Arrow keys move between its elements, and Enter traces one", { name: tile.name });
    this.canvas = element("canvas", { tabindex: 0, role: "img", "aria-label": label, "data-tile": tile.name });
    this.pen = this.canvas.getContext("2d");
    this.textures = MARKS.map((mark) => [false, true].map((isOdd) => texture(this.pen, mark, isOdd)));
    this.counts = element("div", { class: "anb-small" });
    this.note = element("span", { class: "anb-small" });
    const title = element("b", {}, `${tile.name} ${tile.rows}×${tile.columns} ${"address" in tile ? `${tile.dtype} ` : ""}`);
    this.el = element("figure", {}, element("figcaption", {}, title, this.note), this.canvas, this.counts);
  }

  resize(at) {
    this.at = at;
    const [width, height] = at.size;
    this.note.textContent = at.note && `(${at.note})`;
    this.shaded = this.drawn = null;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.imageSmoothingEnabled = false;
    this.shades = element("canvas", { width: at.perLine, height: at.lines }).getContext("2d");
    this.image = this.shades.createImageData(at.perLine, at.lines);
  }

  // A line's first element, how many it has, and its top left corner.
  line(index) {
    const { rowLength, rows, perLine, perPanel, across, down, height } = this.at;
    const [column, panel] = [Math.floor(index / rows) * perLine, Math.floor(index / perPanel)];
    const first = (index % rows) * rowLength + column;
    return [first, Math.min(perLine, rowLength - column), panel * across, panel * down + (index % perPanel) * height];
  }

  cellAt({ offsetX, offsetY }) {
    const { perPanel, across, down, width, height, lines } = this.at;
    const panel = Math.floor(across ? offsetX / across : down && offsetY / down);
    const index = panel * perPanel + Math.min(perPanel - 1, Math.floor((offsetY - panel * down) / height));
    if (offsetX < 0 || offsetY < 0 || index >= lines) return null;
    const [first, count, x] = this.line(index);
    const along = Math.floor((offsetX - x) / width);
    return along < count ? first + along : null;
  }

  place(cell) {
    const { name, columns } = this.tile;
    return `${name}[${Math.floor(cell / columns)}, ${cell % columns}]`;
  }

  // The first and the last element that have a mark, in words.
  extent(bit) {
    const has = (mark) => mark & bit;
    const cells = new Set([this.marks.findIndex(has), this.marks.findLastIndex(has)]);
    return cells.has(-1) ? "" : [...cells].map((cell) => this.place(cell)).join(" … ");
  }

  describe(cell) {
    const { values, known, dtype, block, address } = this.tile;
    const marks = Object.entries({ read: READ, written: WRITE, masked: MASKED, wrong: WRONG }).filter(([, bit]) => this.marks[cell] & bit);
    const exact = dtype.includes("f") ? shortNumber(values[cell], dtype === "f32" ? 8 : 5) : values[cell];
    const byte = (address ?? 0) + (cell * 32) / block;
    const at = { place: this.place(cell), byte, block: Math.floor(byte / 32) };
    const where = address === undefined ? tr("byte {byte}, block {block}", at) : tr("UB byte {byte}, block {block}", at);
    const value = !this.tape.hasValues ? tr("{place} is unknown", at) : known[cell] ? `${at.place} = ${exact}` : tr("{place} is unwritten", at);
    const now = marks.map(([name]) => MARK_LABELS[name]).join(", ");
    return [value, where, now && tr("in this step: {marks}", { marks: now })].filter(Boolean).join(" · ");
  }

  draw(ink) {
    const plain = this.isMarked ? null : [this.tile.writes, this.cursor, this.chosen, ink].join();
    if (plain && plain === this.drawn) return;
    this.drawn = plain;
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.drawShades();
    const runs = this.drawMarks();
    this.drawGrid(ink);
    this.pen.fillStyle = ink;
    if (this.at.width === LABEL_WIDTH) this.drawNumbers();
    if (this.at.height < 3 && runs.length <= FEW_RUNS) runs.forEach((run) => this.drawRing(run));
    this.pen.strokeStyle = ink;
    [this.cursor, this.chosen].forEach((cell) => cell !== null && this.drawCursor(cell));
  }

  drawShades() {
    const { perLine, perPanel, panels, across, down, width, height } = this.at;
    if (this.shaded !== this.tile.writes) this.shade();
    this.shaded = this.tile.writes;
    for (let panel = 0; panel < panels; panel++) {
      this.pen.drawImage(this.shades.canvas, 0, panel * perPanel, perLine, perPanel, panel * across, panel * down, perLine * width, perPanel * height);
    }
  }

  shade() {
    const { values, known, size } = this.tile;
    const { perLine, lines } = this.at;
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
  }

  // Returns the runs of active elements that it drew.
  drawMarks() {
    const { marks, pen, at } = this;
    const [totals, runs] = [MARKS.map(() => 0), []];
    for (let index = 0; index < at.lines; index++) {
      const [first, count, x, y] = this.line(index);
      for (let from = 0, to = 0; from < count; from = to) {
        const mark = marks[first + from];
        while (to < count && marks[first + to] === mark) to++;
        for (let kind = 0; mark && kind < MARKS.length; kind++) {
          if (!(mark & MARKS[kind].bit)) continue;
          totals[kind] += to - from;
          const hiddenBy = { [READ]: WRITE | WRONG, [WRITE]: WRONG }[MARKS[kind].bit];
          if (mark & hiddenBy) continue; // the mixed colours would be hard to read
          pen.fillStyle = this.textures[kind][mark & ODD ? 1 : 0];
          const box = [x + from * at.width, y, (to - from) * at.width, at.height];
          pen.fillRect(...box);
          if (MARKS[kind].bit !== MASKED && runs.length <= FEW_RUNS) runs.push({ box, colour: MARKS[kind].colour });
        }
      }
    }
    const [masked, read, written, traced, wrong] = totals;
    Object.assign(this.canvas.dataset, { masked, read, written, traced, wrong });
    const counts = Object.entries({ wrong, read, written, masked, traced }).filter(([, total]) => total);
    this.counts.title = this.counts.textContent = counts.map(([word, total]) => `${MARK_LABELS[word]} ${total.toLocaleString("en")}`).join(", ");
    return runs;
  }

  // A few elements of a large tile are too thin to find without a ring around them.
  drawRing({ box: [x, y, width, height], colour }) {
    Object.assign(this.pen, { lineWidth: 2, strokeStyle: `rgb(${colour})` });
    this.pen.strokeRect(x - 2, y - 3, width + 4, height + 6);
  }

  drawGrid(ink) {
    const { pen, at, tile } = this;
    pen.fillStyle = ink;
    for (let panel = 0; panel < at.panels; panel++) {
      const [, count, x, y] = this.line(Math.min(panel * at.perPanel, at.lines - 1));
      const lines = Math.min(at.perPanel, at.lines - panel * at.perPanel);
      for (let along = 0; along < count; along += at.width >= 8 ? 1 : tile.block) {
        pen.globalAlpha = along % tile.block ? 0.08 : along && along % (8 * tile.block) === 0 ? 0.55 : at.width >= 8 ? 0.35 : 0.16;
        pen.fillRect(x + along * at.width, y, 1, lines * at.height);
      }
      pen.globalAlpha = 0.1;
      for (let line = 1; at.height >= 4 && line < lines; line++) {
        pen.fillRect(x, y + line * at.height, count * at.width, 1);
      }
    }
    pen.globalAlpha = 1;
  }

  drawNumbers() {
    Object.assign(this.pen, { font: "11px system-ui, sans-serif", textAlign: "right" });
    for (let index = 0; index < this.at.lines; index++) {
      const [first, count, x, y] = this.line(index);
      for (let along = 0; along < count; along++) {
        const text = !this.tape.hasValues ? "?" : this.tile.known[first + along] ? shortNumber(this.tile.values[first + along], 4) : "";
        this.pen.fillText(text, x + (along + 1) * LABEL_WIDTH - 4, y + 13, LABEL_WIDTH - 6);
      }
    }
  }

  drawCursor(cell) {
    const { rowLength, rows, perLine, width, height } = this.at;
    const [first, , x, y] = this.line(Math.floor((cell % rowLength) / perLine) * rows + Math.floor(cell / rowLength));
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x + (cell - first) * width, y, width, height);
  }
}
