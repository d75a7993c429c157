"""Telling the kernel table from the many other tables that have a name and a duration."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.profile.readers.export import grid, headers, small
from ascend_nb.profile.readers.reader import OtherFormatError
from ascend_nb.profile.table import plain_header

KERNEL_FILE = re.compile(r"(op_summary|kernel_details).*\.(csv|xlsx)", re.IGNORECASE)
_ONLY_OF_KERNELS = {"core_type", "wait_us", "blocks", "op_state", "input_dtypes", "output_shapes"}


def _others() -> dict[str, Any]:
    return package_data("profile/readers/export/other_tables.toml")


def _by_header(cells: set[str]) -> str | None:
    marked = (t["holds"] for t in _others().values() if cells & {*map(plain_header, t["headers"])})
    return next(marked, None)


def _by_name(file: Path) -> str | None:
    named = (t["holds"] for stem, t in _others().items() if file.name.lower().startswith(stem))
    return next(named, None)


def _lists_durations(cells: set[str]) -> bool:
    names = set(map(headers.fixed_name, cells))
    return "duration_us" in names and bool(names & {"name", "type", "start_ns"})


def _unknown(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip() and not headers.fixed_name(cell)]


def is_kernel_header(row: list[str], file: Path) -> bool:
    """A name and a duration are enough only if nothing suggests another kind of table."""
    if not _lists_durations(cells := {plain_header(cell) for cell in row}):
        return False
    in_us = {headers.in_microseconds(cell)[0] for cell in cells}
    if "taskduration(us)" in in_us or _ONLY_OF_KERNELS & set(map(headers.fixed_name, cells)):
        return True
    if any(headers.metric_column(cell, split=False) for cell in row):
        return True
    if _by_header(cells) or _by_name(file):
        return False
    return bool(KERNEL_FILE.fullmatch(file.name)) or not _unknown(row)


def check_has_durations(file: Path) -> None:
    """Refuse a kernel table with no durations, which another reader might take for its own."""
    form = small.Form(_describes_kernels, set(), "")
    try:
        row = grid.header_of(file, form)
    except AscendError:
        return
    unknown = [cell for cell in _unknown(row) if not headers.metric_column(cell, split=False)]
    problem = tr(
        "{file} is a kernel table with no column of durations. It needs 'Duration(us)' or "
        "'Task Duration(us)'; the unit may also be ns, ms or s.",
        file=file.name,
    )
    advice = tr("If one of these holds them, rename it: {columns}.", columns=listing(unknown, 4))
    raise AscendError(f"{problem} {advice}" if unknown else problem)


def _describes_kernels(cells: set[str]) -> bool:
    names = set(map(headers.fixed_name, cells))
    if "duration_us" in names or not names & {"name", "type", "start_ns"} or _by_header(cells):
        return False
    # Totals by type have a metric's header too, but neither names nor starts.
    has_metrics = any(headers.metric_column(cell, split=False) for cell in cells)
    return bool(
        names & (_ONLY_OF_KERNELS - {"blocks"}) or (has_metrics and names & {"name", "start_ns"})
    )


def refusal(file: Path) -> OtherFormatError | None:
    """For a file that no reader took: what it is, if that can be told."""
    form = small.Form(lambda row: bool(_by_header(row)) or _lists_durations(row), set(), "")
    row: list[str] = []
    with suppress(AscendError):
        row = grid.header_of(file, form)
    advice = tr("Open the capture's folder, or its kernel_details.csv or op_summary*.csv.")
    if holds := _by_header({plain_header(cell) for cell in row}) or _by_name(file):
        problem = tr("{file} is not a kernel table.", file=file.name)
        return OtherFormatError(f"{problem} {tr(holds)} {advice}")
    if not row:
        return None
    problem = tr(
        "{file} may not be a kernel table. It lacks the typical columns, such as 'Accelerator "
        "Core', and these are unknown: {columns}. If its rows are kernels, rename it to "
        "kernel_details{suffix}.",
        file=file.name,
        columns=listing(_unknown(row), 4),
        suffix=file.suffix,
    )
    return OtherFormatError(f"{problem} {advice}")
