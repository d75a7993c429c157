"""The latency explorer's controls."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import ipywidgets
import traitlets

from ascend_nb import dtypes
from ascend_nb.latency.api import (
    FALLBACK,
    MODEL,
    PIPE_OF,
    READY,
    Problem,
    Target,
    Tiling,
    problem_of,
    read_opcodes,
    read_sizes,
)
from ascend_nb.locale import tr, trc
from ascend_nb.views.api import static
from ascend_nb.widgets.shared.controls import box, offer, reveal
from ascend_nb.widgets.shared.panes import DOM, Pane

YOURS = "yours"


class Sliders(Pane):
    """A slider for each of ``sizes``: its name, its choices and its value. A move is a message."""

    _esm = static(DOM, "widgets/latency/sliders.js")
    sizes = traitlets.Any([]).tag(sync=True)


def text_box(description: str, css_class: str, placeholder: str = "") -> Any:
    text = ipywidgets.Text(
        description=description, placeholder=placeholder, continuous_update=False
    )
    return text.add_class(css_class)


class KernelForm:
    """Which kernel, and for a ready one its problem."""

    def __init__(self, on_pick: Callable[[Any], None], on_edit: Callable[[Any], None]) -> None:
        self._name = ipywidgets.Dropdown(
            description=trc("on a device", "Kernel"), options=list(READY)
        )
        self._shape = text_box(tr("Shape"), "anb-short")
        self._dtype = ipywidgets.Dropdown(description=tr("Dtype"), options=dtypes.NAMES)
        self._chain = text_box(tr("Op chain"), "anb-long")
        self.controls = [self._name, self._shape, self._dtype, self._chain]
        self._name.observe(on_pick, "value")
        for control in self.controls[1:]:
            control.observe(on_edit, "value")

    def fill(self, problem: Problem | None) -> None:
        if problem is None:
            self._name.options = [
                *((name, name) for name in READY),
                (trc("a kernel", "yours"), YOURS),
            ]
        self._name.value = problem.name if problem else YOURS
        for control in self.controls[1:]:
            reveal(control, problem)
        if problem:
            self._shape.value = "x".join(map(str, problem.shape))
            self._dtype.value, self._chain.value = problem.dtype, ", ".join(problem.chain)
            reveal(self._chain, problem.chain)

    @property
    def is_matmul(self) -> bool:
        return bool(self._name.value == "matmul")

    def problem(self) -> Problem | None:
        if self._name.value == YOURS:
            return None
        shape, chain = read_sizes(self._shape.value), read_opcodes(self._chain.value)
        return problem_of(self._name.value, shape, self._dtype.value, chain)


class Controls:
    """The rows of controls above the view. ``take`` gets the name and the value of a change."""

    def __init__(
        self, form: KernelForm, sliders: Sliders, take: Callable[[str, Any], None]
    ) -> None:
        self.sliders = sliders
        self.dtype = ipywidgets.Dropdown(description=tr("Dtype"), options=dtypes.NAMES)
        self.shapes = text_box(tr("Predict"), "anb-long")
        self.path = text_box(
            tr("Profile"), "anb-longer", tr("the path of a folder, a CSV or an archive")
        )
        self._form, self._names = form, text_box(tr("Ops"), "anb-longer")
        self._chips, self._archs, self._cores, self._matmuls, self._more = (
            ipywidgets.Dropdown(description=name)
            for name in (
                tr("Chip"),
                tr("Costs"),
                tr("Cores in use"),
                tr("Matmul cost model"),
                tr("Add"),
            )
        )
        readers: dict[Any, tuple[str, Callable[[Any], Any]]] = {
            self._chips: ("chip", lambda name: name or None),
            self._archs: ("arch", lambda name: name or None),
            self._cores: ("cores", lambda count: int(count) if count else None),
            self._matmuls: ("matmul_cost", str),
            self._names: ("ops", read_opcodes),
            self._more: ("ops", lambda op: read_opcodes(f"{self._names.value} {op}")),
            self.path: ("profile", lambda path: path.strip().strip("\"'") or None),
            self.dtype: ("", str),
            self.shapes: ("", str),
        }

        def report(change: Any) -> None:
            name, read = readers[change.owner]
            take(name, read(change.new or ""))

        for control in readers:
            control.observe(report, "value")

        self._rows = {
            box("anb-field-row", *form.controls, self._matmuls): "kernel",
            box("anb-field-row", self._names, self._more, self.dtype): "ops",
            box("anb-field-row", self._chips, self._archs, self._cores): "target",
            box("anb-field-row", self.path, self.shapes): "profile",
            box("anb-sizes", self.sliders): "kernel",
        }
        self.box = box("anb-field-rows", *self._rows)

    def show_rows(
        self, inputs: tuple[str, ...], *, multiplies: bool, is_measured: bool, example: str | None
    ) -> None:
        """``example`` is the input shapes of the op type on show, if there is one."""
        for row, name in self._rows.items():
            reveal(row, name in inputs)
        reveal(self._matmuls, (multiplies or self._form.is_matmul) and not is_measured)
        reveal(self._cores, is_measured)
        reveal(self.shapes, example is not None)
        self.shapes.placeholder = tr(
            "input shapes, such as {shapes}", shapes=str(example).replace(",", "x")
        )

    def show_target(
        self, target: Target, chips: Iterable[str], usual: str, *, is_arch_chosen: bool
    ) -> None:
        options = [(tr("vendor's simulator"), ""), *((name, name) for name in chips)]
        offer(self._chips, options, target.chip.name if target.chip else "")
        measured = tr("measured")
        default = tr("default ({arch})", arch=usual if usual in MODEL["line"] else measured)
        options = [(default, ""), (measured, "measured")]
        options += [(tr("{arch} (vendor's table)", arch=name), name) for name in MODEL["line"]]
        offer(self._archs, options, target.arch if is_arch_chosen else "")
        counts = map(str, range(1, 1 + (target.cube.vector_cores or 0)))
        offer(self._cores, [(tr("all"), ""), *((n, n) for n in counts)], str(target.cores or ""))
        options = [("m·k·n", "cube"), (tr("smallest operand"), "vendor")]
        offer(self._matmuls, options, target.matmul_cost)
        listed = MODEL["line"][target.table]
        mark = f" ({tr(FALLBACK)})" * (not target.is_measured)
        others = ((op + mark, op) for op in sorted(PIPE_OF) if op not in listed)
        offer(self._more, [(tr("an op"), ""), *((op, op) for op in listed), *others], "")

    def show_sizes(self, choices: Mapping[str, list[int]], tiling: Tiling) -> None:
        self.sliders.sizes = [
            {"name": name, "choices": sorted({*choices[name], size}), "value": size}
            for name, size in tiling.items()
        ]

    def show_ops(self, ops: Iterable[object]) -> None:
        self._names.value = ", ".join(map(str, ops))
