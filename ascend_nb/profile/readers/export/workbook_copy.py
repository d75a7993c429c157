"""The scratch copy of an xlsx workbook that calamine parses.

calamine gives every number as a float, an error as an empty cell, and no number formats, so the
copy is changed to keep those facts. It also parses a sheet in one call, which can be neither
followed nor interrupted. So in the copy, each piece of a long sheet is a sheet of its own.
"""

import posixpath
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascend_nb.common.progress import Advance, progress
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Rows = Iterator[list[Any]]
ANY_AREA_BELOW_CELLS = 2**24
MAX_ROWLESS_BYTES = 2**28
STYLES = "xl/styles.xml"
_BOOK, _LINKS, _STRINGS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/sharedStrings.xml"
_LINK_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_MOST_ROWS = 2**20
_PIECE_BYTES = _LONGEST_HEAD_BYTES = 2**20
_ROWS_BEGIN = re.compile(rb"<((?:\w+:)?)sheetData\b[^>]*>")
_FAR_CELL = re.compile(rb"""r=(?<=\sr=)["'](?![AB]?[A-Z]\d{1,6}["']|\d+["'])""")  # past BZ999999
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]+)(\d+)[^<>/]*+>""")
_ERROR_TYPE = re.compile(rb' t="e"(?=[^<>]*>)')
_LONG_INTEGER = re.compile(rb"<v>(?:\d{17,}|9\d{15})<")  # past the 2**53 that a float holds
_LONG_CELL = re.compile(rb'(<c r="\w++"(?: s="\d+")?)(?: t="n")?(?=>%b)' % _LONG_INTEGER.pattern)


class Sheet:
    """The rows of a sheet from its first, between the outermost columns that hold something."""

    def __init__(self, pieces: list[Any]) -> None:
        self._pieces = [piece for piece in pieces if piece.height]
        self._left = min((piece.start[1] for piece in self._pieces), default=0)
        self.width = max((piece.end[1] + 1 for piece in self._pieces), default=0) - self._left
        self.height = sum(piece.height for piece in self._pieces)

    def rows(self) -> Rows:
        done = 0
        for piece in self._pieces:
            top, left = piece.start
            yield from ([""] * self.width for _ in range(done, top))
            before = [""] * (left - self._left)
            after = [""] * (self.width - len(before) - piece.width)
            yield from (before + row + after for row in piece.to_python())
            done = max(done, top) + piece.height


@dataclass(frozen=True)
class Book:
    """``titles`` gives the name and the size of each piece of each worksheet."""

    file: Path
    parser: Any
    titles: dict[str, dict[str, int]]

    def sheet(self, title: str) -> Sheet:
        sizes, pieces, height = self.titles[title], [], 0
        label = tr("Reading {file}", file=self.file.name[:30])
        with progress(label, sum(sizes.values())) as advance:
            for name, size in sizes.items():
                piece = self.parser.get_sheet_by_name(name, load_merged_cells=False)
                pieces.append(piece)
                if (height := height + piece.height) > _MOST_ROWS:  # each piece may span them all
                    raise AscendError(
                        tr("A sheet has more rows than xlsx allows, or they are out of order.")
                    )
                advance(size)
        return Sheet(pieces)


@contextmanager
def opened_copy(file: Path, package: zipfile.ZipFile, styles: bytes = b"") -> Iterator[Book]:
    """The workbook, with errors and long integers as text, and with other ``styles`` if given."""
    from xml.etree import ElementTree  # only a workbook needs it

    from python_calamine import CalamineWorkbook

    parts = {part.filename.replace("\\", "/").lower(): part for part in package.infolist()}
    size = sum(part.file_size for name, part in parts.items() if name.endswith(".xml"))
    book, links = (ElementTree.fromstring(package.read(name)) for name in (_BOOK, _LINKS))
    titles: dict[str, dict[str, int]] = {}
    numbers = map(str, count(1))
    with tempfile.TemporaryDirectory(prefix="ascend_nb-") as folder:
        with (
            zipfile.ZipFile(path := Path(folder, "copy.xlsx"), "w") as copy,
            progress(tr("Unpacking {file}", file=file.name[:30]), size) as advance,
        ):
            for name in (STYLES, _STRINGS):
                if styles and name == STYLES:
                    copy.writestr(name, styles)
                elif part := parts.get(name.lower()):
                    with copy.open(name, "w", force_zip64=True) as target:
                        target.writelines(_unpacked(package, part, advance))
            for title, source in _worksheets(book, links).items():
                sizes = titles[title] = {}
                part, is_checked = parts[source.lower()], False
                for xml in _sheet_pieces(package, part, advance):
                    if not is_checked and (is_checked := bool(_FAR_CELL.search(xml))):
                        _check_area(_sheet_pieces(package, part, lambda _: None), part.file_size)
                    sizes[name := next(numbers)] = len(xml)
                    copy.writestr(f"xl/worksheets/{name}.xml", _with_exact_cells(xml))
            _list_sheets(copy, book, [name for sizes in titles.values() for name in sizes])
        with CalamineWorkbook.from_path(path) as parser:
            yield Book(file, parser, titles)


def _worksheets(book: "Element", links: "Element") -> dict[str, str]:
    """The part that holds each worksheet, by title."""
    targets = {
        link.get("Id"): posixpath.join("/xl", link.attrib["Target"])
        for link in links
        if link.attrib["Type"].endswith("/worksheet")
    }
    return {
        sheet.attrib["name"]: posixpath.normpath(targets[link]).lstrip("/")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in targets
    }


def _list_sheets(copy: zipfile.ZipFile, book: "Element", names: list[str]) -> None:
    def links(*found: tuple[str, str, str]) -> str:
        form = '<Relationship Id="{}" Type="' + _LINK_TYPES + '/{}" Target="{}"/>'
        return f"<Relationships>{''.join(form.format(*link) for link in found)}</Relationships>"

    sheets = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in names)
    is_1904 = any(own.get("date1904") in ("1", "true") for own in book.iterfind("{*}workbookPr"))
    body = f'<workbookPr date1904="{is_1904:d}"/><sheets>{sheets}</sheets>'
    copy.writestr(_BOOK, f'<workbook xmlns:r="{_LINK_TYPES}">{body}</workbook>')
    copy.writestr(_LINKS, links(*((name, "worksheet", f"worksheets/{name}.xml") for name in names)))
    copy.writestr("_rels/.rels", links(("book", "officeDocument", _BOOK)))


def _unpacked(package: zipfile.ZipFile, part: zipfile.ZipInfo, advance: Advance) -> Iterator[bytes]:
    with package.open(part) as xml:
        while more := xml.read(_PIECE_BYTES):
            advance(len(more))
            yield more


def _sheet_pieces(
    package: zipfile.ZipFile, part: zipfile.ZipInfo, advance: Advance
) -> Iterator[bytes]:
    """The XML of sheets that hold this one's rows between them."""
    rest = bytearray()
    for more in _unpacked(package, part, advance):
        rest += more
        if len(rest) > MAX_ROWLESS_BYTES:
            raise AscendError(
                tr(
                    "A sheet has over {size} MiB of data that is not rows. Save it as CSV.",
                    size=MAX_ROWLESS_BYTES >> 20,
                )
            )
        if begin := _ROWS_BEGIN.search(rest, 0, _LONGEST_HEAD_BYTES):
            last = b"</%brow>" % begin[1]
            if (at := rest.rfind(last, -len(more))) >= 0:
                yield b"".join([rest[: at + len(last)], b"</%bsheetData>" % begin[1]])
                del rest[begin.end() : at + len(last)]
    yield bytes(rest)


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
