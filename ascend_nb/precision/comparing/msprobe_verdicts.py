"""The rules by which ``msprobe compare`` judges the rows of one entry."""

from typing import Any, NamedTuple

COSINE, THOUSANDTH, NORM_ERROR = 6, 10, 13
"""Positions in ``Cells.values``."""
OTHER_DTYPE = "error: the dtypes differ"
_UNJUDGED = {"empty", "empty_like", "empty_with_format", "empty_strided", "new_empty"}
_UNJUDGED |= {"new_empty_strided", "numpy", "to", "__setitem__"}
_BUFFERED = {"_reduce_scatter_base", "_all_gather_base", "all_to_all_single", "batch_isend_irecv"}


class Cells(NamedTuple):
    """What two rows give wherever they stand. ``findings`` are those that need no other row."""

    values: list[Any]
    is_matched: bool
    findings: list[str]
    norm_error: float


class Line(NamedTuple):
    name: str
    cells: Cells
    findings: list[str]


def judge(lines: list[Line], mode: str, entry: str) -> list[list[str]]:
    """The findings on each line."""
    outputs = [line for line in lines if ".output." in line.name]
    inputs = [line for line in lines if ".output." not in line.name]
    op = entry.partition(".")[2].partition(".")[0] if inputs else ""
    if op not in _UNJUDGED:
        for name, cells, findings in outputs if op in _BUFFERED else lines:
            findings += cells.findings
            if OTHER_DTYPE in findings and ("qkv" in name or "gate_up" in name):
                findings.remove(OTHER_DTYPE)
        if outputs and op not in _BUFFERED and mode != "md5":
            (_judge_norms if mode == "statistics" else _judge_tensors)(inputs, outputs)
    return [line.findings for line in lines]


def _judge_norms(inputs: list[Line], outputs: list[Line]) -> None:
    given = max([line.cells.norm_error for line in inputs], default=0)
    made = max([line.cells.norm_error for line in outputs])
    for _, cells, findings in outputs if given < 0.1 else ():
        if cells.norm_error > 0.5 or cells.values[NORM_ERROR] in ("inf", "-inf"):
            findings.append("error: the norm is off by over half, and the inputs' by under a tenth")
    if made / given > 10 if given else made > 0.1:
        outputs[0].findings.append("warning: the norm's error is over ten times the inputs'")


def _judge_tensors(inputs: list[Line], outputs: list[Line]) -> None:
    def lowest(lines: list[Line], column: int) -> float:
        cells = (line.cells.values[column] for line in lines)
        return min([1.0, *(cell for cell in cells if isinstance(cell, float))])

    if lowest(inputs, THOUSANDTH) > 0.9 and lowest(outputs, THOUSANDTH) < 0.1:
        outputs[0].findings.append("error: the inputs agree to a thousandth, but not the outputs")
    if lowest(inputs, COSINE) > 0.9 and lowest(inputs, COSINE) - lowest(outputs, COSINE) > 0.1:
        outputs[0].findings.append("warning: the cosine falls by over 0.1")
