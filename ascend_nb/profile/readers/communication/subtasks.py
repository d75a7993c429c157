"""Collectives and links from HCCL's own tasks, which a profile's database lists one by one."""

from pathlib import Path

import numpy as np
import pandas as pd

from ascend_nb.profile.readers.communication import rows
from ascend_nb.profile.readers.communication.rows import LINK
from ascend_nb.profile.readers.database import tables as sqlite

_TRANSPORTS = {"ROCE": "RDMA", "STANDARD_ROCE": "RDMA", "HCCS_SW": "HCCS"}
_NO_LINK = ["ON_CHIP", "N/A", "INVALID_TYPE", "RESERVED"]
_NO_RANK = 0xFFFFFFFF
_RDMA = (
    "An RDMA task only starts its transfer, so the time of those transfers is unknown. The "
    "capture's analysis.db or communication.json has it."
)


def _integers(tables: sqlite.Tables, table: str, *fields: str) -> pd.DataFrame:
    return pd.DataFrame(tables.read(table, **dict.fromkeys(fields, int)))


def _groups(tables: sqlite.Tables, ids: "pd.Series[int]") -> "pd.Series[str]":
    names = tables.labels("STRING_IDS", "value", ids)
    known = {name: name if name.isdigit() else rows.group_id(name) for name in names.dropna()}
    return names.map(known).astype(object)


def _subtasks(tables: sqlite.Tables, notes: list[str]) -> pd.DataFrame:
    """Those with details. ``bytes`` and ``transfer_us`` are 0 for any that uses no link."""
    fields = ("globalTaskId", "opId", "planeId", "groupName", "srcRank", "dstRank", "size")
    own = _integers(tables, "COMMUNICATION_TASK_INFO", *fields, "linkType", "taskType")
    spans = _integers(tables, "TASK", "globalTaskId", "startNs", "endNs")
    own = own[own["size"] >= 0].merge(spans, on="globalTaskId")
    link = tables.labels("ENUM_HCCL_LINK_TYPE", "name", own["linkType"]).replace(_TRANSPORTS)
    kind = tables.labels("STRING_IDS", "value", own["taskType"])
    moves = link.notna() & ~link.isin(_NO_LINK) & (own["dstRank"] != _NO_RANK)
    moves &= kind.isin(["Memcpy", "Reduce_Inline", "RDMASend"])
    is_untimed = moves & (link == "RDMA")
    notes += [_RDMA] * bool(is_untimed.any())
    return own.rename(columns={"srcRank": "src_rank", "dstRank": "dst_rank"}).assign(
        group=_groups(tables, own["groupName"]),
        transport=link,
        bytes=own["size"] * moves,
        transfer_us=((own["endNs"] - own["startNs"]) / 1000 * moves).mask(is_untimed),
    )


def has_links(files: list[Path]) -> bool:
    return sqlite.has_rows(files[0], "COMMUNICATION_TASK_INFO", positive="size")


def read_collectives(files: list[Path], notes: list[str]) -> pd.DataFrame:
    with sqlite.opened(files[0]) as tables:
        ops = _integers(
            tables, "COMMUNICATION_OP", "opName", "groupName", "opId", "startNs", "endNs"
        )
        ops["name"] = tables.labels("STRING_IDS", "value", ops["opName"])
        ops["group"], own = _groups(tables, ops["groupName"]), _subtasks(tables, notes)
    # As in the profiler's own analysis, the first stream that moves data gives the transfer time.
    first = own["planeId"].where(own["bytes"] > 0).groupby(own["opId"]).transform("min")
    own["transfer_us"] *= own["planeId"] == first
    totals = own.groupby("opId")[["bytes", "transfer_us"]].sum()
    totals.loc[own.loc[own["transfer_us"].isna(), "opId"].unique(), "transfer_us"] = np.nan
    ops = ops.join(totals, on="opId").assign(step=np.nan, start_ns=ops["startNs"])
    return rows.collectives(ops.assign(duration_us=(ops["endNs"] - ops["startNs"]) / 1000))


def read_links(files: list[Path], notes: list[str]) -> pd.DataFrame:
    with sqlite.opened(files[0]) as tables:
        own, about = _subtasks(tables, notes), tables.read("META_DATA", name=str, value=str)
    by_op = own[own["bytes"] > 0].groupby(["opId", "group", *LINK], dropna=False)
    moved = by_op[["bytes", "transfer_us"]].sum(min_count=1).reset_index()
    members = rows.members(files[0], about["value"][about["name"] == "parallel_group_info"])
    return rows.links(rows.with_large(moved), members, notes)
