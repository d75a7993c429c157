"""Collectives and links from HCCL's own tasks, which a database or a trace lists one by one."""

from pathlib import Path

import numpy as np
import pandas as pd

from ascend_nb.locale import marked, tr
from ascend_nb.profile.readers.communication import rows
from ascend_nb.profile.readers.communication.rows import LINK
from ascend_nb.profile.readers.database import tables as sqlite

_TRANSPORTS = {"ROCE": "RDMA", "STANDARD_ROCE": "RDMA", "HCCS_SW": "HCCS"}
_NO_LINK = ["ON_CHIP", "N/A", "INVALID_TYPE", "RESERVED"]
_NO_RANK = 0xFFFFFFFF
_SPAN = ["startNs", "endNs"]
_SLACK_NS = 2
"""An op and its first task may be rounded differently."""
_RDMA = marked(
    "An RDMA task only starts its transfer, so the time of those transfers is unknown. The "
    "capture's analysis.db or communication.json has it."
)


def _moved(own: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """``own`` has op, plane, group, name, link, the two ranks, bytes and duration_us.

    ``bytes`` and ``transfer_us`` become 0 for a task that uses no link.
    """
    own = own[own["bytes"] >= 0]
    link = own["link"].astype(object).map(lambda name: _TRANSPORTS.get(name, name))
    moves = link.notna() & ~link.isin(_NO_LINK) & (own["dst_rank"] != _NO_RANK)
    moves &= own["name"].isin(["Memcpy", "Reduce_Inline", "RDMASend"])
    is_untimed = moves & (link == "RDMA")
    notes += [tr(_RDMA)] * bool(is_untimed.any())
    transfer_us = (own["duration_us"] * moves).mask(is_untimed)
    return own.assign(transport=link, bytes=own["bytes"] * moves, transfer_us=transfer_us)


def collectives(ops: pd.DataFrame, tasks: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """As in the profiler's own analysis, the first stream to move data gives the transfer time."""
    own = _moved(tasks, notes)
    first = own["plane"].where(own["bytes"] > 0).groupby(own["op"]).transform("min")
    own["transfer_us"] *= own["plane"] == first
    totals = own.groupby("op")[["bytes", "transfer_us"]].sum()
    totals.loc[own.loc[own["transfer_us"].isna(), "op"].unique(), "transfer_us"] = np.nan
    return rows.collectives(ops.join(totals, on="op").assign(step=np.nan))


def links(tasks: pd.DataFrame, members: dict[str, list[int]], notes: list[str]) -> pd.DataFrame:
    own = _moved(tasks, notes)
    by_op = own[own["bytes"] > 0].groupby(["op", "group", *LINK], dropna=False)
    moved = by_op[["bytes", "transfer_us"]].sum(min_count=1).reset_index()
    return rows.links(rows.with_large(moved), members, notes)


def of_a_trace(events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ops and their tasks. A group has a thread for its ops, and then one for each stream."""
    events = events.assign(name=events["name"].astype(object), device=events["device"].fillna(-1))
    events = events.sort_values("start_ns", kind="stable").rename(columns={"thread": "plane"})
    ops, tasks = (events[events["is_collective"] == kind] for kind in (True, False))
    ops = ops.assign(op=np.arange(len(ops)), group=rows.digits_of(ops["name"]), head=ops["plane"])
    heads = ops[["device", "head"]].drop_duplicates().sort_values("head")
    tasks = tasks.sort_values("plane", kind="stable")
    tasks = pd.merge_asof(tasks, heads, left_on="plane", right_on="head", by="device")
    tasks = tasks.dropna(subset="head").astype({"head": ops["head"].dtype}).sort_values("start_ns")
    owners = ops[["device", "head", "op", "group"]].assign(start_ns=ops["start_ns"] - _SLACK_NS)
    tasks = pd.merge_asof(tasks, owners, on="start_ns", by=["device", "head"])
    return ops[["op", "name", "group", "start_ns", "duration_us"]], tasks.dropna(subset="op")


def _of_a_database(tables: sqlite.Tables, table: str, **fields: str) -> pd.DataFrame:
    """Those fields under our names, and each row's op, group and time."""
    fields |= {"op": "opId", "group": "groupName", "id": "globalTaskId"}
    records = tables.read(table, **dict.fromkeys([*fields.values(), *_SPAN], int))
    own = pd.DataFrame(records).rename(columns={field: ours for ours, field in fields.items()})
    if "startNs" not in tables.columns(table):
        spans = pd.DataFrame(tables.read("TASK", globalTaskId=int, startNs=int, endNs=int))
        own = own.drop(columns=_SPAN).merge(spans, left_on="id", right_on="globalTaskId")
    names, groups = (tables.labels("STRING_IDS", "value", own[n]) for n in ("name", "group"))
    ids = {name: name if name.isdigit() else rows.group_id(name) for name in {*groups.dropna()}}
    own = own.assign(name=names, group=groups.map(ids).astype(object), start_ns=own["startNs"])
    return own.assign(duration_us=(own["endNs"] - own["startNs"]) / 1000)


def _tasks(tables: sqlite.Tables) -> pd.DataFrame:
    fields = {"name": "taskType", "plane": "planeId", "link": "linkType", "bytes": "size"}
    fields |= {"src_rank": "srcRank", "dst_rank": "dstRank"}
    own = _of_a_database(tables, "COMMUNICATION_TASK_INFO", **fields)
    return own.assign(link=tables.labels("ENUM_HCCL_LINK_TYPE", "name", own["link"]))


def has_links(files: list[Path]) -> bool:
    return sqlite.has_rows(files[0], "COMMUNICATION_TASK_INFO", positive="size")


def read_collectives(files: list[Path], notes: list[str]) -> pd.DataFrame:
    with sqlite.opened(files[0]) as tables:
        ops = _of_a_database(tables, "COMMUNICATION_OP", name="opName")
        return collectives(ops, _tasks(tables), notes)


def read_links(files: list[Path], notes: list[str]) -> pd.DataFrame:
    with sqlite.opened(files[0]) as tables:
        own, about = _tasks(tables), tables.read("META_DATA", name=str, value=str)
    recorded = about["value"][about["name"] == "parallel_group_info"]
    return links(own, rows.members(files[0], recorded), notes)
