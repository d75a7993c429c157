"""A dump or a comparison arranged for browsing: by step and rank, entry and module."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ascend_nb.locale import tr, trc
from ascend_nb.precision.comparing.comparison import Comparison
from ascend_nb.precision.comparing.pair import Pair
from ascend_nb.precision.dump import Dump
from ascend_nb.precision.frames import chosen, nan_columns
from ascend_nb.precision.origin import Origin
from ascend_nb.precision.readers.tensors import Array, read_saved
from ascend_nb.precision.trace import Entry, Mask, Row, Trace

STATUSES = (
    *("source", "spread", "fail", "unmatched", "undefined", "unknown"),
    *("meant", "pass", "finite", "unwritten"),
)
"""Most serious first. A failed row is a source or its spread where that is known."""
_MAX_DEPTH = 32


def status_label(status: str) -> str:
    return {
        "source": trc("precision status", "source"),
        "spread": trc("precision status", "spread"),
        "fail": trc("precision status", "fail"),
        "unmatched": trc("precision status", "unmatched"),
        "undefined": trc("precision status", "undefined"),
        "unknown": trc("precision status", "unknown"),
        "meant": trc("precision status", "meant"),
        "pass": trc("precision status", "pass"),
        "finite": trc("precision status", "finite"),
        "unwritten": trc("precision status", "unwritten"),
    }[status]


class Summary(NamedTuple):
    """The heading of a view. ``paths`` are the target's, and the bench's if there is one.

    ``origin`` is the first divergence, or else the first overflow. ``otherwise`` is the sentence
    to show if there is neither. ``provenance`` has the notes that only say where the data is from.
    """

    paths: list[Path]
    title: str
    is_synthetic: bool
    origin: Origin | None
    otherwise: str
    provenance: list[str]


@dataclass
class TreeNode:
    """A module, or the calls of one op in it. ``position`` is its first entry of that status."""

    label: str
    status: int = len(STATUSES)
    position: int = 0
    entries: int = 0
    children: dict[str, "TreeNode"] = field(default_factory=dict)

    def count(self, status: int, position: int) -> None:
        self.entries += 1
        if status < self.status:
            self.status, self.position = status, position


@dataclass
class RankStep:
    """One step and rank. ``frame`` has its rows, with a ``status`` column."""

    trace: Trace
    entries: list[Entry]
    frame: pd.DataFrame
    pair: Pair | None

    def rows(self, position: int) -> pd.DataFrame:
        start, stop = np.searchsorted(self.frame["position"], [position, position + 1])
        return self.frame.iloc[start:stop]

    def trace_of(self, position: int) -> Trace:
        return self.pair.trace_of(position) if self.pair else self.trace

    def find(self, name: str) -> int | None:
        """The target's entry of that name, or else the bench's."""
        found = [at for at, entry in enumerate(self.entries) if entry.name == name]
        return min(found, key=lambda at: self.trace_of(at) is not self.trace, default=None)

    def matching(self, text: str, status: str) -> pd.DataFrame:
        """The rows with that status, and with every word in their full name or their module."""
        frame = self.frame[self.frame["status"] == status] if status else self.frame
        for word in text.lower().split():
            frame = frame[self._names[frame.index].str.contains(word, regex=False)]
        return frame

    @cached_property
    def _names(self) -> "pd.Series[str]":
        entry, slot, module = (self.frame[name].fillna("") for name in ("entry", "slot", "module"))
        return (entry + "." + slot + " " + module).str.lower()

    @cached_property
    def recorded_nans(self) -> dict[str, Mask]:
        """For each column of statistics, the rows whose NaN was recorded as a value."""
        if not (pair := self.pair):
            return nan_columns([self.trace.recorded_nans[:-1]])
        ours, theirs = pair.target.recorded_nans[pair.t], pair.bench.recorded_nans[pair.b]
        return nan_columns([ours]) | nan_columns([theirs], "bench_")

    @cached_property
    def statuses(self) -> Any:
        """For each entry, the most serious of its rows' statuses, as a position in STATUSES."""
        worst = np.full(len(self.entries), STATUSES.index("pass" if self.pair else "unwritten"))
        np.minimum.at(
            worst, self.frame["position"].to_numpy(), self.frame["status"].cat.codes.to_numpy()
        )
        return worst

    def branch(self, position: int) -> list[str]:
        """The labels from the root of the tree down to an entry."""
        entry = self.entries[position]
        module = self.trace_of(position).module(entry)
        path = module.path.split(".", _MAX_DEPTH) if module and module.path else []
        return path if entry.is_module and path else [*path, entry.op]

    @cached_property
    def tree(self) -> TreeNode:
        root = TreeNode("")
        for position, status in enumerate(self.statuses.tolist()):
            node = root
            for label in self.branch(position):
                node = node.children.get(label) or node.children.setdefault(label, TreeNode(label))
                node.count(status, position)
        return root

    def saved(self, position: int) -> dict[int, str]:
        """The slots of an entry's rows that have files to draw, by row."""
        rows = self.pair.span(position) if self.pair else self.trace.span(position)
        return {at: self.sides(at)[0].slot for at in rows if all(r.stored for r in self.sides(at))}

    def sides(self, at: int) -> tuple[Row, ...]:
        return self.pair.rows(at) if self.pair else (self.trace.rows[at],)

    def tensors(self, at: int) -> list[Array]:
        """The saved elements of each side of a row."""
        if self.pair:
            return list(self.pair.tensors(self.pair.t[at], self.pair.b[at]))
        return [read_saved(self.trace, row.stored) for row in self.sides(at) if row.stored]


def summary_of(result: Comparison | Dump) -> Summary:
    dumps = [result] if isinstance(result, Dump) else [result.target, result.bench]
    first = result._first or dumps[0]._first
    return Summary(
        [dump._path for dump in dumps],
        dumps[0]._title,
        any(dump._traces[0].synthetic for dump in dumps),
        first.candidate.origin if first else None,
        tr("No overflow was recorded.") if isinstance(result, Dump) else result._agreement,
        dumps[0]._provenance,
    )


def recorded_nans(result: Comparison | Dump) -> dict[str, Mask]:
    """For each column of statistics in the frame, the rows whose NaN was recorded as a value."""
    return result._recorded_nans()


def origin_place(result: Comparison | Dump, parts: list[RankStep]) -> tuple[int, int] | None:
    """Which of the parts has the summary's origin, and at what position."""
    if result._first:
        return result._first.part, result._first.candidate.position
    if isinstance(result, Comparison) and (first := result.target._first):  # both runs overflow
        for at, part in enumerate(parts):
            if part.trace is result.target._traces[first.part]:
                return at, part.find(first.candidate.entry.name) or 0
    return None


def parts_of(result: Comparison | Dump) -> list[RankStep]:
    frame = result.frame
    if isinstance(result, Dump):
        status = frame["state"].astype(object)
        pieces: list[Any] = [(t, t.entries, len(t.rows), None) for t in result._traces]
    else:
        status = frame["cause"].astype(object)
        status = status.where(status.isin(STATUSES), frame["verdict"].astype(object))
        pieces = [(p.target, p.entries, len(p.t), p) for p in result._pairs]
    frame = frame.assign(status=pd.Categorical(status, STATUSES))
    ends = np.cumsum([size for _, _, size, _ in pieces])
    return [
        RankStep(trace, entries, frame.iloc[end - size : end].reset_index(drop=True), pair)
        for (trace, entries, size, pair), end in zip(pieces, ends, strict=True)
    ]


def part_at(result: Comparison | Dump, step: int | None, rank: int | None) -> RankStep:
    """By default, the step and rank where the fault starts."""
    parts = parts_of(result)
    if step is None and rank is None:
        return parts[result._first.part if result._first else 0]
    return parts[chosen([part.trace for part in parts], step, rank)]
