"""From what ``load_many`` is given to a path for each rank. Only files' names are looked at."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ascend_nb.common.archive import ALL_SUFFIXES, archive_on, names_in
from ascend_nb.common.files import PathLike, as_path, os_errors
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.profile.readers import locate
from ascend_nb.profile.readers.formats import READERS


def rank_paths(given: PathLike | Iterable[PathLike]) -> tuple[list[PathLike], list[str]]:
    """The paths, and notes on other files there that were not treated as ranks."""
    notes: list[str] = []
    if isinstance(given, str | os.PathLike):
        named = _matches(given)
        found = _runs_in(given, notes) if named == [given] else _each(named, notes)
    elif isinstance(given, Iterable):
        found = _each([each for path in given for each in _matches(path) or [path]], notes)
    else:
        raise AscendError(tr("Give a list of paths or a glob, not {given!r:.60}.", given=given))
    if not found:
        raise AscendError(
            tr("No path matches {given!s:.200}. Give a list of profiles, or a glob.", given=given)
        )
    return found, notes


def is_a_job(path: Path) -> bool:
    """Whether a folder or an archive holds several ranks. If it is damaged, ``load`` says so.

    One run with tasks is a profile, whatever captures with none lie beside it.
    """
    with suppress(AscendError), os_errors("read", path):
        runs = locate.contents(path, _files_in(path), READERS).runs
        with_tasks = sum(run.has_tasks for run in runs)
        return with_tasks > 1 if with_tasks else len(_runs_in(path, [])) > 1
    return False


def _each(paths: list[PathLike], notes: list[str]) -> list[PathLike]:
    """Each may hold several ranks, as a node's archive does. One that is damaged fails later."""
    found: list[PathLike] = []
    for path in paths:
        runs = [path]
        with suppress(AscendError):
            runs = _runs_in(path, notes)
        found += runs
    return found


def _matches(pattern: PathLike) -> list[PathLike]:
    if os.path.exists(path := as_path(pattern)) or archive_on(path):  # noqa: PTH110
        return [pattern]
    return [*sorted(glob.glob(str(path), recursive=True), key=locate.in_order)]  # noqa: PTH207


def _files_in(top: Path) -> list[Path]:
    if archive := archive_on(top):
        files = (archive / name for name in names_in(archive))
        within = (file for file in files if top in file.parents)
        return sorted(file for file in within if locate.is_searched(file.relative_to(top)))
    return locate.files_under(top) if top.is_dir() else []


def _runs_in(path: PathLike, notes: list[str]) -> list[PathLike]:
    """The runs in a job's folder or archive, or else the path itself."""
    with os_errors("read", top := as_path(path)):
        found = locate.contents(top, _files_in(top), READERS)
    roots = [run.root for run in found.runs]
    others = [file for file in found.others if not any(map(file.is_relative_to, roots))]
    packed = [file for file in others if file.suffix.lower() in ALL_SUFFIXES]
    if not any(run.has_tasks for run in found.runs):
        roots, others = sorted(roots + packed, key=locate.in_order), []
        if len(packed) == 1 == len(roots) and not archive_on(top):
            return _runs_in(str(packed[0]), notes)
    if others:
        names = listing(file.relative_to(top) for file in others)
        notes.append(
            tr(
                "These are in {path} too, and were not treated as ranks: {names}.",
                path=path,
                names=names,
            )
        )
    return [str(root) for root in roots] if len(roots) > 1 else [path]
