"""FLOPs from shapes. Where the shapes do not determine them, they are missing."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ascend_nb._files import package_data
from ascend_nb.formula.api import Floats, Mask
from ascend_nb.profile.analysis.shapes import Tensor

_WIDEST_HEAD = 576
_SOFTMAX_LANES = 8
_BEST_ALIGNMENT = 512


def facts(part: str) -> Any:
    return package_data("profile/analysis/data/ops.toml")[part]


@dataclass(frozen=True)
class _Matrix:
    """The last two axes of a tensor. In the NZ format they are padded by less than ``tile``."""

    sides: tuple[Floats, Floats]
    tile: Floats
    batch: Floats

    @classmethod
    def of(cls, tensor: Tensor) -> "_Matrix":
        outer, inner = np.where(tensor.rank == 1, 1, tensor.dim(-2)), tensor.dim(-1)
        rows = np.where(tensor.is_tiled, tensor.dim(-3) * outer, outer)
        columns = np.where(tensor.is_tiled, tensor.dim(-4) * inner, inner)
        tile = np.where(tensor.is_tiled, np.maximum(outer, inner), 1)
        return cls((rows, columns), tile, tensor.count / np.maximum(rows * columns, 1))

    def meets(self, axis: int, other: "_Matrix", other_axis: int) -> Mask:
        gap = np.abs(self.sides[axis] - other.sides[other_axis])
        return gap < np.maximum(self.tile, other.tile)


def matmul(left: Tensor, right: Tensor, result: Tensor) -> Floats:
    """2MNK. No file records the transposes, so they are those under which the shapes agree."""
    a, b, c = map(_Matrix.of, (left, right, result))
    unrecorded, options = result.rank == 0, []
    for m, n in product((0, 1), repeat=2):
        agree = a.meets(1 - m, b, 1 - n) & (unrecorded | (a.meets(m, c, 0) & b.meets(n, c, 1)))
        inner = np.minimum(a.sides[1 - m], b.sides[1 - n])
        outer = np.fmin(a.sides[m], c.sides[0]) * np.fmin(b.sides[n], c.sides[1])
        options.append(np.where(agree, 2 * inner * outer, np.nan))
    least, most = np.fmin.reduce(options), np.fmax.reduce(options)
    batch = np.fmax(np.maximum(a.batch, b.batch), c.batch)
    return np.where(unrecorded & (least != most), np.nan, least * batch)


def alignment(left: Tensor, right: Tensor) -> Floats:
    """The power of two, up to 512, that the rows of both operands are a multiple of in bytes."""
    found = []
    for tensor in (left, right):
        row = tensor.dim(-1) * tensor.element_bytes
        whole = np.nan_to_num(np.fmod(row, _BEST_ALIGNMENT)).astype(np.int64)
        common = np.where(np.isnan(row), np.nan, np.gcd(whole, _BEST_ALIGNMENT))
        found.append(np.where(tensor.is_tiled, _BEST_ALIGNMENT, common))
    return np.minimum(found[0], found[1])


def row_fill(left: Tensor, right: Tensor) -> Floats:
    """The share of whole 512-byte lines that a row fills, for the worse of the two operands."""
    found = []
    for tensor in (left, right):
        lines = tensor.dim(-1) * tensor.element_bytes / _BEST_ALIGNMENT
        found.append(np.where(tensor.is_tiled, 1, lines / np.maximum(np.ceil(lines), 1)))
    return np.minimum(found[0], found[1])


def key_length(query: Tensor, key: Tensor, others: list[Tensor]) -> Floats:
    """The keys' sequence length, whatever the layout. Packed sequences (TND) do not give it.

    The softmax statistics among ``others`` are (batch, heads, queries, 8), which tells the query's
    sequence axis. Without them it is taken to be the longer of the two axes that it can be.
    """
    first = np.where(query.rank == 4, 1, 0)
    may_be_packed = (query.rank == 3) & (query.dim(-1) <= _WIDEST_HEAD)
    length = np.where(may_be_packed, np.nan, np.maximum(key.dim(first), key.dim(first + 1)))
    for other in others:
        is_statistics = other.dim(-1) == _SOFTMAX_LANES
        length[is_statistics & (other.rank == 3)] = np.nan
        for axis in (first, first + 1):
            tells = is_statistics & (other.rank == 4) & (query.dim(axis) == other.dim(2))
            length = np.where(tells, key.dim(axis), length)
    return np.where(np.isin(query.rank, (3, 4)) & (key.rank == query.rank), length, np.nan)


def attention(query: Tensor, key: Tensor, value: Tensor, keys: Floats) -> Floats:
    """The dense forward pass: queries times keys, then weights times values."""
    return 2 * query.count * keys * (1 + value.count / np.maximum(key.count, 1))


def convolution(weights: Tensor, result: Tensor) -> Floats:
    """Every weight is used once at each output position. Tiled formats count their padding."""
    channels = np.full(len(result.calls), np.nan)
    for name, axes in facts("channels").items():
        own = np.prod([result.dim(axis) for axis in axes], axis=0)
        channels = np.where(result.by_format(name.__eq__), own, channels)
    positions: Floats = result.count / np.maximum(channels, 1)
    return 2 * weights.count * positions
