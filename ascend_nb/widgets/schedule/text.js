// The box for the user's own schedule, which is checked whenever they pause.

const PAUSE_MS = 400;
const INSTRUCTIONS = [
  ["vadd tmp, src, src+256, repeat=8, src_rep=16", marked("dst first; offsets in bytes, strides (dst_blk, src_blk, dst_rep, src_rep) in blocks")],
  ["vcgadd dst, src[8, 0]", marked("sums each block; vcadd sums each repeat")],
  ["barrier", marked("needed before a result is read")],
  ["mask 50 · mask 3 per block · count 4096 · mask all", marked("sets which lanes are active")],
  ["for i in range(8):", marked("repeats the indented lines")],
  ["tmp 64x16", marked("on the first line, sets the size of tmp")],
];
const ASCEND_C = [
  ["Add(z, x[64], y, 256);", marked("dst first, and the number of elements last; an index counts elements")],
  ["Sub(z, x, m, 64, 8, {1, 1, 0, 8, 8, 1});", marked("a mask, the repeats, then the block strides and the repeat strides, in blocks")],
  ["WholeReduceSum(s, x, 64, 8, 1, 1, 8);", marked("the mask comes before the repeats here, and after them in BlockReduceSum")],
  ["PipeBarrier<PIPE_V>();", marked("needed before a result is read")],
  ["for (int i = 0; i < 8; i++) { … }", marked("loops, if, variables and casts are as in C++")],
];

function render({ model, el }) {
  const box = element("textarea", { "aria-label": tr("Your schedule"), spellcheck: "false", wrap: "off" });
  const numbers = element("pre", { "aria-hidden": "true" });
  const help = element("ul", { class: "anb-notes" });
  let waiting;

  function number() {
    const bad = model.get("bad_lines");
    const lines = box.value.split("\n").map((_, at) => (bad.includes(at + 1) ? `✕ ${at + 1}` : at + 1));
    numbers.textContent = lines.join("\n");
    box.rows = Math.min(14, Math.max(7, lines.length));
    box.ariaInvalid = bad.length > 0;
    numbers.scrollTop = box.scrollTop;
  }

  function take() {
    const hints = model.get("is_ascendc") ? ASCEND_C : INSTRUCTIONS;
    help.replaceChildren(...hints.map(([code, words]) => element("li", {}, element("code", {}, code), " ", tr(words))));
    if (box.value !== model.get("text")) box.value = model.get("text");
    number();
  }

  box.addEventListener("scroll", () => (numbers.scrollTop = box.scrollTop));
  box.addEventListener("input", () => {
    number();
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      model.set("text", box.value);
      model.save_changes();
    }, PAUSE_MS);
  });
  const editor = element("div", { class: "anb-editor" }, numbers, box);
  el.append(element("div", { class: "anb-writing" }, editor, help));
  claimKeys(el);
  take();
  return listen(model, { "change:text": take, "change:is_ascendc": take, "change:bad_lines": number });
}

export default { render };
