"""The schedule visualizer."""

import numbers
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets
import numpy as np
import traitlets

from ascend_nb.chips import Chip
from ascend_nb.chips.api import catalogue
from ascend_nb.errors import AscendError
from ascend_nb.schedule import Run, Schedule, plan
from ascend_nb.schedule.api import DATA_KINDS, around, can_search, details, with_job
from ascend_nb.widgets.shared.explorer import ChipName, Explorer
from ascend_nb.views.api import templates
from ascend_nb.widgets.shared.controls import box, offer, reveal
from ascend_nb.widgets.schedule.choices import (
    GIVEN,
    KINDS,
    OWN,
    SEARCHED,
    VENDOR,
    Choices,
    checked,
    kind_of,
)
from ascend_nb.widgets.schedule.form import JobForm, TextPane
from ascend_nb.widgets.schedule.stepper import Panel

render = templates(__package__)
_YOURS = "your array"


class ScheduleVisualizer(Explorer):
    """Step through a vector schedule on the unified buffer, beside another if you like.

    ``step`` is the number of instructions that have run, and ``chip`` an exact SoC name or None.
    ``data`` is "random", "ones", "cancelling", or an array of the valid shape (a tuple of two for
    add, sub and mul). ``schedule`` and ``other`` are the schedules on show, ``run`` is the first
    one's run, and ``error`` says why the last change was not taken, or is None.
    """

    step = traitlets.Any(0)
    chip = ChipName()
    data = traitlets.Any("random")
    _styles = ("base.css", "schedule.css")

    def __init__(
        self,
        schedule: Schedule | None = None,
        *,
        other: Schedule | None = None,
        data: Any = "random",
        step: int = 0,
        chip: str | Chip | None = None,
    ) -> None:
        super().__init__()
        schedule = plan("rowsum", (64, 128)) if schedule is None else checked(schedule)
        self.error: AscendError | None = None
        self._panels = Panel(), Panel()
        self._array = None if isinstance(data, str) else data
        self.chip, self.data = chip or details(schedule).job.chip, data
        self._build()
        self._adopt(schedule, other)
        self.step = step
        traitlets.link((self, "step"), (self._panels[0].stepper, "step"))
        self.observe(self._on_chip, "chip")
        self.observe(self._on_data, "data")

    @property
    def schedule(self) -> Schedule:
        """The schedule on show. Assign one to show it instead."""
        assert self._panels[0].schedule
        return self._panels[0].schedule

    @schedule.setter
    def schedule(self, schedule: Schedule) -> None:
        if chip := details(checked(schedule)).job.chip:
            self.chip = chip
        self._adopt(schedule, None)

    @property
    def other(self) -> Schedule | None:
        """The schedule beside it, or None. Assign one to compare."""
        return self._panels[1].schedule

    @other.setter
    def other(self, other: Schedule | None) -> None:
        self._adopt(self.schedule, other)

    @property
    def run(self) -> Run | None:
        """The schedule's run on the chosen data, or None if it is too large to execute."""
        return self._panels[0].run

    @traitlets.validate("step")
    def _within_the_listing(self, proposal: Any) -> int:
        if not isinstance(step := proposal["value"], numbers.Integral):
            raise AscendError(f"step is a whole number of instructions, but got {step!r:.60}.")
        return min(max(int(step), 0), len(details(self.schedule).instructions))

    def _build(self) -> None:
        self._form = JobForm(self._on_form)
        self._chips = ipywidgets.Dropdown(description="Chip")
        self._datasets = ipywidgets.Dropdown(description="Data")
        self._first = ipywidgets.Dropdown(description="Show", options=KINDS)
        self._second = ipywidgets.Dropdown(description="Beside")
        self._text, self._message, self._plot = TextPane(), ipywidgets.HTML(), ipywidgets.HTML()
        self._chips.observe(partial(self._take, "chip"), "value")
        self._datasets.observe(partial(self._take, "data"), "value")
        for control, trait in (
            (self._first, "value"),
            (self._second, "value"),
            (self._text, "text"),
        ):
            control.observe(lambda _: self._attempt(lambda: self._choices), trait)
        self._search = _button(
            "Find a faster one", partial(setattr, self._second, "value", SEARCHED)
        )
        actions = [
            self._search,
            _button("Write your own", partial(self._attempt, self._start_writing)),
            _button("Cycles against shape", self._toggle_plot),
        ]
        self.children = [
            self._stylesheet(),
            box("anb-job", *self._form.controls, self._chips, self._datasets),
            box("anb-job", self._first, self._second, *actions).add_class("anb-views"),
            self._text,
            self._message,
            self._plot,
            box("anb-panels", *self._panels),
        ]

    def _adopt(self, schedule: Schedule, other: Schedule | None) -> None:
        first = with_job(schedule, chip=self._chip)
        second = None if other is None else with_job(checked(other), chip=self._chip)
        runs = [self._execute(first), self._execute(second)]
        vendor = with_job(first.vendor, chip=self._chip)
        self._choices = Choices(details(vendor).job, {VENDOR: vendor, kind_of(first): first})
        beside = self._choices.take(second) if second else None
        with self._quietly():
            self._form.fill(details(first).job)
            self._text.text = details(first).typed or self._text.text
            self._first.value = kind_of(first)
            self._offer_beside(beside)
            self._display([first, second], runs)
            self._report(None)

    def _offer_beside(self, chosen: str | None) -> None:
        kinds = [*KINDS, GIVEN] if GIVEN in self._choices.made else KINDS
        offer(self._second, [("nothing", None), *((kind, kind) for kind in kinds)], chosen)

    def _take(self, trait: str, change: Any) -> None:
        if not self._busy:
            setattr(self, trait, self._array if change["new"] == _YOURS else change["new"])

    def _on_form(self, _: object) -> None:
        self._attempt(lambda: Choices(self._form.job(self._chip)))

    def _on_chip(self, _: object) -> None:
        self._attempt(lambda: self._choices.for_chip(self._chip))

    def _on_data(self, _: object) -> None:
        self._array = self._array if isinstance(self.data, str) else self.data
        self._attempt(lambda: self._choices)

    def _start_writing(self) -> Choices:
        self._text.text = self._text.text or self.schedule.text
        self._first.value = OWN
        self._second.value = self._second.value or VENDOR
        return self._choices

    def _attempt(self, choose: Callable[[], Choices]) -> None:
        """Show what the controls now ask for, or else say why not, beside the last good view."""
        if self._busy:
            return
        with self._quietly():
            try:
                self._form.job(self._chip)  # a bad field stays reported until it is mended
                self._choices = choose()
                self._show_chosen()
            except AscendError as error:
                self._report(error)
            else:
                self._report(None)

    def _show_chosen(self) -> None:
        beside = self._second.value
        self._offer_beside(beside if beside in (*KINDS, *self._choices.made) else None)
        kinds = self._first.value, self._second.value
        if OWN in kinds and not self._text.text and OWN not in self._choices.made:
            self._text.text = self._choices.get(VENDOR, "").text
        shown = [kind and self._choices.get(kind, self._text.text) for kind in kinds]
        self._display(shown, [self._execute(each) for each in shown])

    def _execute(self, schedule: Schedule | None) -> Run | None:
        if not schedule or not details(schedule).can_run:
            return None
        is_pair = "src1" in details(schedule).job.inputs and _is_pair(self.data)
        return schedule.run(*(self.data if is_pair else [self.data]))

    def _display(self, shown: list[Schedule | None], runs: list[Run | None]) -> None:
        words = f"synthetic data ({self.data})" if isinstance(self.data, str) else _YOURS
        if shown[0] != self._panels[0].schedule:
            self._plot.value = ""
        for panel, schedule, run in zip(
            self._panels, self._choices.scored(shown), runs, strict=True
        ):
            panel.show(schedule, run, words)
        reveal(self._search, can_search(self._choices.job))

    def _report(self, error: AscendError | None) -> None:
        self.error = error
        self._message.value = render("alert", error=error)
        shown = [each for each in (self.schedule, self.other) if each and details(each).typed]
        messages = [str(error)] if error else [p for each in shown for p in each.problems]
        self._text.bad_lines = [int(n) for n in re.findall(r"(?m)^Line (\d+)", "\n".join(messages))]
        reveal(self._text, OWN in (self._first.value, self._second.value))
        names = catalogue() | self._own_chips
        offer(self._chips, [("any A2 or A3", None), *((name, name) for name in names)], self.chip)
        kinds = [*DATA_KINDS, *[_YOURS] * (self._array is not None)]
        chosen = self.data if isinstance(self.data, str) else _YOURS
        offer(self._datasets, [(kind, kind) for kind in kinds], chosen)

    def _toggle_plot(self) -> None:
        try:
            self._plot.value = "" if self._plot.value else _cliffs(self.schedule)
        except AscendError as error:
            with self._quietly():
                self._report(error)

    def _static_html(self) -> str:
        panels = "".join(panel.static_html() for panel in self._panels)
        return f'{self._plot.value}<div class="anb-panels">{panels}</div>'

    def __repr__(self) -> str:
        return f"<ScheduleVisualizer at step {self.step} of {self.schedule!r}>"


def _is_pair(data: Any) -> bool:
    """Two arrays, and not the two rows of one."""
    is_two = isinstance(data, tuple | list) and len(data) == 2
    return is_two and np.iterable(data[0]) and any(map(np.iterable, data[0]))


def _button(words: str, action: Callable[[], None]) -> Any:
    """A button that says that it is at work, as a search or a sweep can take seconds."""

    def act(button: Any) -> None:
        button.icon = "spinner spin"
        try:
            action()
        finally:
            button.icon = ""

    button = ipywidgets.Button(description=words)
    button.on_click(act)
    return button


def _cliffs(schedule: Schedule) -> str:
    from ascend_nb.plot import schedule_chart as _schedule
    from ascend_nb.plot import theme as _theme

    table = around(details(schedule).job)

    def draw(ax: Any) -> None:
        ax.set_position((0.09, 0.12, 0.63, 0.8))
        _schedule.cliffs(table, ax)

    svg = _theme.inline_svg(
        draw, _schedule.INCHES, f"Modelled cycles of {schedule.op} against columns"
    )
    return f'<div class="anb-cliffs">{svg}</div>'
