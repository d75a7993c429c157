// The text box: a transparent textarea over a coloured copy of its text.

const MOST_COMPLETIONS = 8;
const MOST_COLOURED = 20_000;

function render({ model, el }) {
  const id = `anb-${viewId()}`;
  const copy = element("pre", { "aria-hidden": true });
  const input = element("textarea", {
    "aria-label": tr("Formula"),
    "aria-autocomplete": "list",
    "aria-controls": `${id}-options`,
    "aria-describedby": `${id}-alert`,
    placeholder: tr("name = formula, one on each line"),
    spellcheck: false,
    autocapitalize: "off",
    autocomplete: "off",
  });
  const popup = element("ul", { id: `${id}-options`, role: "listbox", class: "anb-options" });
  const alert = element("div", { id: `${id}-alert` });
  const hint = element("div", { class: "anb-small anb-hint" });
  const box = element("div", { class: "anb-box" }, element("div", {}, copy, input));
  const left = element("div", { class: "anb-typing" }, box, popup, alert, hint);
  const library = createLibrary(model, insertLine);
  let known, tokens, offered;

  function learnNames() {
    known = new Map(model.get("names").map((name) => [name.word.toLowerCase(), name]));
  }

  function paint() {
    const text = input.value;
    const fault = model.get("fault");
    const span = fault?.span && fault.text.replace(/\r\n?/g, "\n") === text ? fault.span : [0, 0];
    const [from, to] = span.map((at) => fault && lineFeeds(fault.text, at));
    tokens = tokenize(text.slice(0, MOST_COLOURED), known);
    const spans = tokens.map((token) => {
      const wrong = token.start < to && token.end > from ? " anb-wrong" : "";
      return element("span", { class: `anb-t-${token.kind}${wrong}` }, token.text);
    });
    copy.replaceChildren(...spans, `${text.slice(MOST_COLOURED)}\n`);
  }

  // A textarea holds a line break as one character, however the kernel's text spells it.
  function lineFeeds(text, offset) {
    return text.slice(0, toUnits(text, offset)).replace(/\r\n/g, "\n").length;
  }

  function showFault() {
    const fault = model.get("fault");
    alert.innerHTML = model.get("html");
    input.setAttribute("aria-invalid", Boolean(fault?.span));
    paint();
  }

  function wordAtCaret() {
    const at = input.selectionStart;
    return tokens.find((token) => token.type === "word" && token.start < at && at <= token.end);
  }

  function explain() {
    const name = document.activeElement === input ? known.get(wordAtCaret()?.word) : undefined;
    const unit = name?.unit ? ` [${name.unit}]` : "";
    const about = name?.kind === "function" ? name.meaning : `${name?.word}${unit}: ${name?.meaning}`;
    hint.textContent = name ? about : tr("Ctrl+Space lists the names. Tab completes one.");
  }

  function offer(always) {
    const token = wordAtCaret();
    const at = input.selectionStart;
    const own = tokens.filter((each) => each.kind === "defined" && each !== token && !known.has(each.word));
    const names = [
      ...own.map((each) => ({ word: each.text, meaning: tr("Defined in this sheet") })),
      ...model.get("names"),
    ];
    const word = token?.word.replaceAll("`", "") ?? "";
    const isTyping = token?.end === at && token.kind !== "defined";
    let options = always || isTyping ? (word ? matching(names, word) : names) : [];
    if (!always && options[0]?.word.toLowerCase() === word) options = [];
    if (!always) options = options.slice(0, MOST_COMPLETIONS);
    offered = options.length && { options, token: token ?? { start: at, end: at }, index: 0, chosen: always };
    drawOptions();
  }

  function close() {
    offered = null;
    drawOptions();
  }

  function drawOptions() {
    popup.hidden = !offered;
    input.removeAttribute("aria-activedescendant");
    if (!offered) return popup.replaceChildren();
    const option = (name, index) =>
      element(
        "li",
        {
          id: `${id}-${index}`,
          role: "option",
          "aria-selected": index === offered.index,
          onmousedown: (event) => (event.preventDefault(), accept(name)),
        },
        element("code", { class: `anb-t-${name.kind}` }, name.word),
        element("span", { class: "anb-small" }, name.meaning),
      );
    popup.replaceChildren(...offered.options.map(option));
    input.setAttribute("aria-activedescendant", `${id}-${offered.index}`);
    const near = tokens.findLastIndex((token) => token.start < Math.max(offered.token.end, 1));
    const anchor = Array.from(copy.children[near]?.getClientRects() ?? []).at(-1);
    const frame = left.getBoundingClientRect();
    const x = (anchor?.left ?? frame.left) - frame.left;
    popup.style.left = `${Math.max(0, Math.min(x, frame.width - popup.offsetWidth))}px`;
    popup.style.top = `${(anchor?.bottom ?? frame.top + 28) - frame.top + 4}px`;
    const current = popup.children[offered.index];
    popup.scrollTop = current.offsetTop + current.offsetHeight - popup.clientHeight + 4;
  }

  // execCommand is the one way to edit a textarea and keep its undo history.
  function replace(start, end, text) {
    input.focus();
    input.setSelectionRange(start, end);
    document.execCommand("insertText", false, text);
    close();
  }

  function accept(name) {
    const { start, end } = offered.token;
    const opens = name.kind === "function" && input.value[end] !== "(";
    replace(start, end, opens ? `${name.word}(` : name.word);
  }

  function insertLine(line) {
    const name = line.split(" ")[0].toLowerCase();
    const there = tokens.find((token) => token.kind === "defined" && token.word === name);
    const text = input.value;
    if (!there) return replace(text.length, text.length, (/(^|\n)$/.test(text) ? "" : "\n") + line);
    input.focus();
    input.setSelectionRange(there.start, there.end);
  }

  function onKey(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.ctrlKey && event.code === "Space") offer(true);
    else if (!offered) return;
    else if (step) {
      const count = offered.options.length;
      Object.assign(offered, { index: (offered.index + step + count) % count, chosen: true });
      drawOptions();
    } else if (event.key === "Escape") close();
    // Enter is a new line, unless the user has been moving through the list.
    else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && offered.chosen)) {
      accept(offered.options[offered.index]);
    } else return ["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) ? close() : undefined;
    event.preventDefault();
  }

  function takeText() {
    if (input.value !== model.get("text")) {
      input.value = model.get("text");
      close();
    }
    paint();
  }

  input.addEventListener("input", (event) => {
    model.set("text", input.value);
    model.save_changes();
    const isKeystroke = event.inputType?.startsWith("delete") || event.data?.length === 1;
    if (isKeystroke) offer(false);
    else close();
    explain();
  });
  input.addEventListener("keydown", onKey);
  input.addEventListener("keyup", explain);
  input.addEventListener("click", () => (close(), explain()));
  input.addEventListener("blur", close);

  claimKeys(el);
  el.append(element("div", { class: "anb-sheet" }, left, library.el));
  learnNames();
  takeText();
  close();
  showFault();
  explain();
  return listen(model, {
    "change:text": takeText,
    "change:fault": showFault,
    "change:html": showFault,
    "change:names": () => (learnNames(), paint()),
    "change:metrics": library.draw,
  });
}

export default { render };
