"""Reading dump.json or debug.json, with the stack.json and construct.json beside it."""

from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

import jiter

from ascend_nb.common.files import as_text, os_errors, protect
from ascend_nb.common.progress import Advance
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.precision.readers.locate import size_of
from ascend_nb.precision.trace import (
    NO_STATISTICS,
    OTHER,
    SCALAR,
    TENSOR,
    Entry,
    Row,
    TensorFile,
    Trace,
)

MAX_BYTES = 4 * 2**30
MAX_NESTING = 64
_BATCH = 1000
"""Entries between updates of the progress bar."""
# Old dumps use autograd's words, in which grad_output is the gradient that comes in.
_SECTIONS = {
    "input_args": ("input.", "input"),
    "input": ("input.", "input"),
    "grad_output": ("input.", "input"),
    "input_kwargs": ("input.", "input"),
    "parameters": ("parameters.", "parameter"),
    "output": ("output.", "output"),
    "grad_input": ("output.", "output"),
}


def read_json_dump(file: Path, advance: Advance = lambda _: None) -> Trace:
    dump = _parsed(file)
    if not isinstance(dump, dict) or not isinstance(dump.get("data"), dict):
        raise AscendError(
            tr('{file} is not a precision dump: it has no "data" object of entries.', file=file)
        )
    trace = Trace(file, str(dump.get("task") or "statistics"), str(dump.get("level") or ""))
    trace.synthetic = dump.get("synthetic") is True
    if "task" in dump and list(dump).index("task") > list(dump).index("data"):
        trace.notes.append(
            tr(
                "A tool has reordered the keys of {file}. If it reordered the entries too, the "
                "first divergence or overflow may be wrong. Use the file that msprobe wrote.",
                file=file,
            )
        )
    tensors = file.parent / "dump_tensor_data"
    protect(tensors, file.with_name("stack.json"), file.with_name("construct.json"))
    entries = dump["data"]
    entry_bytes = size_of(file) // max(len(entries), 1)
    for number, (name, sections) in enumerate(entries.items()):
        if number % _BATCH == 0:
            advance(entry_bytes * min(len(entries) - number, _BATCH))
        entry = Entry.named(name)
        try:
            trace.add(entry, _rows(entry, sections, tensors))
        except (TypeError, ValueError, OverflowError) as error:
            raise AscendError(
                tr(
                    "{file}: the entry {name:.200} is damaged. {cause}",
                    file=file,
                    name=name,
                    cause=error,
                )
            ) from None
    try:
        _ = trace.numbers
    except OverflowError:
        raise AscendError(
            tr("{file} holds an integer that is too large for any type.", file=file)
        ) from None
    for name, take in (("stack.json", _take_stacks), ("construct.json", _take_parents)):
        if (side := file.with_name(name)).is_file():
            try:
                take(trace, _object(side))
            except AscendError as error:
                trace.notes.append(tr("Left out: {cause}", cause=error))
    return trace


def _parsed(file: Path) -> Any:
    with os_errors("read", file), file.open("rb") as stream:
        if (size := file.stat().st_size) > MAX_BYTES:
            raise AscendError(
                tr(
                    "{file} is larger than the limit of {limit} GiB. Narrow the dump with the "
                    "scope or list option.",
                    file=file,
                    limit=MAX_BYTES >> 30,
                )
            )
        data = stream.read(size)
    data = data if data.isascii() else as_text(data).encode()
    try:
        return jiter.from_json(data)  # three times as fast as json, and it too takes NaN
    except ValueError as error:
        raise AscendError(
            tr(
                "{file} is cut off or damaged: {cause}. A run that crashes leaves such a file. "
                "Dump this step again.",
                file=file,
                cause=error,
            )
        ) from None


def _object(file: Path) -> dict[str, Any]:
    if not isinstance(value := _parsed(file), dict):
        raise AscendError(tr("{file} does not hold a JSON object.", file=file))
    return value


def _take_stacks(trace: Trace, stacks: dict[str, Any]) -> None:
    for key, value in stacks.items():
        match value:
            case [list(names), list(frames)]:
                stack = [str(frame) for frame in frames]
                trace.stacks |= dict.fromkeys(map(str, names), stack)
            case list(frames):
                trace.stacks[key] = [str(frame) for frame in frames]


def _take_parents(trace: Trace, parents: dict[str, Any]) -> None:
    for name, value in parents.items():
        match value:
            case str(parent) | [str(parent), *_]:
                trace.parents[name] = parent


def _rows(entry: Entry, sections: Any, tensors: Path) -> list[Row]:
    if entry.name.endswith(".debug"):  # a variable that the script saved, with no call around it
        sections = {"output": sections if isinstance(sections, list | dict) else [sections]}
    if not isinstance(sections, dict):
        raise TypeError(tr("It is not a JSON object."))
    rows: list[Row] = []
    if entry.direction == "parameters_grad":
        named = {k: v[0] if type(v) is list and len(v) == 1 else v for k, v in sections.items()}
        _flatten(named, "", "gradient", tensors, rows, 0)
        return rows
    for key, (prefix, role) in _SECTIONS.items():
        if key in sections and (value := sections[key]):
            is_named = type(value) is dict and not _is_record(value)
            _flatten(
                value if is_named or type(value) is list else [value],
                prefix,
                role,
                tensors,
                rows,
                0,
            )
    return rows


def _is_record(value: dict[str, Any]) -> bool:
    return type(value.get("type")) is str or type(value.get("dtype")) is str


def _flatten(
    values: Any, prefix: str, role: str, tensors: Path, rows: list[Row], depth: int
) -> None:
    if depth > MAX_NESTING:
        raise ValueError(tr("Its values are nested more than {limit} deep.", limit=MAX_NESTING))
    for key, value in enumerate(values) if type(values) is list else values.items():
        slot = _slot(prefix, key)
        if type(value) is dict and _is_record(value):
            if "shape" in value:
                rows.append(_tensor(value, slot, role, tensors))
            else:
                rows.append(_other(value, slot, role))
        elif type(value) is dict and value.get("class_type") == "torch.distributed.P2POp":
            _flatten({key: value.get("tensor")}, prefix, role, tensors, rows, depth + 1)
        elif type(value) in (list, dict):
            _flatten(value, f"{slot}.", role, tensors, rows, depth + 1)
        elif value is None:
            rows.append(Row(slot, role, OTHER, "None", None, NO_STATISTICS))
        else:
            rows.append(_scalar(value, slot, role))


@lru_cache(maxsize=4096)
def _slot(prefix: str, key: int | str) -> str:
    return f"{prefix}{key}"


def _tensor(record: dict[str, Any], slot: str, role: str, tensors: Path) -> Row:
    get = record.get
    statistics = get("Max"), get("Min"), get("Mean"), get("Norm")
    requires_grad, checksum, name = get("requires_grad"), get("md5"), get("data_name")
    hash((statistics, requires_grad))  # refuses lists and objects
    fields = (
        slot,
        role,
        TENSOR,
        intern(str(get("dtype"))),
        _shape(*record["shape"]),
        statistics,
        requires_grad,
        str(checksum) if checksum else None,
        TensorFile(tensors, str(name)) if name and name != "-1" else None,
        0,
    )
    return tuple.__new__(Row, fields)  # twice as fast as Row(), and most rows are tensors


def _other(record: dict[str, Any], slot: str, role: str) -> Row:
    get = record.get
    kind, value = str(get("type")), get("value")
    if kind == "torch.Size":
        return Row(slot, role, OTHER, kind, _shape(*value or ()), NO_STATISTICS)
    if isinstance(value, int | float | str) and kind != "ellipsis":
        return _scalar(value, slot, role)
    text = value if "value" in record else get("group_ranks", get("format"))
    return Row(slot, role, OTHER, kind, None, (str(text),) * 4)


def _scalar(value: float | str, slot: str, role: str) -> Row:
    return Row(slot, role, SCALAR, type(value).__name__, (), (value,) * 4)


@lru_cache(maxsize=4096)
def _shape(*lengths: Any) -> tuple[int, ...]:
    if len(lengths) > 16 or not all(type(n) is int and abs(n) < 2**63 for n in lengths):
        raise ValueError(tr("{value!s:.80} is not a shape.", value=list(lengths)))
    return lengths
