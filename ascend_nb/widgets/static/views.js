// Shows HTML that the kernel has escaped, and reports what is clicked, chosen or entered in it.

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

function render({ model, el }) {
  const view = viewId();
  const all = (selector) => Array.from(el.querySelectorAll(selector));
  const keyOf = (node) => node.dataset.key ?? `${node.getAttribute("class")} ${node.dataset.value}`;
  const tell = (node, value) => model.send({ action: node.dataset.action, value, view });

  // What the user has focused, opened or typed outlives a redraw.
  function draw() {
    const focused = el.contains(document.activeElement) && keyOf(document.activeElement);
    const opened = all("details[open]").map(keyOf);
    const typed = el.querySelector("input")?.value ?? "";
    el.innerHTML = model.get("html");
    all("details").forEach((node) => (node.open ||= opened.includes(keyOf(node))));
    all("input").forEach((node) => (node.value = typed));
    all("[data-action], input").find((node) => keyOf(node) === focused)?.focus({ preventScroll: true });
  }

  el.addEventListener("click", ({ target }) => {
    const control = "button[data-action], a[data-action]";
    const node = target.closest(control) ?? target.closest("tr")?.querySelector(control);
    if (node && node.ariaDisabled !== "true") tell(node, node.dataset.value);
  });
  el.addEventListener("change", ({ target }) => target.matches("select") && tell(target, target.value));
  el.addEventListener("submit", (event) => {
    event.preventDefault();
    tell(event.target, event.target.elements.value.value);
  });
  el.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.matches("a[data-action]") && (key === "Enter" || key === " ")) {
      event.preventDefault();
      tell(target, target.dataset.value);
    } else if (target.matches("[role=tab]") && key in STEPS) {
      const tabs = all("[role=tab]");
      const next = tabs.at((tabs.indexOf(target) + STEPS[key]) % tabs.length);
      next.focus();
      next.click();
    }
  });
  claimKeys(el);
  draw();
  return listen(model, {
    "change:html": draw,
    "msg:custom": (message, buffers) => {
      if (message.view !== view) return;
      if (message.name) return download(message.name, buffers[0]);
      const heading = el.closest(".anb-profile").querySelector(".anb-explanation .anb-lead");
      heading?.scrollIntoView({ block: "nearest" });
    },
  });
}

export default { render };
