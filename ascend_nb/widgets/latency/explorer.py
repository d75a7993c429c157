"""The latency explorer."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets
import traitlets

from ascend_nb.chips import Chip
from ascend_nb.common.files import PathLike
from ascend_nb.errors import AscendError, listing
from ascend_nb.latency import Kernel, LatencyFit, Sweep, Timeline
from ascend_nb.latency.api import (
    MEANING,
    FitDetails,
    KernelLike,
    Problem,
    Reduction,
    SweepDetails,
    Target,
    TimelineDetails,
    is_list,
    is_measured,
    read_opcode,
    read_opcodes,
    ready_name,
    tunable_of,
)
from ascend_nb.locale import marked, tr
from ascend_nb.profile import Profile, load
from ascend_nb.profile.api import ProfileDetails
from ascend_nb.samples import sample
from ascend_nb.views.api import Screen, templates, timeline
from ascend_nb.widgets.latency.form import YOURS, Controls, KernelForm, Sliders
from ascend_nb.widgets.latency.results import Results
from ascend_nb.widgets.latency.tabs import TABS
from ascend_nb.widgets.latency.tabs import timeline as timeline_tab
from ascend_nb.widgets.schedule.visualizer import ScheduleVisualizer
from ascend_nb.widgets.shared.chip_trait import ChipName, known_chips
from ascend_nb.widgets.shared.controls import box, reveal
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.widgets.timeline.viewer import TimelineViewer, on_show

render = templates(__package__)
_OPS = ("COPY_IN", "COPY_OUT", "ADD", "EXP", "RSQRT")
_MOST_CURVES = 12
_ON_FIT_TAB = {
    "profile": marked("Profile, on the Fit tab: {error}"),
    "prediction": marked("Predict, on the Fit tab: {error}"),
}
ProfileLike = Profile | LatencyFit | PathLike


class LatencyExplorer(Explorer):
    """A kernel's modelled timeline and tilings, the cost of single ops, and a fit to a profile.

    It opens on a built-in kernel or its name, your own Kernel, a Timeline or a Sweep. Given a
    Profile or its path, it fits it. ``chip`` is an exact SoC name, or None for the simulator.
    ``tiling`` holds the sliders' sizes, ``ops`` the opcodes to plot, and ``view`` is "timeline",
    "sweep", "ops", "fit" or "accuracy". ``arch``, ``matmul_cost`` and ``cores`` are as for
    ``Kernel.simulate``, except that ``arch`` is by default "measured" on an A2 or A3 chip.

    The results are ``timeline``, ``sweep`` and ``fit``. ``error`` says why the last change was not
    taken, or is None.
    """

    chip = ChipName()
    arch = traitlets.Any(None)
    matmul_cost = traitlets.Any("cube")
    cores = traitlets.Any(None)
    tiling = traitlets.Any()
    ops = traitlets.Any(_OPS)
    view = traitlets.Any("timeline")
    _styles = ("widgets/latency/latency.css",)

    def __init__(
        self,
        kernel: KernelLike | ProfileLike = "elementwise",
        *,
        profile: ProfileLike | None = None,
        chip: str | Chip | None = None,
        arch: str | None = None,
        matmul_cost: str | None = None,
        tiling: Mapping[str, int] | None = None,
        ops: Sequence[str] | None = None,
        view: str | None = None,
        cores: int | None = None,
    ) -> None:
        super().__init__()
        given: Any = "elementwise" if kernel is None else kernel
        if _is_profile(given):
            given, profile = "elementwise", given
        self.fit: LatencyFit | None = None
        self._shown = Results()
        self._stepper: ScheduleVisualizer | None = None
        self._refused: dict[str, AscendError] = {}
        self._unread: list[ProfileLike | None] = []
        """The profile that was asked for, until it has been fitted."""
        self._link: tuple[Any, ...] = ()  # where a reduction's schedule was opened, and which
        self._modelled: tuple[Any, ...] = ()
        self._swept: tuple[Any, ...] = ()
        self._form = KernelForm(self._on_pick, self._changed)
        self._controls = Controls(self._form, Sliders(self._on_message), self._take)
        self._top, self._body = self._pane(is_result=False), self._pane()
        self._upshot, self._lanes = self._pane(), box("anb-timeline-place")
        self._result_panes.append(self._lanes)
        self._viewer: TimelineViewer | None = None
        self._below = box("anb-below")
        self._adopt(given)
        self._ask_for(profile)
        self._update_profile()
        profiled = ProfileDetails(self.profile).chip if self.profile else None
        self.chip = chip or self.chip or profiled
        self.arch, self.cores = arch or self.arch, self.cores if cores is None else cores
        self.matmul_cost, self.tiling = matmul_cost or self.matmul_cost, tiling or self.tiling
        self.ops = self.ops if ops is None else ops
        opening = {"fit": self.fit, "ops": ops, "sweep": isinstance(given, Sweep), "timeline": True}
        self.view = view or next(filter(opening.get, opening))
        self._weaknesses = ipywidgets.HTML()
        self.add_class("anb-latency")
        self._start(
            self._top,
            self._controls.box,
            self._alert,
            self._upshot,
            self._lanes,
            self._body,
            self._below,
            self._weaknesses,
            inputs=("chip", "arch", "matmul_cost", "cores", "tiling", "ops", "view"),
            must_open=True,
        )

    @property
    def timeline(self) -> Timeline:
        """The timeline that is shown."""
        return self._shown.timeline

    @property
    def viewer(self) -> TimelineViewer:
        """The lanes on the Timeline tab."""
        if self._viewer is None:
            self._viewer = TimelineViewer(self.timeline).add_class("anb-embedded")
        elif self._viewer.thing is self.timeline:
            return self._viewer
        self._viewer.thing = self.timeline
        self._viewer.window = timeline_tab.first_window(self._shown)
        return self._viewer

    @property
    def kernel(self) -> Kernel | None:
        """The kernel that is shown, or None for a Timeline. Assign one to show it instead."""
        return self._shown.kernel

    @kernel.setter
    def kernel(self, given: KernelLike) -> None:
        self._change(partial(self._adopt, given))

    @property
    def profile(self) -> Profile | None:
        """The fitted profile. Assign one, or its path, to fit it."""
        return FitDetails(self.fit).profile if self.fit else None

    @profile.setter
    def profile(self, given: ProfileLike) -> None:
        self._change(partial(self._ask_for, given))

    @property
    def sweep(self) -> Sweep | None:
        """The sweep of the chosen kernel, or None if it has no sizes. It runs on first use."""
        if self._swept != (wanted := (self._tunable, self._target)):
            self._shown.sweep, self._swept = self._tunable.sweep(self._target), wanted
            self._screen.rewind()
        return self._shown.sweep

    @traitlets.validate("view")
    def _one_of_the_views(self, proposal: Any) -> str:
        if (view := str(proposal["value"]).lower()) not in TABS:
            raise AscendError(
                tr(
                    "view must be one of {names}, not {value!r:.40}.",
                    names=listing(TABS),
                    value=proposal["value"],
                )
            )
        return view

    def _take(self, name: str, value: Any) -> None:
        if name == "profile":
            self.profile = value
        else:
            self._change(partial(setattr, self, name, value) if name else None)

    def _on_pick(self, change: Any) -> None:
        self._change(lambda: self._adopt(self._own if change["new"] == YOURS else change["new"]))

    def _on_tab(self, view: str) -> None:
        self.view = view

    def _on_tiling(self, sizes: str) -> None:
        self.tiling = self._shown.tiling | json.loads(sizes)

    def _on_trace(self, _: str) -> None:
        self._download("timeline.trace.json", json.dumps(self.timeline.to_trace()).encode())

    def _on_sample(self, _: str) -> None:
        self._ask_for(sample())

    def _on_type(self, op_type: str) -> None:
        self._shown.op_type, self._controls.shapes.value = op_type or None, ""

    def _on_schedule(self, reduction: str) -> None:
        schedule = Reduction(*json.loads(reduction)).schedule()
        if self._stepper is None:
            self._stepper = ScheduleVisualizer(schedule)
        else:
            self._stepper.schedule = schedule
        link = (self.view, self.timeline), reduction
        self._link = () if link == self._link else link
        self._reveal(".anb-below")

    def _adopt(self, given: KernelLike) -> None:
        self._tunable, self._shown.tiling = tunable_of(given)
        self.tiling, source = dict(self._shown.tiling), self._tunable.source
        if not isinstance(source, Problem):
            self._own = given
        self._form.fill(source if isinstance(source, Problem) else None)
        if isinstance(given, Timeline):
            self._aim_at(TimelineDetails(given).target)
        elif isinstance(given, Sweep):
            self._aim_at(target := SweepDetails(given).target)
            self._shown.sweep, self._swept = given, (self._tunable, target)

    def _aim_at(self, target: Target) -> None:
        self.chip, self.matmul_cost = target.chip, target.matmul_cost
        self.arch = None if target.arch == _usual_arch(target.chip) else target.arch
        self.cores = target.cores

    def _ask_for(self, given: ProfileLike | None) -> None:
        self._unread = [given]
        self._controls.path.value = str(given) if isinstance(given, str | os.PathLike) else ""

    def _update(self) -> None:
        """An error in one input does not block the tabs that do not depend on it."""
        self._refused = {}
        for name in ("target", "kernel", "tiling", "sweep", "ops", "profile", "prediction"):
            try:
                getattr(self, f"_update_{name}")()
            except AscendError as error:
                if not self._modelled:
                    raise
                self._refused[name] = _for_the_screen(name, error)
        if self._refused:
            inputs = TABS[self.view].INPUTS
            raise self._refused[min(self._refused, key=lambda name: name not in inputs)]

    def _update_target(self) -> None:
        chip = known_chips(self).chosen(self.chip)
        self._target = Target.of(chip, self.arch or _usual_arch(chip), self.matmul_cost)
        if self._target.is_measured:
            self._target = Target.of(chip, self._target.arch, self.matmul_cost, self.cores)

    def _update_kernel(self) -> None:
        problem = self._form.problem()
        if problem and problem != self._tunable.source:
            self._tunable = replace(self._tunable, source=problem, choices=problem.choices())

    def _update_tiling(self) -> None:
        shown = self._shown
        if not isinstance(self.tiling, Mapping):
            raise AscendError(
                tr(
                    "tiling must be a dict such as {tiling}, not {value!r:.60}.",
                    tiling=shown.tiling,
                    value=self.tiling,
                )
            )
        shown.tiling = self._tunable.checked({**shown.tiling, **self.tiling})
        self.tiling = dict(shown.tiling)
        if (wanted := (self._tunable, shown.tiling, self._target)) != self._modelled:
            shown.kernel, shown.timeline = self._tunable.simulate(shown.tiling, self._target)
            self._modelled = wanted

    def _update_sweep(self) -> None:
        if "sweep" in TABS[self.view].INPUTS and self._swept != (self._tunable, self._target):
            self._body.html = '<p role="status">' + tr("Trying tile sizes…") + "</p>"
            self._shown.sweep = self.sweep

    def _update_ops(self) -> None:
        ops = list(dict.fromkeys(map(read_opcode, self._ops)))
        if not 0 < len(ops) <= _MOST_CURVES:
            raise AscendError(
                tr(
                    "Name 1 to {most_curves} opcodes in Ops, not {count:,}.",
                    most_curves=_MOST_CURVES,
                    count=len(ops),
                )
            )
        self._shown.curves = self._target.curves(ops, self._controls.dtype.value)

    def _update_profile(self) -> None:
        for given in self._unread:
            read = load(given) if isinstance(given, str | os.PathLike) else given
            self.fit = read if isinstance(read, LatencyFit | None) else LatencyFit(read)
            self._shown.fit, self._unread = self.fit, []
            self._on_type("")

    def _update_prediction(self) -> None:
        shown, shapes = self._shown, self._controls.shapes.value.strip()
        shown.prediction = None
        if shown.fit and shown.op_type and shapes:
            shown.prediction = shown.fit.predict(shown.op_type, shapes)

    @property
    def _ops(self) -> list[Any]:
        if isinstance(self.ops, str):
            return list(read_opcodes(self.ops))
        return list(self.ops) if is_list(self.ops) else [self.ops]

    def _stale_panes(self) -> list[Any]:
        return self._result_panes if self._refused.keys() & TABS[self.view].INPUTS else []

    def _draw(self) -> None:
        tab, shown, controls = TABS[self.view], self._shown, self._controls
        self._top.html = render("top", views=TABS, view=self.view)
        is_open = self._link and self._link[0] == (self.view, self.timeline)
        self._below.children = [self._stepper] if is_open else []
        reveal(self._below, is_open)
        controls.show_rows(
            tab.INPUTS,
            multiplies=TimelineDetails(self.timeline).multiplies,
            is_measured=self._target.is_measured,
            example=FitDetails(shown.fit).example(shown.op_type)
            if shown.fit and shown.op_type
            else None,
        )
        names = known_chips(self).names()
        usual = _usual_arch(self._target.chip)
        controls.show_target(self._target, names, usual, is_arch_chosen=self.arch is not None)
        weaknesses = MEANING["weakness"].values()
        own = [each for each in weaknesses if ("measured" in each) == self._target.is_measured]
        self._weaknesses.value = render("weaknesses", weaknesses=own, target=self._target)
        controls.show_sizes(self._tunable.choices, shown.tiling)
        controls.show_ops(self._ops)
        self._upshot.html = timeline_tab.upshot(shown, self._screen) if tab is timeline_tab else ""
        self._lanes.children = [self.viewer] if tab is timeline_tab else []
        self._body.html = render(
            "tab", name=self.view, title=tr(tab.TITLE), view=tab.html(shown, self._screen)
        )

    def _static_html(self) -> str:
        view = TABS[self.view].html(self._shown, self._screen.still())
        if TABS[self.view] is timeline_tab:
            view = (
                timeline_tab.upshot(self._shown, Screen())
                + timeline.still(*on_show(self.viewer)[:2])
                + view
            )
        return f'<div class="anb-latency">{self._alert.html}{view}{self._weaknesses.value}</div>'

    def __repr__(self) -> str:
        outcome = tr("{result} (modelled)", result=TimelineDetails(self.timeline).outcome)
        return f"<LatencyExplorer: {outcome}>"


def _usual_arch(chip: Chip | None) -> str:
    return "measured" if chip and is_measured(chip) else Target.of(chip, None, "cube").arch


def _for_the_screen(name: str, error: AscendError) -> AscendError:
    return AscendError(tr(_ON_FIT_TAB[name], error=error)) if name in _ON_FIT_TAB else error


def _is_profile(thing: object) -> bool:
    """A word that is no built-in kernel is a path if it looks like one, or leads somewhere."""
    if isinstance(thing, str):
        return not ready_name(thing) and (not thing.isidentifier() or os.path.exists(thing))  # noqa: PTH110
    return isinstance(thing, Profile | LatencyFit | os.PathLike)
