// One repeat's blocks, stacked on the bank groups that hold them. Python chose the repeat.

function bankDrawing([repeat, operands, conflicts], groups) {
  const columns = Array.from({ length: groups }, () => ({ writes: new Map(), reads: new Map() }));
  operands.forEach(([name, blocks], at) => blocks.forEach((block) => columns[block % groups][at ? "reads" : "writes"].set(block, name)));
  const stack = (blocks, kind, tooltip) => element("div", blocks.size > 1 ? { class: "anb-queued" } : {},
    ...[...blocks].map(([block, name]) => element("span", { class: `anb-bank-${kind}`, title: tr(tooltip, { name, byte: block * 32 }) }, name.replace("UB@0x", ""))));
  const row = (title, cell) => [element("b", {}, title), ...columns.map(cell)];
  const grid = element("div", { class: "anb-bank-grid", style: `--groups: ${groups}` },
    ...row(tr("Bank group"), (_, group) => element("div", {}, group)),
    ...row(trc("stepper", "Reads"), ({ reads }) => stack(reads, "read", marked("Reads the block of {name} at byte {byte}"))),
    ...row(trc("stepper", "Writes"), ({ writes }) => stack(writes, "write", marked("Writes the block of {name} at byte {byte}"))));
  const caption = tr("The blocks of repeat {at}. Blocks in one red box wait for each other.", { at: repeat + 1 });
  return [grid, ...[caption, ...conflicts].map((words) => element("p", { class: "anb-small" }, words))];
}
