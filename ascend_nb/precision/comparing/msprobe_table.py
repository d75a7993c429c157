"""The table of ``msprobe compare``, with its pairing, its metrics and its spellings."""

import json
import math
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.precision.comparing.difference import relative_errors
from ascend_nb.precision.comparing.msprobe_verdicts import (
    NORM_ERROR,
    OTHER_DTYPE,
    Cells,
    Line,
    judge,
)
from ascend_nb.precision.comparing.pair import Pair
from ascend_nb.precision.formats import short_name
from ascend_nb.precision.readers.tensors import flat, squeezed
from ascend_nb.precision.trace import NO_STATISTICS, OTHER, SCALAR, TENSOR, Row, Trace, is_device

NA = "N/A"
_WORDS = ("max", "min", "mean", "l2norm")
_VALUES = [f"{side} {word}" for side in ("NPU", "Bench") for word in _WORDS]
_METRICS = {
    "statistics": [
        *(f"{word.capitalize()} diff" for word in _WORDS),
        *(f"{word}RelativeErr" for word in ("Max", "Min", "Mean", "Norm")),
        *_VALUES,
    ],
    "tensor": [
        *("Cosine", "EucDist", "MaxAbsErr", "MaxRelativeErr"),
        *("One Thousandth Err Ratio", "Five Thousandths Err Ratio"),
        *_VALUES,
    ],
    "md5": ["NPU MD5", "BENCH MD5"],
}
_FIRST = [
    f"{side} {word}"
    for word in ("Dtype", "Tensor Shape", "Requires_grad")
    for side in ("NPU", "Bench")
]
_FLOATS = {"float16", "bfloat16", "float32", "float64"}
_SHOWN_AS_TEXT = {"torch.ProcessGroup", "ellipsis"}
_PEERS = (".src", ".dst", ".group_src", ".group_dst")
_SPELLINGS = {math.inf: "inf", -math.inf: "-inf", None: "None"}


def msprobe_table(pair: Pair) -> pd.DataFrame:
    target, bench, mode = pair.target, pair.bench, pair.target.mode
    if mode not in _METRICS:
        raise AscendError(
            tr(
                "msprobe compares statistics, md5 and tensor dumps, but this is a {mode} dump.",
                mode=mode,
            )
        )
    (names, keys), (bench_names, bench_keys) = _names(target), _names(bench)
    known = dict(zip(bench_keys, range(len(bench_keys)), strict=True))
    partners = [known.get(key, -1) for key in keys]
    distinct, picks = _all_cells(pair, partners)
    cells = [distinct[at] for at in picks]
    findings: list[list[str]] = []
    stacks = [NA] * len(names)
    for number, entry in enumerate(target.entries):
        if rows := target.span(number):
            findings += judge([Line(names[at], cells[at], []) for at in rows], mode, entry.name)
            stacks[rows[0]] = str(target.stacks.get(entry.name, NA))
    headers = [*_FIRST, *_METRICS[mode], "Requires_grad Consistent"]
    values = np.array([each.values for each in distinct], object).reshape(-1, len(headers))
    columns = {
        "NPU Name": names,
        "Bench Name": [
            bench_names[b] if c.is_matched else NA for b, c in zip(partners, cells, strict=True)
        ],
        **dict(zip(headers, values.T.take(picks, axis=1), strict=True)),
        # "error" sorts ahead of "warning".
        "Result": [min(each).partition(":")[0] if each else "pass" for each in findings],
        "Err_message": [json.dumps(each) if each else "[]" for each in findings],
    }
    if target.stacks:
        columns["NPU_Stack_Info"] = stacks
    if mode == "tensor":
        columns["Data_name"] = [
            str([_file(ours), _file(bench.rows[b]) if c.is_matched else NA])
            for ours, b, c in zip(target.rows, partners, cells, strict=True)
        ]
    return pd.DataFrame(columns, dtype=object, copy=False)


def _file(row: Row) -> str:
    return row.stored.name if row.stored else "-1"


def _names(run: Trace) -> tuple[list[str], list[str]]:
    """Each row's name, and the key that it matches by: backward calls are numbered afresh."""
    counts, stems = Counter[str](), []
    for entry in run.entries:
        is_backward = entry.direction == "backward"
        stems.append(f"{entry.op}#{counts[entry.op]}" if is_backward else entry.name)
        counts[entry.op] += is_backward
    names, keys = (
        ((np.array(each, object) + ".")[run.owners] + run.column("slot")[:-1]).tolist()
        for each in ([entry.name for entry in run.entries], stems)
    )
    files = run.column("stored")
    for at in np.flatnonzero(files.astype(bool)).tolist() if run.level != "L2" else ():
        names[at], owner = files[at].name.rpartition(".")[0], run.owners[at]
        keys[at] = names[at].replace(run.entries[owner].name, stems[owner], 1)
    return names, keys


def _all_cells(pair: Pair, partners: list[int]) -> tuple[list[Cells], list[int]]:
    """The distinct cells, and which of them each row has.

    A tensor comes again as the next call's input and its module's, and is worked out once.
    """
    target, bench = pair.target, pair.bench
    # Equal values can print differently, as 0.0 and -0.0 do. A scalar's slot may name a peer.
    keys = [np.where(target.column("kind") == SCALAR, target.column("slot"), "")[:-1]]
    for run, rows in ((target, slice(-1)), (bench, partners)):
        keys += [run.column(name)[rows] for name in Row._fields[1:]]
        keys.append(run.numbers.view("V32").ravel()[rows])
    codes: dict[Any, int] = {}
    picks = [
        codes.setdefault(key, len(codes)) for key in zip(*(k.tolist() for k in keys), strict=True)
    ]
    distinct = []
    with progress(tr("Making msprobe's table"), len(codes), tr("rows")) as advance:
        for t in np.unique(picks, return_index=True)[1].tolist():
            distinct.append(_cells(pair, t, partners[t]))
            advance(1)
    return distinct, picks


def _cells(pair: Pair, t: int, b: int) -> Cells:
    ours, mode = pair.target.rows[t], pair.target.mode
    theirs = pair.bench.rows[b] if b >= 0 else None
    if theirs and ours.dtype != theirs.dtype and not _are_alike(ours, theirs):
        theirs = None
    mine, other = _described(ours), _described(theirs) if theirs else (NA, NA, NA)
    values = [mine[0], other[0], mine[1], other[1], mine[2], other[2]]
    if mode == "md5":
        values += [_checksum(ours), _checksum(theirs)]
        findings = _checksum_findings(*values[-2:])
    else:
        numbers = _statistics(ours), _statistics(theirs) if theirs else (NA,) * 4
        if mode == "tensor":
            values += _tensor_cells(pair, t, b) if theirs else ["unsupported"] * 6
        else:
            gaps = list(map(_gap, *numbers)) if theirs else [(NA, NA)] * 4
            values += [gap[part] for part in (0, 1) for gap in gaps]
        values += map(_spelt, numbers[0] + numbers[1])
        findings = list(_row_findings(ours, theirs))
    norm = values[NORM_ERROR] if mode == "statistics" else ""
    norm_error = float(norm[:-1]) / 100 if norm and norm[-1] == "%" else 0
    return Cells([*values, mine[2] == other[2]], theirs is not None, findings, norm_error)


def _are_alike(ours: Row, theirs: Row) -> bool:
    words = {short_name(ours.dtype), short_name(theirs.dtype)}
    return ours.kind == theirs.kind == TENSOR and (len(words) == 1 or words <= _FLOATS)


def _is_text(row: Row) -> bool:
    """Groups and peers may differ between the runs, so no rule judges them."""
    return row.dtype in _SHOWN_AS_TEXT or (row.kind == SCALAR and row.slot.endswith(_PEERS))


def _described(row: Row) -> tuple[Any, ...]:
    if row.kind != TENSOR and _is_text(row):
        return row.dtype, "[]", NA
    if row.kind == SCALAR:
        return f"<class '{row.dtype}'>", "[]", NA
    if row.dtype == "None":
        return NA, NA, NA
    if row.kind == OTHER and row.shape is None:
        return ("slice", "(3,)", NA) if row.dtype == "slice" else ("<class 'NoneType'>", "[]", NA)
    return (
        row.dtype,
        str(list(row.shape or ())),
        NA if row.requires_grad is None else row.requires_grad,
    )


def _statistics(row: Row) -> tuple[Any, ...]:
    return NO_STATISTICS if row.kind == OTHER and not _is_text(row) else row.statistics


def _spelt(value: Any) -> Any:
    if isinstance(value, float | None):
        return "Nan" if value != value else _SPELLINGS.get(value, value)
    return value


def _checksum(row: Row | None) -> str:
    if row is None or row.dtype == "None" or row.kind == TENSOR:
        return (row and row.checksum) or NA
    if _is_text(row) and row.dtype != "ellipsis":
        return str(row.statistics[0])
    is_valued = row.kind == SCALAR or row.dtype in ("slice", "ellipsis")
    text = str(row.statistics[0]) if is_valued else ""
    text = str(list(row.shape or ())) if row.dtype == "torch.Size" else text
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _gap(n: Any, b: Any) -> tuple[Any, Any]:
    """The difference of one statistic, and its relative error."""
    if type(n) is float and type(b) is float and b and 0 < abs(gap := n - b) < math.inf:
        return gap, f"{abs(gap / b) * 100}%"
    if str(n) == str(b):
        return 0, 0
    if type(n) not in (int, float) or type(b) not in (int, float):
        return (NA, NA) if is_device(n) and is_device(b) else ("Diff", "Diff")
    if n != n or b != b:
        return "Nan", "Nan"
    if math.isinf(n) or math.isinf(b):
        return ("inf", "inf") if n == math.inf or b == -math.inf else ("-inf", "-inf")
    return float(n - b), f"{abs((n - b) / b) * 100}%" if b else "inf"


def _tensor_cells(pair: Pair, t: int, b: int) -> list[Any]:
    ours, theirs = pair.target.rows[t], pair.bench.rows[b]
    if not ours.stored or not theirs.stored:
        return ["unsupported"] * 6
    if squeezed(ours.shape) != squeezed(theirs.shape):
        return ["shape unmatched"] * 6
    found = pair.difference(t, b)
    if isinstance(found, AscendError) or not found.size:
        return ["unsupported"] * 6
    if found.size == 1:
        return ["unsupported"] * 2 + _single(*map(flat, pair.tensors(t, b))) + ["unsupported"] * 2
    if found.misplaced:
        return [NA] * 6
    zeros = sum(math.sqrt(s) <= 2**-52 for s in (found.target_squares, found.bench_squares))
    cosine = (found.cosine, math.nan, 1.0)[zeros]
    shares = (found.within_thousandth / found.size, found.within_five_thousandths / found.size)
    rounded = [round(each, 12) for each in (found.max_abs, found.max_relative, *shares)]
    return [
        _spelt(v) for v in (round(cosine, 6 if cosine > 0.9999 else 12), found.distance, *rounded)
    ]


@np.errstate(all="ignore")
def _single(ours: Any, theirs: Any) -> list[Any]:
    """msprobe subtracts single elements in their own type, and does not set NaN aside."""
    is_narrow = all(a.dtype.kind not in "biu" and a.itemsize <= 4 for a in (ours, theirs))
    ours, theirs = (a if a.dtype.kind in "fiu" else a.astype(np.float32) for a in (ours, theirs))
    relative = relative_errors(ours, theirs, np.float32 if is_narrow else np.float64)
    return [_spelt(round(float(each[0]), 12)) for each in (np.abs(ours - theirs), relative)]


def _checksum_findings(ours: str, theirs: str) -> list[str]:
    if ours == theirs:
        return []
    return [
        "warning: one side has no checksum"
        if NA in (ours, theirs)
        else "error: the checksums differ"
    ]


def _is_broken(row: Row | None) -> bool:
    extremes = row.statistics[:2] if row else ()
    return any(type(value) is float and not math.isfinite(value) for value in extremes)


def _row_findings(ours: Row, theirs: Row | None) -> Iterator[str]:
    if _is_broken(ours) and not _is_broken(theirs):
        yield "error: only the target holds NaN or infinity"
    if theirs is None:
        return
    if ours.requires_grad != theirs.requires_grad:
        yield "error: requires_grad differs"
    is_argument = ours.kind == SCALAR and ours.role != "output" and not _is_text(ours)
    if is_argument and _gap(ours.statistics[0], theirs.statistics[0])[0] != 0:
        yield "error: the scalar arguments differ"
    if ours.dtype != theirs.dtype:
        yield OTHER_DTYPE
    if ours.shape != theirs.shape:
        yield "error: the shapes differ"
