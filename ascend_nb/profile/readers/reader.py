"""What a reader declares: which files are its own, and which tables it gets from them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.profile.host_record import HostRecord
from ascend_nb.profile.table import TaskTable


class OtherFormatError(AscendError):
    """A reader was given a file of another format. The next reader may know it."""


@dataclass(frozen=True, kw_only=True)
class NamedTable:
    """A named table other than ``tasks``.

    ``row`` is the word for a row, and ``capture`` is the sentence that says how to get the table.
    ``keys`` are the columns that name a row, by which rules group. ``time`` is the part of a step
    that those rules save: "kernel", "communication" or "idle". For the editor, ``meanings``
    describes columns, and ``formulas`` is a sheet of useful lines, each with a comment.
    """

    name: str
    row: str
    capture: str
    keys: tuple[str, ...]
    time: str = ""
    is_simulated: bool = False
    meanings: Mapping[str, str] = field(default_factory=dict)
    formulas: str = ""


@dataclass(frozen=True, kw_only=True)
class Table(NamedTable):
    """One that is read from files.

    ``read`` takes the reader's files and a list to add notes to, and runs on first use. ``is_in``
    tells, without reading much, whether those files hold the table.
    """

    read: Callable[[list[Path], list[str]], pd.DataFrame]
    is_in: Callable[[list[Path]], bool] = lambda _: True


def each_alone(files: list[Path]) -> list[list[Path]]:
    """The newest first, since profilers put the time in a file's name."""
    return [[file] for file in sorted(files, reverse=True)]


@dataclass(frozen=True, kw_only=True)
class Reader:
    """One format.

    In a folder, ``files`` picks its files by name, and ``group`` sorts them into the sets that are
    read together, the best first. A file opened by itself is tried whatever its name, together with
    what ``beside`` adds, so reading raises OtherFormatError for a file of another format.

    Files belong to the capture that they lie in. A format whose runs are folders of their own gives
    ``run_folder``, from a file and the folder that is searched. ``may_hold_more`` says whether a
    set of files is worth reading after a better one, which someone may have filtered.

    ``read_host`` runs when the host's calls are first used, if ``has_host`` says that the files
    hold them. The tasks of a format that ``is_last_resort`` are read only if no other gives any.
    """

    files: re.Pattern[str]
    read_tasks: Callable[[list[Path]], TaskTable] | None = None
    is_last_resort: bool = False
    read_host: Callable[[list[Path]], HostRecord] | None = None
    has_host: Callable[[list[Path]], bool] = lambda _: True
    tables: tuple[Table, ...] = ()
    group: Callable[[list[Path]], list[list[Path]]] = each_alone
    beside: Callable[[Path], list[Path]] = lambda _: []
    run_folder: Callable[[Path, Path], Path] | None = None
    may_hold_more: Callable[[list[Path], list[Path]], bool] = lambda *_: False
