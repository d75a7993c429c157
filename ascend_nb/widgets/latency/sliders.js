// A slider for each tile size. It steps through the size's choices, and reports where it is let go.

function slider(model, name) {
  const input = element("input", { type: "range", min: 0, "aria-label": name });
  const readout = element("output", { "aria-hidden": "true" });
  let choices = [];
  let asked = []; // the sizes sent that the kernel has yet to answer
  function read() {
    readout.textContent = choices[input.value];
    input.setAttribute("aria-valuetext", choices[input.value]);
  }
  input.addEventListener("input", read);
  input.addEventListener("change", () => {
    asked.push(choices[input.value]);
    model.send({ action: "tiling", value: JSON.stringify({ [name]: choices[input.value] }) });
  });
  function show(size) {
    // An answer to an earlier move must not pull back a slider that has moved on since.
    asked = asked.includes(size.value) ? asked.slice(asked.indexOf(size.value) + 1) : [];
    if (asked.length) return;
    choices = size.choices;
    input.max = choices.length - 1;
    input.value = choices.indexOf(size.value);
    read();
  }
  return { show, node: element("label", {}, element("span", {}, name), input, readout) };
}

function render({ model, el }) {
  let sliders = new Map();
  function draw() {
    const sizes = model.get("sizes");
    const names = sizes.map(({ name }) => name);
    if (String(names) !== String([...sliders.keys()])) {
      sliders = new Map(names.map((name) => [name, slider(model, name)]));
      el.replaceChildren(...Array.from(sliders.values(), ({ node }) => node));
    }
    sizes.forEach((size) => sliders.get(size.name).show(size));
  }
  el.classList.add("anb-sliders");
  claimKeys(el);
  draw();
  return listen(model, { "change:sizes": draw });
}

export default { render };
