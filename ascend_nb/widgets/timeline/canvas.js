// The timeline's gestures and keys. The browser moves the window at once, and asks the kernel for
// that window's picture. One request is under way at a time, so a slow kernel builds no queue.

const BODY_HEIGHT = 460;
const CLICK_PIXELS = 3;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ACTIONS = { Enter: "fit", Escape: "clear", r: "range_of_window" };

function render({ model, el }) {
  const view = viewId();
  const head = element("canvas", { role: "img", "aria-label": tr("Overview and time axis") });
  const canvas = element("canvas", { role: "application", tabindex: 0, "aria-label": tr("Timeline. W and S zoom, A and D move, and the arrow keys go from event to event.") });
  const [corner, labels] = [element("div"), element("div")];
  const body = element("div", { class: "anb-lanes-body" }, labels, canvas);
  const tip = element("div", { class: "anb-lanes-tip", role: "tooltip", hidden: "" });
  const root = element("div", { class: "anb-lanes" }, element("div", { class: "anb-lanes-head" }, corner, head), body, tip);
  el.append(root);

  let state, lines, tops, span, range, picture, frame, pointed, gesture, revealed;
  let moves = -1;
  const pointers = new Map();
  const tell = (action, value = "") => model.send({ action, value, view });
  const width = () => canvas.clientWidth;
  const lineAt = (y) => tops.findLastIndex((top, at) => top <= y && at < lines.length);
  const xOf = (event) => event.clientX - canvas.getBoundingClientRect().left;
  const timeAt = (x, [start, end] = span) => start + (x * (end - start)) / width();
  const placeOf = (event) => ({
    line: lineAt(event.clientY - labels.getBoundingClientRect().top),
    time: Math.floor(timeAt(xOf(event))),
    reach: (CLICK_PIXELS * (span[1] - span[0])) / width(),
  });

  // A request that is sent again when its answer comes, if it was wanted again meanwhile.
  function channel(request) {
    let sentAt, isWanted;
    const ask = () => {
      isWanted = performance.now() - sentAt < 5000;
      const message = !isWanted && request();
      if (!message) return;
      sentAt = performance.now();
      model.send({ ...message, view });
    };
    const answered = () => {
      sentAt = undefined;
      if (isWanted) ask();
    };
    return { ask, answered };
  }
  const pictures = channel(() => {
    const first = Math.max(lineAt(body.scrollTop) - 2, 0);
    const count = lineAt(body.scrollTop + BODY_HEIGHT) + 3 - first;
    return width() && { action: "picture", window: span, moves, pixels: width(), first, count };
  });
  const facts = channel(() => pointed && { action: "point", ...placeOf(pointed) });

  function paint() {
    frame ??= requestAnimationFrame(() => {
      frame = undefined;
      if (!width()) return;
      const height = Math.min(tops.at(-1), BODY_HEIGHT);
      const shown = { width: width(), height, scrolled: body.scrollTop, lines, tops, span, range, picture, state, overview: model.get("overview") };
      paintLanes(canvas, shown);
      paintHead(head, shown);
      root.dataset.window = span.join(" ");
      root.dataset.pictured = picture?.window.join(" ");
    });
  }

  // The lanes cannot be scrolled to the picked event until they are attached to the page.
  function refresh() {
    if (width() && revealed !== state.reveals) {
      revealed = state.reveals;
      const top = tops[state.picked?.line];
      if (top < body.scrollTop || top > body.scrollTop + BODY_HEIGHT - 20) body.scrollTop = top - BODY_HEIGHT / 2;
    }
    paint();
    pictures.ask();
  }

  function moveTo(start, length) {
    const [first, last] = state.extent;
    length = Math.min(Math.max(Math.round(length), 2), last - first);
    start = Math.min(Math.max(Math.round(start), first), last - length);
    span = [start, start + length];
    point();
    refresh();
  }

  // Each step changes the window by at least one unit, or rounding would keep it from moving.
  function zoom(factor, x = width() / 2) {
    const length = (factor > 1 ? Math.floor : Math.ceil)((span[1] - span[0]) / factor);
    moveTo(timeAt(x) - (x / width()) * length, length);
  }

  function pan(pixels) {
    const by = timeAt(pixels) - span[0];
    moveTo(span[0] + Math.sign(by) * Math.max(Math.abs(by), 1), span[1] - span[0]);
  }

  function point(event) {
    pointed = event;
    if (event) facts.ask();
    else tip.hidden = true;
  }

  function showTip(pairs) {
    tip.hidden = !pointed || !pairs.length;
    if (tip.hidden) return;
    tip.replaceChildren(element("b", {}, pairs[0][1]), ...pairs.slice(1, 8).map(([name, text]) => element("div", {}, `${name}: ${text}`)));
    const { left, top } = root.getBoundingClientRect();
    const [x, y] = [pointed.clientX - left, pointed.clientY - top];
    tip.style.left = `${x + 14 + tip.offsetWidth > root.clientWidth ? Math.max(x - 14 - tip.offsetWidth, 0) : x + 14}px`;
    tip.style.top = `${Math.max(Math.min(y + 14, root.clientHeight - tip.offsetHeight), 0)}px`;
  }

  function takeLines() {
    const focused = Array.from(labels.children).indexOf(document.activeElement);
    lines = model.get("lines");
    tops = [0];
    lines.forEach((line) => tops.push(tops.at(-1) + line.height));
    labels.replaceChildren(
      ...lines.map((line, at) => {
        const looks = { class: `anb-lane${line.isGroup ? " anb-lane-group" : ""}`, title: line.label, style: `height: ${line.height}px` };
        if (line.isOpen === null) return element("div", looks, line.label);
        return element("button", { ...looks, type: "button", "aria-expanded": line.isOpen, onclick: () => tell("fold", at) }, line.label);
      }),
    );
    labels.children[focused]?.focus({ preventScroll: true });
    canvas.style.height = `${Math.min(tops.at(-1), BODY_HEIGHT)}px`;
    picture = undefined;
  }

  function takeState() {
    const before = state;
    state = model.get("state");
    if (!before) span = state.window; // the first picture brings the window of this moment
    else if (state.moves > moves) [span, moves] = [state.window, state.moves];
    if (gesture?.kind !== "range") range = state.range;
    corner.textContent = state.unit === "ns" ? tr("Time, {origin}", state) : tr("Cycles, {origin}", state);
    refresh();
  }

  function takePicture(got, buffer) {
    let offset = buffer?.byteOffset ?? 0;
    got.data = got.sizes.map((size) => size && new DataView(buffer.buffer ?? buffer, (offset += size) - size, size));
    picture = got;
    if (got.moves > moves) [span, moves] = [got.window, got.moves];
    pictures.answered();
    paint();
  }

  function press(event) {
    if (event.button) return;
    event.target.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, xOf(event));
    const onHead = event.target === head && (event.offsetY < OVERVIEW ? "overview" : "range");
    const kind = pointers.size > 1 ? "pinch" : onHead || (event.shiftKey ? "range" : "pan");
    gesture = { kind, x: xOf(event), span, pointers: [...pointers.values()], hasMoved: kind === "overview" || kind === "pinch" };
    canvas.focus({ preventScroll: true });
    event.preventDefault();
    if (kind === "overview") drag(event);
  }

  function drag(event) {
    if (!gesture) return point(event.target === canvas ? event : undefined);
    const x = xOf(event);
    pointers.set(event.pointerId, x);
    if (!(gesture.hasMoved ||= Math.abs(x - gesture.x) > CLICK_PIXELS)) return;
    const length = gesture.span[1] - gesture.span[0];
    if (gesture.kind === "pan") moveTo(timeAt(gesture.x - x, gesture.span), length);
    else if (gesture.kind === "overview") moveTo(timeAt(x, state.extent) - length / 2, length);
    else if (gesture.kind === "pinch") {
      const [[a, b], [c, d]] = [gesture.pointers, [...pointers.values()]];
      const now = (length * Math.max(Math.abs(a - b), 10)) / Math.max(Math.abs(c - d), 10);
      moveTo(timeAt((a + b) / 2, gesture.span) - ((c + d) / 2 / width()) * now, now);
    } else {
      range = [gesture.x, x].map((own) => Math.round(timeAt(Math.min(Math.max(own, 0), width())))).sort((a, b) => a - b);
      point();
      paint();
    }
  }

  function release(event) {
    const ended = gesture;
    gesture = undefined;
    pointers.clear();
    if (event.type === "pointercancel") range = state.range;
    else if (ended?.kind === "range" && (ended.hasMoved || event.target === head)) tell("range", ended.hasMoved && range[0] < range[1] ? range : "");
    else if (ended && !ended.hasMoved) tell("click", placeOf(event));
    paint();
  }

  // A plain wheel scrolls the lanes and the page. A touchpad's pinch comes as Ctrl+wheel.
  function wheel(event) {
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-Math.max(Math.min(down, 40), -40) / 100), xOf(event));
    else if (event.shiftKey || Math.abs(across) > Math.abs(down)) pan(across || down);
    else return;
    event.preventDefault();
  }

  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const letter = event.code.startsWith("Key") ? event.code.slice(3).toLowerCase() : event.key; // also under an input method
    const x = pointed ? xOf(pointed) : undefined;
    const move = { w: () => zoom(1.5, x), s: () => zoom(1 / 1.5, x), a: () => pan(-width() / 6), d: () => pan(width() / 6) }[letter];
    const kept = pointed;
    if (move) move(), point(kept);
    else if (letter in STEPS) tell("step", STEPS[letter]);
    else if (letter in ACTIONS) tell(ACTIONS[letter]);
    else return;
    event.preventDefault();
  });
  for (const target of [head, canvas]) {
    target.addEventListener("pointerdown", press);
    target.addEventListener("pointermove", drag);
    target.addEventListener("pointerup", release);
    target.addEventListener("pointercancel", release);
    target.addEventListener("pointerleave", () => point());
    target.addEventListener("wheel", wheel, { passive: false });
  }
  canvas.addEventListener("dblclick", () => tell("fit"));
  body.addEventListener("scroll", refresh);
  claimKeys(el);
  takeLines();
  takeState();
  const [sizes, themes] = [new ResizeObserver(refresh), new MutationObserver(paint)];
  sizes.observe(canvas);
  themes.observe(document.body, { attributes: true });
  const stop = listen(model, {
    "change:lines": takeLines,
    "change:state": takeState,
    "msg:custom": (message, buffers) => {
      if (message.view !== view) return;
      if (message.picture) return takePicture(message.picture, buffers[0]);
      if (!message.facts) return;
      facts.answered();
      showTip(message.facts);
    },
  });
  return () => {
    stop();
    sizes.disconnect();
    themes.disconnect();
  };
}

export default { render };
