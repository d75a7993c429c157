// The output after an explorer's own, which holds its view as plain HTML for a saved notebook.

const TICK_MS = 300;
const CHANGED = "anb-changed";

const savedNodes = (model) => document.getElementsByClassName(`anb-saved-${model.get("explorer")}`);

// JupyterLab forgets display ids when the page is reloaded, so outputs are found in its notebook.
function savedOutputs(model) {
  const cells = Array.from(model.widget_manager.context?.model?.cells ?? []);
  return cells.flatMap(({ outputs }) =>
    Array.from({ length: outputs?.length ?? 0 }, (_, at) => ({ outputs, at, ...outputs.get(at).metadata.ascend_nb }))
      .filter(({ explorer }) => explorer === model.get("explorer")),
  );
}

// Asks for a new view once the changes pause. A change may be that of an explorer inside this one.
function followChanges(model) {
  let changedAt = 0;
  let explorer;
  let ticksUnseen = 0;
  const onChange = () => (changedAt = performance.now());

  function ask() {
    const isBusy = model.widget_manager.kernel?.status === "busy";
    if (changedAt === null || isBusy || performance.now() - changedAt < TICK_MS) return;
    changedAt = null;
    model.send({ action: "saved_view", versions: savedOutputs(model).map(({ version }) => version) });
  }

  // After a reload, JupyterLab may stop waiting for the explorer's model, and never try again.
  function showIfMissed() {
    const isUnseen = explorer && !Object.keys(explorer.views ?? {}).length && savedNodes(model).length;
    ticksUnseen = isUnseen ? ticksUnseen + 1 : 0;
    if (ticksUnseen !== 5) return;
    for (const { outputs, at } of savedOutputs(model)) if (at) outputs.set(at - 1, outputs.get(at - 1).toJSON());
  }

  model.find(model.get("explorer")).then((found) => (explorer = found), () => {});
  model.on("change:revision", () => dispatchEvent(new Event(CHANGED)));
  model.on("msg:custom", ({ output }) => output && savedOutputs(model).forEach(({ outputs, at }) => outputs.set(at, output)));
  addEventListener(CHANGED, onChange);
  const timer = setInterval(() => {
    if (model.isGone()) stop();
    else if (model.get("is_displayed")) ask(), showIfMissed();
  }, TICK_MS);
  function stop() {
    clearInterval(timer);
    removeEventListener(CHANGED, onChange);
  }
  return stop;
}

// While the explorer is on the page, its hidden copy is kept out of it. Returns what puts it back.
function setAside(model) {
  const nodes = savedNodes(model);
  const contents = new WeakMap();
  function empty() {
    for (const node of nodes) {
      if (!node.firstChild) continue;
      contents.set(node, Array.from(node.childNodes));
      node.replaceChildren();
    }
  }
  const observer = new MutationObserver(empty);
  observer.observe(document.body, { childList: true, subtree: true });
  empty();
  return () => {
    observer.disconnect();
    for (const node of nodes) node.append(...(contents.get(node) ?? []));
  };
}
