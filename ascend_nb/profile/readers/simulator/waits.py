"""Splitting a pipe's time into work and waiting, and finding what each wait was for."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.locale import marked
from ascend_nb.profile.analysis.step.intervals import Intervals
from ascend_nb.profile.readers.simulator.logs import pipe_name

_FLAG = r"(?i)PIPE:(\w+),TRIGGERPIPE:(\w+),FLAGID:(\w+)"
_OTHER_CORE = r"WAIT_(FLAG_DEVI?|INTRA_BLOCK|CROSS_CORE)\w*"


def _uncovered(starts: Any, ends: Any) -> Any:
    """For intervals in start order: the part of each that no earlier one covers."""
    reach = np.append(starts[:1], np.maximum.accumulate(ends)[:-1])
    return np.maximum(ends - np.maximum(starts, reach), 0)


def split(table: pd.DataFrame) -> dict[str, Any]:
    """Each row's part of its pipe's busy time and of its waiting time, so that both add up."""
    busy, waiting = np.zeros((2, len(table)), np.int64)
    starts, ends, is_wait = (table[n].to_numpy() for n in ("start_cycle", "end_cycle", "is_wait"))
    for rows in table.groupby(["core", "pipe"]).indices.values():
        work, idle = rows[~is_wait[rows]], rows[is_wait[rows]]
        busy[work] = _uncovered(starts[work], ends[work])
        own = _uncovered(starts[idle], ends[idle])
        worked = Intervals.union(starts[work], ends[work])
        waiting[idle] = own - worked.within(ends[idle] - own, ends[idle])
    return {"busy_cycles": busy, "wait_cycles": waiting}


def causes(table: pd.DataFrame) -> dict[str, Any]:
    """On one core, the k-th set of a flag releases its k-th wait."""
    names = table["name"].fillna("")
    flags = table[names.isin(["SET_FLAG", "WAIT_FLAG"])]
    parts = flags["detail"].str.extract(_FLAG).set_axis(["setter", "waiter", "flag"], axis=1)
    keys = ["core", "setter", "waiter", "flag"]
    flags = flags[["core", "name"]].join(parts.dropna(), how="inner").reset_index(names="row")
    flags["turn"] = flags.groupby([*keys, "name"]).cumcount()
    sets, asked = (flags[flags["name"] == name] for name in ("SET_FLAG", "WAIT_FLAG"))
    pairs = asked.merge(sets, "left", [*keys, "turn"], suffixes=("", "_set")).set_index("row")
    last_work = table["name"].where(~table["is_wait"] & (names != "MOVEMASK"))
    last_work = last_work.groupby([table["core"], table["pipe"]]).ffill()
    after = pairs["row_set"].map(last_work).astype("string")
    said = pairs["setter"].map(pipe_name).astype("string") + (": " + after).fillna("")
    waits_for = said.reindex(table.index)
    waits_for[names.str.fullmatch(_OTHER_CORE)] = marked("another core")
    is_barrier = names == "BAR"
    waits_for[is_barrier] = table["pipe"][is_barrier].replace("ALL", marked("all pipes"))
    released_by = pairs["row_set"].reindex(table.index).astype("Int64")
    return {"waits_for": waits_for, "released_by": released_by}
