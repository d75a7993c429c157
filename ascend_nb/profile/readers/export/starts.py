"""An export's start times: their unit, and whether they are still precise enough to use."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.readers.export.cells import NO_START, Notation
from ascend_nb.profile.table import TaskTable

NS_DIGITS = {"ns": 0, "us": 3, "ms": 6}
"""For each unit, the power of ten that turns it into nanoseconds."""
_MOST_LOST = 0.01
"""Rounded starts are kept while the overlaps that they invent stay under this share of compute."""
_NO_UNIT = (
    "The start times state no unit, and no wait times show it, so they are left out. Add (ns) or "
    "(us) to their header."
)


def unit_of(cells: Any, notation: Notation, duration_us: Any, wait_us: Any) -> str | None:
    """For a header with no unit: the one in which tasks follow each other as their waits say."""
    if wait_us is None:
        return None
    cells, expected_us = cells[:1_000], (duration_us[:-1] + wait_us[1:])[:999]
    agreeing = {}
    for unit, digits in NS_DIGITS.items():
        starts = notation.start_ns(cells, digits)
        is_known = (starts[:-1] != NO_START) & (starts[1:] != NO_START) & (expected_us > 0)
        agrees = np.isclose(np.diff(starts) / 1000, expected_us, rtol=0.02, atol=0)
        agreeing[unit] = np.count_nonzero(agrees & is_known)
    best = max(agreeing, key=lambda unit: agreeing[unit])
    return best if agreeing[best] > sum(agreeing.values()) / 2 else None


def without_starts(table: TaskTable, cause: str = _NO_UNIT) -> TaskTable:
    columns = {name: column for name, column in table.columns.items() if name != "start_ns"}
    return replace(table, columns=columns, notes=(*table.notes, cause), lost={"start_ns": cause})


def checked(table: TaskTable) -> TaskTable:
    """The table in start order, or without its start times if they cannot order the tasks."""
    if "start_ns" not in table.columns:
        note = "The file has no start times, so tasks are in the file's order."
        return replace(table, notes=(*table.notes, note))
    ordered = table.in_start_order()
    if _are_too_coarse(ordered):
        return without_starts(
            table,
            "The start times are too coarse to order the tasks, so they are left out. A "
            "spreadsheet rounds them when it saves the file. Open the profiler's own file.",
        )
    # A spreadsheet keeps 15 to 17 digits of the 19.
    starts = ordered.columns["start_ns"]
    if table.size > 3 and starts[-1] > 10**17 and (step := int(np.gcd.reduce(starts))) % 100 == 0:
        note = f"Start times were rounded to {step / 1000:g} µs or so when the file was saved."
        return replace(ordered, notes=(*table.notes, note), assumed=(*table.assumed, note))
    return ordered


def _last_place(values_ns: Any) -> Any:
    """The largest power of ten that divides each value."""
    places = np.ones(len(values_ns), np.int64)
    for power in range(1, 19):
        if not (divides := values_ns % 10**power == 0).any():
            break
        places[divides] = 10**power
    return places


def _are_too_coarse(table: TaskTable) -> bool:
    """Whether rounding makes tasks overlap by enough to change the time in compute.

    Times that someone typed are round too, but then so are the durations.
    """
    starts, durations_us = table.columns["start_ns"], table.columns["duration_us"]
    is_round = starts % 1000 == 0
    if not (is_round[:-1] & is_round[1:]).any():
        return False
    kinds = pd.Series(table.columns.get("core_type", ""), range(table.size))
    is_compute = ~kinds.isin(["COMMUNICATION", "HCCL"]).to_numpy()
    devices = np.nan_to_num(table.columns.get("device", np.zeros(table.size)))
    rows = np.flatnonzero(is_round)
    rows = rows[np.argsort(devices[rows], kind="stable")]
    lengths = np.rint(np.fmin(durations_us[rows], 1e15) * 1000).astype(np.int64)
    places = _last_place(starts[rows])
    steps = np.minimum(places[:-1], places[1:])
    overlaps = np.minimum(lengths[:-1] - np.diff(starts[rows]), lengths[1:])
    is_rounding = (overlaps > 0) & (overlaps < steps) & (steps > 10 * _last_place(lengths).min())
    lost_us = overlaps[is_rounding & (np.diff(devices[rows]) == 0)].sum(dtype=float) / 1000
    return bool(lost_us > _MOST_LOST * durations_us[is_compute].sum())
