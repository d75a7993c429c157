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
    The text for people is ``marked`` English, which is translated where it is shown.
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


def commented(meanings: Mapping[str, str]) -> str:
    """A sheet of these definitions, each with its meaning as a comment."""
    return "".join(f"{definition}  # {meaning}\n" for definition, meaning in meanings.items())


def each_alone(files: list[Path]) -> list[list[Path]]:
    """The newest first, since profilers put the time in a file's name."""
    return [[file] for file in sorted(files, reverse=True)]


@dataclass(frozen=True, kw_only=True)
class Reader:
    """One format.

    In a folder, ``files`` picks its files by name, and ``group`` sorts them into the sets that are
    read together, the best first. A single file is tried whatever its name, together with the files
    that ``beside`` adds. So reading must raise OtherFormatError for a file of another format.

    A file belongs to the capture whose folder it is in. If a format has its own run folders,
    ``run_folder`` finds that folder from a file and the top folder of the search. ``may_hold_more``
    says whether to read a set of files after a better set, which the user may have filtered.

    ``read_host`` runs when the host's calls are first used, if ``has_host`` says that the files
    hold them. If ``is_last_resort`` is set, tasks are read only when no other format gives any.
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
