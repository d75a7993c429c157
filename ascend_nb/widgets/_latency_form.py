"""The latency explorer's controls."""

from collections.abc import Callable
from typing import Any

import anywidget
import ipywidgets
import traitlets

from ascend_nb import dtypes
from ascend_nb.latency._kernels import READY, Problem, problem_of
from ascend_nb.widgets._base import static
from ascend_nb.widgets._latency_subject import read_opcodes, read_sizes

YOURS = "yours"


class Pane(anywidget.AnyWidget):
    """HTML from the kernel, whose controls report back."""

    _esm = static("dom.js", "profile.js")
    html = traitlets.Unicode().tag(sync=True)


class Sliders(anywidget.AnyWidget):
    """A slider for each of ``sizes``: its name, its choices and its value. A move is a message."""

    _esm = static("dom.js", "latency_sliders.js")
    sizes = traitlets.Any([]).tag(sync=True)


def text_box(description: str, css_class: str, placeholder: str = "") -> Any:
    box = ipywidgets.Text(description=description, placeholder=placeholder, continuous_update=False)
    return box.add_class(css_class)


def reveal(control: Any, is_shown: object) -> None:
    control.layout.display = None if is_shown else "none"


class KernelForm:
    """Which kernel, and for a ready one its problem."""

    def __init__(self, on_pick: Callable[[Any], None], on_edit: Callable[[Any], None]) -> None:
        self._name = ipywidgets.Dropdown(description="Kernel", options=list(READY))
        self._shape = text_box("Shape", "anb-short")
        self._dtype = ipywidgets.Dropdown(description="Dtype", options=dtypes.NAMES)
        self._chain = text_box("Chain", "anb-long")
        self.controls = [self._name, self._shape, self._dtype, self._chain]
        self._name.observe(on_pick, "value")
        for control in self.controls[1:]:
            control.observe(on_edit, "value")

    def fill(self, problem: Problem | None) -> None:
        if problem is None:
            self._name.options = [*READY, YOURS]
        self._name.value = problem.name if problem else YOURS
        for control in self.controls[1:]:
            reveal(control, problem)
        if problem:
            self._shape.value = "x".join(map(str, problem.shape))
            self._dtype.value, self._chain.value = problem.dtype, ", ".join(problem.chain)
            reveal(self._chain, problem.chain)

    def problem(self) -> Problem | None:
        if self._name.value == YOURS:
            return None
        shape, chain = read_sizes(self._shape.value), read_opcodes(self._chain.value)
        return problem_of(self._name.value, shape, self._dtype.value, chain)
