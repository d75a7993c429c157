"""From an xlsx workbook to the text of the one sheet that is read.

calamine parses the sheets. It gives every number as a float, an error as an empty cell, and no
number formats. So it reads a scratch copy of the workbook, which is changed to keep those facts.
"""

import csv
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from ascend_nb.common.archive import check_unpacked_size
from ascend_nb.common.files import NO_ROOM
from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr

Rows = Iterator[list[Any]]
ANY_AREA_BELOW_CELLS = 2**24
_STYLES = "xl/styles.xml"
_PERCENT_FORMATS, _DURATION_FORMAT = {"9", "10"}, "46"
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_FAR_CELL = re.compile(rb"""r=(?<=\sr=)["'](?![AB]?[A-Z]\d{1,6}["']|\d+["'])""")  # past BZ999999
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]+)(\d+)[^<>/]*+>""")
_ERROR_TYPE = re.compile(rb' t="e"(?=[^<>]*>)')
_LONG_INTEGER = re.compile(rb"<v>(?:\d{17,}|9\d{15})<")  # past the 2**53 that a float holds
_LONG_CELL = re.compile(rb'(<c r="\w++"(?: s="\d+")?)(?: t="n")?(?=>%b)' % _LONG_INTEGER.pattern)


@contextmanager
def largest_sheet(
    file: Path, has_header: Callable[[Rows], bool], notes: list[str]
) -> Iterator[IO[str]]:
    """As CSV, the sheet with the header and the most rows. The others may be extracts of it."""
    with ExitStack() as stack:
        texts, sizes = dict[str, IO[str]](), dict[str, int]()
        with _named_errors():
            for title, height, rows in _sheets(file, has_header):
                texts[title] = stack.enter_context(_scratch())
                sizes[title] = _write(rows, height, texts[title], file)
        chosen = max(sizes, key=lambda title: sizes[title], default="")
        if others := [repr(title) for title in sizes if title != chosen]:
            notes.append(
                tr(
                    "{file} has such a table on {count} sheets. The largest, {chosen!r}, was "
                    "read, and these were not: {others}. To open one, save it as CSV.",
                    file=file.name,
                    count=len(sizes),
                    chosen=chosen,
                    others=listing(others),
                )
            )
        yield texts.get(chosen) or stack.enter_context(_scratch())


def _scratch() -> IO[str]:
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="")


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except (AscendError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        if getattr(error, "errno", None) in NO_ROOM:
            raise
        message = tr("It is not a readable xlsx workbook ({error}).", error=error)
        raise AscendError(message) from None


def _sheets(file: Path, has_header: Callable[[Rows], bool]) -> Iterator[tuple[str, int, Rows]]:
    """The title, height and rows of each sheet that has the header."""
    from python_calamine import SheetTypeEnum

    with zipfile.ZipFile(file) as package, ExitStack() as stack:
        check_unpacked_size(file, sum(member.file_size for member in package.infolist()))
        book = stack.enter_context(_opened_copy(file, package))
        styles = _percentages_as_durations(package)
        twin = stack.enter_context(_opened_copy(file, package, styles)) if styles else None
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name)
            if sheet.height and has_header(sheet.iter_rows()):
                rows = sheet.iter_rows()
                if twin:
                    rows = map(_as_shown, rows, twin.get_sheet_by_name(about.name).iter_rows())
                yield about.name, sheet.height, rows


def _percentages_as_durations(package: zipfile.ZipFile) -> bytes | None:
    """Styles under which calamine gives percentages another type. None if there is no such cell."""
    if _STYLES not in package.namelist():
        return None
    from xml.etree import ElementTree  # only a workbook needs it

    styles = ElementTree.fromstring(package.read(_STYLES))
    formats = _PERCENT_FORMATS | {
        each.get("numFmtId")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.get("formatCode", ""))
    }
    found = [xf for xf in styles.iterfind("{*}cellXfs/{*}xf") if xf.get("numFmtId") in formats]
    for style in found:
        style.set("numFmtId", _DURATION_FORMAT)
    return ElementTree.tostring(styles) if found else None


def _as_shown(row: list[Any], twin: list[Any]) -> list[Any]:
    """A cell that shows 90% holds 0.9, which is not what it means under a header in percent."""
    return [
        cell if type(cell) is type(other) else f"{Decimal(repr(cell)).scaleb(2):f}%"
        for cell, other in zip(row, twin, strict=True)
    ]


@contextmanager
def _opened_copy(file: Path, package: zipfile.ZipFile, styles: bytes = b"") -> Iterator[Any]:
    """The workbook, with errors and long integers as text, and with other ``styles`` if given."""
    from python_calamine import CalamineWorkbook

    parts = [each for each in package.infolist() if each.filename.endswith((".xml", ".rels"))]
    size = sum(part.file_size for part in parts)
    with tempfile.TemporaryDirectory(prefix="ascend_nb-") as folder:
        with (
            zipfile.ZipFile(path := Path(folder, "copy.xlsx"), "w") as copy,
            progress(tr("Unpacking {file}", file=file.name[:30]), size) as advance,
        ):
            for part in parts:
                if styles and part.filename == _STYLES:
                    copy.writestr(_STYLES, styles)
                    continue
                has_far_cells = False
                with copy.open(part.filename, "w", force_zip64=True) as target:
                    for piece in _pieces(package, part):
                        has_far_cells |= bool(_FAR_CELL.search(piece))
                        target.write(_with_exact_cells(piece))
                        advance(len(piece))
                if has_far_cells:
                    _check_area(_pieces(package, part), part.file_size)
        with CalamineWorkbook.from_path(path) as book:
            yield book


def _pieces(package: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """The XML in pieces that are cut before a closing tag, so that no cell's start is split."""
    rest = b""
    with package.open(part) as xml:
        while more := xml.read(2**20):
            piece, tag, after = (rest + more).rpartition(b"</")
            yield piece if tag else after
            rest = tag + after if tag else b""
    yield rest


def _with_exact_cells(xml: bytes) -> bytes:
    if _LONG_INTEGER.search(xml):
        xml = _LONG_CELL.sub(rb'\1 t="str"', xml)
    return _ERROR_TYPE.sub(b' t="str"', xml)


def _check_area(pieces: Iterator[bytes], size: int) -> None:
    """calamine allocates every cell up to the farthest one, and ends the process if it cannot."""
    width = height = 0
    for piece in pieces:
        if cells := _FILLED_CELL.findall(piece):
            width = max(width, *map(_column_number, {column for column, _ in cells}))
            height = max(height, *map(int, {row for _, row in cells}))
        if width * height > max(ANY_AREA_BELOW_CELLS, size // 4):
            raise AscendError(
                tr(
                    "A sheet is mostly empty, but has cells as far as row {row:,} and column "
                    "{column:,}. Delete the cells that are far from the table, or save it as CSV.",
                    row=height,
                    column=width,
                )
            )


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**at for at, letter in enumerate(letters[::-1]))


def _write(rows: Rows, height: int, text: IO[str], file: Path) -> int:
    """Returns the number of rows that hold something."""
    writer, filled = csv.writer(text), 0
    with progress(tr("Reading {file}", file=file.name[:30]), height, tr("rows")) as advance:
        for row in rows:
            writer.writerow(
                [
                    int(c) if type(c) is float and c.is_integer() and -1e15 < c < 1e15 else c
                    for c in row
                ]
            )
            filled += row.count("") < len(row)
            advance(1)
    text.seek(0)
    return filled
