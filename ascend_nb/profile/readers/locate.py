"""Finding the profiling runs in a folder, and the formats that each run is stored in.

Runs are found from the files' names alone, so an archive's runs can be listed without unpacking it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from ascend_nb.common.archive import ALL_SUFFIXES, plain_name
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.profile.readers.reader import Reader

MAX_DEPTH = 8
MAX_ENTRIES = 200_000
TORCH_OUTPUT, _MSPROF_OUTPUT = "ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output"
OUTPUTS = (TORCH_OUTPUT, _MSPROF_OUTPUT)
METADATA, SYNTHETIC_MARK = "profiler_metadata.json", "ascend_nb_synthetic"
_DEVICE = re.compile(r"device_[0-9]{1,5}")
_IN_A_DEVICE = re.compile(r"info\.json.*|sample\.json|data")
_FRAMEWORK_INFO = re.compile(r"profiler_info(?:_(\d{1,9}))?\.json")
_DATA_SUFFIXES = (".csv", ".xlsx", ".xls", ".db", *ALL_SUFFIXES)


@dataclass
class FileSet:
    """One format of a run: the files that one reader reads together."""

    reader: Reader
    files: list[Path]


@dataclass
class RunFiles:
    """One capture: its raw dump if it is there, and its other formats, the best first.

    ``is_capture`` says that ``root`` is a folder that a profiler made, and not the user's own.
    """

    root: Path
    dump: Path | None = None
    sources: list[FileSet] = field(default_factory=list)
    is_capture: bool = False

    @property
    def has_tasks(self) -> bool:
        return bool(self.dump) or any(source.reader.read_tasks for source in self.sources)


@dataclass
class Contents:
    runs: list[RunFiles]
    others: list[Path]
    """Tables, databases and archives that belong to none of the runs."""


def is_device(folder: Path) -> bool:
    return bool(_DEVICE.fullmatch(folder.name)) and any(
        _IN_A_DEVICE.fullmatch(each.name) for each in folder.glob("*")
    )


def in_order(path: object) -> str:
    """A key that puts core10 after core9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(24), str(path))


def launch_folder(file: Path, top: Path) -> Path | None:
    """Everything under an OPPROF_* folder is one run, on the device or in the simulator."""
    within = [top, *(folder for folder in file.parents if top in folder.parents)]
    roots = (folder for folder in within if folder.name.startswith(("OPPROF_", "simulator")))
    return min(roots, default=None)


def capture_folder(path: Path) -> Path:
    """From PyTorch's output folder, or a file in it, to the folder above."""
    return next((p.parent for p in (path, path.parent) if p.name == TORCH_OUTPUT), path)


def is_marked_synthetic(path: Path) -> bool:
    """Whether a capture's metadata starts with the mark of this project's samples."""
    with suppress(OSError), (capture_folder(path) / METADATA).open("rb") as file:
        return f'"{SYNTHETIC_MARK}"'.encode() in file.read(64)
    return False


def recorded_rank(path: Path) -> int | None:
    """The rank that the framework's profiler recorded for a capture, or for its output."""
    files = capture_folder(path).glob("profiler_info_*")
    matches = (_FRAMEWORK_INFO.fullmatch(file.name) for file in files)
    ranks = [int(match[1]) for match in matches if match]
    return ranks[0] if len(ranks) == 1 else None


def is_searched(path: PurePath) -> bool:
    """Whether a file, by its path from the top, is neither hidden nor too deep."""
    folders = path.parts[:-1]
    is_hidden = path.name.startswith((".", "~$")) or any(map(_is_hidden, folders))
    return not is_hidden and len(folders) <= MAX_DEPTH


def _is_hidden(folder: str) -> bool:
    return folder.startswith((".", "__"))


def files_under(top: Path) -> list[Path]:
    """Links to folders are followed, once each."""
    files, seen, entries = [], set(), 0
    for place, folders, names in os.walk(top, followlinks=True):
        here = Path(place)
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES:
            raise AscendError(
                tr(
                    "{folder} holds over {limit:,} files. Give the dump's own folder.",
                    folder=top,
                    limit=MAX_ENTRIES,
                )
            )
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        files += [here / name for name in sorted(names) if not name.startswith((".", "~$"))]
        too_deep = len(here.parts) - len(top.parts) >= MAX_DEPTH
        folders[:] = [] if too_deep else sorted(f for f in folders if not _is_hidden(f))
    return [file for file in files if file.is_file()]


def _captures(top: Path, by_folder: dict[Path, list[Path]]) -> tuple[list[Path], set[Path]]:
    """The raw dumps, and the folders that a framework's profiler made."""
    dumps, frameworks = dict[Path, None](), set[Path]()
    for folder, files in by_folder.items():
        if folder.name == "data" and _DEVICE.fullmatch(folder.parent.name):
            dumps[folder.parent.parent] = None
        elif _DEVICE.fullmatch(folder.name) and any(_IN_A_DEVICE.fullmatch(f.name) for f in files):
            dumps[folder.parent] = None
        elif folder.name in (TORCH_OUTPUT, "FRAMEWORK") and folder != top:
            frameworks.add(folder.parent)
        elif any(_FRAMEWORK_INFO.fullmatch(file.name) for file in files):
            frameworks.add(folder)
    return [dump for dump in dumps if dump.is_relative_to(top)], frameworks


def _root(folder: Path, top: Path, frameworks: set[Path]) -> Path:
    """The folder of the run that a dump, or an output folder, belongs to."""
    while folder != top and (
        folder.name in OUTPUTS
        or (folder.name == "analyze" and folder.parent.name.startswith("PROF_"))
        or (folder.name == "summary" and _DEVICE.fullmatch(folder.parent.name))
        or _DEVICE.fullmatch(folder.name)
        or (folder.name.startswith("PROF_") and folder.parent in frameworks)
    ):
        folder = folder.parent
    return folder


def _matching(reader: Reader, files: Iterable[Path]) -> list[Path]:
    return [file for file in files if reader.files.fullmatch(plain_name(file.name))]


def _loose_runs(folder: Path, sources: list[FileSet], is_alone: bool) -> list[RunFiles]:
    """Files in a folder that no profiler made are one run, unless a format occurs twice."""
    if len({id(source.reader) for source in sources}) < len(sources):
        timed = [source for source in sources if source.reader.read_tasks]
        if len({id(source.reader) for source in timed}) < len(timed) or not timed:
            return [RunFiles(source.files[0], None, [source]) for source in timed or sources]
    files = [file for source in sources for file in source.files]
    return [RunFiles(folder if is_alone and len(files) > 1 else files[0], None, sources)]


def contents(top: Path, files: list[Path], readers: Sequence[Reader]) -> Contents:
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    dumps, frameworks = _captures(top, by_folder)
    runs: dict[Path, RunFiles] = {}
    for dump in dumps:
        root = _root(dump, top, frameworks)
        root = dump if root in runs else root
        runs[root] = RunFiles(root, dump, is_capture=True)
    hosts = [f.parent for f in by_folder if f.name == "host" and f.parent.name.startswith("PROF_")]
    for folder in [*frameworks, *hosts, *(f for f in by_folder if f.name in OUTPUTS)]:
        if folder.is_relative_to(top) and (root := _root(folder, top, frameworks)) not in runs:
            runs[root] = RunFiles(root, is_capture=True)

    loose: dict[Path, list[FileSet]] = defaultdict(list)
    # PyTorch's export comes first: it is msprof's, with the step added.
    for folder in sorted(by_folder, key=lambda f: (f.name != TORCH_OUTPUT, -len(f.parts))):
        root = _root(folder, top, frameworks)
        for reader in readers:
            if not reader.run_folder and (own := _matching(reader, by_folder[folder])):
                sources = [FileSet(reader, group) for group in reader.group(own)]
                if root != folder or root in runs:
                    runs.setdefault(root, RunFiles(root, is_capture=True)).sources += sources
                else:
                    loose[folder] += sources

    found, timed = list(runs.values()), [run.root for run in runs.values() if run.has_tasks]
    if not timed:
        nesting = {parent for folder in loose for parent in folder.parents}
        for folder, sources in loose.items():
            found += _loose_runs(folder, sources, folder not in nesting)
    found += _runs_in_own_folders(top, files, readers, set(timed))
    if any(run.has_tasks for run in found):
        above = {
            parent for run in found if run.has_tasks for parent in (run.root, *run.root.parents)
        }
        found = [r for r in found if r.has_tasks or (r.is_capture and r.root not in above)]
    used = {file for run in found for source in run.sources for file in source.files}
    others = [f for f in files if f.suffix.lower() in _DATA_SUFFIXES and f.parent.name != "sqlite"]
    found.sort(key=lambda run: in_order(run.root))
    return Contents(found, [file for file in others if file not in used])


def _runs_in_own_folders(
    top: Path, files: list[Path], readers: Sequence[Reader], captures: set[Path]
) -> list[RunFiles]:
    runs: dict[Path, RunFiles] = {}
    for reader in readers:
        if reader.run_folder is None:
            continue
        by_root = defaultdict(list)
        for file in _matching(reader, files):
            by_root[reader.run_folder(file, top)].append(file)
        for root, own in by_root.items():
            if captures.isdisjoint((root, *root.parents)):
                run = runs.setdefault(
                    root, RunFiles(root, is_capture=root.name.startswith("OPPROF_"))
                )
                run.sources += [FileSet(reader, group) for group in reader.group(own)]
    return list(runs.values())
