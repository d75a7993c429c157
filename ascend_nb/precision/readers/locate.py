"""Finding the steps and ranks of a dump, from any level of its folders."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ascend_nb.common.archive import is_archive, names_in
from ascend_nb.common.files import PathLike, as_path, os_errors
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

MAX_DEPTH = 8
MAX_FOLDERS = 200_000
_GLANCE_FOLDERS = 200

KERNEL_FILE = re.compile(
    r"(?P<type>[^.]+)\.(?P<name>.+?)\.\d+\.\d+\.(?P<time>\d{8,20})"
    r"(\.bin|\.(?P<role>input|output)\.(?P<slot>\d{1,9})(?P<tags>\..+?)??(\.npy)?)?"
)
RENAMED = "mapping.csv"
"""The original names of kernel files that were renamed to numbers because they were too long."""
_JSON_FILES = ("dump.json", "debug.json")
_STEP = re.compile(r"step_?(\d{1,9})")
_RANK = re.compile(r"rank_?(\d{1,9})?|proc\d+")


@dataclass(frozen=True)
class RankFiles:
    """The files of one rank in one step: a dump.json, or what its kernels wrote."""

    run: str
    step: int | None
    rank: int | None
    files: tuple[Path, ...]

    @property
    def is_json(self) -> bool:
        return self.files[0].suffix.lower() == ".json"

    @property
    def size(self) -> int:
        return sum(map(size_of, self.files))


def size_of(file: Path) -> int:
    """For the progress bar. The file's reader reports why it cannot be read."""
    with suppress(OSError):
        return file.stat().st_size
    return 0


def holds_a_dump(path: PathLike) -> bool:
    """Whether a path leads to a precision dump, by the names of its first few files."""
    root = as_path(path)
    # Path.is_file raises on a name that is too long.
    if file := next(filter(os.path.isfile, (root, *root.parents)), None):
        with suppress(AscendError):  # whoever opens it next tells why it cannot be read
            if is_archive(file):
                inside = root.relative_to(file).as_posix()
                return bool(
                    _dump_files([n.name for n in names_in(file) if n.is_relative_to(inside)])
                )
        return bool(file == root and _dump_files([root.name]))
    return any(files for _, (_, files) in zip(range(_GLANCE_FOLDERS), _walk(root), strict=False))


def locate(root: Path) -> list[RankFiles]:
    """The parts in order of run, step and rank."""
    with os_errors("read", root):
        root.stat()
        root = Path(os.path.abspath(root))  # noqa: PTH100 (a link's own name may give the rank)
        found = [(root.parent, [root.name])] if root.is_file() else list(_walk(root))
    groups: dict[tuple[Path, int | None, str], list[Path]] = defaultdict(list)
    for folder, names in found:
        if names:
            is_json = names[0].lower().endswith(".json")
            groups[_place(folder, is_json=is_json)] += [folder / name for name in names]
    if not groups:
        raise AscendError(
            tr(
                "{path} holds no precision dump: no dump.json, debug.json, statistic.csv or kernel "
                "tensors. Give the dump_path of config.json, or a step or rank folder in it.",
                path=root,
            )
        )
    has_runs = len({run for run, _, _ in groups}) > 1
    steps: dict[tuple[str, int | None], dict[str, list[Path]]] = defaultdict(dict)
    for (run, step, rank), files in groups.items():
        steps[os.path.relpath(run, root) if has_runs else "", step][rank] = files
    parts = [part for (run, step), ranks in steps.items() for part in _ranked(run, step, ranks)]
    return sorted(parts, key=lambda part: (part.run, part.step or 0, part.rank or 0))


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    for count, (name, folders, files) in enumerate(os.walk(root, followlinks=True)):
        if count > MAX_FOLDERS:
            raise AscendError(
                tr(
                    "{path} has over {limit:,} folders. Give the folder of the dump itself.",
                    path=root,
                    limit=MAX_FOLDERS,
                )
            )
        folder, found = Path(name), _dump_files(files)
        is_last = (
            any(each in _JSON_FILES for each in found)
            or len(folder.relative_to(root).parts) >= MAX_DEPTH
        )
        folders[:] = [] if is_last else sorted(each for each in folders if each[0] != ".")
        yield folder, found


def _dump_files(names: list[str]) -> list[str]:
    if found := [name for name in _JSON_FILES if name in names]:
        return found[:1]
    tensors = sorted(name for name in names if KERNEL_FILE.fullmatch(name))
    if any(re.fullmatch(r"\d{32}\..*|\d{32}", name) for name in names) and RENAMED in names:
        tensors.append(RENAMED)
    return tensors or [name for name in names if name.lower() == "statistic.csv"]


def _place(folder: Path, *, is_json: bool) -> tuple[Path, int | None, str]:
    """The run's folder, the step, and the name of the rank's folder.

    A dump.json is in step<N>/rank<R>. Kernels write further down, or in
    rank_<R>/<network>/<graph>/<iteration>, or in rank_<R>/<time>/step_<N>.
    """
    depth = (2 if _STEP.fullmatch(folder.name) else 1) if is_json else MAX_DEPTH - 1
    nearby = [folder, *folder.parents][:depth]
    rank = next((each for each in nearby if _RANK.fullmatch(each.name)), None)
    below = nearby[: nearby.index(rank)] if rank else [folder]
    above, name = (rank.parent, rank.name) if rank else (folder.parent, "")
    for each in below:
        if step := _STEP.fullmatch(each.name):
            return above, int(step[1]), name
    if rank and (step := _STEP.fullmatch(above.name)):
        return above.parent, int(step[1]), name
    if not is_json and re.fullmatch(r"\d{1,9}", folder.name):
        return above, int(folder.name), name
    return above if rank else folder, None, name


def _ranked(run: str, step: int | None, ranks: dict[str, list[Path]]) -> Iterator[RankFiles]:
    """A process outside torch.distributed has no number, and takes the next free one."""
    numbers = {n: int(match[1]) for n in ranks if (match := _RANK.fullmatch(n)) and match[1]}
    free = max(numbers.values(), default=-1) + 1
    unnumbered = sorted(ranks.keys() - numbers.keys() - {""}, key=lambda name: (len(name), name))
    numbers |= {name: free + at for at, name in enumerate(unnumbered)}
    for name, files in ranks.items():
        yield RankFiles(run, step, numbers.get(name), tuple(files))
