// Typed work in the browser's own storage, which outlives the kernel and the cell's output.

const MOST_DRAFTS = 5;

// `earlier` is what was typed in this cell's former widgets, newest first, and not yet dealt with.
function openDrafts(model, boxes) {
  const key = `ascend_nb drafts 1 ${model.widget_manager.context?.path ?? location.pathname} ${model.get("place")}`;
  const isSame = (a, b) => Object.keys({ ...a, ...b }).every((name) => a[name] === b[name]);
  const isOnShow = ({ texts }) => isSame(texts, boxes.read());
  const isBlank = ({ texts }) => !Object.values(texts).join("").trim();
  let earlier = [];
  try {
    earlier = JSON.parse(localStorage.getItem(key) ?? "[]").filter((draft) => !isBlank(draft));
  } catch {
    // Storage is switched off, or holds something else.
  }
  let isEdited = earlier.some(isOnShow); // as after a reload of the page
  earlier = earlier.filter((draft) => !isOnShow(draft));
  const others = () => earlier.filter((draft) => !isOnShow(draft));

  function store() {
    const now = { texts: boxes.read(), context: model.get("context") };
    const drafts = (isEdited ? [now, ...others()] : earlier).slice(0, MOST_DRAFTS);
    try {
      if (drafts.length) localStorage.setItem(key, JSON.stringify(drafts));
      else localStorage.removeItem(key);
    } catch {
      // Storage is switched off, or full. The saved view still has the text.
    }
  }

  const onChange = () => isEdited && store();
  boxes.onChange(onChange);
  model.on("change:context", onChange);
  return {
    offered: () => others()[0],
    noteEdit() {
      isEdited = true;
      store();
    },
    drop(draft) {
      earlier = earlier.filter(({ texts }) => !isSame(texts, draft.texts));
      store();
    },
  };
}
