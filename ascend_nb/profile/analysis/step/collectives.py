"""Each collective: what the tasks tell of it, together with what HCCL recorded."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.analysis.step.intervals import Intervals, working_rows
from ascend_nb.profile.analysis.step.steps import steps_of_tasks
from ascend_nb.profile.readers.communication import COLLECTIVES, DETAILS, LINKS, rows, subtasks
from ascend_nb.profile.readers.reader import NamedTable
from ascend_nb.profile.recording import DerivedTable, Recording
from ascend_nb.profile.roles import COMMUNICATION, COMPUTE
from ascend_nb.profile.table import TaskTable, for_users, no_text

_RECORDED = ["group", "bytes", "transfer_us"]
_COLUMNS = ["name", "type", "group", "device", "step", "start_ns", "duration_us", "exposed_us"]
_COLUMNS += ["bytes", "transfer_us", "wait_us"]
_UNREAD = marked(
    "The trace is large, and was not read for bytes and transfer times. To get them, ask for the "
    "table links before the table collectives."
)
_NO_TASKS = marked(
    "Exposed time is unknown, because there is no kernel table to tell when compute ran."
)


def _has_collectives(recording: Recording) -> bool:
    if COLLECTIVES.name in recording.others:
        return True
    return recording.tasks is not None and bool((recording.tasks.roles == COMMUNICATION).any())


def _exposed_us(table: TaskTable) -> Floats:
    """Time that two collectives share goes to the one that began first, so that these add up."""
    exposed = np.full(table.size, np.nan)
    if "start_ns" not in table.columns or "start_ns" in table.lost:
        return exposed
    for _, own in working_rows(table):
        compute = Intervals.of_tasks(table, own[table.roles[own] == COMPUTE])
        own = own[table.roles[own] == COMMUNICATION]
        starts, lengths = table.columns["start_ns"][own], table.columns["duration_us"][own]
        ends = starts + np.rint(np.clip(np.nan_to_num(lengths), 0, 1e15) * 1000).astype(np.int64)
        starts = np.clip(np.append(0, np.maximum.accumulate(ends))[:-1], starts, ends)
        exposed[own] = (ends - starts - compute.within(starts, ends)) / 1000
    return exposed


def _of_tasks(recording: Recording, table: TaskTable) -> pd.DataFrame:
    columns = {"name": no_text(table.size), "type": no_text(table.size), **table.columns}
    columns |= {"step": steps_of_tasks(recording, table), "exposed_us": _exposed_us(table)}
    chosen, ids = table.roles == COMMUNICATION, ("rank", "device", "step")
    names = [name for name in ("rank", *_COLUMNS[:-1]) if name in columns]
    own = pd.DataFrame({n: for_users(columns[n][chosen], integer=n in ids) for n in names})
    return own.assign(type=own["type"].fillna(rows.type_of(own["name"])))


def _with_details(own: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """A replayed graph repeats its names, so the nearest start tells which record is meant."""
    own, recorded = (part.astype({"name": object}) for part in (own, recorded))
    if "start_ns" not in own:
        once = recorded.drop_duplicates("name", keep=False)
        return own.merge(once[["name", *_RECORDED]], how="left", on="name")
    details = recorded[["name", "start_ns", *_RECORDED]]
    return pd.merge_asof(own, details, on="start_ns", by="name", direction="nearest")


def _has_a_detailed_trace(recording: Recording) -> bool:
    """Level 0 records neither the details of HCCL's tasks, nor types."""
    table, host = recording.tasks, recording.host
    if not (table and host and host.files[0].suffix.lower() == ".json" and "type" in table.columns):
        return False
    return bool((table.columns["type"].codes[table.roles == COMMUNICATION] >= 0).any())


def _traced(recording: Recording) -> tuple[pd.DataFrame, pd.DataFrame]:
    assert recording.host, "the callers check for a trace"
    return subtasks.of_a_trace(recording.host.read().communication)


def _recorded(recording: Recording, notes: list[str]) -> pd.DataFrame | None:
    """The profiler's own analysis, or else what a trace gives that is quick to read."""
    if stored := recording.others.get(COLLECTIVES.name):
        recorded, said = stored.read()
        notes += said
        return recorded
    if not (recording.host and _has_a_detailed_trace(recording)):
        return None
    if not recording.host.is_at_hand:
        raise AscendError(tr(_UNREAD))
    return subtasks.collectives(*_traced(recording), notes)


def _recorded_links(recording: Recording, notes: list[str]) -> pd.DataFrame:
    """The profiler's own matrix, or else the trace's links."""
    if stored := recording.others.get(LINKS.name):
        try:
            links, said = stored.read()
        except AscendError as error:
            host = recording.host
            if not (host and host.is_at_hand and _has_a_detailed_trace(recording)):
                raise
            notes += [str(error), tr("The links were read from the trace instead.")]
        else:
            notes += said
            return links
    return subtasks.links(_traced(recording)[1], {}, notes)


def _links(recording: Recording, notes: list[str]) -> pd.DataFrame:
    """Links work side by side and under compute, so together they lose at most the exposed time."""
    links = _recorded_links(recording, notes)
    lost_us = (links["large_us"] * (1 - links["large_gb_s"] / links["usual_gb_s"])).clip(lower=0)
    exposed_us = pd.Series(_exposed_us(recording.tasks) if recording.tasks else []).sum(min_count=1)
    if lost_us.sum() > exposed_us:
        lost_us *= exposed_us / lost_us.sum()
    return links.assign(lost_us=lost_us)


def _collectives(recording: Recording, notes: list[str]) -> pd.DataFrame:
    table, recorded = recording.tasks, None
    is_timed = table is not None and (table.roles == COMMUNICATION).any()
    try:
        recorded = _recorded(recording, notes)
    except AscendError as error:
        if not is_timed:
            raise
        notes.append(str(error))
    if table is not None and is_timed:
        own = _of_tasks(recording, table)
        own = own if recorded is None else _with_details(own, recorded)
    else:
        own = pd.DataFrame(recorded)
        notes.append(tr(_NO_TASKS))
    own = own.reindex(columns=[*["rank"] * ("rank" in own), *_COLUMNS])
    digits = rows.digits_of(own["name"])
    own["group"] = own["group"].astype(object).where(own["group"].notna(), digits)
    own["transfer_us"] = np.minimum(own["transfer_us"], own["duration_us"])
    own["wait_us"] = own["duration_us"] - own["transfer_us"]
    if unknown := int(own["bytes"].isna().sum()):
        note = trn(
            "Bytes and transfer time were not recorded for {unknown:,} of {n:,} collective.",
            "Bytes and transfer time were not recorded for {unknown:,} of {n:,} collectives.",
            len(own),
            unknown=unknown,
        )
        notes.append(f"{note} {tr(DETAILS)}" if unknown == len(own) else note)
    return own.infer_objects()


def _about(table: NamedTable) -> dict[str, Any]:
    return {field.name: getattr(table, field.name) for field in fields(NamedTable)}


TABLE = DerivedTable(**_about(COLLECTIVES), derive=_collectives, is_in=_has_collectives)
LINKS_TABLE = DerivedTable(
    **_about(LINKS),
    derive=_links,
    is_in=lambda recording: LINKS.name in recording.others or _has_a_detailed_trace(recording),
    reads_host=lambda recording: LINKS.name not in recording.others,
)
