"""An export's start times: their unit, and whether they are still precise enough to use."""

from dataclasses import replace
from typing import Any

import numpy as np

from ascend_nb.locale import tr
from ascend_nb.profile.readers.export.cells import NO_START, Notation
from ascend_nb.profile.roles import devices_of, having
from ascend_nb.profile.table import TaskTable

NS_DIGITS = {"ns": 0, "us": 3, "ms": 6, "s": 9}
"""For each unit, the power of ten that turns it into nanoseconds."""
_MOST_LOST = 0.01
"""Rounded starts are kept while the overlaps that they invent stay under this share of compute."""
_MOST_UNEXPLAINED = 0.02
"""Idle time is kept while the wait times account for all but this share of it."""
_WAIT_ERROR_NS = 2_000
"""msprof computes its wait times in floats, and people round them."""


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


def without_unit(table: TaskTable) -> TaskTable:
    return _without_starts(
        table,
        tr(
            "The start times state no unit, and no wait times show it, so they are left out. Add "
            "(ns) or (us) to their header."
        ),
    )


def _without_starts(table: TaskTable, cause: str) -> TaskTable:
    columns = {name: column for name, column in table.columns.items() if name != "start_ns"}
    return replace(table, columns=columns, notes=(*table.notes, cause), lost={"start_ns": cause})


def checked(table: TaskTable) -> TaskTable:
    """The table in start order, or without its start times if they cannot order the tasks."""
    if "start_ns" not in table.columns:
        note = tr("The file has no start times, so tasks are in the file's order.")
        return replace(table, notes=(*table.notes, note))
    ordered = table.in_start_order()
    if _are_too_coarse(ordered):
        return _without_starts(
            table,
            tr(
                "The start times are too coarse to order the tasks, so they are left out. A "
                "spreadsheet rounds them when it saves the file, and so does a conversion to "
                "float32. Open the profiler's own file."
            ),
        )
    if _lacks_rows(ordered):
        cause = tr(
            "Rows are missing from this table: its wait times show that other tasks ran in the "
            "gaps between its rows. Idle time is therefore unknown, and other figures cover only "
            "the rows that are there. Open the profiler's whole file."
        )
        lost = ordered.lost | {"start_ns": cause}
        ordered = replace(ordered, notes=(*ordered.notes, cause), lost=lost)
    # A spreadsheet keeps 15 to 17 digits of the 19.
    starts = ordered.columns["start_ns"]
    if table.size > 3 and starts[-1] > 10**17 and (step := int(np.gcd.reduce(starts))) % 100 == 0:
        note = tr(
            "Start times were rounded to about {step:g} µs when the file was saved.",
            step=step / 1000,
        )
        return replace(ordered, notes=(*ordered.notes, note), assumed=(*table.assumed, note))
    return ordered


def _lacks_rows(table: TaskTable) -> bool:
    """Whether tasks waited for less than the gaps before them, so that something ended in those.

    A wait of zero shows nothing, as it also stands for unknown. Nor do waits that are all alike.
    """
    waits_us = table.columns.get("wait_us", np.zeros(0))
    is_known = waits_us > 0
    if waits_us.min(where=is_known, initial=np.inf) >= waits_us.max(where=is_known, initial=0):
        return False
    for rows in devices_of(table.columns):
        starts, durations_us = (table.columns[name][rows] for name in ("start_ns", "duration_us"))
        latest = durations_us[:-1] + waits_us[rows][1:]
        latest *= 1000
        latest += _WAIT_ERROR_NS
        if not (np.diff(starts) > latest).any():  # as in a whole file
            continue
        lengths, waits = _lengths_ns(durations_us), waits_us[rows][1:] * 1000
        relative = starts - starts[0]
        gaps = np.maximum(relative[1:] - np.maximum.accumulate(relative + lengths)[:-1], 0)
        excess = (gaps - waits)[(waits > 0) & (gaps > waits + _WAIT_ERROR_NS)]
        if len(excess):
            rounding = _grid_step(starts).min() + _last_place(lengths).min() / 2
            if excess[excess > rounding].sum() > _MOST_UNEXPLAINED * gaps.sum(dtype=float):
                return True
    return False


def _lengths_ns(durations_us: Any) -> Any:
    return np.rint(np.fmin(durations_us, 1e15) * 1000).astype(np.int64)


def _grid_step(values_ns: Any) -> Any:
    """The coarsest decimal or binary step that each value may have been rounded to."""
    twos = values_ns & -values_ns
    twos_of_us = np.where(values_ns % 1000 == 0, twos * 125, twos)
    return np.maximum(_last_place(values_ns), twos_of_us)


def _shared_step(starts: Any) -> int:
    """Where most tasks share their start with the one before: the least step between starts."""
    is_tied = starts[1:] == starts[:-1]
    if np.count_nonzero(is_tied) <= max(len(starts) / 2, 2):
        return 0
    return int(np.diff(starts)[~is_tied].min(initial=2**62))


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
    shared = _shared_step(starts)
    is_round = (starts % 1000 == 0) | (starts & 1023 == 0) | (shared > 0)
    if not (is_round[:-1] & is_round[1:]).any():
        return False
    is_compute = ~having(table.columns, "core_type", lambda kind: kind in ("COMMUNICATION", "HCCL"))
    devices = np.nan_to_num(table.columns.get("device", np.zeros(table.size)))
    rows = np.flatnonzero(is_round)
    rows = rows[np.argsort(devices[rows], kind="stable")]
    lengths = _lengths_ns(durations_us[rows])
    places = np.maximum(_grid_step(starts[rows]), shared)
    steps = np.minimum(places[:-1], places[1:])
    overlaps = np.minimum(lengths[:-1] - np.diff(starts[rows]), lengths[1:])
    is_rounding = (overlaps > 0) & (overlaps < steps) & (steps > 10 * _last_place(lengths).min())
    lost_us = overlaps[is_rounding & (np.diff(devices[rows]) == 0)].sum(dtype=float) / 1000
    return bool(lost_us > _MOST_LOST * durations_us[is_compute].sum())
