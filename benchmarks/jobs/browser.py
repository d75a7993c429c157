"""In real JupyterLab, from an event to the next frame: beside a widget that only echoes a key."""

import shutil
import statistics
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks import inputs
from benchmarks.harness import Context, interleaved, ratio
from tests.browser.lab import CHROMIUM_NAMES, running

_KEYS = 20
_FULL_BUFFER = "rowsum 70x504 f32"  # 191 of its 192 KiB, with tmp
ECHO = '''
import anywidget, traitlets

class Echo(anywidget.AnyWidget):
    _esm = """export default { render({ model, el }) {
      el.innerHTML = '<textarea id="echo-in"></textarea><div id="echo-out"></div>';
      el.firstChild.oninput = (event) => {
        model.set("text", event.target.value);
        model.save_changes();
      };
      model.on("change:reply", () => (el.lastChild.textContent = model.get("reply")));
    } }"""
    text = traitlets.Unicode().tag(sync=True)
    reply = traitlets.Unicode().tag(sync=True)

echo = Echo()
traitlets.dlink((echo, "text"), (echo, "reply"))
echo
'''
# Types a digit at the end of a box, or clicks a button, and waits for the answer to be painted.
_TIME_ONE = """async ([control, answer, digit]) => {
  const target = document.querySelector(control);
  target.scrollIntoView({ block: "start" });
  target.focus();
  target.setSelectionRange?.(target.value.length - 1, target.value.length);
  await new Promise((resolve) => setTimeout(resolve, 50 + 17 * Math.random()));
  const changed = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${control} got no answer`)), 30_000);
    const watcher = new MutationObserver(() => (watcher.disconnect(), resolve()));
    const [selector, attribute] = answer;
    const what = attribute ? { attributeFilter: [attribute] } : { childList: true };
    watcher.observe(document.querySelector(selector), what);
  });
  const began = performance.now();
  if (target.value === "") target.click();
  else document.execCommand("insertText", false, digit);
  await changed;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""
# A raw dump of this size would fill 10 GB, so the tasks of a smaller one are repeated in memory.
_TEN_TIMES = """
import numpy as np, ascend_nb as anb
small = anb.load({dump!r})
rows = np.tile(np.arange(small._table.size), 10)
anb.widgets.FormulaEditor(anb.Profile(small._table.take(rows), small._path, None, None))
"""
_SHEETS = {
    "three formulas by task": (
        "total = SUM(duration_us)\npart = duration_us / SUM(duration_us)\nx = rc / task_cyc * 1",
        "",
    ),
    "three formulas by type": (
        "total = SUM(duration_us)\ncalls = COUNT()\nx = SUM(rc) / SUM(task_cyc) * 1",
        "type",
    ),
}


def median_of(page: Any, controls: list[str], answer: list[str | None]) -> Callable[[], float]:
    events = [[control, answer, str(2 + at % 5)] for at, control in enumerate(controls)]
    return lambda: float(statistics.median(page.evaluate(_TIME_ONE, event) for event in events))


def keystrokes(page: Any, rounds: int, tasks: int) -> Iterator[str]:
    typing = median_of(page, ["[aria-label=Formula]"] * _KEYS, [":has(> .anb-results)", None])
    for label, (sheet, by) in _SHEETS.items():
        page.get_by_label("Formula", exact=True).fill(sheet)
        page.get_by_label("Group by", exact=True).last.fill(by)
        page.locator(".anb-results th", has_text="calls" if by else "part").wait_for()
        ours, theirs = interleaved(rounds, typing, echoing(page))
        yield ratio(f"A key at {tasks:,} tasks, {label}", ours, theirs, "ms", at_most=3)


def echoing(page: Any) -> Callable[[], float]:
    page.locator("#echo-in").fill("1")
    return median_of(page, ["#echo-in"] * _KEYS, ["#echo-out", None])


def run(context: Context) -> Iterator[str]:
    chromium = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if chromium is None:
        yield "Not run: there is no Chromium on PATH."
        return
    dump = inputs.dump(context.scratch, 1_000_000)
    cells = [ECHO, "%load_ext ascend_nb", f"%ascend {dump}", f"%ascend_schedule {_FULL_BUFFER}"]
    (home := context.scratch / "lab").mkdir()
    with running(home, chromium) as lab:
        with lab.notebook(*cells) as page:
            yield from keystrokes(page, context.rounds, 1_000_000)
            steps = int(page.get_by_role("slider", name="Step", exact=True).get_attribute("max"))
            clicks = [
                f"[aria-label='{way} step']" for way in ("Next", "Previous") for _ in range(steps)
            ]
            stepping = median_of(page, clicks, ["[data-step]", "data-step"])
            ours, theirs = interleaved(context.rounds, stepping, echoing(page))
            yield ratio("A step on a tile that fills the buffer", ours, theirs, "ms", at_most=1)
        with lab.notebook(ECHO, _TEN_TIMES.format(dump=str(dump))) as page:
            yield from keystrokes(page, context.rounds, 10_000_000)
