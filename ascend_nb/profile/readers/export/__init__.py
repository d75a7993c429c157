"""msprof's ``op_summary*.csv`` and PyTorch's ``kernel_details.csv``, as written or saved again."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb._files import os_errors
from ascend_nb._spreadsheet import unguarded
from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.profile.metrics.layout import Column
from ascend_nb.profile.readers.export import grid, hardware, headers
from ascend_nb.profile.readers.export.cells import NO_START, Notation
from ascend_nb.profile.table import (
    TaskTable,
    categorical,
    fixed_columns,
    joined,
    names_by_header,
    plain_header,
)

_NO_TEXT = ("", "N/A", "n/a", "#N/A")
Target = tuple[str, Any]
"""Where a column goes: the part of the task table, and its key there."""


def read(files: list[Path]) -> TaskTable:
    """One run's export, which may come in several slices."""
    parts: dict[Target, list[Any]] = defaultdict(list)
    notes: list[str] = []
    for file in [file for file in files if file.stat().st_size] or files[:1]:
        try:
            with os_errors("read", file):
                own, notation = _read_file(file, notes)
        except (AscendError, csv.Error) as error:
            raise AscendError(f"Cannot read {file.name}. {error}") from None
        if parts and set(own) != set(parts):
            raise AscendError(
                f"{file.name} has other columns than {files[0].name}. Open one of them."
            )
        for target, pieces in own.items():
            parts[target] += pieces
    filled: dict[str, Any] = {"columns": {}, "printed": {}, "extras": {}}
    for part, key in list(parts):
        column = joined(parts.pop((part, key)))
        filled[part][key] = _numbers_if_all_are(column, notation) if part == "extras" else column
    table = _with_hardware(TaskTable(**filled, sources=tuple(files))).in_start_order()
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


def _kinds(cells: list[str]) -> list[str]:
    kinds = {"printed": "number", "extras": "text"}
    found = [kinds.get(part) or fixed_columns()[key]["kind"] for part, key in _targets(cells)]
    return [kind.replace("integer", "number") for kind in found]


def _read_file(file: Path, notes: list[str]) -> tuple[dict[Target, list[Any]], Notation]:
    try:
        with grid.opened(file, _kinds, careful=False) as cells:
            return _convert(cells, file.name, notes), cells.notation
    except grid.RaggedError:
        with grid.opened(file, _kinds, careful=True) as cells:
            return _convert(cells, file.name, notes), cells.notation


def _convert(cells: grid.Grid, name: str, notes: list[str]) -> dict[Target, list[Any]]:
    targets, kinds = _targets(cells.headers), _kinds(cells.headers)
    parts: dict[Target, list[Any]] = defaultdict(list)
    untimed: list[int] = []
    misread: dict[str, list[int]] = defaultdict(list)
    for chunk in cells.chunks:
        values: dict[Target, Any] = {}
        wrong = {}
        for at, (target, kind) in enumerate(zip(targets, kinds, strict=True)):
            if kind == "number":
                values[target], wrong[at] = cells.notation.numbers(chunk[at])
            else:
                values[target] = (
                    _text(chunk[at]) if kind == "text" else cells.notation.start_ns(chunk[at])
                )
        is_task = (values["columns", "duration_us"] >= 0) & (
            values.get(("columns", "start_ns"), 0) != NO_START
        )
        rest = chunk[~is_task]
        untimed += rest.index[grid.filled_rows(rest)].tolist()
        for at, mask in wrong.items():
            misread[cells.headers[at]] += chunk.index[mask & is_task].tolist()
        for target, column in values.items():
            parts[target].append(column if is_task.all() else column[is_task])
    faults = {
        f"a field too few or too many for the header's {len(targets)}": cells.ragged_lines,
        "no readable start time or duration": untimed,
    }
    said = [
        f"Left out {counted(len(lines), 'row')} of {name} with {fault}: line {listing(lines)}."
        for fault, lines in faults.items()
        if lines
    ]
    if said and not sum(map(len, parts["columns", "duration_us"])):
        raise AscendError(f"It is truncated or damaged: no row is usable. {' '.join(said)}")
    notes += said
    notes += [
        f"{header} is not a number on line {listing(lines)} of {name}, and is missing there."
        for header, lines in misread.items()
        if lines
    ]
    return parts


def _text(column: "pd.Series[Any]") -> Any:
    codes, cells = pd.factorize(column.to_numpy())
    labels = [unguarded(cell.strip()) for cell in cells]
    return categorical([None if label in _NO_TEXT else label for label in labels], codes)


def _numbers_if_all_are(column: Any, notation: Notation) -> Any:
    numbers, wrong = notation.numbers(pd.Series(column))
    return column if wrong.any() else numbers


def _with_hardware(table: TaskTable) -> TaskTable:
    printed: set[Column] = {
        column for column, own in table.printed.items() if not np.isnan(own).all()
    }
    if not printed:
        return table
    layouts = headers.layouts(
        set(table.printed),
        split=any(column.prefix for column in printed),
        has_contexts="context" in table.columns,
    )
    found = hardware.infer(replace(table, layout=layouts[0]), layouts)
    layout = next(each for each in layouts if each.platform.version in found.platforms)
    return replace(table, layout=layout, hardware=found)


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
