"""The tables ``collectives`` and ``links``, from the records that each format gives."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.files import package_data, read_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.profile.readers.export import small
from ascend_nb.profile.readers.locate import METADATA, capture_folder

OP = ["name", "group", "step"]
"""The columns that identify a collective."""
LINK = ["src_rank", "dst_rank", "transport"]
_METADATA_BYTES = 16 * 2**20
_LOCAL = marked(
    "Where local_to names a group, the ranks are numbered within that group, because the capture "
    "does not list the group's global ranks."
)


def figures() -> dict[str, Any]:
    return package_data("profile/readers/communication/links.toml")


def type_of(names: "pd.Series[Any]") -> "pd.Series[Any]":
    """hcom_allReduce__170_1_1 is of the type hcom_allReduce_."""
    return names.astype(object).str.replace(r"_\d+_\d+(_\d+)?$", "", regex=True)


def digits_of(names: "pd.Series[Any]") -> "pd.Series[Any]":
    """In hcom_allReduce__170_1_1, 170 is the end of the group's id."""
    return names.astype(object).str.extract(r"_(\d+)_\d+_\d+$", expand=False)


def collectives(ops: pd.DataFrame) -> pd.DataFrame:
    """``ops`` has OP, start_ns, duration_us, bytes and transfer_us."""
    ops = ops.sort_values("start_ns", kind="stable")
    transfer = np.minimum(ops["transfer_us"], ops["duration_us"])
    table = ops.assign(
        type=type_of(ops["name"]), transfer_us=transfer, wait_us=ops["duration_us"] - transfer
    )
    columns = ["name", "type", "group", "step", "start_ns", "duration_us"]
    columns += ["bytes", "transfer_us", "wait_us"]
    return small.for_users(table[columns], integers=("step", "bytes"))


def links(moved: pd.DataFrame, members: dict[str, list[int]], notes: list[str]) -> pd.DataFrame:
    """``moved`` has group, LINK, bytes, transfer_us, and the large messages' part of those two."""
    moved = moved[moved["src_rank"] != moved["dst_rank"]]
    places = {(group, at): r for group, own in members.items() for at, r in enumerate(own)}
    ends = pd.DataFrame(
        {end: [*map(places.get, zip(moved["group"], moved[end], strict=True))] for end in LINK[:2]},
        moved.index,
        dtype=float,
    )
    is_global = ends.notna().all(axis=1)
    moved = moved.assign(
        local_to=moved["group"].mask(is_global),
        **{end: ends[end].where(is_global, moved[end]) for end in LINK[:2]},
    )
    amounts = ["bytes", "transfer_us", "large_bytes", "large_us"]
    table = moved.groupby([*LINK, "local_to"], dropna=False)[amounts].sum(min_count=1).reset_index()
    for rate, size, time in (("gb_s", *amounts[:2]), ("large_gb_s", *amounts[2:])):
        table[rate] = table[size] / table[time].where(table[time] > 0) / 1000
    alike = table.groupby("transport")["large_gb_s"]
    table["usual_gb_s"] = np.fmax(
        alike.transform("median").where(alike.transform("count") > 1),
        table["transport"].map(figures()["usual_gb_s"]).astype(float),
    )
    notes += [tr(_LOCAL)] * (not is_global.all())
    return small.for_users(table, integers=(*LINK[:2], "bytes", "large_bytes"))


def with_large(moved: pd.DataFrame) -> pd.DataFrame:
    """For rows that are each what one collective moved over one link."""
    is_large = moved["bytes"] >= figures()["large_bytes"]
    return moved.assign(
        large_bytes=moved["bytes"] * is_large, large_us=moved["transfer_us"] * is_large
    )


def group_id(name: str) -> str:
    """A group's id in the profiler's files: two rolling hashes of its name."""
    high = low = 0
    for byte in name.encode(errors="replace"):
        high, low = (high * 29 + byte) % 2**32, (low * 131 + byte) % 2**32
    return str(high << 32 | low)


def members(file: Path, recorded: Iterable[str] = ()) -> dict[str, list[int]]:
    """Each group's global ranks, from ``recorded`` JSON or from the capture's metadata."""
    found: dict[str, list[int]] = {}
    with suppress(AscendError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        groups = next(map(json.loads, recorded), None)
        if groups is None:
            text = read_text(capture_folder(file.parent) / METADATA, _METADATA_BYTES)
            groups = json.loads(text)["parallel_group_info"]
        found = {group_id(n): [*map(int, own["global_ranks"])] for n, own in groups.items()}
    return found


def step_of(label: object) -> float:
    number = re.fullmatch(r"step(\d{1,15})", str(label))
    return float(number[1]) if number else np.nan
