"""Saved sheets."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ascend_nb.common.files import PathLike, as_path, read_text, replacing
from ascend_nb.common.html import page, tagged
from ascend_nb.errors import AscendError
from ascend_nb.formula.syntax import MAX_CHARACTERS
from ascend_nb.locale import tr

Keys = str | Sequence[str] | None
FORMATS = ("1", "2")
MAX_BYTES = 4 * MAX_CHARACTERS + 100
_END = r"(?:\r\n|\r|\n|$)"
_HEADER = re.compile(rf"\s*# *ascend_nb sheet, format ([^\r\n]*){_END}", re.IGNORECASE)
_CLAUSES = re.compile(rf"# *by:([^\r\n]*){_END}# *where:([^\r\n]*){_END}")


@dataclass(frozen=True)
class Sheet:
    """Some formulas with their grouping and filter. Unfinished text can be saved too.

    ``evaluate`` uses ``by`` and ``where`` unless it is given its own.
    """

    text: str
    by: Keys = None
    where: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise AscendError(tr("Formulas are text, not {type}.", type=type(self.text).__name__))
        names = self.by if isinstance(self.by, list | tuple) else [self.by or ""]
        if not all(isinstance(name, str) for name in names):
            raise AscendError(
                tr("The grouping is a name or a list of names, not {given!r:.60}.", given=self.by)
            )
        if not isinstance(self.where, str | None):
            raise AscendError(
                tr("The filter is a condition as text, not {given!r:.60}.", given=self.where)
            )
        if isinstance(self.by, Sequence) and not isinstance(self.by, str):
            object.__setattr__(self, "by", list(self.by))  # as it is after saving and loading

    def __hash__(self) -> int:
        return hash((self.text, self.where))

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
            raise AscendError(
                tr("{file} is not a sheet of formulas: it is not text.", file=file.name)
            )
        if not (header := _HEADER.match(text)):
            return cls(text)
        version, text = header[1].strip(), text[header.end() :]
        if version not in FORMATS:
            raise AscendError(
                tr(
                    "{file} is a sheet of format {version}, and this version reads formats up to "
                    "{newest}. Upgrade ascend_nb to open it.",
                    file=file.name,
                    version=version[:20],
                    newest=FORMATS[-1],
                )
            )
        if version == "1":
            return cls(text)
        try:
            if clauses := _CLAUSES.match(text):
                return cls(text[clauses.end() :], *map(json.loads, clauses.groups()))
        except (ValueError, RecursionError, AscendError):
            pass
        raise AscendError(
            tr(
                "{file} does not give its grouping and filter. Lines 2 and 3 must look like "
                '# by: "type" and # where: null. Correct them, or delete the first line.',
                file=file.name,
            )
        )

    def _repr_html_(self) -> str:
        by = self.by if isinstance(self.by, str) else ", ".join(self.by or ())
        clauses = (
            tr("Grouped by {keys}", keys=by) * bool(by),
            tr("Where {condition}", condition=self.where) * bool(self.where),
        )
        return page(tagged("pre", self.text), tagged("p", *clauses))


def sheet_parts(text: str | Sheet, by: Keys, where: str | None) -> tuple[str, Keys, str | None]:
    """The formulas, the grouping and the filter. The arguments replace a sheet's own."""
    sheet = text if isinstance(text, Sheet) else Sheet(text)
    return sheet.text, sheet.by if by is None else by, sheet.where if where is None else where


def sheet_bytes(sheet: Sheet) -> bytes:
    """A sheet of formulas alone stays in format 1, which every release reads."""
    clauses = {"by": sheet.by, "where": sheet.where}
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in clauses.items()]
    head = ["ascend_nb sheet, format 2", *lines]
    if sheet.by is None and sheet.where is None:
        head = ["ascend_nb sheet, format 1"]
    data = ("".join(f"# {line}\n" for line in head) + sheet.text).encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise AscendError(tr("The sheet exceeds the limit of {n:,} characters.", n=MAX_CHARACTERS))
    return data
