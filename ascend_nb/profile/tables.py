"""A profile's named tables, as a mapping for users and as scopes for formulas."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from ascend_nb.common.progress import clock
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.formula.api import TableScope
from ascend_nb.locale import marked, tr
from ascend_nb.profile import advice
from ascend_nb.profile.derived_tables import DERIVED
from ascend_nb.profile.readers.formats import known_tables
from ascend_nb.profile.recording import TASKS, MadeTable, Recording, StoredTable

_CAPTURE_TASKS = marked(
    "Open the capture's whole folder, or its kernel_details.csv or op_summary*.csv. To collect "
    "tasks, capture with msprof --task-time=l1, or from PyTorch with ProfilerActivity.NPU."
)


class AbsentTableError(AscendError, KeyError):
    """A KeyError too, so that a mapping's ``get`` works."""

    __str__ = AscendError.__str__


def could_have(recording: Recording, name: str) -> bool:
    """No capture of a device has the simulator's tables, and no simulation has a device's."""
    about = next(table for table in (*known_tables().values(), *DERIVED) if table.name == name)
    return about.is_simulated == recording.is_simulated


def how_to_capture(name: object) -> str:
    """The advice for a table that a profile lacks. A name that no table has is refused."""
    tables = (*known_tables().values(), *DERIVED)
    known = {TASKS: _CAPTURE_TASKS} | {table.name: table.capture for table in tables}
    if not isinstance(name, str) or name not in known:
        close = near_matches(str(name), known) or " " + tr(
            "The tables are {names}.", names=listing(known, 20)
        )
        raise AbsentTableError(tr("No table is called {name!r:.80}.", name=name) + close)
    return tr(known[name])


def absent(recording: Recording, name: object) -> AbsentTableError:
    capture, names = how_to_capture(name), recording.names()
    if name == TASKS and recording.is_simulated:
        capture = tr(
            "The simulator's *_instr_exe.csv files give it, so open the whole OPPROF folder if you "
            "have it. pipes(), findings(), replay() and TimelineViewer work without it."
        )
    return AbsentTableError(
        tr(
            "This profile has no table {name}. {advice} Its tables are: {names}. To use one in "
            'formulas, choose it in the formula editor\'s Table list (in Python, table="{first}").',
            name=name,
            advice=capture,
            names=listing(names, 20),
            first=names[0],
        )
    )


def stored(recording: Recording, name: str) -> StoredTable | MadeTable:
    if not isinstance(name, str) or name not in recording.others:
        raise absent(recording, name)
    return recording.others[name]


def scope_of(recording: Recording, name: str, rank: int | None = None) -> TableScope:
    """The columns that the table has now, with those that the user added."""
    frame, notes = stored(recording, name).read()
    scope = TableScope(frame if rank is None or "rank" in frame else frame.assign(rank=rank))
    is_synthetic = recording.tasks is not None and recording.tasks.synthetic
    scope.notes = (*[tr(advice.SYNTHETIC)] * is_synthetic, *notes)
    return scope


class Tables(Mapping[str, pd.DataFrame]):
    """The tables that a profile has, by name. Each is read when it is first asked for."""

    def __init__(self, recording: Recording, tasks: Callable[[], pd.DataFrame]) -> None:
        self._recording, self._tasks = recording, tasks

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name == TASKS:
            return self._tasks()
        table = stored(self._recording, name)
        table.is_handed_out = True
        with clock(tr("Making the table {name}", name=name)):
            return table.read()[0]

    def __contains__(self, name: object) -> bool:
        return name in self._recording.names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._recording.names())

    def __len__(self) -> int:
        return len(self._recording.names())

    def __repr__(self) -> str:
        return f"<Tables: {', '.join(self)}>"
