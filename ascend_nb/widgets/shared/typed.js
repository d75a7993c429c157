// Helpers for the panes that rescue typed text.

// The text boxes that a pane's `boxes` names: what they hold now, with or without a kernel.
async function textBoxes(model) {
  const named = Object.entries(model.get("boxes"));
  const found = await Promise.all(named.map(async ([name, [id, trait]]) => [name, await model.find(id), trait]));
  return {
    read: () => Object.fromEntries(found.map(([name, box, trait]) => [name, box.get(trait)])),
    label: (name) => model.get("boxes")[name]?.[2] ?? name,
    onChange: (handler) => found.forEach(([, box, trait]) => box.on(`change:${trait}`, handler)),
  };
}

function button(label, onclick, title = "") {
  return element("button", { type: "button", class: "anb-button", title, onclick }, label);
}

// The clipboard needs a secure page. Without one, the text is shown in `code`, and selected.
async function copyText(text, code) {
  try {
    await navigator.clipboard.writeText(text);
    return tr("Copied.");
  } catch {
    code.textContent = text;
    code.hidden = false;
    getSelection().selectAllChildren(code);
    return tr("It is selected below. Press Ctrl+C to copy it.");
  }
}
