"""The schedule visualizer."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets
import numpy as np
import traitlets
from markupsafe import Markup

from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr, trc
from ascend_nb.schedule import Run, Schedule, plan
from ascend_nb.schedule.api import DATA_KINDS, around, details, on_tiles, with_job
from ascend_nb.widgets.schedule.choices import (
    OWN,
    PASSED,
    SEARCHED,
    VENDOR,
    Choices,
    ProgramChoices,
    checked,
    kind_of,
)
from ascend_nb.widgets.schedule.form import JobForm, TextPane
from ascend_nb.widgets.schedule.stepper import Panel
from ascend_nb.widgets.shared.chip_trait import ChipName, known_chips
from ascend_nb.widgets.shared.controls import box, offer, reveal
from ascend_nb.widgets.shared.explorer import Explorer

_YOURS = marked("your array")
_BOX = marked("Your schedule")
_INSTRUCTIONS, _ASCENDC = marked("Instructions"), "Ascend C"


class ScheduleVisualizer(Explorer):
    """Step through a vector schedule on the unified buffer, beside another if you like.

    ``step`` is the number of instructions that have run, and ``chip`` an exact SoC name or None.
    ``data`` is "random", "ones", "cancelling", or an array of the valid shape (a tuple of two for
    add, sub and mul). ``schedule`` and ``other`` are the schedules on show, ``run`` is the first
    one's run, and ``error`` says why the last change was refused, or is None.
    A schedule from ``from_ascendc`` runs on its own tensors, and its text can be edited here.
    """

    step = traitlets.Any(0)
    chip = ChipName()
    data = traitlets.Any("random")
    _styles = ("widgets/schedule/schedule.css",)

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
        self._array = None if isinstance(data, str) else data
        self.chip, self.data = chip or details(schedule).job.chip, data
        self._executed: list[Schedule | None] = []
        """The chosen schedules whose runs are on the present data."""
        self._drafts: dict[str, str] = {}
        """The text of each notation that is not in the box."""
        self._read: tuple[object, Schedule | None] = None, None
        """The box's Ascend C on a planned job's tiles, with what it was made from."""
        self._plotted: tuple[Schedule | None, str] = None, ""
        parts = self._build()
        self._adopt(schedule, other)
        self.observe(self._on_data, "data")
        boxes = {_BOX: (self._text, "text")}
        self._start(*parts, inputs=("chip",), must_open=True, boxes=boxes)
        self.step = step
        traitlets.link((self, "step"), (self._panels[0].stepper, "step"))

    @property
    def schedule(self) -> Schedule:
        """The schedule on show. Assign one to show it instead."""
        assert self._shown[0]
        return self._shown[0]

    @schedule.setter
    def schedule(self, schedule: Schedule) -> None:
        with self._replacing(tr("Your schedule was replaced by the one that the code assigned.")):
            self._change(partial(self._adopt, checked(schedule), None, details(schedule).job.chip))

    @property
    def other(self) -> Schedule | None:
        """The schedule beside it, or None. Assign one to compare."""
        return self._shown[1]

    @other.setter
    def other(self, other: Schedule | None) -> None:
        self._change(partial(self._adopt, self.schedule, None if other is None else checked(other)))

    @property
    def run(self) -> Run | None:
        """The schedule's run on the chosen data, or None if it is too large to execute."""
        return self._runs[0]

    @traitlets.validate("step")
    def _within_the_listing(self, proposal: Any) -> int:
        if not isinstance(step := proposal["value"], numbers.Integral):
            raise AscendError(
                tr("step must be a whole number of instructions, but got {step!r:.60}.", step=step)
            )
        return min(max(int(step), 0), len(details(self.schedule).instructions))

    def _build(self) -> list[Any]:
        self._form, self._text, self._plot = JobForm(self._changed), TextPane(), self._pane()
        self._chips, self._datasets, self._first, self._second = (
            ipywidgets.Dropdown(description=name)
            for name in (tr("Chip"), tr("Data"), tr("Show"), trc("stepper", "Compare with"))
        )
        self._chips.observe(partial(self._take, "chip"), "value")
        self._datasets.observe(partial(self._take, "data"), "value")
        self._first.observe(self._changed, "value")
        self._second.observe(self._changed, "value")
        self._text.observe(self._changed, "text")
        self._notation = ipywidgets.Dropdown(
            description=tr("Notation"), options=_labelled([_INSTRUCTIONS, _ASCENDC])
        )
        self._notation.observe(
            lambda change: self._change(partial(self._on_notation, change)), "value"
        )
        self._search, *actions = (
            _button(tr("Find a faster one"), partial(setattr, self._second, "value", SEARCHED)),
            _button(tr("Write your own"), partial(self._change, self._on_write)),
            _button(tr("Cycles against shape"), partial(self._change, self._on_plot)),
        )
        self._panels = Panel(), Panel()
        self._result_panes += self._panels
        self._job_rows = [
            box("anb-field-row", *self._form.controls, self._chips, self._datasets),
            box("anb-field-row", self._first, self._second, self._notation, self._search, *actions),
        ]
        return [
            *self._job_rows,
            self._text,
            self._alert,
            self._plot,
            box("anb-panels", *self._panels),
        ]

    def _adopt(self, schedule: Schedule, other: Schedule | None, chip: Chip | None = None) -> None:
        """Set the controls to these schedules, and to ``chip`` if there is one."""
        self.chip = chip or self.chip
        chip = known_chips(self).chosen(self.chip)
        first = with_job(schedule, chip=chip)
        self._choices: Choices
        if details(first).is_program:
            self._choices = ProgramChoices(details(first).job, {OWN: first})
        else:
            vendor = with_job(first.vendor, chip=chip)
            self._choices = Choices(details(vendor).job, {VENDOR: vendor, kind_of(first): first})
            self._form.fill(details(first).job)
        beside = None if other is None else self._choices.take(with_job(checked(other), chip=chip))
        self._planned = self._form.values
        notation = _ASCENDC if details(first).is_program else _INSTRUCTIONS
        if details(first).typed or details(first).is_program or notation != self._notation.value:
            self._text.text, self._notation.value = details(first).typed, notation
        self._offer(kind_of(first), beside)

    def _draft_context(self) -> dict[str, Any]:
        job = None if self._is_program else self._form.values
        return {"job": job, "notation": self._notation.value, "others": dict(self._drafts)}

    def _take_draft(self, texts: dict[str, str], context: dict[str, Any]) -> None:
        if context["job"]:
            for control, value in zip(self._form.controls, context["job"], strict=True):
                control.value = value
            self._planned = [] if self._is_program else self._planned
        self._notation.value = context["notation"]
        self._drafts |= context["others"]
        self._text.text = texts[_BOX]
        self._offer(OWN, self._second.value)

    def _offer(self, first: str, second: str | None) -> None:
        """A choice that the job lacks, such as a search of an op that has none, is dropped."""
        kinds = self._choices.kinds
        offer(self._first, _labelled(kinds), first if first in kinds else VENDOR)
        kinds += [PASSED] * (PASSED in self._choices.made)
        offer(
            self._second,
            [(trc("stepper", "nothing"), None), *_labelled(kinds)],
            second if second in kinds else None,
        )

    def _take(self, trait: str, change: Any) -> None:
        if not self._busy:
            setattr(self, trait, self._array if change["new"] == _YOURS else change["new"])

    def _on_data(self, _: object) -> None:
        self._array = self._array if isinstance(self.data, str) else self.data
        self._executed, self._read = [], (None, None)
        self._change()

    def _on_write(self) -> None:
        self._text.text = self._text.text or self._written(self.schedule)
        self._offer(OWN, self._second.value or VENDOR)

    def _written(self, schedule: Schedule) -> str:
        if details(schedule).is_program:
            schedule = schedule.vendor
        return schedule.ascendc if self._notation.value == _ASCENDC else schedule.text

    def _on_notation(self, change: Any) -> None:
        self._drafts[change["old"]] = self._text.text
        own = self._choices.made.get(OWN) or self._choices.get(VENDOR, "")
        self._text.text = self._drafts.get(change["new"]) or self._written(own)

    def _chosen(self, kind: str) -> Schedule:
        text = self._text.text
        if kind != OWN or self._notation.value != _ASCENDC or self._is_program:
            return self._choices.get(kind, text)
        vendor = self._choices.get(VENDOR, text)
        if self._read[0] != (text, vendor) or not self._read[1]:
            self._read = (text, vendor), on_tiles(text, vendor, vendor.run(*self._arrays(vendor)))
        assert self._read[1]
        return self._read[1]

    @property
    def _is_program(self) -> bool:
        return isinstance(self._choices, ProgramChoices)

    def _on_plot(self) -> None:
        self._plotted = (None, "") if self._plot.html else (self.schedule, _cliffs(self.schedule))

    def _update(self) -> None:
        chip = known_chips(self).chosen(self.chip)
        if (values := self._form.values) != self._planned:
            self._choices, self._planned = Choices(self._form.job(chip)), values
        elif chip != self._choices.job.chip:
            self._choices = self._choices.for_chip(chip)
        self._offer(self._first.value, self._second.value)
        kinds = self._first.value, self._second.value
        if OWN in kinds and not self._text.text and OWN not in self._choices.made:
            self._text.text = self._written(self._choices.get(VENDOR, ""))
        chosen = [kind and self._chosen(kind) for kind in kinds]
        if list(map(id, chosen)) != list(map(id, self._executed)):
            self._runs = [self._execute(each) for each in chosen]
            self._shown, self._executed = self._choices.scored(chosen), chosen
            self._ran_on = self.data if isinstance(self.data, str) else ""

    def _arrays(self, schedule: Schedule) -> Any:
        if details(schedule).is_program:
            return []
        is_pair = "src1" in details(schedule).job.inputs and _is_pair(self.data)
        return self.data if is_pair else [self.data]

    def _execute(self, schedule: Schedule | None) -> Run | None:
        if not schedule or not details(schedule).can_run:
            return None
        return schedule.run(*self._arrays(schedule))

    def _draw(self) -> None:
        for panel, schedule, run in zip(self._panels, self._shown, self._runs, strict=True):
            panel.show(schedule, run, self._ran_on)
        self._plot.html = self._plotted[1] if self._plotted[0] == self.schedule else ""
        self._text.bad_lines = self._bad_lines()
        self._form.draw()
        is_writing = OWN in (self._first.value, self._second.value)
        self._text.is_ascendc = self._notation.value == _ASCENDC
        reveal(self._text, is_writing and self.schedule.path != "replay")
        reveal(self._notation, is_writing)
        for row in self._job_rows:
            reveal(row, not self._is_program)
        reveal(self._search, SEARCHED in self._choices.kinds)
        names = known_chips(self).names()
        offer(
            self._chips, [(tr("any A2 or A3"), None), *((name, name) for name in names)], self.chip
        )
        kinds = [*DATA_KINDS, *[_YOURS] * (self._array is not None)]
        chosen = self.data if isinstance(self.data, str) else _YOURS
        offer(self._datasets, _labelled(kinds), chosen)

    def _bad_lines(self) -> list[int]:
        if self._refusal:
            span = self._refusal.span
            return [self._text.text.count("\n", 0, span[0]) + 1] if span else []
        problems = (problem for each in self._shown if each for problem in details(each).problems)
        return [problem.line for problem in problems if problem.line]

    def _static_html(self) -> str:
        panels = "".join(panel.static_html() for panel in self._panels)
        typed = Markup('<pre class="anb-code">{}</pre>').format(self._text.text)
        top = f"{typed if self._text.text else ''}{self._alert.html}{self._plot.html}"
        return f'{top}<div class="anb-panels">{panels}</div>'

    def __repr__(self) -> str:
        return f"<ScheduleVisualizer at step {self.step} of {self.schedule!r}>"


def _labelled(values: list[str]) -> list[tuple[str, str]]:
    return [(tr(value), value) for value in values]


def _is_pair(data: Any) -> bool:
    """Two arrays, and not the two rows of one."""
    is_two = isinstance(data, tuple | list) and len(data) == 2
    return is_two and np.iterable(data[0]) and any(map(np.iterable, data[0]))


def _button(words: str, action: Callable[[], None]) -> Any:
    """A button that shows a spinner, because a search or a sweep can take seconds."""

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
    from ascend_nb.plot.api import inline_svg, schedule_chart

    schedule = schedule.vendor if details(schedule).is_program else schedule
    table = around(details(schedule).job)

    def draw(ax: Any) -> None:
        ax.set_position((0.09, 0.12, 0.63, 0.8))
        schedule_chart.cliffs(table, ax)

    svg = inline_svg(
        draw, schedule_chart.INCHES, tr("Modelled cycles of {op} against columns", op=schedule.op)
    )
    return f'<div class="anb-cliffs">{svg}</div>'
