"""Pairing the entries of two runs, where either may make calls that the other does not.

Call numbers shift after one extra call, so they are not trusted. The two sequences are aligned as
in a diff: only calls of the same op pair, and similar shapes and values decide which do.

The best alignment of a stretch costs the product of its two lengths. So a long stretch is first cut
at anchors, which are pairs in the middle of several calls that agree. What lies between anchors is
cut again, by ever looser tests of agreement, until it is short.
So time and memory grow in proportion to the entries.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ascend_nb.precision.trace import Floats, Positions, Trace

Links = list[tuple[int, int]]
Hashes = NDArray[np.uint64]

_CELLS_PER_CALL = 1024
"""A stretch is short if its table of scores has at most this many cells for each call."""
_CELLS_AT_ONCE = 2**18
_TOLERANCES = (1e-4, 1e-3, 0.004, 0.01, 0.025, 0.06)
"""How far values may be apart at an anchor, where no anchor has equal ones."""
_PHRASE = 4
"""How many calls in a row are looked up together in the other run."""
_DETOUR_COST = 4
"""The cost of leaving a call unpaired without need, where skipping a call costs 1."""
_SAME_OP, _SAME_SHAPES, _GAP = 4.0, 1.0, 0.25
"""Scores. Similar inputs and similar outputs add at most 1 each, and so do equal statistics."""
_PAIRED, _UP, _LEFT, _UNBROKEN = 0, 1, 2, 4


class _Calls(NamedTuple):
    """``keys`` has a column for each test of agreement, from the strictest to the loosest.

    ``magnitudes`` has the logarithms of the size of the inputs and of the outputs.
    """

    keys: Hashes
    magnitudes: Floats

    def cut(self, start: int, stop: int) -> "_Calls":
        return _Calls(self.keys[start:stop], self.magnitudes[start:stop])


_NUMBERED, _EQUAL, _SHAPES, _OP = 0, 1, -2, -1


def align(target: Trace, bench: Trace) -> Links:
    """The positions of each pair in order of execution, with -1 for the run that lacks a call."""
    codes: dict[Hashable, int] = {}
    ops = [_coded(((e.op, e.direction) for e in run.entries), codes) for run in (target, bench)]
    if np.array_equal(ops[0], ops[1]):
        return [(at, at) for at in range(len(ops[0]))]
    ours, theirs = _calls(target, ops[0], codes), _calls(bench, ops[1], codes)
    # Numbers tell equal repeats apart, but only if they agree nearly throughout.
    numbered = np.isin(ours.keys[:, _NUMBERED], theirs.keys[:, _NUMBERED]).sum()
    first_test = _NUMBERED if numbered > 0.9 * min(map(len, ops)) else _EQUAL
    partners = dict(_aligned(ours, theirs, 0, 0, first_test))
    if first_test == _NUMBERED:
        _drop_unrelated(partners, target, bench, ours.keys[:, _EQUAL], theirs.keys[:, _EQUAL])
    _pair_moved_calls(partners, target, bench, ours.keys[:, _SHAPES], theirs.keys[:, _SHAPES])
    return _merged(partners, len(target.entries), len(bench.entries))


def _coded(keys: Iterable[Hashable], codes: dict[Hashable, int]) -> Positions:
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.intp)


def _hashed(*columns: NDArray[np.generic]) -> Hashes:
    """One number for each row of columns whose elements have 8 bytes."""
    total = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        for part in (column.view(np.uint64), np.uint64(1)):
            total = (total + part) * np.uint64(0x9E3779B97F4A7C15)
            total ^= total >> np.uint64(32)
    return total


def _calls(run: Trace, ops: Positions, codes: dict[Hashable, int]) -> _Calls:
    def by_entry(*columns: NDArray[np.generic]) -> Hashes:
        places = np.arange(len(run.rows)) - np.array(run.starts)[run.owners]
        totals = np.zeros(len(ops), np.uint64)
        np.add.at(totals, run.owners, _hashed(places, *columns))
        return totals

    sizes = np.nan_to_num(np.abs(run.numbers[:-1]), posinf=0).clip(max=1e100).sum(axis=1)
    magnitudes = [
        np.log(np.bincount(run.owners, sizes * (run.is_result[:-1] == side), len(ops)) + 1e-100)
        for side in (False, True)
    ]
    shapes = _hashed(ops, by_entry(_coded((row.shape for row in run.rows), codes)))
    checksums = _coded((row.checksum for row in run.rows), codes)
    equal = _hashed(shapes, by_entry(checksums, *run.numbers[:-1].T))
    keys = [
        _hashed(equal, _coded((entry.call for entry in run.entries), codes)),
        equal,
        *(_hashed(shapes, *(each // step for each in magnitudes)) for step in _TOLERANCES),
        shapes,
        _hashed(ops),
    ]
    return _Calls(np.stack(keys, axis=1), np.stack(magnitudes, axis=1))


def _aligned(ours: _Calls, theirs: _Calls, i: int, j: int, test: int) -> Iterator[tuple[int, int]]:
    """The pairs of two stretches that start at ``i`` and ``j``, cut first by the given test."""
    n, m = len(ours.keys), len(theirs.keys)
    if n == m and (ours.keys[:, _OP] == theirs.keys[:, _OP]).all():
        yield from zip(range(i, i + n), range(j, j + m), strict=True)
    elif n * m <= _CELLS_PER_CALL * (n + m):
        yield from ((i + a, j + b) for a, b in _best_path(ours, theirs))
    else:
        is_tested = test < ours.keys.shape[1]  # runs with no anchor at all are cut in half
        cuts = (
            _anchors(ours.keys[:, test], theirs.keys[:, test]) if is_tested else [(n // 2, m // 2)]
        )
        for (a, b), (c, d) in pairwise([(0, 0), *cuts, (n, m)]):
            # A phrase that is common in the whole may be rare in a part, so a test gets new tries.
            following = test + (c - a + d - b > 0.75 * (n + m))
            yield from _aligned(ours.cut(a, c), theirs.cut(b, d), i + a, j + b, following)


def _anchors(ours: Hashes, theirs: Hashes) -> Links:
    """Pairs from the middle of three nearby phrases that match with the same shift."""
    # Calls that the other run has nowhere would break up the phrases around them.
    kept = np.flatnonzero(np.isin(ours, theirs)), np.flatnonzero(np.isin(theirs, ours))
    if min(map(len, kept)) < _PHRASE:
        return []
    # Too near the end, no others can follow a match, and it would only hide earlier ones.
    phrases = (side[: -2 * _PHRASE] for side in _phrases((ours, theirs), kept))
    found = np.array([*_nearest_matches(*phrases)], np.intp).reshape(-1, 2) + _PHRASE // 2
    shifts, i, j = found[:, 0] - found[:, 1], kept[0][found[:, 0]], kept[1][found[:, 1]]
    is_sure = (shifts[1:-1] == shifts[:-2]) & (shifts[1:-1] == shifts[2:])
    is_sure &= np.minimum(i[2:] - i[:-2], j[2:] - j[:-2]) <= 4 * _PHRASE
    return list(zip(i[1:-1][is_sure].tolist(), j[1:-1][is_sure].tolist(), strict=True))


def _phrases(runs: tuple[Hashes, Hashes], kept: tuple[Positions, Positions]) -> list[list[int]]:
    """A code for the phrase that starts at each kept call, or -1 if it says too little.

    That is one whose calls are far apart, or one that comes far more often than most do: the
    making of a mask, which every layer has, does not tell the layers apart.
    """

    def coded(sides: Iterable[Hashes]) -> tuple[Positions, Positions]:
        phrases = np.concatenate([_hashed(*sliding_window_view(s, _PHRASE).T) for s in sides])
        _, codes, counts = np.unique(phrases, return_inverse=True, return_counts=True)
        return codes, counts[codes]

    usual = max(float(np.median(coded(runs)[1])), 2)
    codes, counts = coded(keys[at] for keys, at in zip(runs, kept, strict=True))
    lengths = [at[_PHRASE - 1 :] - at[: 1 - _PHRASE] for at in kept]
    codes[(counts > 1.5 * usual) | (np.concatenate(lengths) > 3 * _PHRASE)] = -1
    return [side.tolist() for side in np.split(codes, [len(lengths[0])])]


def _nearest_matches(ours: list[int], theirs: list[int]) -> Iterator[tuple[int, int]]:
    """Walk down both runs, each time to the shared phrase that is cheapest to reach.

    A shift that the difference in length calls for anyway is cheaper than one that must be undone.
    The search looks no further ahead than the cheapest match costs, and the walk then moves on by
    a fixed share of that at least. So the work is in proportion to the length.
    """
    places: dict[int, list[int]] = defaultdict(list)
    for at, phrase in enumerate(theirs):
        if phrase >= 0:
            places[phrase].append(at)
    i = j = 0
    while True:
        cheapest, match = np.inf, None
        surplus = (len(theirs) - j) - (len(ours) - i)
        for ahead in range(len(ours) - i):
            if ahead >= cheapest:
                break
            others = places.get(ours[i + ahead], ())
            level = bisect_left(others, j + ahead)
            for at in others[max(level - 1, 0) : level + 1]:
                shift = at - j - ahead
                detour = abs(shift) + abs(surplus - shift) - abs(surplus)
                cost = max(ahead, at - j) + _DETOUR_COST * detour
                if at >= j and cost < cheapest:
                    cheapest, match = cost, (i + ahead, at)
        if match is None:
            return
        yield match
        i, j = match[0] + _PHRASE, match[1] + _PHRASE


def _scores(ours: _Calls, theirs: _Calls) -> Floats:
    """What each pairing is worth. Values count by the digits that they share, up to 7."""
    scores = np.full((len(ours.keys), len(theirs.keys)), -np.inf)
    i, j = np.nonzero(ours.keys[:, _OP, None] == theirs.keys[:, _OP])
    digits = -np.log10(np.abs(ours.magnitudes[i] - theirs.magnitudes[j]).clip(1e-7, 1))
    same_shapes, equal = (ours.keys[i, key] == theirs.keys[j, key] for key in (_SHAPES, _EQUAL))
    scores[i, j] = _SAME_OP + _SAME_SHAPES * same_shapes + equal + digits.sum(axis=1) / 7
    return scores


def _best_path(ours: _Calls, theirs: _Calls) -> Links:
    """Dynamic programming, with a price on each gap."""
    n, m = len(ours.keys), len(theirs.keys)
    if n > m:  # each row is a turn of the loop
        return [(i, j) for j, i in _best_path(theirs, ours)]
    # The best scores of the row above: ending in a pair at this column, and ending anyhow.
    paired, best = np.full(m + 1, -np.inf), np.zeros(m + 1)
    paired[0] = 0
    moves = np.empty((n, m), np.uint8)
    height = _CELLS_AT_ONCE // (m + 1) + 1
    rows = (
        row for top in range(0, n, height) for row in _scores(ours.cut(top, top + height), theirs)
    )
    for i, scores in enumerate(rows):
        unbroken, broken = paired[:-1], best[:-1] - _GAP
        here = scores + np.maximum(unbroken, broken)
        reached = np.maximum.accumulate(np.maximum(best[1:], here))
        move = np.where(best[1:] >= reached, _UP, np.where(here >= reached, _PAIRED, _LEFT))
        moves[i] = move + _UNBROKEN * (unbroken >= broken)
        paired[0], paired[1:], best[1:] = -np.inf, here, reached
    links, i, j, is_paired = [], n - 1, m - 1, paired[m] >= best[m] - _GAP
    while i >= 0 and j >= 0:
        step = int(moves[i, j])
        if is_paired or step % _UNBROKEN == _PAIRED:
            links.append((i, j))
            i, j, is_paired = i - 1, j - 1, step >= _UNBROKEN
        else:
            i, j = (i - 1, j) if step % _UNBROKEN == _UP else (i, j - 1)
    return links[::-1]


def _drop_unrelated(
    partners: dict[int, int], target: Trace, bench: Trace, ours: Hashes, theirs: Hashes
) -> None:
    """Unpair two calls if their values differ, and neither name occurs in the other run."""
    names = [{entry.name for entry in run.entries} for run in (target, bench)]
    for t, b in list(partners.items()):
        is_lacked = target.entries[t].name not in names[1] and bench.entries[b].name not in names[0]
        if is_lacked and ours[t] != theirs[b]:
            del partners[t]


def _pair_moved_calls(
    partners: dict[int, int], target: Trace, bench: Trace, ours: Hashes, theirs: Hashes
) -> None:
    """Gradients can complete in another order, so single calls pair by their names and shapes.

    That holds only while an op's numbers agree. Once they have shifted, a shared name is chance.
    """
    taken = set(partners.values())
    waiting = {
        (entry.name, theirs[at]): at for at, entry in enumerate(bench.entries) if at not in taken
    }
    is_shifted: dict[str, bool] = {}
    for at, entry in enumerate(target.entries):
        if at in partners:
            is_shifted[entry.op] = entry.name != bench.entries[partners[at]].name
        elif not is_shifted.get(entry.op) and (key := (entry.name, ours[at])) in waiting:
            partners[at] = waiting.pop(key)


def _merged(partners: dict[int, int], n: int, m: int) -> Links:
    """The target's order, with each of the bench's own calls ahead of the pair that follows it."""
    unpaired = deque(sorted(set(range(m)) - set(partners.values())))
    links = []
    for at in range(n):
        partner = partners.get(at, -1)
        while unpaired and unpaired[0] < partner:
            links.append((-1, unpaired.popleft()))
        links.append((at, partner))
    return links + [(-1, at) for at in unpaired]
