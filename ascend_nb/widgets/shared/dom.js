// Helpers that go in front of each pane's module. Text is only ever set as text.

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// Notebook 7 sees each key first, and has shortcuts that match the focused element itself.
function suppressShortcuts({ target }) {
  target.dataset.lmSuppressShortcuts = "true";
}

// Keeps Jupyter's shortcuts from acting on keys that are meant for the pane. JupyterLab also
// cancels line breaks and undo in a cell's text boxes, unless it never sees the key go down.
function claimKeys(el) {
  el.addEventListener("focusin", suppressShortcuts);
  el.addEventListener("keydown", (event) => event.stopPropagation());
}

// Subscribes to the model's events, and returns the function that unsubscribes.
function listen(model, handlers) {
  const entries = Object.entries(handlers);
  entries.forEach(([event, handler]) => model.on(event, handler));
  return () => entries.forEach(([event, handler]) => model.off(event, handler));
}

// A widget can be shown several times, and replies go to the view that asked.
function viewId() {
  return Math.random().toString(36).slice(2);
}

function download(name, data) {
  const href = URL.createObjectURL(new Blob([data]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
