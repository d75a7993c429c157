// Shows HTML that the kernel has escaped, and reports what is clicked, chosen or entered in it.

const CLICKABLE = "[data-action]:not(form, select)";
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

function render({ model, el }) {
  const view = viewId();
  const all = (selector) => Array.from(el.querySelectorAll(selector));
  const keyOf = (node) => node.dataset.key ?? `${node.getAttribute("class")} ${node.dataset.action} ${node.dataset.value}`;
  const tell = (node, more) => model.send({ ...node.dataset, ...more, view });
  let revealed;

  // Scrolls a list, and not the page, to an item that has just become the current one.
  function revealCurrent(list) {
    const item = list.querySelector('li[aria-current="true"]');
    const key = item?.querySelector("button[data-action=select]").dataset.key;
    if (!item || key === revealed || !list.clientHeight) return;
    revealed = key;
    const top = item.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (top < 0 || top + item.offsetHeight > list.clientHeight) list.scrollTop += top - list.clientHeight / 2;
  }

  // What the user has focused, opened, typed or scrolled to outlives a redraw.
  function draw() {
    const focused = el.contains(document.activeElement) && keyOf(document.activeElement);
    const opened = all("details[open]").map(keyOf);
    const typed = el.querySelector("input")?.value ?? "";
    const scrolled = all(".anb-scroll").map((node) => [node.scrollLeft, node.scrollTop]);
    el.innerHTML = model.get("html");
    all("details").forEach((node) => (node.open ||= opened.includes(keyOf(node))));
    all("input").forEach((node) => (node.value = typed));
    all(".anb-scroll").forEach((node, at) => node.scrollTo(...(scrolled[at] ?? [0, 0])));
    all(".anb-scroll").forEach(revealCurrent);
    all("[data-action], input").find((node) => keyOf(node) === focused)?.focus({ preventScroll: true });
  }

  el.addEventListener("click", ({ target, clientX }) => {
    const row = getSelection().isCollapsed ? target.closest("tbody tr") : null; // and not a drag over its text
    const node = target.closest(CLICKABLE) ?? row?.querySelector(CLICKABLE);
    if (!node || node.ariaDisabled === "true") return;
    const { left, width } = node.getBoundingClientRect();
    tell(node, { across: (clientX - left) / width });
  });
  el.addEventListener("change", ({ target }) => target.matches("select") && tell(target, { value: target.value }));
  el.addEventListener("submit", (event) => {
    event.preventDefault();
    tell(event.target, { value: event.target.elements.value.value });
  });
  el.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.matches("a[data-action]") && (key === "Enter" || key === " ")) {
      event.preventDefault();
      tell(target);
    } else if (target.matches("[role=tab]") && key in STEPS) {
      const tabs = all("[role=tab]");
      const next = tabs.at((tabs.indexOf(target) + STEPS[key]) % tabs.length);
      next.focus();
      next.click();
    }
  });
  claimKeys(el);
  draw();
  // A pane has no size until it is attached.
  new ResizeObserver(() => all(".anb-scroll").forEach(revealCurrent)).observe(el);
  return listen(model, {
    "change:html": draw,
    "msg:custom": (message, buffers) => {
      if (message.view !== view) return;
      if (message.name) return download(message.name, buffers[0]);
      el.closest(".anb").querySelector(message.reveal)?.scrollIntoView({ block: "nearest" });
    },
  });
}

export default { render };
