"""The simulator's sums for each line of source. With no debug information it has no rows."""

import re
from pathlib import Path

import pandas as pd

from ascend_nb.common.files import read_text
from ascend_nb.locale import tr

_HEADER = "code,call_count,cycles"
_MAX_BYTES = 2**28
# The path is not quoted and may hold commas, so the numbers are found from the end.
_ROW = re.compile(r'^"?(.+?)"?,(\d{1,18}),(\d{1,18}),[^,\n]*,?\r?$', re.MULTILINE)


def is_in(files: list[Path]) -> bool:
    return any(map(_has_rows, files))


def _has_rows(file: Path) -> bool:
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        return lines.readline(200).startswith(_HEADER) and bool(lines.readline(200).strip())


def read(files: list[Path], notes: list[str]) -> pd.DataFrame:
    rows = [
        (re.sub(r"(?i)_?code_exe.*", "", file.name), source, int(calls), int(cycles))
        for file in files
        for source, calls, cycles in _ROW.findall(read_text(file, _MAX_BYTES))
    ]
    notes.append(
        tr(
            "These cycles are modelled by the vendor's simulator. Do not add up the lines: an "
            "instruction counts for every line of its inlined calls, and durations overlap."
        )
    )
    return pd.DataFrame(rows, columns=["core", "source", "calls", "cycles"])
