// The list of built-in metrics beside the text box.

function createLibrary(model, insert) {
  const search = element("input", {
    type: "search",
    placeholder: tr("Find a built-in metric"),
    "aria-label": tr("Find a built-in metric"),
  });
  const list = element("ul", { "aria-label": tr("Built-in metrics") });

  function item(metric, index) {
    const button = element(
      "button",
      {
        type: "button",
        tabindex: index ? -1 : 0,
        "aria-disabled": !metric.line,
        title: metric.line ? tr("Insert: {line}", { line: metric.line }) : metric.meaning,
        onclick: () => metric.line && insert(metric.line),
      },
      element("code", {}, metric.word),
      element("span", { class: "anb-unit" }, metric.unit && ` [${metric.unit}]`),
      element("span", { class: "anb-small" }, metric.line ? metric.meaning : metric.problem),
    );
    return element("li", {}, button);
  }

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = model.get("metrics").filter((metric) => {
      const text = `${metric.word} ${metric.meaning}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const none = element("li", { class: "anb-small" }, tr("No metric matches."));
    list.replaceChildren(...(found.length ? found.map(item) : [none]));
  }

  // The list is one stop for Tab, and the arrow keys move within it.
  function move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const stops = [search, ...list.querySelectorAll("button")];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  }

  search.addEventListener("input", draw);
  draw();
  return { draw, el: element("div", { class: "anb-library", onkeydown: move }, search, list) };
}
