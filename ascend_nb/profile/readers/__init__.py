"""One reader for each format: files in, one task table out."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ascend_nb._files import os_errors
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.profile.readers import archive, export, locate, raw
from ascend_nb.profile.table import TaskTable

_WHAT_OPENS = (
    "a PROF_* folder, an op_summary*.csv or a kernel_details.csv, or a .zip or .tar.gz of one"
)


def read(path: Path) -> TaskTable:
    with os_errors("read", path):
        if path.is_dir():
            return _read_folder(path.resolve(), str(path))
        if not path.is_file():
            beside = [each.name for each in path.parent.glob("*")] if path.parent.is_dir() else []
            close = near_matches(path.name, beside[:10_000])
            raise AscendError(f"There is no file or folder at {path.absolute()}.{close}")
        if not archive.is_archive(path):
            return _read_file(path)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve() / path.name
            folder.mkdir()
            archive.unpack(path, folder)
            return replace(_read_folder(folder, path.name), sources=(path,))


def _read_file(file: Path) -> TaskTable:
    if file.suffix.lower() == ".db":
        raise AscendError(f"{file.name} is a database, and those are not read. Open {_WHAT_OPENS}.")
    if ".slice_" in file.name:
        raise AscendError(f"{file.name} is one piece of a raw dump. Open its whole PROF_* folder.")
    return export.read([file])


def _read_folder(folder: Path, label: str) -> TaskTable:
    if locate.is_device(folder):
        return raw.read(folder.parent, only=folder)
    found = locate.contents(folder)
    if len(found.runs) > 1:
        names = listing(run.root.relative_to(folder).as_posix() for run in found.runs)
        raise AscendError(f"{label} holds {len(found.runs)} runs: {names}. Open one of them.")
    if found.runs:
        run = found.runs[0]
        table = _read_run(run)
        unread = [file for each in run.exports for file in each if file not in table.sources]
        unread += [
            file for file in found.others if file.name.lower().startswith(("op_summ", "kernel_det"))
        ]
        also = (
            f" Also there, and not read: {listing(file.name for file in unread)}." if unread else ""
        )
        return replace(table, provenance=table.provenance + also)
    if len(found.others) == 1 and not archive.is_archive(found.others[0]):
        return _read_file(found.others[0])
    if not any(folder.iterdir()):
        raise AscendError(f"{label} is empty. Open {_WHAT_OPENS}.")
    holds = f" It holds {listing(file.name for file in found.others)}." if found.others else ""
    if any(folder.glob("host/data")) or any(folder.glob("*/host/data")):
        holds = " It has a host folder but no device_<n> folder, so it has no NPU tasks."
    raise AscendError(f"No profile was found in {label}.{holds} Open {_WHAT_OPENS}.")


def _read_run(run: locate.Run) -> TaskTable:
    """The raw counters win, unless an export has rows that they do not give."""
    if run.dump is None:
        return export.read(run.exports[0])
    try:
        table = raw.read(run.dump)
    except AscendError as error:
        if not run.exports:
            raise
        return _instead(run, str(error))
    if run.exports and (not table.size or raw.LACKS_COMMUNICATION in table.notes):
        try:
            other = _instead(run, "The export has rows that the raw files do not give.")
        except AscendError as error:
            return replace(table, notes=(*table.notes, str(error)))
        return replace(other, hardware=table.hardware) if other.size > table.size else table
    return table


def _instead(run: locate.Run, reason: str) -> TaskTable:
    table = export.read(run.exports[0])
    notes = (*table.notes, f"The raw dump was passed over. {reason}")
    return replace(table, notes=notes, sources=(*table.sources, *filter(None, [run.dump])))
