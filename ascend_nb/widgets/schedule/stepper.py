"""One schedule's panel: its summary, and the stepper that replays its run in the browser."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import traitlets

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule import Run, Schedule
from ascend_nb.schedule.api import MODELS, accuracy, details, tape, trace
from ascend_nb.views.api import Screen, static, templates
from ascend_nb.widgets.shared.panes import DOM, Pane

render = templates(__package__)
_MOST_EXPORTED = 2000


class Stepper(Pane):
    """The browser gets the whole run at once. Only tracing an element asks the kernel."""

    _esm = static(
        DOM, *(f"widgets/schedule/{name}.js" for name in ("tape", "tile", "banks", "stepper"))
    )
    tape = traitlets.Any(None).tag(sync=True)
    step = traitlets.Int(0).tag(sync=True)


def _unless_refused(get: Callable[..., Any], *arguments: Any) -> Any:
    """pto-legacy lacks some ops, and Ascend C cannot express every address."""
    try:
        return get(*arguments)
    except AscendError:
        return None


class Panel(ipywidgets.VBox):
    def __init__(self) -> None:
        self.schedule: Schedule | None = None
        self.run: Run | None = None
        self.stepper = Stepper(self._trace)
        self._head, self._foot = ipywidgets.HTML(), ipywidgets.HTML()
        super().__init__([self._head, self.stepper, self._foot])
        self.add_class("anb-panel")

    def show(self, schedule: Schedule | None, run: Run | None, data: str) -> None:
        """``run`` is None for a schedule that is empty or too large to execute.

        ``data`` is the kind of synthetic data, and is empty for the user's own.
        """
        if schedule and schedule is self.schedule and run is self.run:
            return
        now, before = (each and details(each).instructions for each in (schedule, self.schedule))
        self.schedule, self.run = schedule, run
        self.layout.display = None if schedule else "none"
        with self.stepper.hold_sync():
            self.stepper.tape = tape(schedule, run) if schedule and run else None
            self.stepper.step = self.stepper.step if now and now == before else 0
        if schedule:
            cycles = {model: _unless_refused(schedule.cycles, model) for model in MODELS}
            is_short = len(details(schedule).instructions) <= _MOST_EXPORTED
            ascendc = is_short and _unless_refused(getattr, schedule, "ascendc")
            shown = {"schedule": schedule, "details": details(schedule)}
            ran = {"run": run, "accuracy": run and accuracy(run), "data": data}
            self._head.value = render("head", **shown)
            self._foot.value = render(
                "foot", **shown, **ran, cycles=cycles, ascendc=ascendc, is_short=is_short
            )

    def static_html(self) -> str:
        if not self.schedule:
            return ""
        table = Screen().table(
            "listing", self.schedule.frame, rows=40, noun="row", label=tr("Instructions")
        )
        steps = self.run.steps if self.run else None
        listing = render(
            "listing", table=table, steps=steps, is_replay=self.schedule.path == "replay"
        )
        return f'<div class="anb-panel">{self._head.value}{listing}{self._foot.value}</div>'

    def _trace(self, _: object, asked: dict[str, Any], __: object) -> None:
        if not self.run:
            return
        place = asked["tile"], asked["row"], asked["column"]
        try:
            found = trace(self.run, *place, step=asked["step"], repeat=asked["repeat"])
        except AscendError:
            return  # the click was on a schedule that has been replaced since
        self.stepper.send({"ticket": asked["ticket"], **found})
