"""Where each device's time went: to compute, to communication, or to nothing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Floats, Groups, Mask, Positions
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.roles import COMMUNICATION
from ascend_nb.profile.table import for_users

PARTS = ["compute_us", "communication_us", "overlapped_us", "idle_us", "span_us"]


def _devices(cleaned: CleanedTasks) -> Groups:
    return Groups.of(
        {name: cleaned.column(name) for name in ("rank", "device")}, cleaned.table.size
    )


def _members(groups: Groups) -> Iterator[Positions]:
    order, sizes = np.argsort(groups.codes, kind="stable"), np.bincount(groups.codes)
    yield from np.split(order, np.cumsum(sizes)[:-1]) if len(order) else ()


def _working(cleaned: CleanedTasks, rows: Positions) -> Positions:
    """Those of the rows that compute or communicate."""
    return rows[cleaned.table.roles[rows] <= COMMUNICATION]


def _intervals(cleaned: CleanedTasks, rows: Positions) -> tuple[Floats, Floats] | None:
    """Starts and ends in microseconds from the first start, if every task has a start."""
    starts = cleaned.column("start_ns")[rows]
    if not len(rows) or pd.isna(starts).any():
        return None
    relative = np.asarray(starts - starts.min(), np.float64) / 1000
    return relative, relative + np.fmax(cleaned.column("duration_us")[rows], 0)


def _gaps(starts: Floats, ends: Floats) -> Floats:
    """Before each task, in start order: how long none of the earlier ones was running."""
    return np.maximum(starts - np.append(starts[:1], np.maximum.accumulate(ends)[:-1]), 0)


def _covered(starts: Floats, ends: Floats) -> float:
    return float(ends.max() - starts[0] - _gaps(starts, ends).sum()) if len(starts) else 0.0


def _has_every_task(cleaned: CleanedTasks) -> bool:
    """Only then is a gap between tasks idle time."""
    return "start_ns" not in cleaned.table.lost


def idle_before(cleaned: CleanedTasks) -> Floats:
    """For each task: how long its device had run nothing.

    It is missing without start times. The recorded wait is no substitute: it runs from the end of
    the row before, while a longer task on another stream may keep the device busy.
    """
    idle: Floats = np.full(cleaned.table.size, np.nan)
    for rows in _members(_devices(cleaned)) if _has_every_task(cleaned) else ():
        if intervals := _intervals(cleaned, working := _working(cleaned, rows)):
            idle[rows] = 0
            idle[working] = _gaps(*intervals)
    return idle


def breakdown(cleaned: CleanedTasks, is_compute: Mask) -> pd.DataFrame:
    devices, table = _devices(cleaned), []
    for rows in _members(devices):
        rows = _working(cleaned, rows)
        own = is_compute[rows]
        if intervals := _intervals(cleaned, rows):
            starts, ends = intervals
            compute, talk = (_covered(starts[kind], ends[kind]) for kind in (own, ~own))
            busy, span = _covered(starts, ends), ends.max()
            overlapped = round(compute + talk - busy, 4) + 0.0
            idle = span - busy if _has_every_task(cleaned) else np.nan
            table.append([compute, max(talk - overlapped, 0), overlapped, idle, span])
        else:
            durations = cleaned.column("duration_us")[rows]
            table.append([np.nansum(durations[own]), np.nansum(durations[~own]), *[np.nan] * 3])
    keys = {name: for_users(column, integer=True) for name, column in devices.keys.items()}
    return pd.DataFrame(keys).join(pd.DataFrame(table, columns=PARTS, dtype=float))
