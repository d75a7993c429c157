"""The one writer of tables. CSV and xlsx get the same cells, and text never becomes a formula.

A missing value is an empty cell, or the text ``missing``. NaN counts as missing, except where
``nan_at`` marks it as a recorded value: then it is "NaN". Infinities are "inf" and "-inf".
"""

import io
import math
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ascend_nb.common.files import PathLike, as_path, replacing
from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

XLSX_ROWS = 2**20 - 1
XLSX_COLUMNS = 2**14
XLSX_CHARACTERS = 2**15 - 1
_EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number
_LOOKS_LIVE = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_PART_ROWS = 10_000

Value = str | bool | int | float
NanAt = Mapping[str, ArrayLike] | None
"""For some columns, a mask of the rows whose NaN is a value and not a gap."""


def guarded(text: Any) -> Any:
    is_live = isinstance(text, str) and _LOOKS_LIVE.match(text) and not _NEGATIVE.fullmatch(text)
    return f"'{text}" if is_live else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _LOOKS_LIVE.match(text) else text


def _plain(value: Any) -> Value:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, bool | int | float):
        return value
    return str(value).encode(errors="backslashreplace").decode()


def _encoded(
    column: "pd.Series[Any]",
    nan_at: ArrayLike | None,
    cell: Callable[[Value], str],
    missing: str,
) -> list[str]:
    """Each cell in the file's own syntax. ``cell`` encodes all but ordinary numbers."""
    absent = column.isna().to_numpy()
    if column.dtype.kind in "iuf":
        values = column.to_numpy(f"{column.dtype.kind}8", na_value=0)
        # In this range msgspec prints the same digits as repr, and ten times as fast.
        sizes = np.abs(values, dtype=float)
        is_ordinary = (values == 0) | ((sizes >= 1e-4) & (sizes < _EXACT_BELOW))
        cells = np.array(msgspec.json.encode(values.tolist())[1:-1].decode().split(","), object)
        cells[~is_ordinary] = [*map(cell, values[~is_ordinary].tolist())]
    elif pd.api.types.infer_dtype(column) in ("string", "categorical", "boolean"):
        codes, labels = pd.factorize(column)
        cells = np.array([*map(cell, map(_plain, labels.tolist())), ""], object)[codes]
    else:
        cells = np.array([cell(_plain(value)) for value in column], object)
    cells[absent] = missing
    if nan_at is not None:
        cells[absent & np.asarray(nan_at, bool)] = cell(math.nan)
    encoded: list[str] = cells.tolist()
    return encoded


def _parts(frame: pd.DataFrame, nan_at: NanAt) -> Generator[list[tuple[Any, Any]], None, None]:
    """Some rows at a time: each column, with its mask from ``nan_at``."""
    masks = {name: np.asarray(mask) for name, mask in (nan_at or {}).items()}
    with progress(tr("Writing the table"), len(frame), tr("rows")) as advance:
        for top in range(0, len(frame), _PART_ROWS):
            part = frame.iloc[(rows := slice(top, top + _PART_ROWS))]
            own = {name: mask[rows] for name, mask in masks.items()}
            yield [(column, own.get(str(name))) for name, column in part.items()]
            advance(len(part))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _csv_cell(value: Value) -> str:
    if isinstance(value, str):
        return _quoted(guarded(value))
    return "NaN" if value != value else repr(value)


def write_csv(frame: pd.DataFrame, file: IO[str], missing: str = "", nan_at: NanAt = None) -> None:
    """Write to an open stream. A file or a download is made from ``csv_bytes``."""

    def write(rows: Iterable[Iterable[str]]) -> None:
        # Readers skip an empty line, so a row of one empty cell needs quotes.
        file.writelines((line or '""') + "\r\n" for line in map(",".join, rows))

    write([[_csv_cell(_plain(str(name))) for name in frame.columns]])
    with closing(_parts(frame, nan_at)) as parts:
        for part in parts:
            write(
                zip(*(_encoded(*each, _csv_cell, _quoted(missing)) for each in part), strict=True)
            )


def _cells(column: "pd.Series[Any]", nan_at: ArrayLike | None, *, guard: bool) -> Any:
    """Python's own values, with None where one is missing."""

    def cell(value: Any) -> Any:
        return guarded(_plain(value)) if guard else _plain(value)

    cells = np.empty(len(column), object)
    if column.dtype.kind in "biuf":
        cells[:] = column.to_numpy(object)
    elif pd.api.types.infer_dtype(column) in ("string", "categorical"):
        codes, labels = pd.factorize(column)
        cells[:] = np.array([*map(cell, labels), None], object)[codes]
    else:
        cells[:] = [cell(value) for value in column]
    absent = column.isna().to_numpy()
    cells[absent] = None
    if nan_at is not None:
        cells[absent & np.asarray(nan_at, bool)] = math.nan
    return cells


def _columns(frame: pd.DataFrame, nan_at: NanAt, *, guard: bool) -> list[Any]:
    marks = nan_at or {}
    return [_cells(column, marks.get(str(name)), guard=guard) for name, column in frame.items()]


def csv_bytes(frame: pd.DataFrame, missing: str = "", nan_at: NanAt = None) -> bytes:
    """UTF-8, with the BOM that Excel needs if any text is not ASCII."""
    write_csv(frame, stream := io.StringIO(newline=""), missing, nan_at)
    text = stream.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def xlsx_bytes(frame: pd.DataFrame, sheet: str, missing: str = "", nan_at: NanAt = None) -> bytes:
    """Text stays text. So does a number that a worksheet cannot hold exactly."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    for count, most, what in (
        (len(frame), XLSX_ROWS, "rows"),
        (frame.shape[1], XLSX_COLUMNS, "columns"),
    ):
        if count > most:
            raise AscendError(
                f"A worksheet holds {most:,} {what}, and there are {count:,}. Write CSV."
            )

    def typed(text: str, kind: str) -> Any:
        if len(text) > XLSX_CHARACTERS:
            raise AscendError(
                f"A worksheet's cell holds {XLSX_CHARACTERS:,} characters, and the text that "
                f"starts {text[:30]!r} has {len(text):,}. Write CSV."
            )
        made = WriteOnlyCell(page, text)
        made.data_type = kind
        return made

    def cell(value: Any) -> Any:
        if value is None:
            return missing or None
        if isinstance(value, str):
            return typed(_NEEDS_ESCAPE.sub(lambda c: f"_x{ord(c[0]):04X}_", value), "s")
        if isinstance(value, int):
            return value if abs(value) < _EXACT_BELOW else str(value)
        if not math.isfinite(value):
            return "NaN" if math.isnan(value) else str(value)
        return typed(repr(value), "n")  # openpyxl would print 16 digits, and a float needs 17

    book = Workbook(write_only=True)
    page: Any = book.create_sheet(sheet)
    try:
        page.append([cell(_plain(str(name))) for name in frame.columns])
        for row in zip(*_columns(frame, nan_at, guard=False), strict=True):
            page.append([cell(value) for value in row])
        book.save(stream := io.BytesIO())
    except BaseException:
        # Left open, openpyxl's scratch file prints a traceback when it is collected.
        for finish in ("close", "cleanup"):
            with suppress(Exception):
                page._rows.close()
            with suppress(Exception):
                getattr(page._writer, finish)()
        raise
    return stream.getvalue()


def table_bytes(frame: pd.DataFrame, kind: str, sheet: str, nan_at: NanAt = None) -> bytes:
    """A download of the kind "csv" or "xlsx"."""
    return xlsx_bytes(frame, sheet, "", nan_at) if kind == "xlsx" else csv_bytes(frame, "", nan_at)


def table_file(path: PathLike) -> Path:
    """The path, if its name tells the format."""
    file = as_path(path)
    if file.suffix.lower() not in (".csv", ".xlsx"):
        raise AscendError(
            tr("Cannot tell the format of {file}. End it in .csv or .xlsx.", file=file.name)
        )
    return file


def write_table(
    frame: pd.DataFrame, path: Path, *, sheet: str, missing: str = "", nan_at: NanAt = None
) -> None:
    """Write a workbook if the name ends in .xlsx, and otherwise CSV."""
    with replacing(path) as scratch:
        if path.suffix.lower() == ".xlsx":
            scratch.write_bytes(xlsx_bytes(frame, sheet, missing, nan_at))
        else:
            scratch.write_bytes(csv_bytes(frame, missing, nan_at))
