"""Matching records by key and time, for millions of them at once."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.formula.api import Mask, Positions

Keys = NDArray[Any]
DESTROYED = 65535


def pick(values: NDArray[Any], positions: Positions, absent: Any) -> NDArray[Any]:
    """``values[positions]``, with ``absent`` where the position is -1."""
    if not len(values):
        return np.full(len(positions), absent, values.dtype)
    picked: NDArray[Any] = values[positions]
    picked[positions < 0] = absent
    return picked


def last_of(owners: Positions, count: int) -> Positions:
    """For each of ``count`` owners, the position of the last item that it owns, or -1."""
    last = np.full(count + 1, -1, np.intp)
    np.maximum.at(last, owners, np.arange(len(owners)))
    return last[:count]


def places(owners: Positions) -> Positions:
    """For each item, how many earlier items have the same owner."""
    order = np.argsort(owners, kind="stable")
    ranked, steps = owners[order], np.arange(len(owners))
    firsts = np.maximum.accumulate(np.where(np.diff(ranked, prepend=-2) != 0, steps, 0))
    found = np.empty_like(order)
    found[order] = steps - firsts
    return found


def nth_of(keys: Keys, wanted: Keys) -> Positions:
    """For the nth appearance of each wanted key: the position of its nth in ``keys``, or -1."""
    codes = pd.factorize(np.append(keys, wanted))[0]
    there, sought = (own * len(codes) + places(own) for own in np.split(codes, [len(keys)]))
    found: Positions = pd.Index(there).get_indexer(pd.Index(sought))
    return found


def last_with(keys: Keys, numbers: Positions, wanted: Keys, its_numbers: Positions) -> Positions:
    """For each wanted key and number: the position of the last item that has both, or -1."""
    codes, distinct = pd.factorize(np.append(keys, wanted))
    pairs = codes + len(distinct) * np.append(numbers, its_numbers)
    if pairs.max(initial=0) > 4 * len(pairs):  # too sparse for a table
        pairs = pd.factorize(pairs)[0]
    there, sought = np.split(pairs, [len(keys)])
    found: Positions = last_of(there, pairs.max(initial=0) + 1)[sought]
    return found


def expand(counts: NDArray[Any]) -> tuple[Positions, Positions]:
    """Each position as often as its count says, and beside it 0, 1, ... up to that count."""
    positions = np.repeat(np.arange(len(counts)), counts)
    return positions, np.arange(len(positions)) - (np.cumsum(counts) - counts)[positions]


class Timeline:
    """Items with a key and a time."""

    def __init__(self, keys: Keys, times: Keys) -> None:
        self._keys, self._by_time = keys, np.argsort(times, kind="stable")
        self._times = times[self._by_time]

    @cached_property
    def _by_key(self) -> tuple[Any, Positions, Positions]:
        """The distinct keys. Then, sorted by key and time, each item's key and rank in time."""
        codes, distinct = pd.factorize(self._keys[self._by_time])
        narrow = codes.astype(np.min_scalar_type(len(distinct)))  # small codes sort by radix
        ranks = np.argsort(narrow, kind="stable")
        return pd.Index(distinct), codes[ranks], ranks

    @cached_property
    def order(self) -> Positions:
        """What sorts the items by key, then time."""
        return self._by_time[self._by_key[2]]

    @property
    def _codes(self) -> Positions:
        return self._by_key[1]

    def around(self, keys: Keys, times: Keys) -> tuple[Positions, Positions]:
        """Positions in ``order`` of the key's last item at or before each time, and of the next."""
        (distinct, owners, ranks), width = self._by_key, len(self._keys) + 1
        codes = distinct.get_indexer(pd.Index(keys))
        slots = codes * width + np.searchsorted(self._times, times, "right")
        after = np.searchsorted(owners * width + ranks, slots)
        owners = np.append(owners, -2)
        return (
            np.where(owners[after - 1] == codes, after - 1, -1),
            np.where(owners[after] == codes, after, -1),
        )

    def enclosing(self, ends: Keys, keys: Keys, times: Keys) -> Positions:
        """Taking items as intervals up to ``ends``: the innermost that holds each time, or -1."""
        # Usually it is the interval that started last, of any key.
        found = pick(self._by_time, np.searchsorted(self._times, times, "right") - 1, -1)
        if len(ends):
            is_wrong = (self._keys[found] != keys) | (ends[found] < times)
            if len(rest := np.flatnonzero(is_wrong & (found >= 0))):
                found[rest] = self._enclosing(ends[self.order], keys[rest], times[rest])
        return found

    def _enclosing(self, ends: Keys, keys: Keys, times: Keys) -> Positions:
        found = self.around(keys, times)[0]
        missed = np.flatnonzero((found >= 0) & (pick(ends, found, 0) < times))
        parents = self._parents(ends) if len(missed) else found
        while len(missed):
            found[missed] = parents[found[missed]]
            missed = missed[(found[missed] >= 0) & (ends[found[missed]] < times[missed])]
        return pick(self.order, found, -1)

    def _parents(self, ends: Keys) -> Positions:
        """For each item, the nearest earlier one of its key that ends later, by pointer jumping."""
        parents = np.where(np.diff(self._codes, prepend=-1) == 0, np.arange(len(ends)) - 1, -1)
        latest = pd.Series(ends).groupby(self._codes).cummax().to_numpy()
        parents[latest == ends] = -1
        pending = np.flatnonzero(parents >= 0)
        while len(pending := pending[ends[parents[pending]] <= ends[pending]]):
            jumps = parents[parents[pending]]
            parents[pending] = jumps
            pending = pending[jumps >= 0]
        return parents

    def numbers(self) -> Positions:
        """For each place in ``order``, the item's number within its key, from 1."""
        return places(self._codes) + 1


def batches(streams: Keys, tasks: Keys, times: Keys, flips: dict[str, Keys]) -> Positions:
    """How often each task's stream had wrapped its 16-bit task ids.

    A flip is recorded a little after the wrap, so the run of small ids just before it counts too.
    """
    if not len(flips["time"]):
        return np.zeros(len(streams), np.intp)
    timeline = Timeline(flips["stream"], flips["time"])
    before, after = timeline.around(streams, times)
    threshold = np.where(flips["flip"] == DESTROYED, 0, flips["task"])[timeline.order]
    small: Mask = tasks < pick(threshold, after, 0)
    last_large = np.zeros(len(threshold) + 1, np.uint64)
    np.maximum.at(last_large, after[~small], times[~small])
    wrapped: Positions = pick(timeline.numbers(), before, 0) + (small & (times > last_large[after]))
    return wrapped


def last_like(keys: Keys, wanted: Keys) -> Positions:
    """For each wanted key, its last position in ``keys``, or -1. The key -1 never matches."""
    last = np.flatnonzero(keys != -1)
    last = last[~pd.Index(keys[last]).duplicated("last")]
    return pick(last, pd.Index(keys[last]).get_indexer(pd.Index(wanted)), -1)
