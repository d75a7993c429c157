"""What the views of a profile show."""

import json
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, listing
from ascend_nb.formula.api import Mask
from ascend_nb.lanes.api import Span, View
from ascend_nb.locale import language, tr
from ascend_nb.profile import Profile
from ascend_nb.profile.api import CAUSES, PARTS, Kernel, ProfileDetails, noted

MEAN = "mean"
QUICK_TASKS = 100_000
"""The rules take about a second on this many tasks."""
Step = int | str | None
"""One step's number, MEAN, or None for the whole capture."""


def kernel_of(row: Any) -> Kernel:
    kind, shapes = row.get("type", row.get("name")), row.get("input_shapes")
    return kind if isinstance(kind, str) else None, shapes if isinstance(shapes, str) else None


def kernel_value(kernel: Kernel) -> str:
    """A kernel, as the value of a link."""
    return json.dumps(kernel)


def selecting(row: Any) -> tuple[str, str]:
    """The target of a row that stands for a kernel."""
    return "select", kernel_value(kernel_of(row))


class Analyses:
    """A profile, its baseline and the selected kernel. Each table is computed when first shown."""

    def __init__(self, profile: Profile, baseline: Profile | None = None) -> None:
        self.profile, self.details = profile, ProfileDetails(profile)
        self.baseline = baseline and self.details.as_baseline(baseline)
        self.selected: Kernel | None = None
        self.within: str | None = None
        """The condition for the tasks in the dragged range, over which hotspots are shown."""
        self.timeline: tuple[View, Span | None] | None = None
        """The live timeline and its window, once it has been opened."""
        self.hotspots, self.findings = cache(profile.hotspots), cache(profile.findings)
        self.efficiency, self.checks = cache(profile.efficiency), cache(profile.checks)
        self.memory_peak = cache(profile.memory_peak)
        self._changes: dict[tuple[str, ...] | None, pd.DataFrame] = {}
        self.breakdown, self.steps = cache(self._breakdown), cache(profile.steps)
        self.gaps, self.modules = cache(self._gaps), cache(self._modules)
        tasks = self.details.task_scope.cleaned.table.size if self.details.has_tasks else 0
        self.with_findings = tasks <= QUICK_TASKS
        """Whether the summary and the hotspots show savings. If not, no rule has to run."""
        self.step: Step = None
        self.had_host = self.details.has_host_at_hand
        """Whether the host's record had been read when these tables were made."""
        self.language = language()
        """That of the text in the tables and charts."""
        self.drawings: dict[Any, Any] = {}
        """Charts, which take far longer than tables, by what they depend on."""

    @cached_property
    def comparison(self) -> pd.DataFrame:
        assert self.baseline, "the views that use this check for a baseline"
        return self.profile.compare(self.baseline)

    def changes(self, by: tuple[str, ...] | None) -> pd.DataFrame:
        """A kernel's row has its spread and its pipes too, for the export."""
        assert self.baseline, "the views that use this check for a baseline"
        if by not in self._changes:
            table: Any = self.profile.changes(self.baseline, by)
            is_kernel = table["part"] == "compute"
            known = table[is_kernel].dropna(axis=1, how="all")
            if keys := [key for key in by or ("type", "input_shapes", "name") if key in known]:
                more = self.profile.compare(self.baseline, keys)
                table.notes = list(dict.fromkeys([*table.notes, *more.notes]))
                more = more[[*keys, *more.columns.difference([*table, "total_us"], sort=False)]]
                texts = dict.fromkeys(keys, "string")
                own = known[keys].astype(texts).merge(more.astype(texts), "left", keys)
                own.index = known.index
                for name in own.columns.drop(keys):
                    table[name] = own[name]
            self._changes[by] = table
        return self._changes[by]

    @cached_property
    def warm_ups(self) -> dict[int, bool]:
        """The steps to choose from, and whether each is a warm-up. Empty for one step."""
        if not self.details.has_steps:
            return {}
        steps = self.steps().groupby("step")["is_warm_up"].any()
        return dict(zip(map(int, steps.index), steps, strict=True)) if len(steps) > 1 else {}

    def covered(self, step: Step) -> list[int]:
        """The steps that a choice covers. The mean leaves out those of the warm-up."""
        if step is None:
            return []
        if step == MEAN and self.warm_ups:
            return [number for number, is_warm_up in self.warm_ups.items() if not is_warm_up]
        if isinstance(step, str | bool) or step not in list(self.warm_ups):
            offered = listing([None, *[repr(MEAN)] * bool(self.warm_ups), *self.warm_ups], 12)
            raise AscendError(
                tr(
                    "There is no step {step!r:.40} to choose. The choices: {choices}.",
                    step=step,
                    choices=offered,
                )
            )
        return [step]

    def _of_step(self, step: Step) -> str | None:
        steps = self.covered(step)
        return f"{steps[0]} <= step <= {steps[-1]}" if steps else None

    def _rows_within(self, table: pd.DataFrame, step: Step) -> pd.DataFrame:
        return table if step is None else table[table["step"].isin(self.covered(step))]

    def per_step(self, table: pd.DataFrame) -> pd.DataFrame:
        """Totals over the chosen steps, divided by the number of steps."""
        if (count := len(self.covered(self.step))) < 2:
            return table
        totals = table.columns.intersection(["calls", "total_us", "self_us", "backward_us"])
        return table.assign(**{name: table[name] / count for name in totals})

    def _breakdown(self) -> pd.DataFrame:
        """A row for each device. Without tasks, it is from the profiler's own totals, if any."""
        if self.details.has_tasks:
            return self.profile.breakdown()
        try:
            return self.steps().groupby("device", dropna=False)[PARTS].sum(min_count=1)
        except AscendError:
            return pd.DataFrame(columns=PARTS)

    def times(self) -> "pd.Series[float]":
        """The parts of the chosen step, added up over the devices."""
        rows = self.breakdown() if self.step is None else self._rows_within(self.steps(), self.step)
        return rows[PARTS].sum(min_count=1) / (len(self.covered(self.step)) or 1)

    def step_hotspots(self, keys: tuple[str, ...], kind: str = "compute") -> pd.DataFrame:
        found = self.hotspots(keys, self._of_step(self.step), kind)
        table = self.per_step(found)
        return found if table is found else noted(table, found.notes[1:])

    def _modules(self, step: Step) -> pd.DataFrame:
        return self.details.modules(self._of_step(step))

    def _gaps(self, step: Step) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The gaps, the longest first, and their totals by cause."""
        gaps = self._rows_within(self.profile.tables["gaps"], step).reset_index(names="gap")
        causes: Any = gaps.groupby("cause")["duration_us"].agg(gaps="size", total_us="sum")
        causes = causes.sort_values("total_us", ascending=False) / (len(self.covered(step)) or 1)
        causes["share"] = causes["total_us"] / causes["total_us"].sum()
        causes["meaning"] = causes.index.map(CAUSES)
        return gaps.sort_values("duration_us", ascending=False, kind="stable"), causes.reset_index()

    @cached_property
    def task_lanes(self) -> View:
        return View(self.details.scene(whole=False))

    def is_selected(self, table: pd.DataFrame) -> Mask:
        if self.selected is None or "input_shapes" not in table:
            return np.zeros(len(table), bool)
        kind, shapes = (
            table[name].isna() if key is None else table[name] == key
            for name, key in zip(("type", "input_shapes"), self.selected, strict=True)
        )
        return (kind & shapes).to_numpy(bool, na_value=False)
