"""The one table: sorting, pages, bars, row selection, and an export of what is on screen.

A template adds the columns and then draws it:

    {% set table = screen.table("hotspots", frame) %}
    {{ table.column("calls", "Calls", show="count") }}
    {% call(row) table.column("share", "Share", bar=true) %}{{ row.share | share }}{% endcall %}
    {{ table.draw() }}

A ``call`` block runs when the table is drawn, so one that uses a loop's variable goes in a macro.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ascend_nb.common.spreadsheet import NanAt, table_bytes
from ascend_nb.formula.api import Positions, sorted_page
from ascend_nb.views.numbers import digits, missing, shared_decimals
from ascend_nb.views.templates import FILTERS, templates

render = templates(__package__)
Source = pd.DataFrame | Mapping[str, Any]
"""Columns of one length. Each needs only ``len`` and indexing by an array of positions."""
Row = dict[str, Any]
MOST_CHARACTERS = 300


@dataclass
class Position:
    """Where the user is in one table. ``followed`` is the selected row that it last turned to."""

    sort: str | None = None
    descending: bool = False
    page: int = 0
    followed: int | None = None


@dataclass(frozen=True)
class Column:
    name: str
    title: str
    is_text: bool
    show: Callable[[Any], Any] | None
    cell: Callable[[Row], Any] | None
    full_bar: float | None
    unit: str
    note: str
    hint: str
    css: str
    is_link: bool
    starts_ascending: bool


@dataclass
class Table:
    """Made by ``Screen.table``. With no ``page_rows``, it shows every row and has no footer.

    ``noun`` is the English word for a row, as listed in nouns.py. ``label`` is the table's
    translated name for screen readers. By default it is ``name`` as words, through ``tr``.
    ``exported`` gives the frame to export for some rows, in place of the source's columns, and
    ``formats`` are the kinds of file on offer. ``nan_at`` marks the rows of some columns where
    NaN is a real value, so that a file can tell it from a missing one.
    """

    name: str
    source: Source
    position: Position
    link: Callable[[str, str], dict[str, str]]
    interactive: bool
    page_rows: int | None
    noun: str = ""
    label: str = ""
    css: str = ""
    exported: Callable[[Positions], pd.DataFrame] | None = None
    formats: tuple[str, ...] = ("csv",)
    nan_at: NanAt = None
    columns: list[Column] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._data: dict[str, Any] = {
            str(name): column.array if isinstance(column, pd.Series) else column
            for name, column in self.source.items()
        }
        self.size = len(next(iter(self._data.values()), ()))
        self._target: Callable[[Row], tuple[str, str] | None] = lambda _: None
        self._current = np.zeros(0, np.intp)
        self._decimals: dict[str, int | None] = {}

    def column(
        self,
        name: str,
        title: str | None = None,
        *,
        show: str | Callable[[Any], Any] | None = None,
        bar: bool | float = False,
        unit: str = "",
        note: str = "",
        hint: str = "",
        css: str = "",
        link: bool = False,
        least_first: bool = False,
        caller: Callable[[Row], Any] | None = None,
    ) -> str:
        """Add one of the source's columns. It gives "", so that a template can call it in place.

        A cell is the body of the ``call`` block, or else the value through ``show``, which may
        name a filter. ``bar`` is the value of a full bar, or True for the column's largest.
        ``note`` stands under the title. ``css`` takes the classes of table.css, less "anb-".
        The ``link`` column holds the control that selects a row. ``least_first`` is for numbers
        whose smallest matter most, so that sorting starts with them.
        """
        values = self._data[name]
        is_text = not pd.api.types.is_numeric_dtype(values[np.zeros(0, np.intp)])
        full = _largest(values) if bar is True else float(bar) or None
        words = " ".join(f"anb-{word}" for word in ["left"] * is_text + css.split())
        shown = FILTERS[show] if isinstance(show, str) else show
        title = name if title is None else title
        rises = is_text or least_first
        self.columns.append(
            Column(name, title, is_text, shown, caller, full, unit, note, hint, words, link, rises)
        )
        return ""

    def select(
        self,
        target: Callable[[Row], tuple[str, str] | None],
        current: Any = (),
        *,
        follow: bool = True,
    ) -> str:
        """A click on a row sends its ``target``: an action and a value.

        ``current`` is a mask of the selected rows. With ``follow``, the table turns to them when
        they change.
        """
        self._target, self._current = target, np.flatnonzero(np.asarray(current, bool))
        if len(self._current) and not follow:
            self.position.followed = int(self._current[0])
        return ""

    def sort_by(self, name: str) -> None:
        """Numbers start with the greatest and text with A. The third click restores the order."""
        place = self.position
        rises = next(column.starts_ascending for column in self.columns if column.name == name)
        if place.sort != name:
            place.sort, place.descending = name, not rises
        elif place.descending != rises:
            place.descending = rises
        else:
            place.sort, place.descending = None, False
        place.page = 0

    def _ordered(self, start: int, stop: int) -> Positions:
        if self.position.sort not in self._data:
            return np.arange(start, min(stop, self.size))
        keys = self._data[self.position.sort][:]
        return sorted_page(keys, start, stop, descending=self.position.descending)

    def export(self) -> pd.DataFrame:
        """The rows of every page, in the order on screen. Whole numbers are integers."""
        rows = self._ordered(0, self.size)
        if self.exported:
            frame = self.exported(rows)
        else:
            frame = pd.DataFrame({name: column[rows] for name, column in self._data.items()})
        return frame.apply(_whole_as_integers) if len(frame) else frame

    def file(self, kind: str) -> bytes:
        """``export`` as a "csv" or an "xlsx" file."""
        frame, rows = self.export(), self._ordered(0, self.size)
        marks = {name: np.asarray(mask)[rows] for name, mask in (self.nan_at or {}).items()}
        return table_bytes(frame, kind, self.name, marks)

    def _place(self) -> tuple[int, int]:
        """The first row on show, and the number of the last page."""
        place, rows = self.position, self.page_rows or max(self.size, 1)
        first = int(self._current[0]) if len(self._current) else None
        if first is not None and first != place.followed:
            pages = np.flatnonzero(np.isin(self._ordered(0, self.size), self._current)) // rows
            place.page = place.page if place.page in pages else int(pages[0])
        last = max(self.size - 1, 0) // rows
        place.page, place.followed = min(max(place.page, 0), last), first
        return place.page * rows, last

    def value(self, name: str, row: Row) -> Markup:
        """A cell as it is with no ``show``. Numbers share their decimals down the page."""
        if pd.isna(value := row[name]):
            return missing()
        if name in self._decimals:
            number = digits(value, decimals=self._decimals[name])
            return Markup('<span class="anb-number">{}</span>').format(number)
        text = str(value)[:MOST_CHARACTERS]
        return Markup('<span class="anb-text" title="{0}">{0}</span>').format(text)

    def _cell(self, column: Column, row: Row) -> Any:
        if column.cell:
            return column.cell(row)
        if column.show and not pd.isna(row[column.name]):
            return column.show(row[column.name])
        return self.value(column.name, row)

    def page(self) -> list[tuple[list[tuple[Column, Any, float | None]], dict[str, str], bool]]:
        """For each row on show: its columns, cells and bars; its link; whether it is selected."""
        start, _ = self._place()
        picks = self._ordered(start, start + (self.page_rows or self.size))
        cells = {name: _plain(column[picks]) for name, column in self._data.items()}
        numeric = (column.name for column in self.columns if not column.is_text)
        self._decimals = {name: shared_decimals(cells[name]) for name in numeric}
        rows = []
        for at, is_current in enumerate(np.isin(picks, self._current)):
            row = {name: values[at] for name, values in cells.items()}
            target = self._target(row)
            shown = [(each, self._cell(each, row), _bar(each, row)) for each in self.columns]
            rows.append((shown, self.link(*target) if target else {}, is_current))
        return rows

    def draw(self) -> Markup:
        start, last = self._place()
        return render("table", table=self, rows=self.page(), start=start, last=last)


def _plain(values: Any) -> list[Any]:
    """Python's own values, with NaN for every kind of missing."""
    return [np.nan if cell is None or cell is pd.NA else cell for cell in values.tolist()]


def _largest(values: Any) -> float:
    sizes = np.abs(pd.Series(values[:], copy=False).to_numpy(np.float64, na_value=np.nan))
    return float(np.fmax.reduce(sizes, initial=0)) or 1.0


def _bar(column: Column, row: Row) -> float | None:
    """The bar's length, from -1 to 1."""
    if column.full_bar is None:
        return None
    return float(np.clip(np.nan_to_num(row[column.name] / column.full_bar), -1, 1))


def _whole_as_integers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind != "f":
        return column
    known = column.dropna()
    is_whole = ((known.abs() < 2**53) & (known == known.round())).all()
    return column.astype("Int64") if is_whole else column
