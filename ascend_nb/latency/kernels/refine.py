"""Tile sizes between the round ones. Those that cut a problem evenly are often a tenth faster."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ascend_nb.latency.kernels.ready import Problem, Tiling
from ascend_nb.latency.ops import element_bytes
from ascend_nb.latency.pipeline.costs import Target

Sizes = NDArray[np.int64]
_STEPS_TO_DOUBLE = 32
_MOST_COMBINATIONS = 1_000_000


def least_cycles(problem: Problem, sizes: Sizes, target: Target) -> NDArray[np.float64]:
    """What the loads alone take, at least, for each row of tile sizes."""
    counts = np.ceil(np.array(problem.shape[: sizes.shape[1]]) / sizes)
    elements = sum(
        np.delete(counts, [at for at in load if at < sizes.shape[1]], axis=1).prod(axis=1)
        * np.prod([problem.shape[at] for at in load], dtype=float)
        for load in problem.loads
    )
    # A vector kernel stores one matrix. Rows that it loads only once, such as a gain, add to it.
    space = "L1" if problem.name == "matmul" else "UB"
    start, per_byte = target.load_line(space, stored=1 / len(problem.loads))
    fixed = counts.prod(axis=1) * len(problem.loads) * start
    return np.asarray(fixed + elements * element_bytes(problem.dtype) * per_byte)


def rivals(
    problem: Problem,
    target: Target,
    to_beat: float,
    too_large: Sequence[Tiling],
    fits: Callable[[Tiling], bool],
) -> list[Tiling]:
    """Even tilings that fit and may win, those that load least first."""
    ranges = [_even_sizes(extent, problem.tiled[name]) for name, extent in problem.extents.items()]
    # The mesh is built from sizes that fit beside the least of the others, to keep it small.
    least = {name: int(each[0]) for name, each in zip(problem.tiled, ranges, strict=True)}
    for at, name in enumerate(problem.tiled):
        tilings = [least | {name: size} for size in ranges[at].tolist()]
        ranges[at] = ranges[at][: bisect_left(tilings, True, key=lambda each: not fits(each))]
    most = _MOST_COMBINATIONS ** (1 / len(ranges))
    ranges = [each[:: 1 + int(len(each) / most)] for each in ranges]
    grid = np.stack(np.meshgrid(*ranges), axis=-1).reshape(-1, len(ranges))
    grid = grid[least_cycles(problem, grid, target) < to_beat]
    for tiling in reversed(too_large):
        grid = grid[(grid < list(tiling.values())).any(axis=1)]
    # Of tilings that load the same, the smallest is kept, and then the one with the longest rows.
    grid = grid[np.lexsort([*-grid.T, grid.prod(axis=1, dtype=float)])]
    found: dict[float, Tiling] = {}
    while len(grid):
        sizes, grid = grid[0], grid[1:]
        tiling = dict(zip(problem.tiled, sizes.tolist(), strict=True))
        if (bound := float(least_cycles(problem, sizes[None], target)[0])) in found:
            continue
        if fits(tiling):
            found[bound] = tiling
        else:
            grid = grid[(grid < sizes).any(axis=1)]
    return [found[bound] for bound in sorted(found)]


def neighbours(problem: Problem, tiling: Tiling) -> list[Tiling]:
    """The tilings that are one or two steps away in one size."""
    return [
        problem.checked(tiling | {name: size})
        for steps in (1, -1, 2, -2)
        for name, step in problem.tiled.items()
        if (size := (-(-tiling[name] // step) + steps) * step) > 0
    ]


def _even_sizes(extent: int, step: int) -> Sizes:
    """For a number of tiles, the least size that covers the extent with it."""
    wanted = step * 2 ** np.arange(0, np.log2(max(extent / step, 1)) + 1, 1 / _STEPS_TO_DOUBLE)
    sizes = np.ceil(extent / np.ceil(extent / wanted) / step) * step
    return np.unique(sizes.clip(max=extent).astype(np.int64))
