"""Saved sheets."""

import re
from dataclasses import dataclass

from ascend_nb.common.files import PathLike, as_path, read_text, replacing
from ascend_nb.common.html import page, tagged
from ascend_nb.errors import AscendError
from ascend_nb.formula.syntax import MAX_CHARACTERS

FORMAT = 1
MAX_BYTES = 4 * MAX_CHARACTERS + 100
_HEADER = re.compile(r"\s*# *ascend_nb sheet, format ([^\r\n]*)(\r\n|\r|\n|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """The text of some formulas, to save and load. Unfinished text can be saved too."""

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise AscendError(f"Formulas are text, not {type(self.text).__name__}.")

    def save(self, path: PathLike) -> None:
        """Write the text as UTF-8, under a first line that gives the format's version."""
        data = sheet_bytes(self)
        with replacing(as_path(path)) as scratch:
            scratch.write_bytes(data)

    @classmethod
    def load(cls, path: PathLike) -> "Sheet":
        """Read a saved sheet, or a plain text file of formulas."""
        file = as_path(path)
        text = read_text(file, MAX_BYTES)
        if "\0" in text:
            raise AscendError(f"{file.name} is not a sheet of formulas: it is not text.")
        header = _HEADER.match(text)
        if header and header[1].strip() != str(FORMAT):
            raise AscendError(
                f"{file.name} is a sheet of format {header[1].strip()[:20]}, and this version "
                f"reads format {FORMAT}. Upgrade ascend_nb to open it."
            )
        return cls(text[header.end() :] if header else text)

    def _repr_html_(self) -> str:
        return page(tagged("pre", self.text))


def sheet_bytes(sheet: Sheet) -> bytes:
    data = f"# ascend_nb sheet, format {FORMAT}\n{sheet.text}".encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise AscendError(f"The sheet is past the limit of {MAX_CHARACTERS:,} characters.")
    return data
