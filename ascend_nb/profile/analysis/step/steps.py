"""Where each step's time went, as the profiler's step_trace_time.csv counts it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import share_text
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats, Ints, Mask, Positions
from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.step.host import links_at_hand
from ascend_nb.profile.analysis.step.intervals import Intervals, working_rows
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.readers.joins import last_like, pick
from ascend_nb.profile.recording import Recording
from ascend_nb.profile.table import TaskTable, for_users

STEP_TOTALS = "step_trace_time"
TIMES = ["span_us", "compute_us", "communication_us", "idle_us", "overlapped_us", "preparing_us"]
_ABOUT = marked(
    "A step runs from its first task to the next step's first. An interval belongs to the step in "
    "which it starts, so the gap between two steps is in the earlier one."
)
_NO_STEPS = marked(
    "The profile marks no steps, so a row is a device's whole capture. To mark them, give "
    "PyTorch's profiler a schedule, and call its step() in the loop."
)
_NO_STARTS = marked(
    "The tasks have no start times, so durations are added up and idle time is unknown."
)
_SHORT_LAST_STEP = marked(
    "The last step has far fewer kernel calls than each step before it. If the kernel table was "
    "cut off, that step's times are too short."
)
_BELOW_TOTALS = marked(
    "The kernel table holds only {share} of the compute time in the profiler's own totals. It was "
    "probably cut off or filtered, so these times are incomplete."
)
_WHOLE_STEP, _WHOLE_TABLE = 0.9, 0.99
_WARM_UP = 0.2
"""A first step is a warm-up if its span differs by this share from that of the later ones."""


class StepWindows:
    """One device's steps in time. Tasks before the first step are a step with no number."""

    def __init__(self, starts: Ints, steps: Floats) -> None:
        known = np.flatnonzero(~np.isnan(steps))
        firsts = np.union1d([0], known[np.unique(steps[known], return_index=True)[1]])
        self.starts, self.steps = starts[firsts], steps[firsts]

    def holding(self, times: Ints) -> Positions:
        found: Positions = np.maximum(np.searchsorted(self.starts, times, "right") - 1, 0)
        return found

    def total_us(self, intervals: Intervals) -> Floats:
        lengths = intervals.ends - intervals.starts
        return np.bincount(self.holding(intervals.starts), lengths, len(self.starts)) / 1000


def steps_of_tasks(recording: Recording, table: TaskTable) -> Floats:
    """A raw dump records no steps. The framework's trace beside it tells them."""
    if "step" not in table.columns and (links := links_at_hand(recording)):
        calls = links.record.calls
        return calls.steps_at(
            np.where(links.ops < 0, links.launch_ns, pick(calls.start_ns, links.ops, -1))
        )
    found: Floats = table.columns.get("step", np.full(table.size, np.nan))
    return found


def _recorded_totals(recording: Recording, steps: pd.DataFrame) -> pd.DataFrame | None:
    """The profiler's own totals for the devices of these steps, if it wrote any."""
    if STEP_TOTALS in recording.others:
        with suppress(AscendError):
            totals = recording.others[STEP_TOTALS].read()[0]
            has_devices = totals["device"].notna().all() and steps["device"].notna().all()
            return totals[totals["device"].isin(steps["device"])] if has_devices else totals
    return None


def _preparing_us(recording: Recording, steps: pd.DataFrame) -> Floats:
    """From the host's record, or else as the profiler worked it out."""
    found, numbers = np.full(len(steps), np.nan), steps["step"].fillna(-1).to_numpy()
    if "first_ns" in steps and (links := links_at_hand(recording)):
        marked, starts, _ = links.record.calls.steps()
        at = last_like(marked, numbers)
        found = np.where(at < 0, np.nan, (steps["first_ns"] - pick(starts, at, 0)) / 1000)
    if np.isnan(found).any() and (totals := _recorded_totals(recording, steps)) is not None:
        at = last_like(totals["step"].to_numpy(float, na_value=-1), numbers)
        recorded = pick(totals["preparing_us"].to_numpy(), at, np.nan)
        found = np.where(np.isnan(found), recorded, found)
    return found


def has_short_last_step(steps: Any, calls: Any) -> bool:
    """From each task's step and its number of calls."""
    sums = pd.Series(calls).groupby(steps).sum().to_numpy()
    return bool(len(sums) > 1 and sums[-1] < _WHOLE_STEP * sums[:-1].min())


def _signs_of_a_cut(recording: Recording, steps: pd.DataFrame, numbers: Floats) -> Iterator[str]:
    """``numbers`` has the step of each compute task."""
    totals, found_us = _recorded_totals(recording, steps), steps["compute_us"].sum()
    if totals is not None and found_us < _WHOLE_TABLE * totals["compute_us"].sum():
        yield tr(_BELOW_TOTALS, share=share_text(found_us / totals["compute_us"].sum()))
    elif has_short_last_step(numbers, np.ones(len(numbers))):
        yield tr(_SHORT_LAST_STEP)


def _of_device(table: TaskTable, rows: Positions, steps: Floats, is_compute: Mask) -> pd.DataFrame:
    if "start_ns" not in table.columns:
        durations, own = table.columns["duration_us"][rows], is_compute[rows]
        parts = {"compute_us": durations * own, "communication_us": durations * ~own}
        tasks = pd.DataFrame({"step": steps[rows], **parts})
        return tasks.groupby("step", dropna=False).sum().reset_index()
    windows = StepWindows(table.columns["start_ns"][rows], steps[rows])
    busy = Intervals.of_tasks(table, rows)
    compute, talk = (Intervals.of_tasks(table, rows[is_compute[rows] == kind]) for kind in (1, 0))
    exposed_us, idle_us = windows.total_us(talk.less(compute)), windows.total_us(busy.gaps())
    times: dict[str, Any] = {"step": windows.steps, "first_ns": windows.starts}
    times |= {"compute_us": windows.total_us(compute), "communication_us": exposed_us}
    times["span_us"] = times["compute_us"] + exposed_us + idle_us
    times["idle_us"] = np.nan if "start_ns" in table.lost else idle_us
    times["overlapped_us"] = np.maximum(np.round(windows.total_us(talk) - exposed_us, 4), 0)
    return pd.DataFrame(times)


def steps(recording: Recording, table: TaskTable, is_compute: Mask, notes: list[str]) -> Noted:
    numbers, parts = steps_of_tasks(recording, table), []
    for keys, rows in working_rows(table):
        part = _of_device(table, rows, numbers, is_compute)
        part = part.assign(**{"device": np.nan} | keys, is_warm_up=_warm_ups(part))
        parts.append(part.assign(preparing_us=_preparing_us(recording, part)))
    frame = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    ids = [*["rank"] * ("rank" in frame), "device", "step"]
    frame = frame.reindex(columns=[*ids, *TIMES, "is_warm_up"])
    for name in ids:
        frame[name] = for_users(frame[name].to_numpy(float), integer=True)
    about = _NO_STEPS if np.isnan(numbers).all() else _ABOUT
    about = about if "start_ns" in table.columns else _NO_STARTS
    cuts = _signs_of_a_cut(recording, frame, numbers[is_compute])
    return noted(frame, [tr(about), *cuts, *notes, *table.notes])


def as_recorded(recording: Recording) -> Noted:
    """For a profile with no tasks: the profiler's own totals."""
    frame, notes = recording.others[STEP_TOTALS].read()
    columns = [*["rank"] * ("rank" in frame), "device", "step", *TIMES]
    frame = frame.reindex(columns=columns)
    devices = [_warm_ups(own) for _, own in frame.groupby("device", dropna=False, sort=False)]
    about = tr("These totals are the profiler's own. The profile has no tasks.")
    return noted(
        frame.assign(is_warm_up=np.concatenate([np.zeros(0, bool), *devices])), [about, *notes]
    )


def _warm_ups(steps: pd.DataFrame) -> Mask:
    """The leading steps that differ from the rest. The last lacks the gap after it."""
    found = np.zeros(len(steps), bool)
    if "span_us" in steps and len(numbered := np.flatnonzero(steps["step"].notna())) >= 3:
        spans = steps["span_us"].to_numpy()[numbered]
        usual = np.median(spans[(len(spans) - 1) // 2 : -1])
        differs = np.abs(spans - usual) > _WARM_UP * usual
        found[numbered[: len(spans) // 2]] = np.logical_and.accumulate(differs)[: len(spans) // 2]
    return found
