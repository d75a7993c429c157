"""A run as one mean step: its three parts, and the rows that each is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Keys
from ascend_nb.locale import marked, tr
from ascend_nb.profile import advice
from ascend_nb.profile.analysis.kernel.kernels import (
    KERNEL,
    NO_KEYS,
    SIMULATED,
    Kernels,
    origin_notes,
)
from ascend_nb.profile.analysis.step.intervals import Intervals, working_rows
from ascend_nb.profile.analysis.step.steps import StepWindows, has_short_last_step
from ascend_nb.profile.scope import ProfileScope

PARTS = ("compute", "communication", "idle")
MEASURES = ["calls", "us", "variance"]
"""Of a mean step. ``variance`` is that of ``us``, and is infinite where nothing repeats."""
NAMED_KERNEL = (*KERNEL, "name")
CUT_OFF = marked(
    "A run's last step has far fewer kernel calls than each step before it. If the capture was cut "
    "off, its mean step is too short."
)
"""Baseline files hold this sentence and the check looks for it, so it must not be reworded."""
_INCOMPLETE = marked("A run's kernel table lacks tasks or start times.")
_OF_THE_HOST = ("host_op", "source")


@dataclass(frozen=True)
class StepTimes:
    """The mean of each part. With no step marks, ``steps`` is None and the capture is one step."""

    steps: int | None
    parts: dict[str, float]

    @property
    def span_us(self) -> float:
        """Without the idle time, where that is unknown."""
        return float(np.nansum(list(self.parts.values())))


@dataclass(frozen=True)
class MeanStep(StepTimes):
    """``rows`` has a table for each part: text keys, with "" for unknown, and then MEASURES."""

    rows: dict[str, pd.DataFrame]
    notes: tuple[str, ...] = ()
    between_us: float = 0.0
    """The mean idle time between two steps."""
    stored_notes: tuple[str, ...] = ()
    """The notes that a baseline file keeps: fixed sentences, which stay in English."""

    def as_captured_for(self, steps: int | None) -> "MeanStep":
        """The mean step of a shorter capture, in which the last step's missing gap weighs more."""
        if not (steps and self.steps and steps < self.steps and self.between_us):
            return self
        idle_us = self.parts["idle"] - self.between_us * (1 / steps - 1 / self.steps)
        return replace(self, steps=steps, parts=self.parts | {"idle": np.maximum(idle_us, 0)})

    def split(self, steps: int) -> "MeanStep":
        """A capture with no step marks, divided into that many steps."""
        scale = {"calls": steps, "us": steps, "variance": steps**2}
        rows = {
            part: own.assign(**{name: own[name] / by for name, by in scale.items()})
            for part, own in self.rows.items()
        }
        parts = {part: us / steps for part, us in self.parts.items()}
        return replace(self, steps=steps, parts=parts, rows=rows)


def keys_of(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in MEASURES]


def grouped(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """In the order in which the keys first appear."""
    return rows.groupby(list(keys), sort=False)[MEASURES].sum().reset_index()


def _counted_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """Where steps are marked, the tasks before the first are in none."""
    return steps.dropna(subset="step") if steps["step"].notna().any() else steps


def step_times(steps: pd.DataFrame) -> StepTimes:
    """From the table of ``Profile.steps``."""
    own = _counted_steps(steps)
    parts = {part: float(own[f"{part}_us"].astype(float).mean()) for part in PARTS}
    return StepTimes(own["step"].nunique() or None, parts)


def step_variances(steps: pd.DataFrame) -> "pd.Series[float]":
    """Of each part's mean. They are missing for a single step."""
    means = steps.groupby("step")[[f"{part}_us" for part in PARTS]].mean().astype(float)
    means.loc[means.index[-1:], "idle_us"] = np.nan  # the last step lacks the gap after it
    return (means.var() / max(len(means), 1)).set_axis(list(PARTS))


def _texts(values: Any) -> Any:
    codes, distinct = pd.factorize(pd.Series(values))
    words = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in distinct]
    return np.array([*words, ""], object)[codes]


def _rows(
    events: pd.DataFrame, keys: Sequence[str], steps: pd.DataFrame, *, is_idle: bool = False
) -> pd.DataFrame:
    """From events with keys, a step, and MEASURES. Repeated steps tell the noise best.

    The last step lacks the gap after it, so its idle time does not count as a repeat.
    """
    numbers = steps["step"].nunique()
    events = events[events["step"].notna()] if numbers else events
    rows, repeats = grouped(events, keys), numbers - is_idle
    if repeats > 1:
        is_repeat = (events["step"] != steps["step"].max()) | (not is_idle)
        own = events.assign(us=events["us"] * is_repeat)
        totals = own.groupby([*keys, "step"], sort=False)["us"].sum()
        sums, squares = (
            (totals**power).groupby(level=list(keys), sort=False).sum().to_numpy()
            for power in (1, 2)
        )
        rows["variance"] = numbers * np.maximum(squares - sums**2 / repeats, 0) / (repeats - 1)
    rows[MEASURES] = rows[MEASURES] / [len(steps), len(steps), len(steps) ** 2]
    return rows


def _tasks(scope: ProfileScope, by: Keys) -> tuple[pd.DataFrame, list[str]]:
    kernels, column = Kernels(scope, by), scope.cleaned.column
    named = {name: _texts(own)[kernels.groups.codes] for name, own in kernels.groups.keys.items()}
    if not named:
        raise AscendError(tr(NO_KEYS))
    for name in named.keys() & {*MEASURES, "step"}:
        raise AscendError(tr("The rows of a mean step cannot be grouped by {name}.", name=name))
    devices = [np.nan_to_num(column(name), nan=-1) for name in ("rank", "device")]
    us = pd.Series(np.nan_to_num(kernels.durations))
    # Calls repeat each other only if their shapes are the same.
    variance = us.groupby([column(name).codes for name in KERNEL]).transform("var")
    variance = variance.where(pd.notna(column("input_shapes"))).fillna(np.inf)
    step = pd.Series(column("step")).groupby(devices).ffill()
    own = {"step": step, "calls": scope.cleaned.table.calls, "us": us, "variance": variance}
    return pd.DataFrame(named | own)[kernels.counted], list(named)


def _events(table: Any, keys: Sequence[str], time: str) -> pd.DataFrame:
    if table is None:
        table = pd.DataFrame(columns=[*keys, "step", time], dtype=float)
    named = {name: _texts(table[name]) for name in keys}
    step, us = (table[name].to_numpy(float, na_value=np.nan) for name in ("step", time))
    return pd.DataFrame(named | {"step": step, "us": us}).assign(calls=1.0, variance=np.inf)


def _between_us(scope: ProfileScope) -> float:
    table, total_us, count = scope.cleaned.table, 0.0, 0
    if "start_ns" not in table.columns:
        return 0.0
    for _, rows in working_rows(table):
        windows = StepWindows(table.columns["start_ns"][rows], scope.cleaned.column("step")[rows])
        later = windows.starts[~np.isnan(windows.steps)][1:]
        gaps = Intervals.of_tasks(table, rows).gaps()
        total_us += (gaps.ends - gaps.starts)[np.isin(gaps.ends, later)].sum() / 1000
        count += len(later)
    return total_us / max(count, 1)


def mean_step(
    scope: ProfileScope, steps: pd.DataFrame, tables: Mapping[str, pd.DataFrame], by: Keys
) -> MeanStep:
    if steps.empty:
        raise AscendError(tr("A run with no compute and no communication has no step to compare."))
    times, steps = step_times(steps), _counted_steps(steps)
    tasks, keys = _tasks(scope, NAMED_KERNEL if by is None else by)
    talk, idle = ["type", "group"], ["cause", *(key for key in keys if key in _OF_THE_HOST)]
    rows = {
        "compute": _rows(tasks, keys, steps),
        "communication": _rows(_events(tables.get("collectives"), talk, "exposed_us"), talk, steps),
        "idle": _rows(_events(tables.get("gaps"), idle, "duration_us"), idle, steps, is_idle=True),
    }
    table, is_cut_off = scope.cleaned.table, has_short_last_step(tasks["step"], tasks["calls"])
    notes = (*origin_notes(scope), *[tr(CUT_OFF)] * is_cut_off)
    holds = {
        advice.SYNTHETIC: table.synthetic,
        SIMULATED: table.simulated,
        _INCOMPLETE: "start_ns" in table.lost,
        CUT_OFF: is_cut_off,
    }
    stored = tuple(note for note in holds if holds[note])
    return MeanStep(times.steps, times.parts, rows, notes, _between_us(scope), stored)
