"""What the files of one run give: its tasks, and its other named tables, each read on first use."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ascend_nb.common.archive import Place
from ascend_nb.common.files import os_errors
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import language, tr
from ascend_nb.profile.host_record import HostRecord
from ascend_nb.profile.readers.reader import NamedTable, Table
from ascend_nb.profile.table import TaskTable

TASKS = "tasks"
MAX_UNASKED_BYTES = 200_000_000
"""Findings and views read a record of the host up to this size without being asked to."""


@dataclass
class StoredTable:
    """A named table and its files. ``places`` keeps unpacked archives on disk until it is read."""

    about: Table
    files: list[Path]
    places: list[Place]
    rank: int | None = None
    _read: tuple[pd.DataFrame, list[str]] | AscendError | None = field(default=None, repr=False)

    is_at_hand = True
    is_handed_out = False

    def read(self) -> tuple[pd.DataFrame, list[str]]:
        """The rows, and the notes on them."""
        if self._read is None:
            notes: list[str] = []
            with self.places[0].naming(), os_errors("read", self.files[0]):
                frame = self.about.read(self.files, notes)
            if self.rank is not None and "rank" not in frame:
                frame.insert(0, "rank", self.rank)
            self._read, self.places = (frame, notes), []
        if isinstance(self._read, AscendError):
            raise self._read
        return self._read

    def detach(self) -> None:
        """Read the table now, because its files will be gone. A refusal is kept for later."""
        try:
            self.read()
        except AscendError as error:
            self._read, self.places = error, []

    def __getstate__(self) -> dict[str, Any]:
        if any(place.archive for place in self.places):
            self.detach()
        return vars(self) | {"about": self.about.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from ascend_nb.profile.readers.formats import known_tables

        vars(self).update(state, about=known_tables()[state["about"]])


@dataclass
class StoredHost:
    """The host's record and its files. ``links_tasks`` is false if it never leads to a task."""

    reader: Callable[[list[Path]], HostRecord]
    files: list[Path]
    places: list[Place]
    record: HostRecord | AscendError | None = field(default=None, repr=False)
    links_tasks: bool = True

    def __post_init__(self) -> None:
        self.bytes = sum(file.stat().st_size for file in self.files)

    @property
    def is_at_hand(self) -> bool:
        """Whether it has been read, or is quick to read."""
        return self.record is not None or self.bytes <= MAX_UNASKED_BYTES

    def read(self) -> HostRecord:
        self.detach()
        if not isinstance(self.record, HostRecord):
            raise AscendError(str(self.record))
        return self.record

    def detach(self) -> None:
        """A refusal is kept, as finding it again may take as long as reading."""
        if self.record is None:
            try:
                with self.places[0].naming(), os_errors("read", self.files[0]):
                    self.record = self.reader(self.files)
            except AscendError as error:
                self.record = error
        self.places = []

    def __getstate__(self) -> dict[str, Any]:
        if any(place.archive for place in self.places):
            self.detach()
        return vars(self)


@dataclass(frozen=True, kw_only=True)
class DerivedTable(NamedTable):
    """A table that is worked out from a recording. ``derived_tables.py`` lists them.

    ``derive`` takes a list to add notes to, and runs on first use. ``is_in`` reads nothing.
    ``reads_host`` says whether ``derive`` reads the host's record, which can take minutes.
    """

    derive: Callable[["Recording", list[str]], pd.DataFrame]
    is_in: Callable[["Recording"], bool]
    reads_host: Callable[["Recording"], bool] = lambda _: False


@dataclass
class MadeTable:
    """A derived table, and the recording that it is worked out from."""

    about: DerivedTable
    source: "Recording"
    _frame: pd.DataFrame | None = field(default=None, repr=False)
    _notes: dict[str, list[str]] = field(default_factory=dict, repr=False)

    is_handed_out = False

    @property
    def files(self) -> list[Path]:
        """Those of the reader's table that this one takes the place of."""
        replaced = self.source.others.get(self.about.name)
        return replaced.files if replaced else []

    @property
    def is_at_hand(self) -> bool:
        host = self.source.host
        return not host or host.is_at_hand or not self.about.reads_host(self.source)

    def read(self) -> tuple[pd.DataFrame, list[str]]:
        """The notes are in the language in use. The frame stays, as users add columns to it."""
        if self._frame is None or language() not in self._notes:
            notes: list[str] = []
            frame = self.about.derive(self.source, notes)
            self._frame = frame if self._frame is None else self._frame
            self._notes[language()] = notes
        return self._frame, self._notes[language()]

    def detach(self) -> None:
        if replaced := self.source.others.get(self.about.name):
            replaced.detach()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"about": self.about.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from ascend_nb.profile.derived_tables import DERIVED

        vars(self).update(state, about={table.name: table for table in DERIVED}[state["about"]])


@dataclass(frozen=True)
class Recording:
    """``tasks`` is None where the files give none, and ``notes`` then says why."""

    tasks: TaskTable | None
    others: dict[str, StoredTable | MadeTable] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    host: StoredHost | None = None
    kept: dict[str, Any] = field(default_factory=dict, repr=False)
    """What analyses have worked out, and share."""

    @property
    def is_simulated(self) -> bool:
        by_tables = any(table.about.is_simulated for table in self.others.values())
        return by_tables or (self.tasks is not None and self.tasks.simulated)

    def names(self) -> list[str]:
        return [*[TASKS] * (self.tasks is not None), *self.others]

    def facts(self) -> Iterator[str]:
        """For a recording with no tasks: what was read."""
        for table in self.others.values():
            if files := table.files or (self.host and self.host.files):
                yield tr(
                    "The table {name} is from {files}.",
                    name=table.about.name,
                    files=listing(f.name for f in files),
                )
            with suppress(AscendError):
                yield from table.read()[1] if table.is_at_hand else ()
