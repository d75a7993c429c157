"""Analyses are of tasks. This gives the tasks of a profile whose rows are cores."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.table import TaskTable

BALANCE = "core_balance"
_TRAFFIC = ("read_main_memory_datas", "write_main_memory_datas")


def tasks_of(table: TaskTable) -> TaskTable:
    """``msprof op`` counts each launch on every core, so a launch gets the counters of its cores.

    Samples belong to no one task, and there the tasks have their timings alone.
    """
    timed = table.timed
    if timed is None or table.layout is None or not table.printed:
        return timed or table

    def by_launch(values: Any, how: str, **options: Any) -> Any:
        groups = pd.Series(values).groupby(table.columns["task"])
        return groups.agg(how, **options).reindex(timed.columns["task"]).to_numpy(np.float64)

    def total(values: Any) -> Any:
        return by_launch(values, "sum", min_count=1)

    own = {(column.prefix, column.key): values for column, values in table.printed.items()}
    cores = {"aic_": table.hardware.ai_cores, "aiv_": table.hardware.vector_cores}
    printed = {}
    for column, values in table.printed.items():
        side, key = column.prefix, column.key
        busy, spent = own.get((side, key.replace("_ratio", "_time"))), own.get((side, "core_time"))
        if key.endswith("_time"):
            rounds = np.ceil(by_launch(values, "count") / cores[side]) if cores[side] else 1
            printed[column] = by_launch(values, "mean") * rounds
        elif key.endswith("_ratio") and busy is not None and spent is not None:
            # Some releases print a share of the kernel's time, and not of the core's.
            printed[column] = total(busy) / total(np.where(spent > 0, spent, np.nan))
        elif key.endswith(("_ratio", "_rate")) or "_bw" in key:
            printed[column] = by_launch(values, "mean")
        else:
            printed[column] = total(values)
    extras = {name: total(table.extras[name]) for name in _TRAFFIC if name in table.extras}
    times = [own[side, "core_time"] for side in cores if (side, "core_time") in own]
    if times:
        mean, most = (np.fmax.reduce([by_launch(t, how) for t in times]) for how in ("mean", "max"))
        extras[BALANCE] = mean / np.where(most > 0, most, np.nan)
    layout = replace(table.layout, per_core=False)
    return replace(timed, layout=layout, printed=printed, extras=extras, unrounded=True)
