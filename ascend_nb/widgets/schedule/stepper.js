// Steps through a recorded run. Nothing here waits for the kernel, except tracing an element.

const ROW_HEIGHT = 22, LISTING_ROWS = 6, SYNC_DELAY_MS = 150;
const HINT = marked("Hover over an element for its value. Click it to trace its inputs.");
const NO_VALUES = marked("The values are unknown. Hover over an element for its address. Click it to trace its inputs.");
const KEYS = marked("Keys: ← → step, ↑ ↓ repeat, Space plays, Home, End. In a tile, stronger grey is a larger value, vertical lines separate the blocks, and the colour's shade alternates between repeats.");

const clamp = (value, most) => Math.max(0, Math.min(most, value));
const span = (name, ...children) => element("span", { class: name }, ...children);

// Only the rows in view exist, so that a listing of any length scrolls and steps alike.
class Listing {
  constructor(tape, onPick) {
    Object.assign(this, { tape, onPick, current: 0 });
    this.mostCycles = tape.steps.reduce((most, step) => Math.max(most, step.cycles), 1);
    this.rows = element("div", { style: `height: ${tape.steps.length * ROW_HEIGHT}px` });
    this.scroller = element("div", { class: "anb-steps", onscroll: () => this.draw() }, this.rows);
    const cycles = tape.recorded?.length ? [trc("stepper", "Model"), tr("Simulator")] : [trc("stepper", "Cycles")];
    const titles = [tape.lines.length ? trc("stepper", "Line") : trc("stepper", "Step"), tr("Instruction"), ...cycles, trc("stepper", "Lanes")];
    const head = element("div", { class: "anb-step anb-titles" }, ...titles.map((title) => span("", title)));
    this.el = element("div", { class: `anb-listing${tape.recorded?.length ? " anb-replay" : ""}` }, head, this.scroller);
  }

  show(step) {
    const top = (step - 1) * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(top - ROW_HEIGHT, Math.max(lowest, this.scroller.scrollTop));
    this.current = step;
    this.draw();
  }

  draw() {
    const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    const steps = this.tape.steps.slice(first, first + LISTING_ROWS + 1);
    this.rows.replaceChildren(...steps.map((step, at) => this.row(step, first + at + 1)));
  }

  row({ text, sentence, cycles, laneUse, accesses }, number) {
    const attributes = {
      class: `anb-step${accesses.length ? "" : " anb-quiet"}${this.tape.faults?.[number - 1] ? " anb-faulty" : ""}`,
      style: `top: ${(number - 1) * ROW_HEIGHT}px; --bar: ${cycles / this.mostCycles}`,
      title: `${text}\n${sentence}`,
      "aria-current": number === this.current ? "step" : "false",
      onpointerdown: () => this.onPick(number),
    };
    const lanes = laneUse === null ? "" : `${Math.max(Math.floor(100 * laneUse), Math.ceil(laneUse))}%`;
    const label = this.tape.lines[number - 1] ?? number;
    const recorded = this.tape.recorded?.length ? [span("", this.tape.recorded[number - 1][0] ?? "")] : [];
    return element("div", attributes, span("", label), element("code", {}, text), span("anb-step-cycles", cycles ?? tr("unknown")), ...recorded, span("", lanes));
  }
}

class Stepper {
  // `repeat` counts from 1 within the step, and is 0 for all of its repeats at once.
  constructor(model) {
    Object.assign(this, { model, tape: new Tape(model.get("tape")), step: 0, repeat: 0, traced: {} });
    this.views = this.tape.tiles.map((tile) => this.tileView(tile));
    this.listing = new Listing(this.tape, (step) => this.pick(step));
    this.sentence = element("p", { class: "anb-sentence", "aria-live": "polite" });
    this.readout = element("p", { class: "anb-readout" }, tr(HINT));
    this.lineage = element("p", { class: "anb-lineage", "aria-live": "polite" });
    this.tiles = element("div", { class: "anb-tiles" }, ...this.views.map((view) => view.el));
    this.banks = element("div", { class: "anb-banks" });
    const keys = ["read", "written", "masked", "traced", ...(!this.tape.faults ? ["unwritten"] : this.tape.hasValues ? ["wrong"] : [])].map((word) => span(`anb-key anb-${word}`, MARK_LABELS[word]));
    const legend = element("p", { class: "anb-small" }, ...keys);
    const buffer = element("div", { class: "anb-buffer" }, element("div", { class: "anb-captions" }, legend, this.readout), this.tiles, this.lineage, this.banks);
    const stage = element("div", { class: "anb-stage" }, this.sentence, this.listing.el, buffer, element("p", { class: "anb-small" }, tr(KEYS)));
    const attributes = { class: "anb-stepper", tabindex: 0, role: "group", "aria-label": tr("Stepper"), onkeydown: (event) => this.onKey(event) };
    this.el = element("div", attributes, this.transport(), stage);
    claimKeys(this.el);
  }

  transport() {
    const button = (label, text, onclick) => element("button", { class: "anb-button", "aria-label": label, title: label, onclick }, text);
    const slider = (label, pick) => element("input", { type: "range", min: 0, "aria-label": label, oninput: (event) => pick(event.target.valueAsNumber) });
    this.back = button(trc("stepper", "Previous step"), tr("‹ Step"), () => this.pick(this.step - 1));
    this.next = button(trc("stepper", "Next step"), tr("Step ›"), () => this.pick(this.step + 1));
    this.play = button(tr("Play"), tr("Play"), () => this.togglePlay());
    this.steps = slider(trc("stepper", "Step"), (step) => this.pick(step));
    this.repeats = slider(trc("stepper", "Repeat"), (repeat) => this.pick(this.step, repeat));
    [this.stepLabel, this.repeatLabel] = [span("anb-place"), span("anb-place")];
    const byRepeat = [button(tr("Previous repeat"), tr("‹ Repeat"), () => this.turn(-1)), button(tr("Next repeat"), tr("Repeat ›"), () => this.turn(1))];
    return element("div", { class: "anb-transport" },
      element("div", {}, this.back, this.next, this.play, this.steps, this.stepLabel),
      element("div", {}, ...byRepeat, this.repeats, this.repeatLabel));
  }

  tileView(tile) {
    const view = new TileView(tile, this.tape);
    const point = (cell) => {
      [view.cursor, this.pointed] = [cell, cell === null ? null : view];
      this.drawTiles([view]);
    };
    const onKey = (event) => {
      const down = view.at.rows === 1 ? view.at.perLine : tile.columns;
      const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -down, ArrowDown: down }[event.key];
      // After a click, the arrow keys still step. They move the cursor only if the user came here with Tab.
      if (!view.byKeyboard || !(move || event.key === "Enter")) return;
      event.preventDefault();
      event.stopPropagation();
      if (move) point(clamp((view.cursor ?? 0) + move, tile.size - 1));
      else this.trace(view, view.cursor);
    };
    Object.assign(view.canvas, {
      onpointermove: (event) => point(view.cellAt(event)),
      onpointerleave: () => point(null),
      onclick: (event) => this.trace(view, view.cellAt(event)),
      onfocus: () => (view.byKeyboard = view.canvas.matches(":focus-visible")) && point(0),
      onblur: () => point(null),
      onkeydown: onKey,
    });
    return view;
  }

  onKey(event) {
    const action = {
      ArrowLeft: () => this.pick(this.step - 1),
      ArrowRight: () => this.pick(this.step + 1),
      ArrowUp: () => this.turn(-1),
      ArrowDown: () => this.turn(1),
      Home: () => this.pick(0),
      End: () => this.pick(Infinity),
      Escape: () => this.go(this.step, this.repeat),
      " ": event.target.matches("button") ? null : () => this.togglePlay(),
    }[event.key];
    if (!action || event.target === this.repeats) return;
    event.preventDefault();
    action();
  }

  repeatsOf(step) {
    return this.tape.steps[step - 1]?.repeats ?? 0;
  }

  // One repeat on or back, into the next instruction at either end.
  turn(by) {
    const repeat = this.repeat + by;
    const step = clamp(this.step + by, this.tape.steps.length);
    if (repeat >= 0 && repeat <= this.repeatsOf(this.step)) this.pick(this.step, repeat);
    else if (step !== this.step) this.pick(step, by > 0 ? Math.min(1, this.repeatsOf(step)) : this.repeatsOf(step));
  }

  // A move by the user. It is sent to the kernel once they pause, and nothing waits for that.
  pick(step, repeat = 0) {
    this.go(step, repeat);
    clearTimeout(this.syncing);
    this.syncing = setTimeout(() => {
      this.model.set("step", this.step);
      this.model.save_changes();
    }, SYNC_DELAY_MS);
  }

  // It plays repeat by repeat if one repeat is on show, and else step by step.
  togglePlay() {
    const last = this.tape.steps.length;
    const byRepeat = this.repeat > 0;
    const isOver = () => this.step === last && (!byRepeat || this.repeat === this.repeatsOf(last));
    const advance = () => {
      if (byRepeat) this.turn(1);
      else this.pick(this.step + 1);
      if (isOver()) this.togglePlay();
    };
    if (!this.playing && isOver()) this.pick(0);
    const pause = byRepeat ? 80 : Math.max(40, Math.min(900, 30_000 / last));
    this.playing = this.playing ? clearInterval(this.playing) : setInterval(advance, pause);
    this.play.textContent = this.play.ariaLabel = this.play.title = this.playing ? tr("Pause") : tr("Play");
  }

  go(step, repeat = 0) {
    const last = this.tape.steps.length;
    this.step = clamp(step, last);
    const repeats = this.repeatsOf(this.step);
    this.repeat = clamp(repeat, repeats);
    // These two measure the page, which is slow once anything in it has changed.
    this.ink = getComputedStyle(this.el).color;
    this.listing.show(this.step);
    [this.traced, this.ticket, this.lineage.textContent] = [{}, null, ""];
    this.views.forEach((view) => (view.chosen = null));
    this.tape.seek(this.step, this.repeat);
    Object.assign(this.steps, { max: last, value: this.step });
    Object.assign(this.repeats, { max: repeats, value: this.repeat, disabled: !repeats });
    [this.back.ariaDisabled, this.next.ariaDisabled] = [this.step === 0, this.step === last];
    this.stepLabel.textContent = trc("stepper", "Step {at} of {all}", { at: this.step, all: last });
    this.repeatLabel.textContent = this.repeat ? tr("Repeat {at} of {all}", { at: this.repeat, all: repeats })
      : repeats ? tr("All repeats ({all})", { all: repeats }) : tr("No repeats");
    this.sentence.replaceChildren(...this.words());
    const banks = this.tape.banks?.[this.tape.banksOf[this.step - 1]];
    this.banks.replaceChildren(...(banks ? bankDrawing(banks, this.tape.groups) : []));
    this.mark();
    Object.assign(this.el.dataset, { step: this.step, repeat: this.repeat });
  }

  words() {
    const { steps, block, lanes } = this.tape;
    const current = steps[this.step - 1];
    if (current) {
      const { source, lines, faults, recorded } = this.tape;
      const line = source?.[lines[this.step - 1]];
      const note = recorded?.[this.step - 1]?.[1];
      const problems = (faults?.[this.step - 1]?.words ?? []).map((words) => span("anb-step-fault", `✕ ${words}`));
      return [element("code", {}, line ?? current.text), element("br"), current.sentence, note ? ` ${note}` : "", ...problems];
    }
    return [tr("Nothing has run yet. The vector unit works on blocks of {block} values (32 bytes). One repeat is 8 blocks, or {lanes} lanes, and one instruction can make many repeats. Press “Step ›” to run the first instruction.", { block, lanes })];
  }

  mark() {
    const { accesses = [], repeats } = this.tape.steps[this.step - 1] ?? {};
    const [from, to] = this.repeat ? [this.repeat - 1, this.repeat] : [0, repeats];
    const atEnd = this.step === this.tape.steps.length ? Object.entries(this.tape.wrong ?? {}) : [];
    const wrong = [...(this.tape.faults?.[this.step - 1]?.cells ?? []), ...atEnd];
    this.views.forEach((view, index) => {
      view.marks.fill(0);
      view.isMarked = view.tile.name in this.traced || wrong.some(([name]) => name === view.tile.name) || accesses.some(([tile]) => tile === index);
    });
    accesses.forEach((access) => {
      const { marks } = this.views[access[0]];
      this.tape.lanesOf(access, from, to, (_, cell, isLive, turn) => {
        if (isLive) marks[cell] = (marks[cell] & ~MASKED) | (access[4] ? WRITE : READ) | (turn % 2 ? ODD : 0);
        else marks[cell] ||= MASKED;
      });
    });
    this.views.forEach(({ tile, marks }) => this.traced[tile.name]?.forEach((cell) => (marks[cell] |= TRACED)));
    for (const [name, cells] of wrong) {
      const { marks } = this.views.find(({ tile }) => tile.name === name);
      cells.forEach((cell) => (marks[cell] |= WRONG));
    }
    this.drawTiles(this.views);
  }

  drawTiles(views) {
    if (this.room) views.forEach((view) => view.draw(this.ink));
    this.readout.textContent = this.pointed?.describe(this.pointed.cursor) ?? (this.repeat ? this.repeatWords() : tr(this.tape.hasValues ? HINT : NO_VALUES));
  }

  repeatWords() {
    const none = trc("stepper", "nothing");
    const [reads, writes] = [READ, WRITE].map((bit) => this.views.map((view) => view.extent(bit)).filter(Boolean).join(", "));
    return tr("This repeat reads {reads} and writes {writes}.", { reads: reads || none, writes: writes || none });
  }

  repaint() {
    this.ink = getComputedStyle(this.el).color;
    this.drawTiles(this.views);
  }

  resize() {
    const room = this.tiles.clientWidth - 2;
    if (room <= 0 || room === this.room) return;
    this.room = room;
    const layouts = arrangeAll(this.tape.tiles, room);
    this.views.forEach((view, index) => view.resize(layouts[index]));
    this.listing.show(this.step);
    this.repaint();
  }

  trace(chosen, cell) {
    if (cell === null) return;
    const { name, columns } = chosen.tile;
    this.views.forEach((view) => (view.chosen = view === chosen ? cell : null));
    [this.ticket, this.lineage.textContent] = [viewId(), tr("Asking the kernel…")];
    const place = { tile: name, row: Math.floor(cell / columns), column: cell % columns };
    this.model.send({ ...place, step: this.step, repeat: this.repeat || null, ticket: this.ticket });
  }

  onTraced({ ticket, cells, words }) {
    if (ticket !== this.ticket) return;
    [this.traced, this.lineage.textContent] = [cells, words];
    this.mark();
  }

  stop() {
    clearInterval(this.playing);
    clearTimeout(this.syncing);
  }
}

function render({ model, el }) {
  let stepper = null;
  const sizes = new ResizeObserver(() => requestAnimationFrame(() => stepper?.resize()));
  const theme = new MutationObserver(() => stepper?.repaint()); // a canvas keeps its old colours

  function load() {
    stepper?.stop();
    sizes.disconnect();
    stepper = model.get("tape") && new Stepper(model);
    el.classList.add("anb-stepper-frame");
    el.replaceChildren(...(stepper ? [stepper.el] : []));
    if (!stepper) return;
    sizes.observe(stepper.tiles);
    stepper.resize();
    stepper.go(model.get("step"));
  }

  load();
  theme.observe(document.body, { attributeFilter: ["class", "data-jp-theme-name"] });
  const unlisten = listen(model, {
    "change:tape": load,
    "change:step": () => stepper?.step !== model.get("step") && stepper?.go(model.get("step")),
    "msg:custom": (message) => stepper?.onTraced(message),
  });
  return () => {
    stepper?.stop();
    sizes.disconnect();
    theme.disconnect();
    unlisten();
  };
}

export default { render };
