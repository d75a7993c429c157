"""Finding the profiling runs in a folder, and the forms that each comes in."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ascend_nb.errors import AscendError

MAX_DEPTH = 8
MAX_ENTRIES = 200_000
_EXPORT = re.compile(r"(op_summary|kernel_details).*\.(csv|xlsx)", re.IGNORECASE)
_SLICE = re.compile(r"op_summary.*_slice_(\d+)", re.IGNORECASE)
_DEVICE = re.compile(r"device_[0-9]{1,5}")
_TORCH_OUTPUT, _MSPROF_OUTPUT = "ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output"


@dataclass
class Run:
    """One capture: its raw dump if it is there, and its exports, each a list of slices."""

    root: Path
    dump: Path | None = None
    exports: list[list[Path]] = field(default_factory=list)


@dataclass
class Contents:
    runs: list[Run]
    others: list[Path]
    """Tables, databases and archives that belong to none of the runs."""


def is_device(folder: Path) -> bool:
    return bool(_DEVICE.fullmatch(folder.name)) and any(
        any(folder.glob(pattern)) for pattern in ("info.json*", "sample.json", "data")
    )


def _walk(top: Path) -> tuple[list[Path], list[Path]]:
    """The raw dumps and the files under a folder. Links to folders are followed, once each."""
    dumps, files, seen, entries = [], [], set(), 0
    for place, folders, names in os.walk(top, followlinks=True):
        here = Path(place)
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES:
            raise AscendError(
                f"{top} holds over {MAX_ENTRIES:,} files. Give the dump's own folder."
            )
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        if any(is_device(here / name) for name in folders):
            dumps.append(here)
        files += [here / name for name in sorted(names) if not name.startswith((".", "~$"))]
        too_deep = len(here.parts) - len(top.parts) >= MAX_DEPTH
        folders[:] = [] if too_deep else sorted(f for f in folders if not f.startswith((".", "__")))
    return dumps, [file for file in files if file.is_file()]


def _root(folder: Path, top: Path) -> Path:
    """The folder of the run that a dump, or an output folder, belongs to."""
    while folder != top and (
        folder.name in (_TORCH_OUTPUT, _MSPROF_OUTPUT)
        or (folder.name == "summary" and _DEVICE.fullmatch(folder.parent.name))
        or _DEVICE.fullmatch(folder.name)
        or (folder.name.startswith("PROF_") and (folder.parent / _TORCH_OUTPUT).is_dir())
    ):
        folder = folder.parent
    return folder


def _grouped(files: list[Path]) -> list[list[Path]]:
    """One folder's exports: its slices as one, with the newest of each, and any other alone."""
    slices = {int(m[1]): file for file in sorted(files) if (m := _SLICE.match(file.name))}
    whole = [[file] for file in sorted(files, reverse=True) if not _SLICE.match(file.name)]
    whole.sort(key=lambda own: own[0].suffix.lower() != ".csv")
    return whole + ([[slices[number] for number in sorted(slices)]] if slices else [])


def contents(top: Path) -> Contents:
    dumps, files = _walk(top)
    runs: dict[Path, Run] = {}
    for dump in dumps:
        root = _root(dump, top)
        runs[dump if root in runs else root] = Run(dump if root in runs else root, dump)
    by_folder = defaultdict(list)
    for file in files:
        if _EXPORT.fullmatch(file.name):
            by_folder[file.parent].append(file)
    loose = []
    # PyTorch's export comes first: it is msprof's, with the step added.
    for folder in sorted(by_folder, key=lambda folder: folder.name != _TORCH_OUTPUT):
        root = _root(folder, top)
        if root != folder or root in runs or folder.name in (_TORCH_OUTPUT, _MSPROF_OUTPUT):
            runs.setdefault(root, Run(root)).exports += _grouped(by_folder[folder])
        else:
            loose += [Run(export[0], None, [export]) for export in _grouped(by_folder[folder])]
    found = list(runs.values()) or loose
    used = {file for run in found for export in run.exports for file in export}
    kinds = (".csv", ".xlsx", ".db", ".zip", ".gz", ".tgz", ".tar")
    return Contents(found, [f for f in files if f.suffix.lower() in kinds and f not in used])
