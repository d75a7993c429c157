"""From an xlsx workbook to the text of the one sheet that is read."""

import csv
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from ascend_nb.common.archive import check_unpacked_size
from ascend_nb.common.files import NO_ROOM
from ascend_nb.common.progress import progress
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.profile.readers.export.workbook_copy import STYLES, Rows, Sheet, opened_copy

_PERCENT_FORMATS, _DURATION_FORMAT = {"9", "10"}, "46"
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


@contextmanager
def largest_sheet(
    file: Path, has_header: Callable[[Rows], bool], notes: list[str]
) -> Iterator[tuple[TextIO, int]]:
    """As CSV, the sheet with the header and the most rows, and its number of columns.

    The others may be extracts of it.
    """
    with ExitStack() as stack:
        texts, sizes = dict[str, tuple[TextIO, int]](), dict[str, int]()
        with _named_errors():
            for title, sheet, rows in _sheets(file, has_header):
                texts[title] = (text := stack.enter_context(scratch())), sheet.width
                sizes[title] = _write(rows, sheet.height, text, file)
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
        yield texts.get(chosen) or (stack.enter_context(scratch()), 0)


def scratch() -> TextIO:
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


def _sheets(file: Path, has_header: Callable[[Rows], bool]) -> Iterator[tuple[str, Sheet, Rows]]:
    """Each sheet that has the header, with its title and its rows as they are shown."""
    with zipfile.ZipFile(file) as package, ExitStack() as stack:
        check_unpacked_size(file, sum(member.file_size for member in package.infolist()))
        book = stack.enter_context(opened_copy(file, package))
        styles = _percentages_as_durations(package)
        twin = stack.enter_context(opened_copy(file, package, styles)) if styles else None
        for title in book.titles:
            if has_header((sheet := book.sheet(title)).rows()):
                rows = sheet.rows()
                yield title, sheet, map(_as_shown, rows, twin.sheet(title).rows()) if twin else rows


def _percentages_as_durations(package: zipfile.ZipFile) -> bytes | None:
    """Styles under which calamine gives percentages another type. None if there is no such cell."""
    if STYLES not in package.namelist():
        return None
    from xml.etree import ElementTree  # only a workbook needs it

    styles = ElementTree.fromstring(package.read(STYLES))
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


def _write(rows: Rows, height: int, text: TextIO, file: Path) -> int:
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
