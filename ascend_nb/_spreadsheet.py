"""Writing tables for spreadsheets, in which users' text must not become a formula."""

import re
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ascend_nb._files import replacing
from ascend_nb.errors import AscendError

XLSX_ROWS = 2**20 - 1
_LOOKS_LIVE = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def guarded(text: Any) -> Any:
    return f"'{text}" if isinstance(text, str) and _LOOKS_LIVE.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _LOOKS_LIVE.match(text) else text


def write_csv(frame: pd.DataFrame, file: IO[str], missing: str = "") -> None:
    safe = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(
                at, frame.iloc[:, at].astype("category").map(guarded, na_action="ignore").array
            )
    headers = [guarded(str(name)) for name in frame.columns]
    safe.to_csv(file, index=False, header=headers, na_rep=missing, lineterminator="\r\n")


def write_xlsx(frame: pd.DataFrame, path: Path, missing: str = "", *, sheet: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) > XLSX_ROWS:
        raise AscendError(
            f"A worksheet holds {XLSX_ROWS:,} rows, and there are {len(frame):,}. Write CSV."
        )

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return missing if pd.isna(value) else value
        text = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        text.data_type = "s"
        return text

    with replacing(path) as scratch, scratch.open("wb") as file:
        book = Workbook(write_only=True)
        page = book.create_sheet(sheet)
        page.append([cell(name) for name in frame.columns])
        for row in frame.itertuples(index=False):
            page.append([cell(value) for value in row])
        book.save(file)
