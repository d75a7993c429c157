"""The view of a formula's result: figures, tables and a histogram."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ascend_nb.common.numbers import share_text
from ascend_nb.formula import Result
from ascend_nb.formula.api import Positions, Spread, change, details
from ascend_nb.locale import tr
from ascend_nb.views.nouns import count_of
from ascend_nb.views.screen import Screen
from ascend_nb.views.table import Table
from ascend_nb.views.templates import templates

render = templates(__package__)
MOST_COLUMNS = 30
_NUMBER, _BUILT_IN = "#", "built-in "


@dataclass(frozen=True)
class Subject:
    """What formulas run over: the word for a row, the name of the table and where it came from.

    ``noun`` is in English, and ``origin`` is a translated label. ``shown`` are the columns that
    identify a row, and ``exported`` gives those of an export for some rows. ``said`` are the notes
    that the editor shows elsewhere.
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


@dataclass(frozen=True)
class _Lazy:
    """A column that is computed only for the rows that are asked for."""

    size: int
    pick: Callable[[Positions], Any]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: Positions | slice) -> Any:
        return self.pick(np.arange(self.size)[rows] if isinstance(rows, slice) else rows)


class ResultsView:
    def __init__(self, subject: Subject, result: Result) -> None:
        self._subject, self._result, self._details = subject, result, details(result)
        self._names = list(self._details.keys)[-MOST_COLUMNS:]
        per_task = dict.fromkeys(map(self._details.is_per_task, reversed(self._details.keys)))
        self._frames = {kind: self._details.frame(per_task=kind) for kind in per_task}

    def html(self, screen: Screen) -> Markup:
        found = self._details
        tables = {per_task: self._table(screen, per_task) for per_task in self._frames}
        single = None if found.evaluator.groups.keys else tables.pop(False, None)
        return render(
            "results",
            single=single,
            tables=[(table, self._charted(table)) for table in tables.values()],
            changes=self._changes(),
            over=count_of(found.evaluator.size, self._subject.noun),
            source=self._subject.origin,
            is_modelled=bool(found.built_in),
            notes=[note for note in self._result.notes if note not in self._subject.said],
            hidden=len(found.keys) - len(self._names),
        )

    def _table(self, screen: Screen, per_task: bool) -> Table:
        found, frame = self._details, self._frames[per_task]
        labels = self._labels(len(frame)) if per_task else {}
        befores = {
            _BUILT_IN + name: before
            for name, (is_per_task, before) in found.built_in.items()
            if is_per_task == per_task
        }
        noun = self._subject.noun if per_task else "group"
        table = screen.table(
            f"per_{noun.replace(' ', '_')}",
            {**labels, **{str(name): column for name, column in frame.items()}, **befores},
            noun=noun,
            label=tr("Formula results") if per_task else tr("Formula results by group"),
            exported=partial(self._exported, per_task),
        )
        for name in labels:
            hint = tr("The row number in {table}", table=self._subject.table) * (name == _NUMBER)
            table.column(name, hint=hint, css="row" if hint else "label")
        for name in map(str, frame):
            if name in self._names:
                self._add_definition(table, name)
            elif name not in found.keys:
                table.column(name, css="label")
        return table

    def _labels(self, size: int) -> dict[str, _Lazy]:
        positions = self._details.positions
        shown = self._unless_defined(labelling(self._subject.shown))
        picks = {name: partial(_at, column, positions) for name, column in shown.items()}
        return {name: _Lazy(size, pick) for name, pick in ({_NUMBER: positions} | picks).items()}

    def _add_definition(self, table: Table, name: str) -> None:
        known, share = self._details.coverage(name)
        note = ""
        if known < self._details.evaluator.size:
            count = count_of(known, self._subject.noun)
            note = (
                tr("known on {count}", count=count)
                if np.isnan(share)
                else tr("known on {count}, {share} of time", count=count, share=share_text(share))
            )
        spread = self._spread(table, name)
        table.column(
            name,
            unit=self._result.units.get(name) or "",
            note=note,
            bar=bool(spread) and spread.largest,
            caller=partial(_with_built_in, table, name)
            if _BUILT_IN + name in table.source
            else None,
        )

    def _spread(self, table: Table, name: str) -> Any:
        is_number = name in self._names and pd.api.types.is_numeric_dtype(table.source[name])
        return is_number and self._details.spread(name)

    def _charted(self, table: Table) -> Any:
        """The column that the table is sorted by, or else its last, with its spread."""
        found = [(each, self._spread(table, each.name)) for each in reversed(table.columns)]
        found.sort(key=lambda pair: pair[0].name != table.position.sort)
        return next((pair for pair in found if pair[1]), (None, None))

    def _exported(self, per_task: bool, rows: Positions) -> pd.DataFrame:
        labels = self._subject.exported(self._details.positions(rows)) if per_task else {}
        own = {name: column.array[rows] for name, column in self._frames[per_task].items()}
        frame = pd.DataFrame(self._unless_defined(labels) | own)
        return frame.rename(columns=self._details.headers)

    def _unless_defined(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in columns.items() if name not in self._details.keys}

    def _changes(self) -> list[dict[str, Any]]:
        changes = []
        for name, (_, before) in list(self._details.built_in.items())[-MOST_COLUMNS:]:
            now, was = self._details.spread(name), Spread(before)
            relative = float(change(now.mean, was.mean))
            changes.append({"name": name, "now": now, "was": was, "change": relative})
        return changes


def _at(column: Any, positions: Callable[[Positions], Positions], rows: Positions) -> Any:
    return column[positions(rows)]


def _with_built_in(table: Table, name: str, row: dict[str, Any]) -> Markup:
    now, before = row[name], row[_BUILT_IN + name]
    if now == before or (np.isnan(now) and np.isnan(before)):
        return table.value(name, row)
    return table.value(name, row) + render("built_in", before=before, change=change(now, before))
