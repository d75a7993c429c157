"""Task tables whose rows are the simulator's instructions, from its files or from an export."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Mask
from ascend_nb.locale import marked, tr
from ascend_nb.profile.table import ORIGIN_HEADER, TaskTable, no_text, plain_header

_WAIT = re.compile(
    r"(?i)(PIPE_)?BAR(RIER)?(\W.*)?|DSB|H?(SET|WAIT)_(FLAG|EVENT|CROSS_CORE|INTRA_BLOCK)\w*"
)
_NOTE = marked(
    "These times are modelled by the vendor's simulator. A row is all calls of one instruction "
    "on one core. Pipes overlap, so the times add up to more than the kernel's duration. A short "
    "time may be printed as 0, but the column cycles is exact. With the logs or a trace, pipes() "
    "gives the busy time."
)


def is_wait(names: "pd.Categorical[str]") -> Mask:
    waits = [bool(_WAIT.fullmatch(name)) for name in names.categories.tolist()]
    found: Mask = np.array([*waits, False])[names.codes]
    return found


def simulated(table: TaskTable) -> TaskTable:
    """The table with its waits marked, and with the calls that each row stands for."""
    columns = table.columns | {"is_wait": is_wait(table.columns.get("name", no_text(table.size)))}
    if isinstance(calls := table.extras.get("call_count"), np.ndarray):
        columns["calls"] = calls
    return replace(table, columns=columns, simulated=True, notes=(*table.notes, tr(_NOTE)))


def restored(table: TaskTable) -> TaskTable:
    """If an export says that its rows came from the simulator, treat them as instructions."""
    for header, column in table.extras.items():
        is_origin = plain_header(header) == plain_header(ORIGIN_HEADER)
        if is_origin and set(pd.unique(column)) == {"simulated"}:
            extras = {name: own for name, own in table.extras.items() if name != header}
            return simulated(replace(table, extras=extras))
    return table
