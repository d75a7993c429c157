// One repeat's blocks, stacked on the bank groups that hold them. The kernel chose the repeat.

function bankDrawing([repeat, operands, conflicts], groups) {
  const columns = Array.from({ length: groups }, () => ({ writes: new Map(), reads: new Map() }));
  operands.forEach(([name, blocks], at) => blocks.forEach((block) => columns[block % groups][at ? "reads" : "writes"].set(block, name)));
  const stack = (blocks, kind, verb) => element("div", blocks.size > 1 ? { class: "anb-queued" } : {},
    ...[...blocks].map(([block, name]) => element("span", { class: `anb-bank-${kind}`, title: `${verb} the block of ${name} at byte ${block * 32}` }, name.replace("UB@0x", ""))));
  const row = (title, cell) => [element("b", {}, title), ...columns.map(cell)];
  const grid = element("div", { class: "anb-bank-grid", style: `--groups: ${groups}` },
    ...row("Bank group", (_, group) => element("div", {}, group)),
    ...row("Reads", ({ reads }) => stack(reads, "read", "Reads")),
    ...row("Writes", ({ writes }) => stack(writes, "write", "Writes")));
  const lines = [`The blocks of repeat ${repeat + 1}. Blocks in one red box take turns.`, ...conflicts];
  return [grid, ...lines.map((words) => element("p", { class: "anb-small" }, words[0].toUpperCase() + words.slice(1)))];
}
