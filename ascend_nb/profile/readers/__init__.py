"""One reader for each format: files in, one task table out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ascend_nb._archive import is_archive, reach
from ascend_nb._files import os_errors, protect
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.profile.readers import database, durations, export, locate, operator, raw
from ascend_nb.profile.readers.export import grid
from ascend_nb.profile.table import TaskTable

_WHAT_OPENS = (
    "a PROF_*, OPPROF_* or *_ascend_pt folder, an op_summary*.csv, a kernel_details.csv, an "
    "msprof_*.db, or a .zip or .tar.gz of one"
)
_OTHER_DUMPS = "A precision dump opens with anb.precision.load."
_READERS: dict[str, Callable[[list[Path]], TaskTable]] = {
    "export": export.read,
    "database": database.read,
    "operator": operator.read,
    "simulator": durations.read_instructions,
    "mindspore": durations.read_mindspore,
}
_FORMS = {
    "operator": operator.CORES,
    "simulator": durations.INSTRUCTIONS,
    "mindspore": durations.MINDSPORE,
}


def read(given: Path) -> TaskTable:
    place = reach(given)
    with place.naming() as path, os_errors("read", path):
        if path.is_dir():
            table = _read_folder(path.resolve(), str(path))
        elif path.is_file():
            table = _read_file(path)
        else:
            beside = [each.name for each in path.parent.glob("*")] if path.parent.is_dir() else []
            close = near_matches(path.name, beside[:10_000])
            raise AscendError(f"There is no file or folder at {path.absolute()}.{close}")
        protect(*table.sources)
        return replace(table, notes=(*table.notes, *place.notes))


def _read_file(file: Path) -> TaskTable:
    """A table is known by its header, because people rename files."""
    if ".slice_" in file.name:
        raise AscendError(f"{file.name} is one piece of a raw dump. Open its whole PROF_* folder.")
    if file.suffix.lower() in (".db", ".sqlite"):
        return database.read([file])
    if operator.FILE.fullmatch(file.name):
        return operator.read(locate.of_the_launch(file))
    try:
        return export.read([file])
    except grid.NoHeaderError:
        if kind := next((kind for kind in _FORMS if _has_header(file, kind)), None):
            return _READERS[kind]([file])
        raise


def _has_header(file: Path, kind: str) -> bool:
    with suppress(AscendError), grid.reading(file), grid.opened(file, _FORMS[kind], careful=False):
        return True
    return False


def _read_folder(folder: Path, label: str) -> TaskTable:
    if locate.is_device(folder):
        return raw.read(folder.parent, only=folder)
    found = locate.contents(folder)
    if len(found.runs) > 1:
        names = listing(run.root.relative_to(folder).as_posix() for run in found.runs)
        raise AscendError(
            f"{label} holds {len(found.runs)} runs: {names}. Open one of them, or give their "
            "paths to anb.load_many."
        )
    if found.runs:
        table = _read_run(found.runs[0])
        files = [file for source in found.runs[0].sources for file in source.files] + found.others
        unread = listing(dict.fromkeys(file.name for file in files if file not in table.sources))
        also = f" Also there, and not read: {unread}." if unread else ""
        return replace(table, provenance=table.provenance + also)
    if len(found.others) == 1 and not is_archive(found.others[0]):
        return _read_file(found.others[0])
    if not any(folder.iterdir()):
        raise AscendError(f"{label} is empty. Open {_WHAT_OPENS}.")
    holds = f" It holds {listing(file.name for file in found.others)}." if found.others else ""
    if any(folder.glob("host/data")) or any(folder.glob("*/host/data")):
        holds = " It has a host folder but no device_<n> folder, so it has no NPU tasks."
    raise AscendError(f"No profile was found in {label}.{holds} Open {_WHAT_OPENS}. {_OTHER_DUMPS}")


def _read_run(run: locate.Run) -> TaskTable:
    """The raw counters win, unless an export has rows that they do not give."""
    if run.dump is None:
        return _first_readable(run.sources)
    try:
        table = raw.read(run.dump)
    except AscendError as error:
        if not run.sources:
            raise
        return _instead(run, str(error))
    if run.sources and (not table.size or raw.lacks_rows(table)):
        try:
            other = _instead(run, "The export has rows that the raw files do not give.")
        except AscendError as error:
            return replace(table, notes=(*table.notes, str(error)))
        return replace(other, hardware=table.hardware) if other.size > table.size else table
    return table


def _first_readable(sources: list[locate.Source]) -> TaskTable:
    failures: list[AscendError] = []
    for source in sources:
        try:
            table = _READERS[source.kind](source.files)
        except AscendError as error:
            failures.append(error)
        else:
            return replace(table, notes=(*table.notes, *map(str, failures)))
    raise failures[0]


def _instead(run: locate.Run, reason: str) -> TaskTable:
    table = _first_readable(run.sources)
    notes = (*table.notes, f"The raw dump was passed over. {reason}")
    return replace(table, notes=notes, sources=(*table.sources, *filter(None, [run.dump])))
