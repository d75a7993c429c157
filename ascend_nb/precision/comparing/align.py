"""Pairing the entries of two runs, where either may make calls that the other does not.

Call numbers shift after one extra call, so they are not trusted. The two sequences are aligned as
in a diff: only calls of the same op pair, and like shapes and values settle which of them do.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from ascend_nb.precision.trace import Floats, Positions, Trace

MAX_CELLS = 2**29
_SLACK = 256
"""How far calls may move, and how much of the common start and end is aligned all the same."""
_SAME_OP, _SAME_SHAPES, _GAP = 2.0, 1.0, 1.5
"""Scores. Like values add at most 1, so that they alone never pay for one more gap."""
_PAIRED, _UP, _LEFT, _UNBROKEN = 0, 1, 2, 4

Links = list[tuple[int, int]]


class _Calls(NamedTuple):
    ops: Positions
    shapes: Positions
    inputs: Floats
    outputs: Floats

    def without(self, head: int, tail: int) -> "_Calls":
        kept = slice(head, len(self.ops) - tail)
        return _Calls(self.ops[kept], self.shapes[kept], self.inputs[kept], self.outputs[kept])


def align(target: Trace, bench: Trace) -> tuple[Links, bool]:
    """The positions of each pair in order of execution, with -1 for the run that lacks a call.

    Also says whether the runs were too unlike to align, and were paired by counting calls.
    """
    codes: dict[Hashable, int] = {}
    ops = [_coded(((e.op, e.direction) for e in run.entries), codes) for run in (target, bench)]
    if np.array_equal(ops[0], ops[1]):
        return [(at, at) for at in range(len(ops[0]))], False
    ours, theirs = _calls(target, ops[0], codes), _calls(bench, ops[1], codes)
    links = _aligned(ours, theirs)
    if links is None:
        partners = _by_key({}, ours.ops.tolist(), theirs.ops.tolist())
    else:  # gradients can complete in another order
        keys = [
            list(zip((entry.name for entry in run.entries), calls.shapes.tolist(), strict=True))
            for run, calls in ((target, ours), (bench, theirs))
        ]
        partners = _by_key(dict(links), *keys)
    return _merged(partners, len(target.entries), len(bench.entries)), links is None


def _coded(keys: Iterable[Hashable], codes: dict[Hashable, int]) -> Positions:
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.intp)


def _calls(run: Trace, ops: Positions, codes: dict[Hashable, int]) -> _Calls:
    shapes = (tuple(run.rows[at].shape for at in run.span(entry)) for entry in range(len(ops)))
    sizes = np.nan_to_num(np.abs(run.numbers[:-1]), posinf=0).clip(max=1e100).sum(axis=1)
    inputs, outputs = (
        np.log(np.bincount(run.owners, sizes * (run.is_result[:-1] == side), len(ops)) + 1e-100)
        for side in (False, True)
    )
    return _Calls(ops, _coded(shapes, codes), inputs, outputs)


def _aligned(ours: _Calls, theirs: _Calls) -> Links | None:
    n, m = len(ours.ops), len(theirs.ops)
    head = max(_common(ours.ops, theirs.ops) - _SLACK, 0)
    tail = max(_common(ours.ops[head:][::-1], theirs.ops[head:][::-1]) - _SLACK, 0)
    middle = _best_path(ours.without(head, tail), theirs.without(head, tail))
    if middle is None:
        return None
    return [
        *((at, at) for at in range(head)),
        *((head + i, head + j) for i, j in middle),
        *((n - back, m - back) for back in range(tail, 0, -1)),
    ]


def _common(a: Positions, b: Positions) -> int:
    size = min(len(a), len(b))
    return int(np.argmax(np.append(a[:size] != b[:size], True)))


def _best_path(ours: _Calls, theirs: _Calls) -> Links | None:
    """Dynamic programming in a band around the diagonal, with a price on each gap."""
    n, m = len(ours.ops), len(theirs.ops)
    counts = Counter(ours.ops.tolist()), Counter(theirs.ops.tolist())
    below, above = (
        (counts[0] - counts[1]).total() + _SLACK,
        (counts[1] - counts[0]).total() + _SLACK,
    )
    if n * min(below + above, m) > MAX_CELLS:
        return None
    # The best scores of the row above: ending in a pair at this column, and ending anyhow.
    paired, best = np.full(m + 1, -np.inf), np.zeros(m + 1)
    paired[0] = 0
    moves = []
    for i in range(n):
        low, high = max(i - below, 0), min(i + above + 1, m)
        unbroken, broken = paired[low:high], best[low:high] - _GAP
        here = _scores(ours, i, theirs, slice(low, high)) + np.maximum(unbroken, broken)
        up = best[low + 1 : high + 1]
        reached = np.maximum.accumulate(np.maximum(up, here))
        move = np.where(up >= reached, _UP, np.where(here >= reached, _PAIRED, _LEFT))
        moves.append((low, (move + _UNBROKEN * (unbroken >= broken)).astype(np.uint8)))
        paired[0], paired[low + 1 : high + 1], best[low + 1 : high + 1] = -np.inf, here, reached
    links, i, j, is_paired = [], n - 1, m - 1, paired[m] >= best[m] - _GAP
    while i >= 0 and j >= 0:
        low, row = moves[i]
        step = int(row[j - low]) if low <= j < low + len(row) else _UP if j < low else _LEFT
        if is_paired or step % _UNBROKEN == _PAIRED:
            links.append((i, j))
            i, j, is_paired = i - 1, j - 1, step >= _UNBROKEN
        else:
            i, j = (i - 1, j) if step % _UNBROKEN == _UP else (i, j - 1)
    return links[::-1]


def _scores(ours: _Calls, i: int, theirs: _Calls, band: slice) -> Floats:
    scores = np.full(len(theirs.ops[band]), -np.inf)
    same = np.flatnonzero(theirs.ops[band] == ours.ops[i])
    at = same + band.start
    scores[same] = (
        _SAME_OP
        + _SAME_SHAPES * (theirs.shapes[at] == ours.shapes[i])
        + 0.5 / (1 + 100 * np.abs(theirs.inputs[at] - ours.inputs[i]))
        + 0.5 / (1 + 100 * np.abs(theirs.outputs[at] - ours.outputs[i]))
    )
    return scores


def _by_key(
    partners: dict[int, int], ours: Iterable[Hashable], theirs: Iterable[Hashable]
) -> dict[int, int]:
    """Pair what is still single with the next single call of the other run that has its key."""
    taken = set(partners.values())
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for at, key in enumerate(theirs):
        if at not in taken:
            waiting[key].append(at)
    singles = ((at, waiting[key]) for at, key in enumerate(ours) if at not in partners)
    return partners | {at: queue.popleft() for at, queue in singles if queue}


def _merged(partners: dict[int, int], n: int, m: int) -> Links:
    """The target's order, with each of the bench's own calls ahead of the pair that follows it."""
    lonely = deque(sorted(set(range(m)) - set(partners.values())))
    links = []
    for at in range(n):
        partner = partners.get(at, -1)
        while lonely and lonely[0] < partner:
            links.append((-1, lonely.popleft()))
        links.append((at, partner))
    return links + [(-1, at) for at in lonely]
