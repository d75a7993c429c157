"""The smaller tables of the profilers, each read whole into a DataFrame."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr, trn
from ascend_nb.profile import table as task_table
from ascend_nb.profile.readers.export import cells, grid, headers
from ascend_nb.profile.readers.export.added_rows import summary_rows
from ascend_nb.profile.table import TaskTable, categorical, fixed_columns, plain_header


@dataclass(frozen=True)
class Form:
    """A kind of table. Its fields name headers as ``plain_header`` spells them.

    ``what`` is the ``marked`` sentence that a file is not such a table. ``times`` are times of day
    in µs. They are read as exact nanoseconds, or NO_START.
    """

    fits: Callable[[set[str]], bool]
    texts: set[str]
    what: str
    times: Collection[str] = ()

    def is_header(self, row: list[str]) -> bool:
        return self.fits({plain_header(headers.in_microseconds(cell)[0]) for cell in row})

    def kinds(self, row: list[str]) -> list[str]:
        kinds = dict.fromkeys(self.texts, "text") | dict.fromkeys(self.times, "start")
        return [kinds.get(plain_header(cell), "number") for cell in row]


def read(file: Path, form: Form, notes: list[str]) -> pd.DataFrame:
    """Numbers, or text where a column holds no number. A row's index is its line in the file."""
    with grid.reading(file), grid.opened(file, form, careful=True) as found:
        chunks = [chunk[grid.filled_rows(chunk)] for chunk in found.chunks]
    rows, columns = pd.concat(chunks), dict[str, Any]()
    notes += found.notes
    notes += grid.ragged(file.name, found)
    if found.ragged_lines and rows.empty:
        raise AscendError(
            tr(
                "Cannot read {file}. It is truncated or damaged. {reason}",
                file=file.name,
                reason=notes.pop(),
            )
        )
    for at, (header, kind) in enumerate(zip(found.headers, form.kinds(found.headers), strict=True)):
        if kind == "start":
            columns.setdefault(header, found.notation.start_ns(rows[at], 3))
            continue
        numbers, wrong = found.notation.numbers(rows[at], header)
        name = header
        is_measure = "(" in header or plain_header(header).startswith(("aic", "aiv", "execution"))
        if kind == "text" or (wrong.any() and np.isnan(numbers).all() and not is_measure):
            labels, codes = cells.factorized(rows[at])
            column: Any = np.asarray(cells.text([*map(str, labels)], codes), object)
        else:
            column = numbers
            notes += grid.misread(file.name, {header: rows.index[wrong].tolist()})
            in_us, power = headers.in_microseconds(header)
            name, column = in_us, headers.scaled(numbers, power)
        if header or not pd.isna(column).all():
            columns.setdefault(name or f"column {at + 1}", column)
    return pd.DataFrame(columns, index=rows.index)


def renamed(frame: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The frame with these names for its plain headers. The first column of a name is kept."""
    frame = frame.rename(columns=lambda header: names.get(plain_header(header), header))
    return frame.loc[:, ~frame.columns.duplicated()]


def timed(frame: pd.DataFrame, time: str, file: Path, notes: list[str]) -> pd.DataFrame:
    """The rows that have a time in that column, without any totals that someone added."""
    if untimed := frame.index[~(frame[time] >= 0)].tolist():
        notes.append(
            trn(
                "Left out {n:,} row of {file} with no time: line {lines}.",
                "Left out {n:,} rows of {file} with no time: line {lines}.",
                len(untimed),
                file=file.name,
                lines=listing(untimed),
            )
        )
    frame = frame[frame[time] >= 0]
    texts = {n: own.to_numpy() for n, own in frame.items() if own.dtype.kind not in "iuf"}
    labels = [texts.pop(name) for name in ("name", "type") if name in texts]
    is_added = summary_rows(labels, list(texts.values()), frame[time].to_numpy())
    if lines := frame.index[is_added].tolist():
        notes.append(
            tr(
                "Left out the totals or averages on line {lines} of {file}.",
                lines=listing(lines),
                file=file.name,
            )
        )
    return frame[~is_added]


def for_users(frame: pd.DataFrame, integers: tuple[str, ...] = ()) -> pd.DataFrame:
    """A named table from what ``read`` gave: rows numbered from 0, and whole numbers as such."""
    columns = {
        name: task_table.for_users(own.to_numpy(), integer=name in integers)
        for name, own in frame.items()
    }
    return pd.DataFrame(columns)


def table(frame: pd.DataFrame) -> TaskTable:
    """Columns with a fixed column's name and kind are that column, and the others are extras.

    ``start_ns`` has its kind if it was among the form's ``times``. Rows that lack it are first left
    out by ``timed``.
    """
    parts: dict[str, Any] = {"columns": {}, "extras": {}}
    for name, series in frame.items():
        kind = fixed_columns().get(str(name), {}).get("kind")
        if kind == "start" and series.dtype == np.int64:
            assert (series >= 0).all(), "timed has left out the rows that lack it"
            parts["columns"][name] = series.to_numpy()
            continue
        is_number = series.dtype.kind in "iuf" or series.isna().all()
        column: Any = series.to_numpy(np.float64, na_value=np.nan) if is_number else None
        if kind == "text" or not is_number:
            codes, labels = pd.factorize(series)
            column = categorical([str(label) for label in labels], codes)
        is_fixed = kind == "text" or (is_number and kind in ("integer", "number"))
        parts["columns" if is_fixed else "extras"][name] = column
    return TaskTable(**parts).in_start_order()
