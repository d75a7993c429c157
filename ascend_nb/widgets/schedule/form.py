"""The controls that choose a schedule's job, and the box for the user's own text."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import traitlets

from ascend_nb.chips import Chip
from ascend_nb.locale import tr, trc
from ascend_nb.schedule.api import DTYPES, OPS, Job, make_job, shape_text
from ascend_nb.views.api import static
from ascend_nb.widgets.shared.controls import reveal
from ascend_nb.widgets.shared.panes import DOM, Pane


class TextPane(Pane):
    """A text box with line numbers. ``bad_lines`` are the ones to mark."""

    _esm = static(DOM, "widgets/schedule/text.js")
    text = traitlets.Unicode().tag(sync=True)
    is_ascendc = traitlets.Bool().tag(sync=True)
    bad_lines = traitlets.List(traitlets.Int()).tag(sync=True)


class JobForm:
    def __init__(self, on_change: Callable[[object], None]) -> None:
        typed: dict[str, Any] = {"continuous_update": False}
        self._op = ipywidgets.Dropdown(description=trc("stepper", "Op"), options=list(OPS))
        self._dtype = ipywidgets.Dropdown(description=tr("Dtype"), options=list(DTYPES))
        self._shape = ipywidgets.Text(description=tr("Shape"), **typed)
        self._valid = ipywidgets.Text(
            description=trc("stepper", "Valid"), placeholder=tr("whole tile"), **typed
        )
        self._scalar = ipywidgets.FloatText(description=trc("stepper", "Scalar"), **typed)
        self._static = ipywidgets.Checkbox(
            description=tr("Known at compile time"),
            indent=False,
            tooltip=tr("Whether the compiler knows the valid shape, which changes the path"),
        )
        self.controls = [
            self._op,
            self._dtype,
            self._shape,
            self._valid,
            self._static,
            self._scalar,
        ]
        for control in self.controls:
            control.observe(on_change, "value")

    def fill(self, job: Job) -> None:
        self._op.value, self._dtype.value = job.op, job.dtype
        self._shape.value = shape_text(job.shape)
        self._valid.value = "" if job.valid == job.shape else shape_text(job.valid)
        self._static.value, self._scalar.value = job.static_valid, job.scalar

    @property
    def values(self) -> list[Any]:
        return [control.value for control in self.controls]

    @property
    def _takes_scalar(self) -> bool:
        return bool(OPS[self._op.value]["family"] == "scalar")

    def draw(self) -> None:
        reveal(self._scalar, self._takes_scalar)

    def job(self, chip: Chip | None) -> Job:
        return make_job(
            self._op.value,
            self._shape.value,
            self._dtype.value,
            self._valid.value.strip() or None,
            self._static.value,
            scalar=self._scalar.value if self._takes_scalar else 1,
            chip=chip,
        )
