"""Reading kernel-level (L2) dumps: statistic.csv, or the tensors that each kernel wrote."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ascend_nb.common.files import protect, read_text
from ascend_nb.common.progress import Advance
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.precision.formats import standard_name
from ascend_nb.precision.readers.bin_file import members
from ascend_nb.precision.readers.locate import KERNEL_FILE, RENAMED, size_of
from ascend_nb.precision.readers.tensors import read_tensor, reading, statistics_of
from ascend_nb.precision.trace import (
    MINUS,
    NAN,
    NO_STATISTICS,
    PLUS,
    TENSOR,
    Entry,
    Row,
    TensorFile,
    Trace,
)

MAX_CSV_BYTES = 2**30
_NEEDED = ("Op Type", "Op Name", "IO", "Slot", "Data Type", "Shape")
_STATISTICS = ("max value", "min value", "avg value", "l2norm value")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_COUNTS = {"nan count": NAN, "negative inf count": MINUS, "positive inf count": PLUS}


class _KernelRow(NamedTuple):
    type: str
    name: str
    row: Row


def read_kernel_dump(files: tuple[Path, ...], advance: Advance) -> Trace:
    trace = Trace(files[0], level="L2")
    names = {file: file.name for file in files}
    for file in files:
        names |= _true_names(file) if file.name == RENAMED else {}
    tensors = {file: match for file in names if (match := KERNEL_FILE.fullmatch(names[file]))}
    if tensors:
        trace.task, trace.path = "tensor", files[0].parent
        protect(*tensors)
    found: list[_KernelRow] = []
    for file in sorted(tensors, key=lambda file: int(tensors[file]["time"])) or files:
        found += _from_tensors(file, tensors[file], trace) if tensors else _from_csv(file)
        advance(size_of(file))
    for entry, rows in _calls(found):
        trace.add(entry, sorted(rows.values(), key=lambda row: (row.role, len(row.slot), row.slot)))
    return trace


def _true_names(mapping: Path) -> dict[Path, str]:
    """Each line has a file's name, a comma, and the name that it stands for."""
    lines = (line.partition(",") for line in read_text(mapping, MAX_CSV_BYTES).splitlines())
    return {mapping.parent / Path(short.strip()).name: true.strip() for short, _, true in lines}


def _calls(found: list[_KernelRow]) -> list[tuple[Entry, dict[str, Row]]]:
    """Rows of several streams interleave. A slot that comes again starts the kernel's next call."""
    calls: list[tuple[Entry, dict[str, Row]]] = []
    open_calls: dict[str, dict[str, Row]] = {}
    counts = Counter[str]()
    for kind, name, row in found:
        if name not in open_calls or row.slot in open_calls[name]:
            open_calls[name] = {}
            label = f"{name}.{counts[name]}" if counts[name] else name
            calls.append((Entry(label, f"Kernel.{kind}"), open_calls[name]))
            counts[name] += 1
        open_calls[name][row.slot] = row
    return calls


def _from_tensors(file: Path, match: re.Match[str], trace: Trace) -> Iterator[_KernelRow]:
    """A file that cannot be read gives a row with nothing known, and a note."""
    for slot, dtype in _slots(file, match).items():
        stored = TensorFile(file.parent, file.name, None if match["role"] else slot)
        row = Row(slot, slot.partition(".")[0], TENSOR, dtype, None, NO_STATISTICS, stored=stored)
        try:
            array = read_tensor(stored)
            row = row._replace(
                dtype=dtype or array.dtype.name, shape=array.shape, statistics=statistics_of(array)
            )
        except AscendError as error:
            trace.notes.append(str(error))
        yield _KernelRow(match["type"], match["name"], row)


def _slots(file: Path, match: re.Match[str]) -> dict[str, str]:
    """The type that the kernel used in each slot, or "". It is not always the type that is stored.

    NumPy has no bfloat16, so MindSpore saves float32 and ends the file's name with the true type.
    """
    if match["role"]:
        return {f"{match['role']}.{match['slot']}": standard_name(match["tags"] or "") or ""}
    try:
        with reading(file):
            return {slot: each.dtype for slot, each in members(file).items() if each.size}
    except AscendError:
        return {"output.0": ""}


def _from_csv(file: Path) -> Iterator[_KernelRow]:
    text = read_text(file, MAX_CSV_BYTES)
    header = re.search(r"(?i)op type\"? *([,;\t|])|([,;\t|]) *\"?op type", text)
    if not header:
        raise AscendError(tr("{file} is not a statistic.csv: it has no Op Type column.", file=file))
    delimiter = header[1] or header[2]
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    columns: list[str] = []
    try:
        for line in lines:
            cells = [cell.strip() for cell in line]
            if "op type" in map(str.lower, cells):
                columns = _columns(cells)
            elif columns and any(cells):
                if len(cells) < len(columns):
                    raise ValueError(tr("The line is cut off."))
                named = dict(zip(columns, cells, strict=False))
                yield _csv_row(named if delimiter == "," else _with_points(named, delimiter))
    except (ValueError, csv.Error) as error:
        raise AscendError(
            tr("{file}, line {line:,}: {cause}", file=file, line=lines.line_num, cause=error)
        ) from None


def _columns(headers: list[str]) -> list[str]:
    columns = [header.lower().replace("input/output", "io") for header in headers]
    if missing := [name for name in _NEEDED if name.lower() not in columns]:
        raise ValueError(tr("The header lacks {columns}.", columns=listing(missing)))
    while not columns[-1]:
        columns.pop()
    return columns


def _with_points(cells: dict[str, str], delimiter: str) -> dict[str, str]:
    """Turn decimal commas into points. Without semicolons, 1,234 is ambiguous and is refused."""
    return cells | {
        column: text.replace(",", ".")
        for column in _STATISTICS
        if (text := cells.get(column)) and (delimiter == ";" or not _THOUSANDS.fullmatch(text))
    }


def _csv_row(cells: dict[str, str]) -> _KernelRow:
    role = cells["io"].lower()
    if role not in ("input", "output"):
        raise ValueError(tr("{value!r:.40} is neither input nor output.", value=cells["io"]))
    row = Row(
        f"{role}.{cells['slot'].removesuffix('.0')}",
        role,
        TENSOR,
        cells["data type"].lower(),
        tuple(map(int, re.findall(r"\d{1,18}", cells["shape"])[:16])),
        tuple(_number(cells, column) for column in _STATISTICS),
        checksum=cells.get("md5 value") or None,
        special_counts=sum(bit for column, bit in _COUNTS.items() if _number(cells, column)),
    )
    return _KernelRow(cells["op type"], cells["op name"], row)


def _number(cells: dict[str, str], column: str) -> float | None:
    text = cells.get(column, "").lower()
    if text in ("", "n/a", "null", "none"):
        return None
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        raise ValueError(
            tr(
                "The {column} {text!r:.40} is not a number such as 1234.5.",
                column=column,
                text=text,
            )
        ) from None
