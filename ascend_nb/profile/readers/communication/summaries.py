"""The profiler's own analysis of communication, as JSON or as a database. Both say the same."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.files import is_database, read_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.profile.readers.communication import rows
from ascend_nb.profile.readers.communication.rows import LINK, OP
from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.reader import OtherFormatError

MAX_BYTES = 2 * 2**30
_HEAD_BYTES = 4096
TIMES, MATRIX = "Communication Time Info", "Transport Type"
_TABLES = {TIMES: "COMMANALYZERTIME", MATRIX: "COMMANALYZERMATRIX"}
_SIZE, _TIME = "Transit Size(MB)", "Transit Time(ms)"
_TIME_FIELDS = {
    "start_timestamp": "Start Timestamp(us)",
    "elapse_time": "Elapse Time(ms)",
    "transit_time": _TIME,
    "wait_time": "Wait Time(ms)",
}
_MOVED = ["transport_type", "transit_size", "transit_time"]
_KEYS = ["hccl_op_name", "group_name", "step"]
_NAMES = dict(zip(_KEYS, OP, strict=True)) | {"transport_type": "transport"}


def holding(files: list[Path], mark: str) -> list[Path]:
    """The files that hold that part. The contents decide, because people rename files."""
    return [file for file in files if _holds(file, mark)]


def _holds(file: Path, mark: str) -> bool:
    if is_database(file):
        return sqlite.has_rows(file, _TABLES[mark])
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES).replace(b"\0", b"")  # UTF-16 has those
    return f'"{mark}"'.encode() in head and head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] == b"{"


def _entries(file: Path) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """Name, group, step and contents. msprof has no levels for the step and the kind."""
    top = json.loads(read_text(file, MAX_BYTES).lstrip("\ufeff"))
    for step, own in top.items():
        parts = own.values() if step.startswith("step") else [{step: own}]
        for label, entry in (pair for part in parts for pair in part.items()):
            name, _, group = label.partition("@")
            yield name, group, step, entry


def _from_json(file: Path, mark: str) -> list[pd.DataFrame]:
    times, moved = [], []
    try:
        for *keys, entry in _entries(file):
            if keys[0].startswith("Total"):
                continue
            if mark == MATRIX:
                for pair, link in entry.items():
                    src, dst = map(int, pair.split("-"))
                    amounts = float(link[_SIZE]), float(link[_TIME])
                    moved.append(
                        [*keys, str(link[MATRIX]), *amounts, src, dst, link.get("Op Name")]
                    )
                continue
            times.append(
                [*keys, *(float(entry[TIMES].get(f, "nan")) for f in _TIME_FIELDS.values())]
            )
            for transport, link in entry.get("Communication Bandwidth Info", {}).items():
                moved.append([*keys, transport, float(link[_SIZE]), float(link[_TIME])])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        if isinstance(error, KeyError):
            fault = tr("Cannot read {file}: an entry lacks {key}.", file=file.name, key=error)
        else:
            fault = tr("Cannot read {file}: {error!s:.120}.", file=file.name, error=error)
        advice = tr("It is truncated or damaged. Copy it again, or export the capture again.")
        raise AscendError(f"{fault} {advice}") from None
    ends = ["src_rank", "dst_rank", "op_name"] * (mark == MATRIX)
    return [
        pd.DataFrame(moved, columns=[*_KEYS, *_MOVED, *ends]),
        pd.DataFrame(times, columns=[*_KEYS, *_TIME_FIELDS]),
    ]


def _from_database(file: Path, mark: str) -> list[pd.DataFrame]:
    keys: dict[str, type] = dict.fromkeys(_KEYS, str)
    moved = keys | dict(zip(_MOVED, (str, float, float), strict=True))
    with sqlite.opened(file) as tables:
        if mark == MATRIX:
            found = [tables.read(_TABLES[mark], **moved, src_rank=int, dst_rank=int, op_name=str)]
        else:
            found = [tables.read("COMMANALYZERBANDWIDTH", **moved)]
            found += [tables.read(_TABLES[mark], **keys, **dict.fromkeys(_TIME_FIELDS, float))]
    frames = map(pd.DataFrame, found)
    return [own[~own["hccl_op_name"].fillna("Total").str.startswith("Total")] for own in frames]


def _read(files: list[Path], mark: str, notes: list[str]) -> list[pd.DataFrame]:
    """From the first form that can be read: what was moved, and then the times."""
    failures = []
    for file in holding(files, mark):
        try:
            frames = (_from_database if is_database(file) else _from_json)(file, mark)
        except AscendError as error:
            failures.append(error)
            continue
        notes += map(str, failures)
        moved, *rest = (own.rename(columns=_NAMES) for own in frames)
        size, time = (moved[name].astype(float) for name in _MOVED[1:])
        moved = moved.assign(bytes=np.rint(size * 1e6), transfer_us=time * 1000)
        return [own.assign(step=own["step"].map(rows.step_of)) for own in (moved, *rest)]
    if failures:
        raise failures[0]
    raise OtherFormatError(tr("{file} has no {key!r}.", file=files[0].name, key=mark))


def read_collectives(files: list[Path], notes: list[str]) -> pd.DataFrame:
    moved, ops = _read(files, TIMES, notes)
    amounts = ["bytes", "transfer_us"]
    # A database repeats a transport's totals for each size of message.
    moved = moved.drop_duplicates([*OP, "transport"])
    moved = moved[moved["bytes"] > 0]
    # SDMA is the sum of the transports within a server, so it counts only where none is listed.
    is_within = ~moved["transport"].isin(["SDMA", "RDMA"])
    is_listed = is_within.groupby([moved[key] for key in OP], dropna=False).transform("any")
    moved = moved[~(is_listed & (moved["transport"] == "SDMA"))]
    totals = moved.groupby(OP, dropna=False)[amounts].sum().reset_index()
    ops = ops.merge(totals.astype(ops.dtypes[OP].to_dict()), how="left", on=OP)
    ops = ops[ops["start_timestamp"].between(0, 9e15) & ops["elapse_time"].between(0, 1e12)]
    start_us, duration, transit, waited = (ops[name].astype(float) for name in _TIME_FIELDS)
    # Transit counts HCCL's main stream alone, and is 0 where other streams moved the data.
    on_links = np.minimum(ops["transfer_us"].fillna(0), (duration - waited).clip(lower=0) * 1000)
    is_recorded = (transit > 0) | (waited > 0) | (ops["bytes"] > 0)
    return rows.collectives(
        ops.assign(
            start_ns=start_us.astype(np.int64) * 1000 + np.rint(start_us % 1 * 1000).astype(int),
            duration_us=duration * 1000,
            bytes=ops["bytes"].fillna(0).where(is_recorded),
            transfer_us=(transit * 1000).where(transit > 0, on_links).where(is_recorded),
        )
    )


def read_links(files: list[Path], notes: list[str]) -> pd.DataFrame:
    """PyTorch's matrix has a total for each kind of op, and its fastest and slowest as samples."""
    moved = rows.with_large(_read(files, MATRIX, notes)[0])
    label = moved["name"].str.extract(r"^(.*)-(total|top\d+|middle|bottom\d+)$")
    moved, keys = moved.assign(name=label[0].fillna(moved["name"])), [*OP, *LINK]
    is_sample = label[1].notna() & (label[1] != "total")
    samples = moved[is_sample].drop_duplicates([*keys, "op_name"]).groupby(keys, dropna=False)
    seen = samples[["bytes", "large_bytes", "large_us"]].sum().add_prefix("seen_").reset_index()
    moved = moved[~is_sample].merge(seen, how="left", on=keys)
    is_mixed = moved["seen_large_bytes"] < moved["seen_bytes"]
    for name in ("large_bytes", "large_us"):
        moved[name] = moved[name].mask(is_mixed, moved[f"seen_{name}"])
    return rows.links(moved, rows.members(files[0]), notes)
