// The toolbar: upload a dump, save and load a sheet, and copy the equivalent Python.

const PIECE_BYTES = 2 * 2 ** 20;
const NEEDS_KERNEL = tr("This needs the kernel. Run the cell again.");

function render({ model, el }) {
  const view = viewId();
  const status = element("span", { role: "status", class: "anb-small" });
  const code = element("pre", { class: "anb-code", hidden: "" });
  let acknowledge = null;
  let copied = null;

  async function upload(action, file) {
    let [offset, ok] = [0, true];
    do {
      const isLast = offset + PIECE_BYTES >= file.size;
      const share = Math.round((100 * offset) / file.size);
      status.textContent = isLast ? tr("Reading {file}…", { file: file.name }) : tr("Uploading {file}: {share}%", { file: file.name, share });
      const piece = await file.slice(offset, offset + PIECE_BYTES).arrayBuffer();
      ok = await new Promise((resolve) => {
        acknowledge = resolve;
        model.send({ action, view, name: file.name, size: file.size, offset }, undefined, [piece]);
      });
      offset += PIECE_BYTES;
    } while (ok && offset < file.size);
    status.textContent = ok ? tr("Opened {file}", { file: file.name }) : "";
  }

  function chooser(label, action, accept, title) {
    const input = element("input", { type: "file", accept, hidden: "", "data-action": action });
    input.addEventListener("change", async () => {
      const [file] = input.files;
      if (file) await upload(action, file).catch((error) => (status.textContent = error.message));
      input.value = "";
    });
    return [button(label, () => (model.isGone() ? (status.textContent = NEEDS_KERNEL) : input.click()), title), input];
  }

  async function copy() {
    if (model.isGone()) return (status.textContent = NEEDS_KERNEL);
    status.textContent = copied = `${await copyText(model.get("python"), code)} ${model.get("caution")}`.trim();
  }

  // With no kernel, the browser writes the file as formula/sheet.py would.
  async function save() {
    if (!model.isGone() && !model.isOffline()) return model.send({ action: "save", view });
    const [text, ...clauses] = Object.values((await textBoxes(model)).read());
    const [by, where] = clauses.map((clause) => JSON.stringify(clause.trim() || null));
    download("formulas.sheet", `# ascend_nb sheet, format 2\n# by: ${by}\n# where: ${where}\n${text}`);
  }

  const dumps = chooser(tr("Upload a dump"), "dump", "", tr("An archive of a PROF folder, an export or a database"));
  claimKeys(el);
  el.append(
    element(
      "div",
      { class: "anb-toolbar" },
      ...(model.get("takes_dumps") ? dumps : []),
      ...chooser(tr("Load sheet"), "sheet", ".sheet,.txt", tr("Replace the formulas, the grouping and the filter with a saved sheet")),
      button(tr("Save sheet"), save, tr("Download the formulas, the grouping and the filter")),
      button(tr("Copy Python"), copy, tr("Code that gives this result without the widget")),
      status,
    ),
    code,
  );
  return listen(model, {
    "change:python": () => {
      code.hidden = true;
      if (status.textContent === copied) status.textContent = "";
    },
    "msg:custom": (message, buffers) => {
      if (message.view !== view) return;
      if (message.action === "download") download(message.name, buffers[0]);
      else acknowledge?.(message.ok);
    },
  });
}

export default { render };
