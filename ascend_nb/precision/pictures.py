"""Tensors of any size, reduced to what a picture can show."""

import math
from typing import NamedTuple

import numpy as np

from ascend_nb.precision.readers.tensors import Array, chunks, flat, squeezed
from ascend_nb.precision.trace import Floats

BINS = 48
CELLS = (64, 128)


class Histogram(NamedTuple):
    """Each tensor's counts between the same edges, and how many of its elements are not finite."""

    edges: Floats
    counts: list[Floats]
    left_out: list[int]


class MagnitudeMap(NamedTuple):
    """The largest magnitude in each block of a matrix of ``shape``; infinite where not finite."""

    cells: Floats
    shape: tuple[int, int]


def histogram(tensors: list[Array]) -> Histogram:
    finite = (c[np.isfinite(c)] for tensor in tensors for c in chunks(tensor))
    ends = np.clip(
        [end for c in finite if c.size for end in (c.min(), c.max())] or [0], -1e300, 1e300
    )
    margin = max(abs(ends.max()) * 1e-6, 1e-30)
    edges = np.linspace(ends.min() - margin, ends.max() + margin, BINS + 1)
    counts = [
        sum((np.histogram(c[np.isfinite(c)], edges)[0] for c in chunks(t)), np.zeros(BINS))
        for t in tensors
    ]
    return Histogram(
        edges, counts, [flat(t).size - int(n.sum()) for t, n in zip(tensors, counts, strict=True)]
    )


@np.errstate(all="ignore")
def magnitudes(tensors: list[Array]) -> MagnitudeMap:
    """Of one tensor, or of the difference of two. The last axis runs across, the others down."""
    size, last = flat(tensors[0]).size, (squeezed(tensors[0].shape) or (1,))[-1]
    width = max(last * size // max(tensors[0].size, 1), 1)
    shape = (max(size // width, 1), width)
    grid = (min(shape[0], CELLS[0]), min(shape[1], CELLS[1]))
    cells, start = np.zeros(math.prod(grid)), 0
    for ours, *rest in zip(*map(chunks, tensors), strict=True):
        gap = np.where(ours == rest[0], 0, ours - rest[0]) if rest else ours
        row, column = np.divmod(np.arange(start, start + len(gap)), width)
        blocks = row * grid[0] // shape[0] * grid[1] + column * grid[1] // width
        np.maximum.at(cells, blocks, np.where(np.isnan(gap), np.inf, np.abs(gap)))
        start += len(gap)
    return MagnitudeMap(cells.reshape(grid), shape)
