"""Dragging a timeline of 2 million tasks in real JupyterLab, beside a widget that only echoes."""

import shutil
import statistics
from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.harness import Context, interleaved, ratio
from benchmarks.jobs.browser import ECHO, median_of
from tests.browser.lab import CHROMIUM_NAMES, running

_MOVES, _TASKS = 12, 2_000_000
# Moves the window as a drag does, and times the frames that show the move and its full detail.
_TIME_ONE = """async (pixels) => {
  const root = document.querySelector(".anb-lanes");
  root.scrollIntoView({ block: "start" });
  await new Promise((resolve) => setTimeout(resolve, 50 + 17 * Math.random()));
  const [before, began] = [root.dataset.window, performance.now()];
  let frames = 0;
  const when = (test) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("The timeline did not move")), 30_000);
    const watcher = new MutationObserver(() => {
      if (!test(root.dataset)) return;
      watcher.disconnect();
      setTimeout(() => resolve([performance.now() - began, frames]));
    });
    watcher.observe(root, { attributes: true });
  });
  let counting;
  const count = () => (counting = requestAnimationFrame(() => (frames++, count())));
  count();
  const moved = when(({ window }) => window !== before);
  const detailed = when(({ window, pictured }) => window !== before && window === pictured);
  const wheel = new WheelEvent("wheel", { deltaX: pixels, cancelable: true });
  root.querySelector("[role=application]").dispatchEvent(wheel);
  const times = [(await moved)[1], (await detailed)[0]];
  cancelAnimationFrame(counting);
  return times;
}"""


def run(context: Context) -> Iterator[str]:
    chromium = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if chromium is None:
        yield "Not run: there is no Chromium on PATH."
        return
    dump = inputs.dump(context.scratch, _TASKS)
    cell = (
        f"import ascend_nb as anb\nviewer = anb.widgets.TimelineViewer({str(dump)!r})\n"
        "first, last = viewer.extent\nquarter = (last - first) // 4\n"
        "viewer.window = first + quarter, last - quarter\nviewer"
    )
    (home := context.scratch / "timeline-lab").mkdir()
    with running(home, chromium) as lab, lab.notebook(ECHO, cell) as page:
        page.locator(".anb-lanes[data-pictured*=' ']").wait_for(timeout=600_000)
        page.locator("#echo-in").fill("1")
        frames: list[float] = []

        def moving() -> float:
            times = [page.evaluate(_TIME_ONE, 40 * (-1) ** at) for at in range(_MOVES)]
            frames.extend(count for count, _ in times)
            return float(statistics.median(detail for _, detail in times))

        echo = median_of(page, ["#echo-in"] * _MOVES, ["#echo-out", None])
        ours, theirs = interleaved(context.rounds, moving, echo)
        yield ratio("Full detail after a move, 2,000,000 tasks", ours, theirs, "ms", at_most=3)
        yield ratio("Frames until a move is drawn", frames, [1] * len(frames), "frames", at_most=2)
