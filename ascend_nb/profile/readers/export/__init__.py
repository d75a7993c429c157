"""msprof's ``op_summary*.csv`` and PyTorch's ``kernel_details.csv``, as written or saved again."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.profile.readers.export import grid, hardware, headers
from ascend_nb.profile.readers.export.cells import NO_START, Notation, ends_in_a_total
from ascend_nb.profile.readers.export.growing import Numbers, Texts
from ascend_nb.profile.table import (
    TaskTable,
    fixed_columns,
    joined,
    names_by_header,
    plain_header,
)

Target = tuple[str, Any]
"""Where a column goes: the part of the task table, and its key there."""


def read(files: list[Path]) -> TaskTable:
    """One run's export, which may come in several slices."""
    parts: dict[Target, list[Any]] = defaultdict(list)
    notes: list[str] = []
    for file in [file for file in files if file.stat().st_size] or files[:1]:
        with grid.reading(file):
            own, notation = _read_file(file, notes)
        if parts and set(own) != set(parts):
            raise AscendError(
                f"{file.name} has other columns than {files[0].name}. Open one of them."
            )
        for target in list(own):
            parts[target].append(own.pop(target))
    filled: dict[str, Any] = {"columns": {}, "printed": {}, "extras": {}}
    for part, key in list(parts):
        column = joined(parts.pop((part, key)))
        filled[part][key] = _numbers_if_all_are(column, notation) if part == "extras" else column
    table = TaskTable(**filled, sources=tuple(files))
    names = table.columns.get("name", table.columns.get("type", ()))
    if ends_in_a_total(names, table.columns["duration_us"]):
        table = table.take(slice(-1))
        notes.append("Left out the last row, which is a total.")
    table = hardware.identified(table).in_start_order()
    if (rank := _rank(files[0])) is not None:
        table.columns.setdefault("rank", np.full(table.size, float(rank)))
    what = f"Read {counted(table.size, 'task')} from the export {listing(f.name for f in files)}."
    return replace(table, provenance=what, notes=(*notes, *_start_notes(table)))


def _targets(cells: list[str]) -> list[Target]:
    split = headers.is_split(cells)
    targets: list[Target] = []
    for at, cell in enumerate(cells):
        name, metric = (
            names_by_header().get(plain_header(cell)),
            headers.metric_column(cell, split=split),
        )
        choices = [
            ("columns", name),
            ("printed", metric),
            ("extras", cell),
            ("extras", f"{cell} {at + 1}"),
        ]
        targets.append(next(target for target in choices if target[1] and target not in targets))
    return targets


class _Form:
    what = (
        "an op_summary or kernel_details table, with 'Task Duration(us)' or 'Duration(us)', and a "
        "name, a type or a start time"
    )

    def is_header(self, row: list[str]) -> bool:
        names = {names_by_header().get(plain_header(cell)) for cell in row}
        return "duration_us" in names and bool(names & {"name", "type", "start_ns"})

    def kinds(self, row: list[str]) -> list[str]:
        kinds = {"printed": "number", "extras": "text"}
        found = [kinds.get(part) or fixed_columns()[key]["kind"] for part, key in _targets(row)]
        return [kind.replace("integer", "number") for kind in found]


def _read_file(file: Path, notes: list[str]) -> tuple[dict[Target, Any], Notation]:
    try:
        with grid.opened(file, _Form(), careful=False) as cells:
            return _convert(cells, file.name, notes), cells.notation
    except grid.RaggedError:
        with grid.opened(file, _Form(), careful=True) as cells:
            return _convert(cells, file.name, notes), cells.notation


def _convert(cells: grid.Grid, name: str, notes: list[str]) -> dict[Target, Any]:
    targets, kinds = _targets(cells.headers), _Form().kinds(cells.headers)
    parts = {t: _growing(kind, cells.expected_rows) for t, kind in zip(targets, kinds, strict=True)}
    untimed: list[int] = []
    misread: dict[str, list[int]] = defaultdict(list)
    for chunk in cells.chunks:
        values: dict[Target, Any] = {}
        wrong = {}
        for at, (target, kind) in enumerate(zip(targets, kinds, strict=True)):
            if kind == "number":
                values[target], wrong[at] = cells.notation.numbers(chunk[at])
            elif kind == "start":
                values[target] = cells.notation.start_ns(chunk[at])
            else:
                values[target] = chunk[at].array
        is_task = (values["columns", "duration_us"] >= 0) & (
            values.get(("columns", "start_ns"), 0) != NO_START
        )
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
    said = grid.left_out(name, grid.ragged(cells) | {"no readable start time or duration": untimed})
    if said and not len(columns["columns", "duration_us"]):
        raise AscendError(f"It is truncated or damaged: no row is usable. {' '.join(said)}")
    notes += [*said, *grid.misread(name, misread)]
    return columns


def _growing(kind: str, expected_rows: int) -> Numbers | Texts:
    if kind == "text":
        return Texts(expected_rows)
    return Numbers(np.int64 if kind == "start" else np.float64, expected_rows)


def _numbers_if_all_are(column: Any, notation: Notation) -> Any:
    numbers, wrong = notation.numbers(pd.Series(column))
    return column if wrong.any() else numbers


def _rank(file: Path) -> int | None:
    """The rank that PyTorch's profiler recorded beside its output folder."""
    if file.parent.name != "ASCEND_PROFILER_OUTPUT":
        return None
    names = (path.name for path in file.parent.parent.glob("profiler_info_*.json"))
    ranks = [int(match[1]) for name in names if (match := re.fullmatch(r"\D+(\d+)\.json", name))]
    return ranks[0] if len(ranks) == 1 else None


def _start_notes(table: TaskTable) -> list[str]:
    starts = table.columns.get("start_ns")
    if starts is None:
        return ["The file has no start times, so tasks are in the file's order."]
    # A spreadsheet keeps 15 to 17 digits of the 19.
    step = int(np.gcd.reduce(starts))
    if table.size > 3 and starts.max() > 10**17 and step % 100 == 0:
        return [f"Start times were rounded to {step / 1000:g} µs or so when the file was saved."]
    return []
