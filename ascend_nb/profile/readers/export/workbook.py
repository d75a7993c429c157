"""From an xlsx workbook to the text of the one sheet that is read."""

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
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr

Rows = Iterator[tuple[Any, ...]]
_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


@contextmanager
def largest_sheet(
    file: Path, header_width: Callable[[Rows], int], notes: list[str]
) -> Iterator[IO[str]]:
    """As CSV, the sheet with the header and the most rows. The others may be extracts of it."""
    with ExitStack() as stack:
        texts, sizes = dict[str, IO[str]](), dict[str, int]()
        with _sheets(file) as sheets:
            has_percentages = _has_percentages(file)
            for sheet in sheets:
                sheet.reset_dimensions()
                if width := header_width(sheet.values):
                    texts[sheet.title] = text = stack.enter_context(_scratch())
                    rows = _as_shown(sheet) if has_percentages else sheet.values
                    sizes[sheet.title] = _copy(rows, width, text)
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


def _has_percentages(file: Path) -> bool:
    """Whether any cell may be shown as one. Reading each cell's format takes longer."""
    with zipfile.ZipFile(file) as package:
        styles = (name for name in package.namelist() if name.endswith("styles.xml"))
        return any(_PERCENT_STYLE.search(package.read(name)) for name in styles)


def _as_shown(sheet: Any) -> Rows:
    """A cell that shows 90% holds 0.9, which is not what it means under a header in percent."""
    for row in sheet.rows:
        yield tuple(
            f"{Decimal(repr(cell.value)).scaleb(2):f}%"
            if type(cell.value) in (int, float) and "%" in _LITERAL.sub("", cell.number_format)
            else cell.value
            for cell in row
        )


def _scratch() -> IO[str]:
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="")


@contextmanager
def _sheets(file: Path) -> Iterator[Any]:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as package:
            check_unpacked_size(file, sum(member.file_size for member in package.infolist()))
        with file.open("rb") as stream:
            yield openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        if isinstance(error, AscendError) or getattr(error, "errno", None) in NO_ROOM:
            raise
        raise AscendError(
            tr("It is not a readable xlsx workbook ({error}).", error=error)
        ) from None


def _copy(rows: Rows, width: int, text: IO[str]) -> int:
    """Returns the number of rows that hold something."""
    from openpyxl.utils.escape import unescape

    writer, filled = csv.writer(text), 0
    for row in rows:
        cells = [unescape(c) if isinstance(c, str) and "_x" in c else c for c in row]
        writer.writerow(cells + [None] * (width - len(cells)))
        filled += any(cell is not None for cell in cells)
    text.seek(0)
    return filled
