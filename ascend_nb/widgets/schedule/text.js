// The box for the user's own schedule, which is checked whenever they pause.

const PAUSE_MS = 400;
const HELP = [
  ["vadd tmp, src, src+256, repeat=8, src_rep=16", "dst first; offsets in bytes, strides (dst_blk, src_blk, dst_rep, src_rep) in blocks"],
  ["vcgadd dst, src[8, 0]", "folds each block; vcadd folds each repeat"],
  ["barrier", "before reading a result"],
  ["mask 50 · mask 3 per block · count 4096 · mask all", "which lanes work"],
  ["for i in range(8):", "repeats the indented lines"],
  ["tmp 64x16", "sizes tmp, as the first line"],
];

function render({ model, el }) {
  const box = element("textarea", { "aria-label": "Your schedule", spellcheck: "false", wrap: "off" });
  const numbers = element("pre", { "aria-hidden": "true" });
  const help = HELP.map(([code, words]) => element("li", {}, element("code", {}, code), ` ${words}`));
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
  el.append(element("div", { class: "anb-writing" }, editor, element("ul", { class: "anb-notes" }, ...help)));
  claimKeys(el);
  take();
  return listen(model, { "change:text": take, "change:bad_lines": number });
}

export default { render };
