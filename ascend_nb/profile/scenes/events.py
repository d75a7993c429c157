"""A profile's tables as the events of a timeline."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.lanes.api import Events
from ascend_nb.locale import tr
from ascend_nb.profile.analysis.kernel.kernels import KERNEL
from ascend_nb.profile.recording import TASKS
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import for_users

_LABELS = ("name", "type", "input_shapes", "input_dtypes", "core_type")
_IDS = ("rank", "device", "step", "stream", "task")
_STARTS = ("start_ns", "time_ns", "start_cycle")
_LONGEST_US = 1e12


def _ends(starts: Any, durations_us: Any) -> Any:
    return starts + np.rint(np.fmin(np.fmax(durations_us, 0), _LONGEST_US) * 1000).astype(np.int64)


def has_starts(scope: ProfileScope) -> bool:
    return "start_ns" in scope.cleaned.table.columns and scope.size > 0


def task_events(scope: ProfileScope) -> Events:
    cleaned = scope.cleaned
    if not has_starts(scope):
        message = tr("A timeline needs start times, and these tasks have none.")
        raise AscendError(f"{message} {cleaned.table.lost.get('start_ns', '')}".strip())
    columns = {name: cleaned.column(name) for name in _LABELS}
    for name in filter(cleaned.table.columns.__contains__, _IDS):
        columns[name] = for_users(cleaned.column(name), integer=True)
    starts = np.asarray(cleaned.column("start_ns"), np.int64)
    ends = _ends(starts, cleaned.column("duration_us"))
    return Events(TASKS, pd.DataFrame(columns, copy=False), starts, ends, "type", KERNEL)


def table_events(name: str, frame: pd.DataFrame) -> Events:
    """The rows that have a start. The frame's index keeps their places in the table."""
    frame = frame[frame["start_ns"].notna()]
    starts = frame["start_ns"].to_numpy(np.int64)
    ends = _ends(starts, frame["duration_us"].to_numpy(float, na_value=np.nan))
    return Events(name, frame.drop(columns=["start_ns", "duration_us"]), starts, ends)


def starting_within(columns: Any, start: int, end: int) -> str | None:
    """A condition for the rows that start in a range, which includes its start but not its end.

    Formulas compute in float64, whose step is 256 ns at today's dates. So the bounds are the
    first and last starts in the range, and a row near a bound cannot be rounded out of it.
    """
    if (name := next(filter(columns.__contains__, _STARTS), None)) is None:
        return None
    starts = pd.Series(columns[name]).dropna().to_numpy(np.int64)
    if len(inside := starts[(starts >= start) & (starts < end)]):
        return f"{name} >= {inside.min()} and {name} <= {inside.max()}"
    return f"{name} > {start} and {name} < {end}"
