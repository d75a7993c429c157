"""The latency explorer."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets
import traitlets

from ascend_nb._files import PathLike
from ascend_nb.chips import Chip
from ascend_nb.chips.api import catalogue
from ascend_nb.errors import AscendError, listing
from ascend_nb.latency import Kernel, LatencyFit, Sweep, Timeline
from ascend_nb.latency._costs import Target
from ascend_nb.latency._kernels import Problem
from ascend_nb.latency._model import MEANING, read_opcode
from ascend_nb.latency._ops import curves, is_list
from ascend_nb.latency._reductions import Reduction
from ascend_nb.profile import Profile, load
from ascend_nb.samples import sample
from ascend_nb.widgets.latency import views as views
from ascend_nb.widgets.shared.explorer import ChipName, Explorer
from ascend_nb.views.api import templates
from ascend_nb.widgets.shared.controls import box, reveal
from ascend_nb.widgets.latency.form import (
    YOURS,
    Controls,
    KernelForm,
)
from ascend_nb.widgets.latency.subject import Given, read_opcodes, ready_name, subject_of
from ascend_nb.widgets.shared.panes import ViewPane
from ascend_nb.widgets.schedule.visualizer import ScheduleVisualizer

render = templates(__package__)
VIEWS = ("timeline", "sweep", "ops", "fit")
_OPS = ("COPY_IN", "COPY_OUT", "ADD", "EXP", "RSQRT")
_MOST_CURVES = 12
_LINKED_TILE = 64, 128
Measured = Profile | LatencyFit | PathLike


class LatencyExplorer(Explorer):
    """A kernel's modelled timeline and tilings, the cost of single ops, and a fit to a profile.

    It opens on a ready kernel or its name, your own Kernel, a Timeline or a Sweep; or, to fit it,
    on a Profile or its path. ``chip`` is an exact SoC name, or None for the vendor's simulator.
    ``tiling`` holds the sliders' sizes, ``ops`` the opcodes to plot, and ``view`` is "timeline",
    "sweep", "ops" or "fit". ``arch`` and ``matmul_cost`` are as for ``Kernel.simulate``.

    The results are ``timeline``, ``sweep`` and ``fit``. ``error`` says why the last change was not
    taken, or is None.
    """

    chip = ChipName()
    arch = traitlets.Any(None)
    matmul_cost = traitlets.Any("cube")
    tiling = traitlets.Any()
    ops = traitlets.Any(_OPS)
    view = traitlets.Any("timeline")
    _styles = ("base.css", "results.css", "profile.css", "schedule.css", "latency.css")

    def __init__(
        self,
        kernel: Given | Measured = "elementwise",
        *,
        profile: Measured | None = None,
        chip: str | Chip | None = None,
        arch: str | None = None,
        matmul_cost: str | None = None,
        tiling: Mapping[str, int] | None = None,
        ops: Sequence[str] | None = None,
        view: str | None = None,
    ) -> None:
        super().__init__()
        given: Any = "elementwise" if kernel is None else kernel
        if _is_measured(given):
            given, profile = "elementwise", given
        self.error: AscendError | None = None
        self.fit: LatencyFit | None = None
        self._busy, self._zoom = True, views.ZOOMS[0]
        self._pages: dict[str, str] = {}
        self._stepper: ScheduleVisualizer | None = None
        self._link: tuple[Any, ...] = ()  # where a reduction's schedule was opened, and which
        self._kind: str | None = None
        self._modelled: tuple[Any, ...] = ()
        self._swept: tuple[Any, ...] = ()
        self._build()
        self._adopt(given)
        if profile is not None:
            self._take_profile(profile)
        self.chip = chip or self.chip or (self.profile._chip if self.profile else None)
        self.arch = arch or self.arch
        self.matmul_cost, self.tiling = matmul_cost or self.matmul_cost, tiling or self.tiling
        self.ops = self.ops if ops is None else ops
        opening = {"fit": self.fit, "ops": ops, "sweep": isinstance(given, Sweep), "timeline": True}
        self.view = view or next(filter(opening.get, opening))
        self._update()
        self._report(None)
        self._busy = False
        self.observe(self._on_change, ["chip", "arch", "matmul_cost", "tiling", "ops", "view"])

    @property
    def timeline(self) -> Timeline:
        """The timeline on show."""
        return self._timeline

    @property
    def kernel(self) -> Kernel | None:
        """The kernel on show, or None for a bare Timeline. Assign one to show it instead."""
        return self._kernel

    @kernel.setter
    def kernel(self, given: Given) -> None:
        self._attempt(partial(self._adopt, given))

    @property
    def profile(self) -> Profile | None:
        """The fitted profile. Assign one, or its path, to fit it."""
        return self.fit._profile if self.fit else None

    @profile.setter
    def profile(self, measured: Measured) -> None:
        self._attempt(partial(self._take_profile, measured))

    @property
    def sweep(self) -> Sweep | None:
        """The sweep of the kernel on show, or None if it has no sizes. It runs on first use."""
        subject, _, target = self._modelled
        if self._swept[:2] != (subject, target):
            if self._busy and self.view == "sweep":
                self._body.html = '<p role="status">Trying tile sizes…</p>'
            self._swept = subject, target, subject.sweep(target)
        found: Sweep | None = self._swept[2]
        return found

    @traitlets.validate("view")
    def _one_of_the_views(self, proposal: Any) -> str:
        if (view := str(proposal["value"]).lower()) not in VIEWS:
            raise AscendError(f"view is one of {listing(VIEWS)}, not {proposal['value']!r:.40}.")
        return view

    def _build(self) -> None:
        self._tabs, self._body = ViewPane(), ViewPane()
        self._form = KernelForm(self._on_pick, self._on_change)
        self._controls = Controls(self._form, self._take)
        self._message, self._below = ipywidgets.HTML(), box("anb-below")
        for pane in (self._tabs, self._body, self._controls.sliders):
            pane.on_msg(self._on_message)
        parts = self._controls.box, self._message, self._body, self._below
        weaknesses = ipywidgets.HTML(views.weaknesses_view())
        self.children = [self._stylesheet(), self._tabs, *parts, weaknesses]
        self.add_class("anb-latency")

    def _take(self, name: str, value: Any) -> None:
        if name == "profile":
            self._attempt(partial(self._take_profile, value))
        else:
            self._attempt(lambda: setattr(self, name, value) if name else None)

    def _on_change(self, _: object) -> None:
        self._attempt(lambda: None)

    def _on_pick(self, change: Any) -> None:
        self._attempt(lambda: self._adopt(self._own if change["new"] == YOURS else change["new"]))

    def _on_message(self, pane: ViewPane, message: dict[str, Any], _: list[Any]) -> None:
        action, value = message["action"], message.get("value", "")
        if action == "tab":
            self.view = value
        elif action == "tiling":
            self.tiling = self._tiling | json.loads(value)
        elif action == "trace":
            trace = json.dumps(self.timeline.to_trace()).encode()
            pane.download(message, "timeline.trace.json", trace)
        elif action == "sample":
            self.profile = sample()
        else:
            self._attempt(partial(self._steer, action, value))

    def _steer(self, action: str, value: str) -> None:
        if action == "zoom":
            self._zoom = int(value)
        elif action == "type":
            self._kind, self._controls.shapes.value = value or None, ""
        elif action == "schedule":
            schedule, link = (
                Reduction(*json.loads(value)).schedule(),
                ((self.view, self.timeline), value),
            )
            if self._stepper is None:
                self._stepper = ScheduleVisualizer(schedule)
            else:
                self._stepper.schedule = schedule
            self._link = () if link == self._link else link

    def _adopt(self, given: Given) -> None:
        self._subject, self._tiling = subject_of(given)
        self.tiling, source = dict(self._tiling), self._subject.source
        if not isinstance(source, Problem):
            self._own = given
        self._form.fill(source if isinstance(source, Problem) else None)
        if isinstance(given, Timeline | Sweep):
            target = given._target
            self.chip, self.matmul_cost = target.chip, target.matmul_cost
            self.arch = (
                None if target.arch == Target.of(target.chip, None, "cube").arch else target.arch
            )
        if isinstance(given, Sweep):
            self._swept = self._subject, given._target, given

    def _take_profile(self, measured: Measured | None) -> None:
        read = load(measured) if isinstance(measured, str | os.PathLike) else measured
        self.fit = read if isinstance(read, LatencyFit | None) else LatencyFit(read)
        self._kind, self._controls.shapes.value = None, ""
        self._controls.path.value = str(measured) if isinstance(measured, str | os.PathLike) else ""

    def _attempt(self, change: Callable[[], None]) -> None:
        """Make a change and show the outcome, or else say why not, beside the last good view."""
        if self._busy:
            return
        with self._quietly():
            try:
                change()
                self._update()
            except AscendError as error:
                self._report(error)
            else:
                self._report(None)

    def _update(self) -> None:
        """Each view is drawn even if the kernel is refused, from the last one that was not."""
        try:
            self._target = Target.of(self._chip, self.arch, self.matmul_cost)
            self._simulate()
        finally:
            if self._modelled:
                self._pages[self.view] = self._view_html(interactive=True)

    def _simulate(self) -> None:
        problem = self._form.problem()  # a bad field stays reported until it is mended
        if problem and problem != self._subject.source:
            self._subject = replace(self._subject, source=problem, choices=problem.choices())
        if not isinstance(self.tiling, Mapping):
            raise AscendError(f"tiling is a dict such as {self._tiling}, not {self.tiling!r:.60}.")
        self._tiling = self._subject.checked({**self._tiling, **self.tiling})
        self.tiling = dict(self._tiling)
        if (wanted := (self._subject, self._tiling, self._target)) != self._modelled:
            self._kernel, self._timeline = self._subject.simulate(self._tiling, self._target)
            self._modelled = wanted

    def _view_html(self, *, interactive: bool) -> str:
        if self.view == "fit":
            return views.fit_view(
                self.fit, self._kind, self._controls.shapes.value, interactive=interactive
            )
        if self.view == "sweep":
            return views.sweep_view(self.sweep, self._modelled[1], interactive=interactive)
        if self.view == "timeline":
            title = self.kernel.name if self.kernel else "Your graph"
            return views.timeline_view(title, self.timeline, self._zoom, interactive=interactive)
        ops, dtype = list(dict.fromkeys(map(read_opcode, self._ops))), self._controls.dtype.value
        if not 0 < len(ops) <= _MOST_CURVES:
            raise AscendError(f"Name 1 to {_MOST_CURVES} opcodes, such as ADD, not {len(ops):,}.")
        links = [Reduction(op, *_LINKED_TILE, dtype) for op in ops if op in MEANING["reduction"]]
        return views.ops_view(curves(ops, dtype, self._target.arch), links, interactive=interactive)

    def _report(self, error: AscendError | None) -> None:
        self.error, self._body.html = error, self._pages.get(self.view, "")
        self._message.value = render("alert", error=error)
        self._tabs.html = render("tabs", views=VIEWS, view=self.view)
        is_open = self._link and self._link[0] == (self.view, self.timeline)
        self._below.children = [self._stepper] if is_open else []
        reveal(self._below, is_open)
        controls, names = self._controls, catalogue() | self._own_chips
        controls.show_view(
            self.view,
            multiplies="CUBE" in self.timeline._spans,
            example=self.fit._example(self._kind) if self.fit and self._kind else None,
        )
        controls.show_target(self._target, names, is_arch_chosen=self.arch is not None)
        controls.show_sizes(self._subject.choices, self._tiling)
        controls.show_ops(self._ops)

    @property
    def _ops(self) -> list[Any]:
        if isinstance(self.ops, str):
            return list(read_opcodes(self.ops))
        return list(self.ops) if is_list(self.ops) else [self.ops]

    def _static_html(self) -> str:
        try:
            view = self._view_html(interactive=False)
        except AscendError:
            view = self._body.html
        error = self._message.value if self.error else ""
        return f'<div class="anb-latency">{error}{view}{views.weaknesses_view()}</div>'

    def __repr__(self) -> str:
        return f"<LatencyExplorer: {self.timeline._outcome} (modelled)>"


def _is_measured(thing: object) -> bool:
    """A word that is no ready kernel is a path if it looks like one, or leads somewhere."""
    if isinstance(thing, str):
        return not ready_name(thing) and (not thing.isidentifier() or os.path.exists(thing))  # noqa: PTH110
    return isinstance(thing, Profile | LatencyFit | os.PathLike)
