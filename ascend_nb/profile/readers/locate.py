"""Finding the profiling runs in a folder, and the forms that each comes in."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ascend_nb.errors import AscendError
from ascend_nb.profile.readers import durations, operator

MAX_DEPTH = 8
MAX_ENTRIES = 200_000
_EXPORT = re.compile(r"(op_summary|kernel_details).*\.(csv|xlsx)", re.IGNORECASE)
_DATABASE = re.compile(r"(msprof|ascend_(pytorch|mindspore)_profiler).*\.db", re.IGNORECASE)
_SLICE = re.compile(r"op_summary.*_slice_(\d+)", re.IGNORECASE)
_DEVICE = re.compile(r"device_[0-9]{1,5}")
_TORCH_OUTPUT, _MSPROF_OUTPUT = "ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output"


@dataclass
class Source:
    """One form of a run: the files that one reader takes together."""

    kind: str
    files: list[Path]


@dataclass
class Run:
    """One capture: its raw dump if it is there, and its other forms, the best first."""

    root: Path
    dump: Path | None = None
    sources: list[Source] = field(default_factory=list)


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


def _sources(files: list[Path]) -> list[Source]:
    """One folder's exports: its slices as one, with the newest of each, and any other alone."""
    slices = {int(m[1]): file for file in sorted(files) if (m := _SLICE.match(file.name))}
    whole = [file for file in sorted(files, reverse=True) if not _SLICE.match(file.name)]
    whole.sort(key=lambda file: file.suffix.lower() != ".csv")
    tables = [Source("export", [file]) for file in whole if _EXPORT.fullmatch(file.name)]
    tables += [Source("export", [slices[number] for number in sorted(slices)])] if slices else []
    return tables + [Source("database", [f]) for f in whole if _DATABASE.fullmatch(f.name)]


def _add_exports(runs: dict[Path, Run], files: list[Path], top: Path) -> list[Run]:
    """Give the runs their exports. Returns the exports that lie in no run's folder."""
    by_folder, loose = defaultdict(list), []
    for file in files:
        if _EXPORT.fullmatch(file.name) or _DATABASE.fullmatch(file.name):
            by_folder[file.parent].append(file)
    # PyTorch's export comes first: it is msprof's, with the step added.
    for folder in sorted(by_folder, key=lambda f: (f.name != _TORCH_OUTPUT, -len(f.parts))):
        root, sources = _root(folder, top), _sources(by_folder[folder])
        if root != folder or root in runs or folder.name in (_TORCH_OUTPUT, _MSPROF_OUTPUT):
            runs.setdefault(root, Run(root)).sources += sources
        elif [source.kind for source in sources] == ["export", "database"]:
            loose.append(Run(folder, None, sources))
        else:
            loose += [Run(source.files[0], None, [source]) for source in sources]
    return loose


def _operator_runs(files: list[Path], top: Path) -> list[Run]:
    """Everything under an OPPROF_* folder is one run, on the device or in the simulator."""
    found: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in files:
        if operator.FILE.fullmatch(file.name):
            found[_launch_root(file, top) or file.parent, "operator"].append(file)
        elif durations.INSTRUCTIONS_FILE.fullmatch(file.name):
            found[_launch_root(file, top) or top, "simulator"].append(file)
    runs: dict[Path, Run] = {}
    for (root, kind), own in sorted(found.items()):
        runs.setdefault(root, Run(root)).sources.append(Source(kind, sorted(own, key=_in_order)))
    return list(runs.values())


def _launch_root(file: Path, top: Path) -> Path | None:
    within = [top, *(folder for folder in file.parents if top in folder.parents)]
    roots = (folder for folder in within if folder.name.startswith(("OPPROF_", "simulator")))
    return min(roots, default=None)


def _in_order(file: Path) -> list[str]:
    """A key that puts core10 after core9."""
    return [part.zfill(20) for part in re.split(r"(\d+)", str(file))]


def of_the_launch(file: Path) -> list[Path]:
    """For a table of msprof op: itself, and the others beside it."""
    beside = (each for each in file.parent.iterdir() if operator.FILE.fullmatch(each.name))
    return [file, *sorted(each for each in beside if each.stem != file.stem and each.is_file())]


def contents(top: Path) -> Contents:
    dumps, files = _walk(top)
    runs: dict[Path, Run] = {}
    for dump in dumps:
        root = _root(dump, top)
        runs[dump if root in runs else root] = Run(dump if root in runs else root, dump)
    loose = _add_exports(runs, files, top)
    graphs = [file for file in files if durations.MINDSPORE_FILE.fullmatch(file.name)]
    found = [*runs.values()] or loose or [Run(f, None, [Source("mindspore", [f])]) for f in graphs]
    found += [
        run for run in _operator_runs(files, top) if not any(map(run.root.is_relative_to, runs))
    ]
    used = {file for run in found for source in run.sources for file in source.files}
    kinds = (".csv", ".xlsx", ".db", ".zip", ".gz", ".tgz", ".tar")
    others = [f for f in files if f.suffix.lower() in kinds and f.parent.name != "sqlite"]
    return Contents(found, [file for file in others if file not in used])
