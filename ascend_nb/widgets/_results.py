"""The view of a formula's result: figures, paged tables and a histogram, as HTML."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb._spreadsheet import csv_bytes
from ascend_nb.formula import Result
from ascend_nb.formula.api import Spread, change, details, sorted_page
from ascend_nb.widgets._base import render
from ascend_nb.widgets._numbers import shared_decimals

PAGE_ROWS = 10
MOST_COLUMNS = 30
MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Subject:
    """What formulas run over: the word for a row, the name of the table and where it came from.

    ``shown`` are the columns that say which row is which, and ``exported`` gives those of an
    export for some rows. ``said`` are the notes that the editor shows elsewhere.
    """

    noun: str
    table: str
    origin: str
    shown: dict[str, Any]
    exported: Callable[[Any], dict[str, Any]]
    said: tuple[str, ...] = ()


def labelling(columns: dict[str, Any]) -> dict[str, Any]:
    """The columns, less those of text that hold none."""
    return {name: each for name, each in columns.items() if len(getattr(each, "categories", [0]))}


@dataclass
class Position:
    """Where the user is in one table."""

    sort: str | None = None
    descending: bool = False
    page: int = 0

    def sorted_by(self, column: str, *, is_text: bool) -> "Position":
        """Numbers start with the greatest and text with A. The third click restores the order."""
        if self.sort != column:
            return Position(column, descending=not is_text)
        return Position(column, not self.descending) if self.descending != is_text else Position()


@dataclass
class ResultsView:
    subject: Subject
    result: Result
    positions: dict[str, Position] = field(default_factory=dict)
    _frames: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    def position(self, table: str) -> Position:
        return self.positions.setdefault(table, Position())

    def sort_by(self, table: str, column: str, *, is_text: bool) -> None:
        self.positions[table] = self.position(table).sorted_by(column, is_text=is_text)

    def file_name(self, table: str) -> str:
        return f"per_{self._noun(table)}.csv"

    def csv(self, table: str) -> bytes:
        frame = self._frame(table)
        if table == "task":
            labels = self._unless_defined(self.subject.exported(self.result.rows))
            frame = pd.DataFrame(labels | dict(frame.items()))
        return csv_bytes(frame.rename(columns=details(self.result).headers))

    def html(self, *, interactive: bool = True) -> str:
        result = self.result
        kinds = dict.fromkeys(
            "task" if details(result).is_per_task(n) else "group"
            for n in reversed(details(result).keys)
        )
        is_single = "group" in kinds and not details(result).evaluator.groups.keys
        return render(
            "results",
            figures=self._columns("group", np.zeros(1, np.intp)) if is_single else [],
            tables=[self._table(kind) for kind in kinds if not (is_single and kind == "group")],
            changes=self._changes(),
            subject=self.subject,
            tasks=details(result).evaluator.size,
            origin=self._origin(),
            notes=[note for note in result.notes if note not in self.subject.said],
            hidden=max(len(details(result).keys) - MOST_COLUMNS, 0),
            interactive=interactive,
        )

    def _origin(self) -> str:
        source = self.subject.origin
        return (
            f"Modelled: {source} with built-in names redefined"
            if details(self.result).built_in
            else f"Derived from {source}"
        )

    def _frame(self, table: str) -> pd.DataFrame:
        if table not in self._frames:
            self._frames[table] = details(self.result).frame(per_task=table == "task")
        return self._frames[table]

    def _unless_defined(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {
            name: column
            for name, column in columns.items()
            if name not in details(self.result).keys
        }

    def _noun(self, table: str) -> str:
        return self.subject.noun if table == "task" else table

    def _table(self, table: str) -> dict[str, Any]:
        frame, position = self._frame(table), self.position(table)
        labels = self._unless_defined(labelling(self.subject.shown)) if table == "task" else {}
        last_page = max(len(frame) - 1, 0) // PAGE_ROWS
        position.page = min(max(position.page, 0), last_page)
        start, stop = position.page * PAGE_ROWS, min((position.page + 1) * PAGE_ROWS, len(frame))
        rows = np.arange(start, stop)
        if position.sort in labels or position.sort in frame:
            key = (
                labels[position.sort][self.result.rows]
                if position.sort in labels
                else frame[position.sort].array
            )
            rows = sorted_page(key, start, stop, descending=position.descending)
        numbers = details(self.result).positions(rows) if table == "task" else rows
        columns = [_column(name, values[numbers]) for name, values in labels.items()]
        columns += self._columns(table, rows)
        charted = [column for column in columns if column.get("spread")]
        chart = next(
            (column for column in charted if column["name"] == position.sort),
            charted[-1] if charted else None,
        )
        return {
            "kind": table,
            "noun": self._noun(table),
            "columns": columns,
            "numbers": numbers.tolist(),
            "position": position,
            "start": start,
            "stop": stop,
            "total": len(frame),
            "last_page": last_page,
            "chart": chart,
        }

    def _columns(self, table: str, rows: Any) -> list[dict[str, Any]]:
        result, columns = self.result, []
        shown = list(details(result).keys)[-MOST_COLUMNS:]
        for label, series in self._frame(table).items():
            name = str(label)
            if name in details(result).keys and name not in shown:
                continue
            column = _column(name, series.array[rows])
            if name in details(result).keys:
                column |= {
                    "unit": result.units.get(name),
                    "coverage": details(result).coverage(name),
                }
                column["spread"] = None if column["is_text"] else details(result).spread(name)
            per_task, before = details(result).built_in.get(name, (None, np.zeros(0)))
            if per_task == (table == "task"):
                column["before"] = before[rows].tolist()
                column["change"] = change(series.to_numpy()[rows], before[rows]).tolist()
            columns.append(column)
        return columns

    def _changes(self) -> list[dict[str, Any]]:
        changes = []
        for name, (_, before) in list(details(self.result).built_in.items())[-MOST_COLUMNS:]:
            now, was = details(self.result).spread(name), Spread(before)
            changes.append(
                {"name": name, "now": now, "was": was, "change": float(change(now.mean, was.mean))}
            )
        return changes


def _column(name: str, values: Any) -> dict[str, Any]:
    is_text = not pd.api.types.is_numeric_dtype(values)
    cells = pd.Series(values).astype(object).tolist()
    if is_text:
        cells = [None if pd.isna(cell) else str(cell)[:MOST_CHARACTERS] for cell in cells]
    else:
        cells = [np.nan if pd.isna(cell) else cell for cell in cells]
    column = {"name": name, "is_text": is_text, "cells": cells, "unit": None, "coverage": None}
    return column | {"decimals": None if is_text else shared_decimals(cells)}
