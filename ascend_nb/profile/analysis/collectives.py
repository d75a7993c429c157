"""Each collective: what the tasks tell of it, together with what HCCL recorded."""

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, counted
from ascend_nb.formula.api import Floats
from ascend_nb.profile.analysis.intervals import Intervals, working_rows
from ascend_nb.profile.analysis.steps import steps_of_tasks
from ascend_nb.profile.readers.communication import COLLECTIVES, DETAILS
from ascend_nb.profile.readers.communication.rows import type_of
from ascend_nb.profile.recording import DerivedTable, Recording
from ascend_nb.profile.roles import COMMUNICATION, COMPUTE
from ascend_nb.profile.table import TaskTable, for_users, no_text

_RECORDED = ["group", "bytes", "transfer_us"]
_COLUMNS = ["name", "type", "group", "device", "step", "start_ns", "duration_us", "exposed_us"]
_COLUMNS += ["bytes", "transfer_us", "wait_us"]
_NO_TASKS = "Exposed time is unknown, because there is no kernel table to tell when compute ran."


def _has_collectives(recording: Recording) -> bool:
    if COLLECTIVES.name in recording.others:
        return True
    return recording.tasks is not None and bool((recording.tasks.roles == COMMUNICATION).any())


def _exposed_us(table: TaskTable) -> Floats:
    """Time that two collectives share goes to the one that began first, so that these add up."""
    exposed = np.full(table.size, np.nan)
    if "start_ns" not in table.columns or "start_ns" in table.lost:
        return exposed
    for _, rows in working_rows(table):
        compute = Intervals.of_tasks(table, rows[table.roles[rows] == COMPUTE])
        own = rows[table.roles[rows] == COMMUNICATION]
        starts, lengths = table.columns["start_ns"][own], table.columns["duration_us"][own]
        ends = starts + np.rint(np.clip(np.nan_to_num(lengths), 0, 1e15) * 1000).astype(np.int64)
        starts = np.clip(np.append(0, np.maximum.accumulate(ends))[:-1], starts, ends)
        exposed[own] = (ends - starts - compute.within(starts, ends)) / 1000
    return exposed


def _of_tasks(recording: Recording, table: TaskTable) -> pd.DataFrame:
    columns = {"name": no_text(table.size), "type": no_text(table.size), **table.columns}
    columns |= {"step": steps_of_tasks(recording, table), "exposed_us": _exposed_us(table)}
    rows, ids = table.roles == COMMUNICATION, ("rank", "device", "step")
    names = [name for name in ("rank", *_COLUMNS[:-1]) if name in columns]
    own = pd.DataFrame({n: for_users(columns[n][rows], integer=n in ids) for n in names})
    return own.assign(type=own["type"].fillna(type_of(own["name"])))


def _with_details(own: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """A replayed graph repeats its names, so the nearest start tells which record is meant."""
    own, recorded = (part.astype({"name": object}) for part in (own, recorded))
    if "start_ns" not in own:
        once = recorded.drop_duplicates("name", keep=False)
        return own.merge(once[["name", *_RECORDED]], how="left", on="name")
    details = recorded[["name", "start_ns", *_RECORDED]]
    return pd.merge_asof(own, details, on="start_ns", by="name", direction="nearest")


def _collectives(recording: Recording, notes: list[str]) -> pd.DataFrame:
    table, recorded = recording.tasks, None
    is_timed = table is not None and (table.roles == COMMUNICATION).any()
    if stored := recording.others.get(COLLECTIVES.name):
        try:
            recorded, said = stored.read()
            notes += said
        except AscendError as error:
            if not is_timed:
                raise
            notes.append(str(error))
    if table is not None and is_timed:
        own = _of_tasks(recording, table)
        own = own if recorded is None else _with_details(own, recorded)
    else:
        own = pd.DataFrame(recorded)
        notes.append(_NO_TASKS)
    own = own.reindex(columns=[*["rank"] * ("rank" in own), *_COLUMNS])
    digits = own["name"].astype(object).str.extract(r"_(\d+)_\d+_\d+$", expand=False)
    own["group"] = own["group"].astype(object).where(own["group"].notna(), digits)
    own["transfer_us"] = np.minimum(own["transfer_us"], own["duration_us"])
    own["wait_us"] = own["duration_us"] - own["transfer_us"]
    if unknown := int(own["bytes"].isna().sum()):
        advice = f" {DETAILS}" * (unknown == len(own))
        notes.append(
            f"Bytes and transfer time were not recorded for {unknown:,} of "
            f"{counted(len(own), 'collective')}.{advice}"
        )
    return own.infer_objects()


TABLE = DerivedTable(
    **{field: getattr(COLLECTIVES, field) for field in ("name", "row", "capture", "keys")},
    time=COLLECTIVES.time,
    meanings=COLLECTIVES.meanings,
    formulas=COLLECTIVES.formulas,
    derive=_collectives,
    is_in=_has_collectives,
)
