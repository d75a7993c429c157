// Shows HTML that the kernel has escaped, and reports clicks on its buttons and charts.

function render({ model, el }) {
  const view = viewId();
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

  function draw() {
    const focused = el.contains(document.activeElement) && document.activeElement.dataset.key;
    const scrolled = Array.from(el.querySelectorAll(".anb-scroll"), (each) => [each.scrollLeft, each.scrollTop]);
    el.innerHTML = model.get("html");
    el.querySelectorAll(".anb-scroll").forEach((each, at) => each.scrollTo(...(scrolled[at] ?? [0, 0])));
    el.querySelectorAll(".anb-scroll").forEach(revealCurrent);
    const buttons = Array.from(el.querySelectorAll("button"));
    buttons.find((button) => button.dataset.key === focused)?.focus({ preventScroll: true });
  }

  el.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (!button || button.ariaDisabled === "true") return;
    const { left, width } = button.getBoundingClientRect();
    model.send({ ...button.dataset, view, across: (event.clientX - left) / width });
  });
  claimKeys(el);
  draw();
  // A pane has no size until it is attached.
  new ResizeObserver(() => el.querySelectorAll(".anb-scroll").forEach(revealCurrent)).observe(el);
  return listen(model, {
    "change:html": draw,
    "msg:custom": (message, buffers) => message.view === view && download(message.name, buffers[0]),
  });
}

export default { render };
