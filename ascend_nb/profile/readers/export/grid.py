"""From a CSV or xlsx file to a grid of cells under a header."""

import csv
import io
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TextIO

import numpy as np
import pandas as pd

from ascend_nb.common.archive import is_workbook
from ascend_nb.common.files import encoding_of, is_database, os_errors
from ascend_nb.common.progress import Advance, progress
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr, trn
from ascend_nb.profile.readers.export import workbook
from ascend_nb.profile.readers.export.cells import ABSENT, START_WIDTH, Notation
from ascend_nb.profile.readers.reader import OtherFormatError

MAX_BYTES = 8 * 2**30
MAX_COLUMNS = 1_000
_HEADER_WITHIN_LINES = 100
_LONGEST_LINE = 2**20
_SAMPLE_ROWS = 200
_PIECE_BYTES = 2**17  # few enough to be checked within the processor's cache
_BLOCK_BYTES = 8 * 2**20  # enough to pay for setting a parser up
_THREADS = 2  # each takes about eight times its block in memory


class Form(Protocol):
    """A kind of table. ``what`` is the ``marked`` sentence that a file is not such a table."""

    @property
    def what(self) -> str: ...

    def is_header(self, row: list[str]) -> bool: ...

    def kinds(self, row: list[str]) -> list[str]:
        """For the header, each column's kind: 'start', 'number' or 'text'."""


@dataclass
class Grid:
    """Chunks of rows, with numbered columns. A row's index is its line in the file."""

    headers: list[str]
    notation: Notation
    chunks: Iterator[pd.DataFrame]
    ragged_lines: list[int]
    expected_rows: int
    notes: list[str]


class RaggedError(Exception):
    """Some row may have too few or too many fields."""


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong."""
    with os_errors("read", file):
        try:
            yield
        except AscendError as error:
            raise type(error)(
                tr("Cannot read {file}. {reason}", file=file.name, reason=error)
            ) from None
        except csv.Error as error:
            raise AscendError(
                tr("Cannot read {file}. It is not valid CSV: {error}.", file=file.name, error=error)
            ) from None


def ragged(name: str, found: Grid) -> list[str]:
    """A note on the rows whose fields do not match the header, if there are any."""
    note = trn(
        "Left out {n:,} row of {file} with too few or too many fields (the header has {width}): "
        "line {lines}.",
        "Left out {n:,} rows of {file} with too few or too many fields (the header has {width}): "
        "line {lines}.",
        len(found.ragged_lines),
        file=name,
        width=len(found.headers),
        lines=listing(found.ragged_lines),
    )
    return [note] if found.ragged_lines else []


def misread(name: str, lines_by_header: dict[str, list[int]]) -> list[str]:
    return [
        tr(
            "{header} is not a number on line {lines} of {file}, and is missing there.",
            header=header,
            lines=listing(lines),
            file=name,
        )
        for header, lines in lines_by_header.items()
        if lines
    ]


@contextmanager
def opened(file: Path, form: Form, *, careful: bool) -> Iterator[Grid]:
    """The quick way raises RaggedError where only the ``careful`` way can tell what a row holds."""
    size = file.stat().st_size
    if not 0 < size <= MAX_BYTES:
        raise AscendError(
            tr("It is past the limit of {size} GiB.", size=MAX_BYTES >> 30)
            if size
            else tr("It is empty, so it holds no tasks.")
        )
    notes: list[str] = []
    uneven: list[int] = []
    title = tr("Reading {file}", file=file.name[:30])
    with _as_text(file, form, notes) as (text, width), workbook.scratch() as spare:
        headers, delimiter, line = _header(text, form)
        careful |= text.newlines not in ("\n", "\r\n")  # blocks are cut after a line feed
        if careful and width != len(headers):
            rows = _whole_rows(_lines(text, title), delimiter, len(headers), line, uneven)
            csv.writer(spare, delimiter=delimiter).writerows(rows)
            (text := spare).seek(0)
        elif text.encoding != spare.encoding:
            spare.writelines(_lines(text, title))
            (text := spare).seek(0)
        wanted, top, size = form.kinds(headers), text.tell(), _size(text)
        sample = list(islice(csv.reader(text, delimiter=delimiter), _SAMPLE_ROWS))
        is_number = [kind == "number" for kind in wanted]
        cells = dict.fromkeys(chain.from_iterable(compress(row, is_number) for row in sample))
        notation = Notation.of([*cells], semicolons=delimiter == ";")
        text.seek(top)
        # From this row pandas learns the table's full width, and that its text is not numbers.
        front = delimiter.join(["N/A"] * len(wanted) + [""] * (not careful))
        parse = partial(_parsed, delimiter, notation, _dtypes(wanted, sample, size), careful)
        with progress(title, size) as advance:
            blocks = _blocks(text.buffer, front, careful, advance)
            with closing(_chunks(blocks, parse, line + 1)) as chunks:
                yield Grid(headers, notation, chunks, uneven, _expected_rows(sample, size), notes)


def _size(text: TextIO) -> int:
    return os.fstat(text.fileno()).st_size


def _lines(text: TextIO, title: str) -> Iterator[str]:
    with progress(title, _size(text)) as advance:
        done = 0
        while lines := text.readlines(_PIECE_BYTES):
            yield from lines
            advance(step := text.buffer.tell() - done)
            done += step


def _dtypes(kinds: list[str], sample: list[list[str]], size: int) -> list[Any]:
    """pandas sorts the categories that it reads. That pays only for few values in many rows."""

    def of_text(at: int) -> Any:
        if size <= _BLOCK_BYTES:
            return object
        values = {row[at] for row in sample if at < len(row)}
        return "category" if len(values) < len(sample) / 2 else object

    others = {"start": f"S{START_WIDTH}", "number": None}
    return [of_text(at) if kind == "text" else others[kind] for at, kind in enumerate(kinds)]


def _expected_rows(sample: list[list[str]], size: int) -> int:
    """A little more than a file of this size holds, if its rows are like the first ones."""
    lengths = [len(",".join(row)) + 1 for row in sample if any(map(str.strip, row))]
    return int(1.1 * size * len(lengths) / sum(lengths)) if lengths else 0


def _blocks(utf8: BinaryIO, front: str, trusted: bool, advance: Advance) -> Iterator[io.BytesIO]:
    """Whole lines under a ``front`` row. There is at least one block.

    Only a ``trusted`` text is sure to pair its quotes. In any other, a cut inside a cell's quotes
    makes the block unreadable.
    """
    is_more = True
    while is_more:
        block, quotes = io.BytesIO(), 0
        block.write(f"{front}\n".encode())
        while part := utf8.read(_PIECE_BYTES) + utf8.readline():
            block.write(part.replace(b"\0", "\ufffd".encode()))
            quotes += part.count(b'"') if trusted else 0
            if block.tell() >= _BLOCK_BYTES and not quotes % 2:
                break
        is_more = bool(part)
        advance(block.tell())
        block.seek(0)
        yield block


def _chunks(
    blocks: Iterator[io.BytesIO], parse: Callable[[io.BytesIO], pd.DataFrame], line: int
) -> Generator[pd.DataFrame, None, None]:
    """Each block's rows. Threads parse the next few while one is in use."""
    with ThreadPoolExecutor(_THREADS) as pool:
        coming = deque(pool.submit(parse, block) for block in islice(blocks, _THREADS))
        while coming:
            coming.extend(pool.submit(parse, block) for block in islice(blocks, 1))
            chunk = coming.popleft().result()
            chunk.index = pd.RangeIndex(line, line := line + len(chunk))
            yield chunk


@contextmanager
def _as_text(file: Path, form: Form, notes: list[str]) -> Iterator[tuple[TextIO, int | None]]:
    """The text, and the number of fields in every row if that is known."""
    if file.suffix.lower() == ".xlsx" or is_workbook(file):
        with workbook.largest_sheet(file, partial(_has_header, form), notes) as sheet:
            yield sheet
    elif is_database(file):
        raise _refusal(form, tr("It is a database."))
    else:
        with file.open(encoding=encoding_of(file), errors="replace", newline="") as text:
            yield text, None


def _has_header(form: Form, rows: Iterator[list[Any]]) -> bool:
    return any(form.is_header([*map(str, row)]) for row in islice(rows, _HEADER_WITHIN_LINES))


def header_of(file: Path, form: Form) -> list[str]:
    with reading(file), _as_text(file, form, []) as (text, _):
        return _header(text, form)[0]


def _header(text: TextIO, form: Form) -> tuple[list[str], str, int]:
    """The header's cells, its delimiter and its line. Lines above it are titles."""
    for number in range(1, _HEADER_WITHIN_LINES + 1):
        line = text.readline(_LONGEST_LINE).lstrip("\ufeff")
        for delimiter in ",;\t|" if len(line) < csv.field_size_limit() and line.strip() else "":
            cells = next(csv.reader(io.StringIO(line), delimiter=delimiter, skipinitialspace=True))
            if form.is_header(cells):
                while not cells[-1].strip():
                    cells.pop()
                if len(cells) > MAX_COLUMNS:
                    raise AscendError(tr("It has more than {limit:,} columns.", limit=MAX_COLUMNS))
                return [cell.strip() for cell in cells], delimiter, number
    raise _refusal(form, tr("None of its first lines is such a header."))


def _refusal(form: Form, cause: str) -> OtherFormatError:
    return OtherFormatError(f"{tr(form.what)} {cause}")


def _whole_rows(
    lines: Iterable[str], delimiter: str, width: int, header_line: int, ragged: list[int]
) -> Iterator[list[str]]:
    """The rows, with an empty one in place of any whose fields do not match the header's."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        is_whole = len(row) >= width and not "".join(row[width:]).strip()
        if not is_whole and "".join(row).strip():
            ragged.append(header_line + reader.line_num)
        yield row[:width] if is_whole else [""] * width


def _parsed(
    delimiter: str, notation: Notation, dtypes: list[Any], trusted: bool, block: io.BytesIO
) -> pd.DataFrame:
    # pandas pads a short row with empty fields and says nothing. So in the last column empty is
    # not read as N/A, and a spare column catches a field too many.
    last, width = len(dtypes) - 1, len(dtypes) + (not trusted)
    types: Any = {at: dtype for at, dtype in enumerate(dtypes) if dtype}
    absent: Any = {at: [] if at in types else ABSENT for at in range(last + 1)}
    absent |= {last: [cell for cell in absent[last] if cell or trusted], last + 1: [""]}
    try:
        rows = pd.read_csv(
            block,
            sep=delimiter,
            names=list(range(width)),
            index_col=False,
            dtype=types,
            na_values=absent,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=b" " in block.getvalue(),  # it takes a sixth longer
            decimal=notation.decimal,
            thousands=notation.thousands if (notation.thousands or "").isascii() else None,
            low_memory=False,
            encoding_errors="replace",
        )[1:]
    except pd.errors.ParserError as error:
        raise (
            AscendError(tr("It is not valid CSV: {error}.", error=error))
            if trusted
            else RaggedError
        ) from None
    if not trusted and (_filled(rows[last + 1]).any() or _is_cut(rows, last)):
        raise RaggedError
    return rows


def _filled(column: "pd.Series[Any]") -> Any:
    if column.dtype.kind in "iuf":
        return ~np.isnan(column.to_numpy())
    codes, cells = pd.factorize(column.to_numpy().astype(object))
    filled = [not isinstance(cell, str | bytes) or bool(cell.strip()) for cell in cells]
    return np.array([*filled, False])[codes]


def _is_cut(rows: pd.DataFrame, last: int) -> bool:
    """Whether a row that holds something ends in an empty field."""
    if rows[last].dtype.kind in "iuf":
        return False
    return bool(filled_rows(rows[rows[last].notna() & ~_filled(rows[last])]).any())


def filled_rows(chunk: pd.DataFrame) -> Any:
    return np.logical_or.reduce([_filled(column) for _, column in chunk.items()])
