// The notices above an explorer: its kernel is gone or at work, or earlier work can be restored or undone.

const GONE = tr("The kernel has stopped or restarted, so this view no longer updates. Run the cell again.");
const OFFLINE = tr("The connection to the kernel is lost. This view updates again once it is back.");

async function render({ model, el }) {
  const putBack = setAside(model);
  const boxes = await textBoxes(model);
  const hasBoxes = Object.keys(boxes.read()).length > 0;
  const drafts = hasBoxes ? openDrafts(model, boxes) : null;
  const notice = (...parts) => element("div", { class: "anb-notice" }, ...parts);
  const asText = (texts) =>
    Object.entries(texts).flatMap(([name, text], at) => (text ? [at ? `# ${boxes.label(name)}: ${text}` : text] : [])).join("\n");
  let drawn;

  function trouble() {
    return model.isGone() ? GONE : model.isOffline() ? OFFLINE : "";
  }

  function troubleNotice(words) {
    const status = element("span", { class: "anb-small" });
    const code = element("pre", { class: "anb-code", hidden: "" });
    const copy = async () => (status.textContent = await copyText(asText(boxes.read()), code));
    const rescue = hasBoxes ? [button(tr("Copy my text"), copy), status, code] : [];
    const node = notice(element("span", { role: "alert" }, words), ...rescue);
    node.classList.add("anb-trouble", hasBoxes ? "anb-rescue" : "anb-plain");
    return node;
  }

  function draftNotice(draft) {
    function restore() {
      model.send({ action: "restore", value: draft });
      boxes.onChange(function once() {
        if (once.isDone) return;
        once.isDone = true;
        drafts.noteEdit();
        drafts.drop(draft);
      });
    }
    return notice(
      element("span", {}, tr("You typed something else here before this cell ran again.")),
      button(tr("Restore my text"), restore),
      button(tr("Discard it"), () => (drafts.drop(draft), draw())),
      element("pre", { class: "anb-code" }, asText(draft.texts)),
    );
  }

  function draw() {
    const words = trouble();
    const state = [words, !words && drafts?.offered(), !words && model.get("html"), !words && model.get("progress")];
    if (drawn?.every((part, at) => part === state[at])) return;
    const [, draft, html, progress] = (drawn = state);
    el.innerHTML = html || "";
    el.querySelector("[data-action]")?.addEventListener("click", () => model.send({ action: "take_back" }));
    if (words) el.append(troubleNotice(words));
    if (draft) el.append(draftNotice(draft));
    if (progress) el.append(element("div", { class: "anb-progress" }, progress));
  }

  function onInput({ target }) {
    if (target.closest(".anb") !== el.closest(".anb")) return;
    boxes.hold(target);
    drafts?.noteEdit();
  }

  // Lists, buttons and check boxes get their keys too. Jupyter leaves those of text boxes alone.
  const onFocus = (event) => event.target.matches(".anb :not(:read-write)") && suppressShortcuts(event);
  const timer = setInterval(draw, TICK_MS);
  document.addEventListener("input", onInput, true);
  document.addEventListener("focusin", onFocus);
  el.classList.add("anb-keeper");
  claimKeys(el);
  draw();
  const unlisten = listen(model, { "change:html": draw, "change:progress": draw });
  return () => {
    clearInterval(timer);
    document.removeEventListener("input", onInput, true);
    document.removeEventListener("focusin", onFocus);
    unlisten();
    putBack();
  };
}

export default { initialize: ({ model }) => followChanges(model), render };
