"""The lines that "Use its cores and clock" writes in a sheet."""

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import parse_line

_SET_ASIDE = "# Replaced by the chip's figure: "


def has_lines(sheet: str, lines: list[str]) -> bool:
    return bool(lines) and {line.strip() for line in sheet.splitlines()}.issuperset(lines)


def with_lines(sheet: str, lines: list[str]) -> str:
    """The user's own definitions of the same names become comments."""
    names = set(map(_defined, lines))
    own = without_lines(sheet, lines).splitlines()
    return "\n".join([*lines, *(_SET_ASIDE * (_defined(line) in names) + line for line in own)])


def without_lines(sheet: str, lines: list[str]) -> str:
    kept = (line for line in sheet.splitlines() if line.strip() not in lines)
    return "\n".join(line.removeprefix(_SET_ASIDE) for line in kept)


def _defined(line: str) -> str | None:
    try:
        return parse_line(line).name.casefold()
    except AscendError:
        return None
