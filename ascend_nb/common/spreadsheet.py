"""The one writer of tables. CSV and xlsx get the same cells, and text never becomes a formula.

A missing value is an empty cell, or the text ``missing``. NaN counts as missing, except where
``nan_at`` marks it as a recorded value: then it is "NaN". Infinities are "inf" and "-inf".
"""

import codecs
import io
import math
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ascend_nb.common.files import PathLike, as_path, os_errors, replacing
from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

XLSX_ROWS = 2**20 - 1
XLSX_COLUMNS = 2**14
XLSX_CHARACTERS = 2**15 - 1
_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits of a number
_NO_EXPONENT_FROM = 1e-4  # below it, repr and msgspec spell a float differently
_LOOKS_LIVE = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_NUMBERS = {float, int}
_BATCH_ROWS = 5_000
_IN_MEMORY_CELLS = 1_000_000
"""A cell takes about 180 bytes. A larger sheet goes through a temporary file."""

Value = str | bool | int | float
NanAt = Mapping[str, ArrayLike] | None
"""For some columns, a mask of the rows whose NaN is a value and not a gap."""


def guarded(text: Any) -> Any:
    is_live = isinstance(text, str) and _LOOKS_LIVE.match(text) and not _NEGATIVE.fullmatch(text)
    return f"'{text}" if is_live else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _LOOKS_LIVE.match(text) else text


def _plain(value: Any) -> Value:
    if type(value) is str and value.isascii():
        return value
    value = value.item() if isinstance(value, (np.number, np.bool_)) else value
    if isinstance(value, (int, float)):
        return value
    return str(value).encode(errors="backslashreplace").decode()


def _is_ordinary(size: Any) -> Any:
    """Whether a number of this size, or each of an array of them, needs no special spelling."""
    return ((size >= _NO_EXPONENT_FROM) & (size < _EXACT_BELOW)) | (size == 0)


def _columns(
    batch: pd.DataFrame, nan_at: Mapping[str, Any], cell: Callable[[Value], Any], missing: Any
) -> Iterator[list[Any]]:
    """Ordinary numbers stay as they are. Other values go through ``cell``, once if they repeat."""

    def convert(value: Any) -> Any:
        is_kept = type(value) in _NUMBERS and _is_ordinary(abs(value))
        return value if is_kept else cell(_plain(value))

    # True equals 1, so each type has a cache of its own.
    cached: dict[object, Callable[[Any], Any]] = defaultdict(lambda: cache(convert))

    def of_any_type(value: Any) -> Any:
        return (cached[str] if type(value) is str else convert)(value)

    for name, column in batch.items():
        cells, is_absent = column.to_numpy(object, copy=True), column.isna().to_numpy()
        others = ~is_absent
        if column.dtype.kind in "fiu":
            others &= ~_is_ordinary(np.abs(column.to_numpy(float, na_value=np.nan)))
        each = of_any_type if column.dtype == object else cached[column.dtype]
        cells[others] = np.fromiter(map(each, cells[others]), object)
        cells[is_absent] = np.fromiter([missing], object)
        cells[is_absent & nan_at.get(str(name), False)] = np.fromiter([cell(math.nan)], object)
        yield cells.tolist()


def _rows(
    frame: pd.DataFrame, nan_at: NanAt, cell: Callable[[Value], Any], missing: Any
) -> Generator[Iterable[tuple[Any, ...]], None, None]:
    """The header, and then the rows in batches."""
    yield [tuple(cell(_plain(str(name))) for name in frame.columns)]
    masks = {name: np.asarray(mask, bool) for name, mask in (nan_at or {}).items()}
    with progress(tr("Writing the table"), len(frame), tr("rows")) as advance:
        for top in range(0, len(frame), _BATCH_ROWS):
            batch = frame.iloc[top : top + _BATCH_ROWS]
            own = {name: mask[top : top + _BATCH_ROWS] for name, mask in masks.items()}
            yield zip(*_columns(batch, own, cell, missing), strict=True)
            advance(len(batch))


def _field(text: str) -> msgspec.Raw:
    return msgspec.Raw('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text)


def _csv_cell(value: Value) -> msgspec.Raw:
    if isinstance(value, str):
        return _field(guarded(value))
    return msgspec.Raw("NaN" if value != value else repr(value))


def _csv_parts(frame: pd.DataFrame, missing: str, nan_at: NanAt) -> Generator[bytes, None, None]:
    """The file in pieces, as UTF-8.

    A row is a JSON array without its brackets, since msgspec prints floats ten times as fast as
    Python does. Readers skip an empty line, so a row of one empty cell gets quotes.
    """
    with closing(_rows(frame, nan_at, _csv_cell, _field(missing))) as batches:
        for rows in batches:
            lines = [line[1:-1] or b'""' for line in map(msgspec.json.encode, rows)]
            # An unbuffered stream reports a full disk only on the write after it fills.
            yield from (b"\r\n".join(lines), b"\r\n" * bool(lines))


def write_csv(frame: pd.DataFrame, file: IO[str], missing: str = "", nan_at: NanAt = None) -> None:
    """Write to an open stream. A file or a download is made from ``csv_bytes``."""
    with closing(_csv_parts(frame, missing, nan_at)) as parts:
        file.writelines(map(bytes.decode, parts))


def csv_bytes(frame: pd.DataFrame, missing: str = "", nan_at: NanAt = None) -> bytes:
    """UTF-8, with the BOM that Excel needs if any text is not ASCII."""
    data = b"".join(_csv_parts(frame, missing, nan_at))
    return data if data.isascii() else codecs.BOM_UTF8 + data


class _Header(str):
    """A key that equals only itself, so that two columns of one name both stay in a record."""

    __hash__, __eq__ = object.__hash__, object.__eq__


def _xlsx_cell(value: Value) -> Value:
    if isinstance(value, int):
        return value if abs(value) < _EXACT_BELOW else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else "NaN" if math.isnan(value) else str(value)
    if len(value) > XLSX_CHARACTERS:
        raise AscendError(
            tr(
                "A worksheet's cell holds {limit:,} characters, and the text that starts "
                "{start!r} has {count:,}. Write CSV.",
                limit=XLSX_CHARACTERS,
                start=value[:30],
                count=len(value),
            )
        )
    return value


def _may_share_strings(frame: pd.DataFrame) -> bool:
    """Sharing keeps the sheet in memory. The library then takes text in <r> tags for markup."""
    if frame.size > _IN_MEMORY_CELLS:
        return False
    texts = chain(frame.columns, frame.select_dtypes(exclude="number").to_numpy(object).flat)
    return not any(str(text).startswith("<r>") for text in texts)


def xlsx_bytes(frame: pd.DataFrame, sheet: str, missing: str = "", nan_at: NanAt = None) -> bytes:
    """Text stays text. So does a number that a worksheet cannot hold exactly."""
    from rustpy_xlsxwriter import write_worksheet

    if len(frame) > XLSX_ROWS or frame.shape[1] > XLSX_COLUMNS:
        raise AscendError(
            tr(
                "A worksheet holds {most_rows:,} rows and {most_columns:,} columns, and this table "
                "has {rows:,} and {columns:,}. Write CSV.",
                most_rows=XLSX_ROWS,
                most_columns=XLSX_COLUMNS,
                rows=len(frame),
                columns=frame.shape[1],
            )
        )
    with closing(_rows(frame, nan_at, _xlsx_cell, missing or None)) as batches:
        rows = chain.from_iterable(batches)
        header = [*map(_Header, next(rows))]
        if frame.empty:  # the library takes the header from the first record
            rows = chain([(None,) * len(header)])
        records = (dict(zip(header, row, strict=True)) for row in rows)
        stream, is_shared = io.BytesIO(), _may_share_strings(frame)
        try:
            write_worksheet(records, stream, sheet_name=sheet, dedupe_strings=is_shared)
        except BaseException as error:  # the library panics if it cannot write its temporary file
            if code := re.search(r"Os \{ code: (\d+)", str(error)):
                with os_errors("write", Path(tempfile.gettempdir())):
                    raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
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
