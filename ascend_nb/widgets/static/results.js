// Shows HTML that the kernel has escaped, and reports clicks on its buttons.

function render({ model, el }) {
  const view = viewId();

  function draw() {
    const focused = el.contains(document.activeElement) && document.activeElement.dataset.key;
    const scrolled = Array.from(el.querySelectorAll(".anb-scroll"), (each) => each.scrollLeft);
    el.innerHTML = model.get("html");
    el.querySelectorAll(".anb-scroll").forEach((each, at) => (each.scrollLeft = scrolled[at] ?? 0));
    const buttons = Array.from(el.querySelectorAll("button"));
    buttons.find((button) => button.dataset.key === focused)?.focus({ preventScroll: true });
  }

  el.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-action]");
    if (button && button.ariaDisabled !== "true") model.send({ ...button.dataset, view });
  });
  claimKeys(el);
  draw();
  return listen(model, {
    "change:html": draw,
    "msg:custom": (message, buffers) => message.view === view && download(message.name, buffers[0]),
  });
}

export default { render };
