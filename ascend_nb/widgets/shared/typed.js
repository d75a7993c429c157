// Helpers for the panes that rescue typed text.

// The text boxes that a pane's `boxes` names: what they hold now, with or without a kernel.
// The kernel copies a form's fields into such a box. Until it has, `hold` keeps a field's text too.
async function textBoxes(model) {
  const named = Object.entries(model.get("boxes"));
  const found = await Promise.all(named.map(async ([name, [id, trait]]) => [name, await model.find(id), trait]));
  const onChange = (handler) => found.forEach(([, box, trait]) => box.on(`change:${trait}`, handler));
  const held = new Map();
  onChange(() => held.clear());
  return {
    read: () => Object.fromEntries([...found.map(([name, box, trait]) => [name, box.get(trait)]), ...held]),
    hold(input) {
      const name = input.closest("[class*=anb-typed-]")?.className.match(/anb-typed-(\S+)/)[1];
      if (name) held.set(name, input.value);
    },
    label: (name) => model.get("boxes")[name]?.[2] ?? name,
    onChange,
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
