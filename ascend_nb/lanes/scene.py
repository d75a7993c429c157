"""What a timeline holds. Times are whole nanoseconds or cycles, and never pass through a float."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.locale import marked

NO_NAME = marked("(no name)")
Ints = NDArray[np.int64]


@dataclass(eq=False)
class Events:
    """The rows of one table, which has a column ``name``. Its other columns are facts to show.

    ``kind`` is the column that gives the colours, and ``key`` the columns that a selection names.
    """

    table: str
    frame: pd.DataFrame
    starts: Ints
    ends: Ints
    kind: str = "name"
    key: tuple[str, ...] = ()
    is_searched: bool = True
    """False for events that other lanes have too."""
    has_labels: bool = False
    """Whether the names are ``marked`` labels, which are shown translated."""

    @classmethod
    def spells(cls, name: str, starts: Ints, ends: Ints) -> "Events":
        """Intervals that all have one name, which is a ``marked`` label."""
        names = pd.Categorical.from_codes(np.zeros(len(starts), np.int8), pd.Index([name]))
        return cls(name, pd.DataFrame({"name": names}), starts, ends, has_labels=True)

    @cached_property
    def names(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each event's position in a list of the distinct names."""
        codes, names = pd.factorize(self.frame["name"])
        return np.where(codes < 0, len(names), codes), [*map(str, names), NO_NAME]


@dataclass(eq=False)
class Row:
    """Events that do not overlap, in order. ``positions`` are theirs in ``events``."""

    events: Events
    positions: NDArray[np.intp]

    def __post_init__(self) -> None:
        self.starts, self.ends = (
            self.events.starts[self.positions],
            self.events.ends[self.positions],
        )
        self.busy = np.append(0, np.cumsum(self.ends - self.starts))


@dataclass(eq=False)
class Lane:
    """Some events. One that begins while others run goes in a row below them."""

    title: str
    events: Events
    positions: NDArray[np.intp]

    @classmethod
    def of(cls, title: str, events: Events) -> "Lane":
        return cls(title, events, np.arange(len(events.starts)))

    @cached_property
    def rows(self) -> list[Row]:
        starts, ends = self.events.starts[self.positions], self.events.ends[self.positions]
        if (starts[1:] >= ends[:-1]).all():
            return [Row(self.events, self.positions)]
        order = np.lexsort((-ends, starts))
        depths = _depths(starts[order], ends[order])
        by_depth = self.positions[order][np.argsort(depths, kind="stable")]
        parts = np.split(by_depth, np.cumsum(np.bincount(depths))[:-1])
        return [Row(self.events, part) for part in parts if len(part)]


@dataclass(eq=False)
class Curve:
    """Bytes that hold from each time to the next. ``top`` is the value at the lane's top edge."""

    title: str
    times: Ints
    values: NDArray[np.float64]
    top: float


@dataclass(eq=False)
class Group:
    title: str
    lanes: Sequence[Lane | Curve]
    starts_folded: bool = False
    outline: Sequence[Lane] | None = None
    """The lanes that say when it is busy, if those are not all of them."""

    @cached_property
    def summary(self) -> Row:
        """When it is busy, which is what it shows while it is folded."""
        lanes = [lane for lane in self.outline or self.lanes if isinstance(lane, Lane)]
        none = np.zeros(0, np.int64)
        starts = np.concatenate([none, *(lane.events.starts[lane.positions] for lane in lanes)])
        ends = np.concatenate([none, *(lane.events.ends[lane.positions] for lane in lanes)])
        return Lane.of(self.title, Events.spells(marked("Busy"), *union(starts, ends))).rows[0]


@dataclass(eq=False)
class Link:
    """For each of ``effects``, the position of its cause in ``causes``, or -1.

    An arrow joins their starts, or with ``at_ends`` their ends.
    """

    title: str
    causes: Events
    effects: Events
    positions: NDArray[np.intp]
    at_ends: bool = False


@dataclass(eq=False)
class Scene:
    """``main`` is what a selection marks and a formula colours. ``unit`` is "ns" or "cycles".

    ``origin`` says whether the times are measured, simulated, modelled or synthetic.
    It, the titles and the notes are translated where they are shown, and not in a trace file.
    """

    title: str
    origin: str
    unit: str
    main: Events
    groups: list[Group]
    links: list[Link] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    evaluate: Callable[[str], "pd.Series[Any]"] | None = None
    """A formula's value for each of ``main``, where formulas know more than its columns."""
    clock_mhz: float | None = None
    """What turns cycles into time, where it is known."""

    def __post_init__(self) -> None:
        self.groups = [group for group in self.groups if group.lanes]

    @cached_property
    def lanes(self) -> list[Lane]:
        return [lane for group in self.groups for lane in group.lanes if isinstance(lane, Lane)]

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The first start and the last end of the events, or of the curves if there are none."""
        times = [
            own[lane.positions]
            for lane in self.lanes
            for own in (lane.events.starts, lane.events.ends)
        ] or [lane.times for g in self.groups for lane in g.lanes if isinstance(lane, Curve)]
        first = min((int(own.min()) for own in times if len(own)), default=0)
        return first, max([first + 1, *(int(own.max()) for own in times if len(own))])


def lanes_by(
    events: Events, keys: list[str], title: Callable[..., str], rows: Any = None
) -> Iterator[Lane]:
    """A lane for each value of some columns, in order. ``title`` gets None for a missing value."""
    positions = np.arange(len(events.starts)) if rows is None else rows
    values = events.frame.reindex(columns=keys).iloc[positions]
    numbers = values.groupby(keys, dropna=False, observed=True).ngroup().to_numpy()
    order = np.argsort(numbers, kind="stable")
    for part in np.split(order, np.cumsum(np.bincount(numbers))[:-1]) if len(order) else ():
        named = (None if pd.isna(value) else value for value in values.iloc[part[0]])
        yield Lane(title(*named), events, positions[part])


def union(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The stretches of time that at least one of the intervals covers."""
    if not len(starts):
        return starts, ends
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    is_apart = starts[1:] > reach[:-1]
    return starts[np.append(True, is_apart)], reach[np.append(is_apart, True)]


def _depths(starts: Ints, ends: Ints) -> NDArray[np.intp]:
    """For intervals in order of start: the first row that is free when each begins."""
    ends = np.maximum(ends, starts + 1)
    depths = np.arange(len(starts)) - np.searchsorted(np.sort(ends), starts, "right")
    order = np.argsort(depths, kind="stable")
    clashes = (np.diff(depths[order]) == 0) & (starts[order][1:] < ends[order][:-1])
    if not clashes.any():  # as with calls that nest, where the depth is the number still open
        return depths
    running: list[tuple[int, int]] = []
    free: list[int] = []
    for at, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        while running and running[0][0] <= start:
            heapq.heappush(free, heapq.heappop(running)[1])
        depths[at] = depth = heapq.heappop(free) if free else len(running)
        heapq.heappush(running, (end, depth))
    return depths
