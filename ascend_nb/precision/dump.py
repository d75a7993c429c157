"""One run's dump."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.archive import Place, reach
from ascend_nb.common.files import PathLike, as_path, protect
from ascend_nb.errors import AscendError, counted, listing, near_matches
from ascend_nb.precision import frames
from ascend_nb.precision.origin import Origin, PlacedOrigin
from ascend_nb.precision.overflow import STATES, UNKNOWN, Overflows
from ascend_nb.precision.readers.json_dump import read_json_dump
from ascend_nb.precision.readers.kernel_dump import read_kernel_dump
from ascend_nb.precision.readers.locate import RankFiles, locate
from ascend_nb.precision.readers.tensors import read_saved
from ascend_nb.precision.trace import Mask, Trace, place, without_collecting

_MOST_NOTES = 8


def load(path: PathLike) -> "Dump":
    """Read a dump.json, a statistic.csv, or a rank, a step or a whole dump as a folder or archive.

    If only some steps or ranks cannot be read, as after a crash, ``notes`` names them.
    """
    source = reach(as_path(path))
    traces: list[Trace] = []
    unread: dict[RankFiles, str] = {}
    with source.naming() as root, without_collecting():
        for part in locate(root):
            protect(*part.files)
            try:
                traces.append(_read(part, source))
            except AscendError as error:
                unread[part] = source.shown(error)
        if not traces:
            raise AscendError(next(iter(unread.values())))
        return Dump(source, traces, unread)


def _read(part: RankFiles, source: Place) -> Trace:
    trace = read_json_dump(part.files[0]) if part.is_json else read_kernel_dump(part.files)
    trace.run, trace.step, trace.rank, trace.source = part.run, part.step, part.rank, source
    return trace


class Dump:
    """What one run recorded, over its steps and ranks. Made by ``load``."""

    def __init__(self, source: Place, traces: list[Trace], unread: dict[RankFiles, str]) -> None:
        self._source, self._path = source, source.given
        self._traces, self._unread = traces, unread
        self._overflows = [Overflows(trace) for trace in traces]
        first = self.first_overflow()
        for each in self._overflows:
            if first and each.first and _is_passed_on(each.first.origin, first):
                each.call_it_spread(each.first.position)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each argument and result, in order of execution, with its statistics.

        ``state`` is "finite", "source" or "spread" (of an overflow), "meant" (a mask or a
        constant), "unwritten" (a fresh buffer) or "unknown".
        """
        return pd.concat(map(_frame, self._overflows), ignore_index=True)

    @cached_property
    def notes(self) -> list[str]:
        """What to know about the dump: what could not be read, and what it cannot show."""
        traces = self._traces
        notes = [frames.SYNTHETIC] * any(trace.synthetic for trace in traces)
        if traces[0].run:
            runs = listing(dict.fromkeys(trace.run for trace in traces))
            notes.append(f"This folder holds several runs: {runs}. See the column run.")
        if empty := [trace.path for trace in traces if not trace.entries]:
            notes.append(f"Nothing was recorded in {listing(empty, 3)}.")
        if unknown := sum(int((each.states == UNKNOWN).sum()) for each in self._overflows):
            notes.append(
                f"No overflow can be seen in {counted(unknown, 'tensor')} without statistics."
            )
        problems = [
            f"The data of {place(part.step, part.rank, part.run)} was left out. {cause}"
            for part, cause in self._unread.items()
        ]
        problems += [note for trace in traces for note in trace.notes]
        if len(problems) > _MOST_NOTES:
            problems[_MOST_NOTES:] = [f"There are {len(problems) - _MOST_NOTES:,} more such files."]
        return [*map(self._source.shown, notes + problems), *self._source.notes]

    def first_overflow(self) -> Origin | None:
        """Where NaN or infinity first arises. Masks and unwritten memory do not count."""
        return None if self._first is None else self._first.origin

    @cached_property
    def _first(self) -> PlacedOrigin | None:
        candidates = [
            ((each.trace.run, each.trace.step or 0, each.first.order), at, each.first)
            for at, each in enumerate(self._overflows)
            if each.first
        ]
        if not candidates:
            return None
        _, at, first = min(candidates)
        return PlacedOrigin(at, first.origin, first.position)

    def tensor(self, name: str, step: int | None = None, rank: int | None = None) -> Any:
        """A saved tensor as a NumPy array. ``name`` is an entry and a slot, joined by a dot."""
        trace = self._traces[frames.chosen(self._traces, step, rank)]
        saved = {
            f"{trace.entries[owner].name}.{row.slot}": row.stored
            for owner, row in zip(trace.owners.tolist(), trace.rows, strict=True)
            if row.stored
        }
        if name not in saved:
            hint = near_matches(str(name), saved) if saved else ' Dump with the task "tensor".'
            raise AscendError(f"No tensor called {name!r:.200} was saved.{hint}")
        return np.array(read_saved(trace, saved[name]))

    def export(self, path: PathLike) -> None:
        """Write ``frame`` to a .csv or .xlsx file."""
        frames.export(self.frame, self._recorded_nans(), path)

    def _recorded_nans(self) -> dict[str, Mask]:
        return frames.nan_columns([trace.recorded_nans()[:-1] for trace in self._traces])

    @property
    def _title(self) -> str:
        traces = self._traces
        entries = sum(len(trace.entries) for trace in traces)
        parts = [
            f"{traces[0].mode} {traces[0].level}".strip(),
            f"{entries:,} {'entry' if entries == 1 else 'entries'}",
        ]
        parts += [counted(len({getattr(t, key) for t in traces}), key) for key in ("step", "rank")]
        if self._unread:
            parts.append(f"{counted(len(self._unread), 'file')} left out")
        return ", ".join(parts + ["synthetic"] * traces[0].synthetic)

    def __repr__(self) -> str:
        first = self.first_overflow()
        found = f"overflows at {first.name}" if first else "no overflow"
        return f"<Dump of {self._path}: {self._title}; {found}>"

    def _repr_html_(self) -> str:
        title = f"{self._path}: {self._title}"
        return frames.summary_html(title, self.first_overflow(), "No overflow.", self.notes)


def _is_passed_on(found: Origin, first: Origin) -> bool:
    """Whether an overflow came from another rank, or with the weights from an earlier step."""
    is_later = found.step != first.step
    return found is not first and (found.kind == "received" or (is_later and found.kind == "input"))


def _frame(overflows: Overflows) -> pd.DataFrame:
    trace = overflows.trace
    entries = [(trace, entry) for entry in trace.entries]
    columns = {"run": trace.run} if trace.run else {}
    return pd.DataFrame(
        columns
        | frames.naming_columns(trace, entries, trace.owners, trace.rows)
        | {"state": pd.Categorical.from_codes(overflows.states[:-1], pd.Index(STATES))}
        | frames.value_columns(overflows, np.arange(len(trace.rows)))
        | {"md5": frames.texts([row.checksum for row in trace.rows])}
    )
