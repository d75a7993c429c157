"""msprof's ``op_summary*.csv`` and PyTorch's ``kernel_details.csv``, as written or saved again."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.archive import is_workbook, plain_name
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.readers import instructions
from ascend_nb.profile.readers.export import grid, hardware, headers, other_tables, starts
from ascend_nb.profile.readers.export.added_rows import summary_rows
from ascend_nb.profile.readers.export.cells import NO_START, Notation
from ascend_nb.profile.readers.export.growing import Numbers, Texts
from ascend_nb.profile.readers.reader import OtherFormatError, Reader
from ascend_nb.profile.table import (
    TaskTable,
    fixed_columns,
    joined,
)

Target = tuple[str, Any]
"""Where a column goes: the part of the task table, and its key there."""
_START: Target = ("columns", "start_ns")
_AS_WRITTEN = re.compile(r"(op_summary(_slice)?(_\d+)*|kernel_details)\.csv")
_SLICE = re.compile(r"op_summary.*_slice_(\d+)", re.IGNORECASE)
_DESCRIBING = ("core_type", "task", "stream", "input_shapes")
_LAST_ROWS = 20
_LARGER = 1.05


def read(files: list[Path]) -> TaskTable:
    """One run's export, which may come in several slices."""
    parts: dict[Target, list[Any]] = defaultdict(list)
    notes: list[str] = []
    for file in [file for file in files if file.stat().st_size] or files[:1]:
        try:
            with grid.reading(file):
                own, notation = _read_file(file, notes)
        except OtherFormatError:
            other_tables.check_has_durations(file)
            raise
        if parts and set(own) != set(parts):
            raise AscendError(
                tr(
                    "{file} has other columns than {first}. Open one of them.",
                    file=file.name,
                    first=files[0].name,
                )
            )
        for target in list(own):
            parts[target].append(own.pop(target))
    has_unit = not any(part is None for part in parts.get(_START, ()))
    if not has_unit:
        del parts[_START]
    filled: dict[str, Any] = {"columns": {}, "printed": {}, "extras": {}}
    for part, key in list(parts):
        column = joined(parts.pop((part, key)))
        filled[part][key] = (
            _numbers_if_all_are(column, key, notation) if part == "extras" else column
        )
    table = TaskTable(**filled, sources=tuple(files))
    table = hardware.identified(_without_summaries(replace(table, notes=tuple(notes))))
    table = starts.checked(table) if has_unit else starts.without_unit(table)
    table = instructions.restored(table)
    return replace(table, provenance=_provenance(table, listing(file.name for file in files)))


def _provenance(table: TaskTable, files: str) -> str:
    if table.simulated:
        return trn(
            "Read {n:,} instruction from the export {files}.",
            "Read {n:,} instructions from the export {files}.",
            table.size,
            files=files,
        )
    return trn(
        "Read {n:,} task from the export {files}.",
        "Read {n:,} tasks from the export {files}.",
        table.size,
        files=files,
    )


def _without_summaries(table: TaskTable) -> TaskTable:
    """Added rows with no start time are already left out, so only the last rows are checked."""
    rows = slice(-_LAST_ROWS if "start_ns" in table.columns else 0, None)
    columns = {name: column[rows] for name, column in table.columns.items()}
    is_added = summary_rows(
        [columns[name] for name in ("name", "type") if name in columns],
        [columns[name] for name in _DESCRIBING if name in columns],
        columns["duration_us"],
    )
    if not is_added.any():
        return table
    kept = np.ones(table.size, bool)
    kept[rows] = ~is_added
    note = trn(
        "Left out {n:,} row of totals or averages.",
        "Left out {n:,} rows of totals or averages.",
        is_added.sum(),
    )
    return replace(table.take(kept), notes=(*table.notes, note))


@lru_cache(16)
def _targets(*cells: str) -> list[Target]:
    split = headers.is_split([*cells])
    targets: list[Target] = []
    for at, cell in enumerate(cells):
        name, metric = headers.fixed_name(cell), headers.metric_column(cell, split=split)
        choices = [
            ("columns", name),
            ("printed", metric),
            ("extras", cell),
            ("extras", f"{cell} {at + 1}"),
        ]
        targets.append(next(target for target in choices if target[1] and target not in targets))
    return targets


@dataclass(frozen=True)
class _Form:
    file: Path
    what = marked(
        "It is not an op_summary or kernel_details table, with 'Task Duration(us)' or "
        "'Duration(us)', and a name, a type or a start time."
    )

    def is_header(self, row: list[str]) -> bool:
        return other_tables.is_kernel_header(row, self.file)

    def kinds(self, row: list[str]) -> list[str]:
        kinds = {"printed": "number", "extras": "text"}
        found = [kinds.get(part) or fixed_columns()[key]["kind"] for part, key in _targets(*row)]
        return [kind.replace("integer", "number") for kind in found]


def _read_file(file: Path, notes: list[str]) -> tuple[dict[Target, Any], Notation]:
    try:
        # A sheet's last cells are often empty, so the quick way would only read it twice.
        with grid.opened(file, _Form(file), careful=is_workbook(file)) as cells:
            return _convert(cells, file, notes), cells.notation
    except grid.RaggedError:
        with grid.opened(file, _Form(file), careful=True) as cells:
            return _convert(cells, file, notes), cells.notation


def _convert(cells: grid.Grid, file: Path, notes: list[str]) -> dict[Target, Any]:
    """Start times of no known unit are given as None."""
    name, targets, kinds = file.name, _targets(*cells.headers), _Form(file).kinds(cells.headers)
    start_at = targets.index(_START) if _START in targets else None
    unit = None if start_at is None else headers.start_unit(cells.headers[start_at])
    parts = {t: _growing(kind, cells.expected_rows) for t, kind in zip(targets, kinds, strict=True)}
    powers = [headers.in_microseconds(header)[1] for header in cells.headers]
    untimed: list[int] = []
    misread: dict[str, list[int]] = defaultdict(list)
    for chunk in cells.chunks:
        values: dict[Target, Any] = {}
        wrong = {}
        for at, (target, kind) in enumerate(zip(targets, kinds, strict=True)):
            if kind == "number":
                header = target[1].header if target[0] == "printed" else cells.headers[at]
                numbers, wrong[at] = cells.notation.numbers(chunk[at], header)
                values[target] = headers.scaled(numbers, powers[at])
            elif kind == "text":
                values[target] = chunk[at].values
        durations, waits = values["columns", "duration_us"], values.get(("columns", "wait_us"))
        if start_at is not None and not unit and not len(parts[_START].whole()):
            unit = starts.unit_of(chunk[start_at], cells.notation, durations, waits)
            start_at = start_at if unit else None
        if unit:
            values[_START] = cells.notation.start_ns(chunk[start_at], starts.NS_DIGITS[unit])
        is_task = (durations >= 0) & (values.get(_START, 0) != NO_START)
        for at, mask in wrong.items():
            if mask.any():
                misread[cells.headers[at]] += chunk.index[mask & is_task].tolist()
        if not is_task.all():
            rest = chunk[~is_task]
            untimed += rest.index[grid.filled_rows(rest)].tolist()
            values = {target: column[is_task] for target, column in values.items()}
        for target, column in values.items():
            parts[target].add(column)
    columns = {target: column.whole() for target, column in parts.items()}
    if _START in columns and not unit:
        columns[_START] = None
    said = grid.ragged(name, cells)
    if untimed:
        said.append(
            trn(
                "Left out {n:,} row of {file} with no readable start time or duration: "
                "line {lines}.",
                "Left out {n:,} rows of {file} with no readable start time or duration: "
                "line {lines}.",
                len(untimed),
                file=name,
                lines=listing(untimed),
            )
        )
    if said and not len(columns["columns", "duration_us"]):
        raise AscendError(" ".join([tr("It is truncated or damaged: no row is usable."), *said]))
    notes += [*cells.notes, *said, *grid.misread(name, misread)]
    return columns


def _growing(kind: str, expected_rows: int) -> Numbers | Texts:
    if kind == "text":
        return Texts(expected_rows)
    return Numbers(np.int64 if kind == "start" else np.float64, expected_rows)


def _numbers_if_all_are(column: Any, header: str, notation: Notation) -> Any:
    numbers, wrong = notation.numbers(pd.Series(column), header)
    return column if wrong.any() else numbers


def _is_as_written(file: Path) -> bool:
    return bool(_AS_WRITTEN.fullmatch(plain_name(file.name)))


def _group(files: list[Path]) -> list[list[Path]]:
    """The profiler's own files before people's copies, and the newest first. Slices go together."""
    files = sorted(files, key=lambda f: (_is_as_written(f), f.suffix.lower() == ".csv", f.name))
    slices = {int(match[1]): file for file in files if (match := _SLICE.match(file.name))}
    groups = [[slices[number] for number in sorted(slices)]] if slices else []
    groups += [[file] for file in files if not _SLICE.match(file.name)]
    groups.sort(key=lambda group: _is_as_written(group[0]))
    return groups[::-1]


def _may_hold_more(files: list[Path], read: list[Path]) -> bool:
    """A copy may have more rows. So may a larger original, if the first was filtered in place."""
    size, other = (sum(file.stat().st_size for file in group) for group in (files, read))
    return not all(map(_is_as_written, (*files, *read))) or size > _LARGER * other


READER = Reader(
    files=other_tables.KERNEL_FILE, read_tasks=read, group=_group, may_hold_more=_may_hold_more
)
