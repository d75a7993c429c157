"""The table of ``msprobe compare``, with its pairing, its verdicts and its spellings."""

import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.precision._formats import short_name
from ascend_nb.precision._pair import Pair
from ascend_nb.precision._tensors import flat, relative_errors, squeezed
from ascend_nb.precision._trace import NO_STATISTICS, OTHER, SCALAR, TENSOR, Row, Trace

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
    for word in ("Name", "Dtype", "Tensor Shape", "Requires_grad")
    for side in ("NPU", "Bench")
]
_LAST = ["Requires_grad Consistent", "Result", "Err_message", "NPU_Stack_Info"]
_FLOATS = {"float16", "bfloat16", "float32", "float64"}
_UNJUDGED = {"empty", "empty_like", "empty_with_format", "empty_strided", "new_empty"}
_UNJUDGED |= {"new_empty_strided", "numpy", "to", "__setitem__"}
_BUFFERED = {"_reduce_scatter_base", "_all_gather_base", "all_to_all_single", "batch_isend_irecv"}
_DEVICE = re.compile(r"(npu|cpu|cuda)(:\d+)?")
_SPELLINGS = {math.inf: "inf", -math.inf: "-inf", None: "None"}


class _Line:
    """One row of the table. ``theirs`` is None if it is unmatched."""

    __slots__ = ("cells", "findings", "is_output", "name", "ours", "theirs")

    def __init__(self, name: str, ours: Row, theirs: Row | None, cells: list[Any]) -> None:
        self.name, self.ours, self.theirs, self.cells = name, ours, theirs, cells
        self.is_output = ".output." in name
        self.findings: list[str] = []


def msprobe_table(pair: Pair) -> pd.DataFrame:
    target, bench, mode = pair.target, pair.bench, pair.target.mode
    if mode not in _METRICS:
        raise AscendError(f"msprobe compares statistics, md5 and tensor dumps, and this is {mode}.")
    known = {key: (at, name) for rows in _named(bench) for at, name, key in rows}
    table = []
    for entry, rows in zip(target.entries, _named(target), strict=True):
        lines = [_line(pair, at, name, *known.get(key, (-1, NA))) for at, name, key in rows]
        _judge(lines, mode, entry.name)
        stack = str(target.stacks[entry.name]) if entry.name in target.stacks else NA
        for line in lines:
            table.append(_finished(line, stack, with_files=mode == "tensor"))
            stack = NA
    headers = [*_FIRST, *_METRICS[mode], *_LAST, *["Data_name"] * (mode == "tensor")]
    frame = pd.DataFrame(table, columns=headers, dtype=object)
    return frame if target.stacks else frame.drop(columns="NPU_Stack_Info")


def _named(run: Trace) -> Iterator[list[tuple[int, str, str]]]:
    """Each entry's rows, with their names and the keys that they match by."""
    counts = Counter[str]()
    for number, entry in enumerate(run.entries):
        key = entry.name
        if entry.direction == "backward":
            key = f"{entry.op}.backward#{counts[entry.op]}"
            counts[entry.op] += 1
        rows = []
        for at in run.span(number):
            row = run.rows[at]
            is_named = row.stored and run.level != "L2"
            name = (
                row.stored.name.rpartition(".")[0]
                if row.stored and is_named
                else f"{entry.name}.{row.slot}"
            )
            rows.append((at, name, name.replace(entry.name, key, 1)))
        yield rows


def _line(pair: Pair, t: int, name: str, b: int, bench_name: str) -> _Line:
    ours, theirs = pair.target.rows[t], pair.bench.rows[b] if b >= 0 else None
    if theirs and ours.dtype != theirs.dtype and not _are_alike(ours, theirs):
        theirs, bench_name = None, NA
    mine, other = _described(ours), _described(theirs) if theirs else (NA, NA, NA)
    cells = [name, bench_name, mine[0], other[0], mine[1], other[1], mine[2], other[2]]
    if pair.target.mode == "md5":
        return _Line(name, ours, theirs, [*cells, _checksum(ours), _checksum(theirs)])
    if pair.target.mode == "tensor":
        cells += _tensor_cells(pair, t, b) if theirs else ["unsupported"] * 6
    elif theirs:
        gaps = list(map(_gap, _statistics(ours), _statistics(theirs)))
        cells += [gap[part] for part in (0, 1) for gap in gaps]
    else:
        cells += [NA] * 8
    values = _statistics(ours) + (_statistics(theirs) if theirs else (NA,) * 4)
    cells += [v if type(v) is float and v - v == 0 else _spelt(v) for v in values]
    return _Line(name, ours, theirs, cells)


def _are_alike(ours: Row, theirs: Row) -> bool:
    words = {short_name(ours.dtype), short_name(theirs.dtype)}
    return ours.kind == theirs.kind == TENSOR and (len(words) == 1 or words <= _FLOATS)


def _described(row: Row) -> tuple[Any, ...]:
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
    return NO_STATISTICS if row.kind == OTHER else row.statistics


def _spelt(value: Any) -> Any:
    if isinstance(value, float | None):
        return "Nan" if value != value else _SPELLINGS.get(value, value)
    return value


def _checksum(row: Row | None) -> str:
    if row is None or row.dtype == "None" or row.kind == TENSOR:
        return (row and row.checksum) or NA
    text = str(row.statistics[0]) if row.kind == SCALAR or row.dtype == "slice" else ""
    text = str(list(row.shape or ())) if row.dtype == "torch.Size" else text
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _gap(n: Any, b: Any) -> tuple[Any, Any]:
    """The difference of one statistic, and its relative error."""
    if type(n) is float and type(b) is float and b and 0 < abs(gap := n - b) < math.inf:
        return gap, f"{abs(gap / b) * 100}%"
    if str(n) == str(b):
        return 0, 0
    if type(n) not in (int, float) or type(b) not in (int, float):
        return (
            (NA, NA)
            if _DEVICE.fullmatch(str(n)) and _DEVICE.fullmatch(str(b))
            else ("Diff", "Diff")
        )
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
    ours, theirs = (a if a.dtype.kind in "fiu" else a.astype(np.float32) for a in (ours, theirs))
    is_narrow = all(a.dtype.kind == "f" and a.itemsize <= 4 for a in (ours, theirs))
    relative = relative_errors(ours, theirs, np.float32 if is_narrow else np.float64)
    return [_spelt(round(float(each[0]), 12)) for each in (np.abs(ours - theirs), relative)]


def _judge(lines: list[_Line], mode: str, entry: str) -> None:
    op = entry.partition(".")[2].partition(".")[0]
    if op in _UNJUDGED:
        return
    outputs = [line for line in lines if line.is_output]
    inputs = [line for line in lines if not line.is_output]
    for line in outputs if op in _BUFFERED else lines:
        line.findings += _checksum_findings(line) if mode == "md5" else _row_findings(line)
    if outputs and op not in _BUFFERED and mode != "md5":
        (_judge_norms if mode == "statistics" else _judge_tensors)(inputs, outputs)


def _checksum_findings(line: _Line) -> list[str]:
    ours, theirs = line.cells[8:10]
    if ours == theirs:
        return []
    return [
        "warning: one side has no checksum"
        if NA in (ours, theirs)
        else "error: the checksums differ"
    ]


def _is_broken(row: Row | None) -> bool:
    high, low = row.statistics[:2] if row else (None, None)
    return (type(high) is float and high - high != 0) or (type(low) is float and low - low != 0)


def _row_findings(line: _Line) -> Iterator[str]:
    ours, theirs = line.ours, line.theirs
    if _is_broken(ours) and not _is_broken(theirs):
        yield "error: only the target holds NaN or infinity"
    if theirs is None:
        return
    if ours.requires_grad != theirs.requires_grad:
        yield "error: requires_grad differs"
    if (
        ours.kind == SCALAR
        and not line.is_output
        and _gap(ours.statistics[0], theirs.statistics[0])[0] not in (0, NA)
    ):
        yield "error: the scalar arguments differ"
    if ours.dtype != theirs.dtype and "qkv" not in line.name and "gate_up" not in line.name:
        yield "error: the dtypes differ"
    if ours.shape != theirs.shape:
        yield "error: the shapes differ"


def _judge_norms(inputs: list[_Line], outputs: list[_Line]) -> None:
    given, made = max(map(_norm_error, inputs), default=0), max(map(_norm_error, outputs))
    for line in outputs if given < 0.1 else ():
        if _norm_error(line) > 0.5 or line.cells[15] == "inf":
            line.findings.append(
                "error: the norm is off by over half, and the inputs' by under a tenth"
            )
    if made / given > 10 if given else made > 0.1:
        outputs[0].findings.append("warning: the norm's error is over ten times the inputs'")


def _norm_error(line: _Line) -> float:
    cell = line.cells[15]
    return float(cell[:-1]) / 100 if cell and cell[-1] == "%" else 0


def _judge_tensors(inputs: list[_Line], outputs: list[_Line]) -> None:
    def lowest(lines: list[_Line], column: int) -> float:
        return min([1.0, *(c for line in lines if isinstance(c := line.cells[column], float))])

    if lowest(inputs, 12) > 0.9 and lowest(outputs, 12) < 0.1:
        outputs[0].findings.append(
            "error: the inputs agree to a thousandth, and the outputs do not"
        )
    if lowest(inputs, 8) > 0.9 and lowest(inputs, 8) - lowest(outputs, 8) > 0.1:
        outputs[0].findings.append("warning: the cosine falls by over 0.1")


def _finished(line: _Line, stack: str, *, with_files: bool) -> list[Any]:
    cells, findings = line.cells, line.findings
    result = min(findings).partition(":")[0] if findings else "pass"  # "error" sorts first
    cells += [cells[6] == cells[7], result, json.dumps(findings) if findings else "[]", stack]
    if with_files:
        rows = (line.ours, line.theirs)
        cells.append(
            str([row.stored.name if row and row.stored else "-1" if row else NA for row in rows])
        )
    return cells
