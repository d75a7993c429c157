"""FLOPs of matmuls and convolutions. A multiply-add is 2. Shapes that do not fit give none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from ascend_nb.ops.kinds import facts
from ascend_nb.ops.remarks import Remark
from ascend_nb.ops.tensors import Floats, Mask, Tensor

Slots = Callable[[str], Tensor]
"""The tensor in a slot such as "in0" or "out1", on the calls of one kind."""
_BEST_ALIGNMENT = 512


@dataclass(frozen=True)
class Count:
    """What the shapes say of some calls. ``figures`` are further columns, by name.

    ``unread_bytes`` are those of the inputs that cannot have been read.
    """

    flops: Floats
    remark: Any = Remark.NONE
    bytes_remark: Any = Remark.NONE
    figures: dict[str, Floats] = field(default_factory=dict)
    unread_bytes: Floats | float = 0


@dataclass(frozen=True)
class _Matrix:
    """The last two axes of a tensor. In the NZ format they are padded by less than ``tile``."""

    sides: tuple[Floats, Floats]
    tile: Floats
    batch: Floats

    @classmethod
    def of(cls, tensor: Tensor, is_quantised: bool = False) -> "_Matrix":
        """An INT32 operand of a quantised op holds eight INT4 in each element."""
        packing = 1 + 7 * (is_quantised and tensor.by_dtype(lambda word: word.endswith("INT32")))
        outer, inner = np.where(tensor.rank == 1, 1, tensor.dim(-2)), tensor.dim(-1) * packing
        rows = np.where(tensor.is_tiled, tensor.dim(-3) * outer, outer)
        columns = np.where(tensor.is_tiled, tensor.dim(-4) * inner, inner)
        tile = np.where(tensor.is_tiled, np.maximum(outer, inner), 1)
        return cls((rows, columns), tile, tensor.count * packing / np.maximum(rows * columns, 1))

    def meets(self, axis: int, other: "_Matrix", other_axis: int) -> Mask:
        gap = np.abs(self.sides[axis] - other.sides[other_axis])
        return gap < np.maximum(self.tile, other.tile)


def matmul(slot: Slots, is_quantised: bool = False) -> Count:
    """2MNK. No file records the transposes, so they are those under which the shapes agree."""
    a, b = (_Matrix.of(slot(name), is_quantised) for name in ("in0", "in1"))
    c = _Matrix.of(slot("out0"))
    unrecorded, options = slot("out0").rank == 0, []
    for m, n in product((0, 1), repeat=2):
        agree = a.meets(1 - m, b, 1 - n) & (unrecorded | (a.meets(m, c, 0) & b.meets(n, c, 1)))
        inner = np.minimum(a.sides[1 - m], b.sides[1 - n])
        outer = np.fmin(a.sides[m], c.sides[0]) * np.fmin(b.sides[n], c.sides[1])
        options.append(np.where(agree, 2 * inner * outer, np.nan))
    least, most = np.fmin.reduce(options), np.fmax.reduce(options)
    batch = np.fmax(np.maximum(a.batch, b.batch), c.batch)
    flops = np.where(unrecorded & (least != most), np.nan, least * batch)
    return Count(flops, figures=_row_figures(slot))


def _columns(rows: Tensor, weights: Tensor, expected: Floats | float = np.nan) -> Floats:
    """N: the weight's side that is left once the other has met K, the last axis of the rows.

    The output's width, where it is known, says how much of an NZ weight is padding.
    """
    x, w = _Matrix.of(rows), _Matrix.of(weights, is_quantised=True)
    found = np.select([x.meets(1, w, 0), x.meets(1, w, 1)], w.sides[::-1], np.nan)
    agrees = (expected <= found) & (found < expected + w.tile)
    return np.where(np.isnan(expected), found, np.where(agrees, expected, np.nan))


def matmul_by_output(slot: Slots) -> Count:
    """Every output element is one sum over K. The first input may hold only some of the rows."""
    fits = ~np.isnan(_columns(slot("in0"), slot("in1")))
    flops = np.where(fits, 2 * slot("out0").count * slot("in0").dim(-1), np.nan)
    return Count(flops, figures=_row_figures(slot))


def matmul_by_input(slot: Slots) -> Count:
    """Every element of the first input meets N weights. The output may hold only some rows."""
    flops = 2 * slot("in0").count * _columns(slot("in0"), slot("in1"))
    return Count(flops, figures=_row_figures(slot))


def grouped_matmul(slot: Slots, narrowing: int = 1) -> Count:
    """Each row meets one expert. A weight's gradient has two matrices in, and one an expert out."""
    x, weights, result = slot("in0"), slot("in1"), slot("out0")
    forward = 2 * x.count * _columns(x, weights, narrowing * result.dim(-1))
    is_gradient = (x.rank == 2) & (weights.rank == 2) & (result.rank == 3)
    flops = np.where(is_gradient, grouped_gradient(slot).flops, forward)
    # With a list of outputs there is a list of inputs, and the slots mean something else.
    flops[(slot("out1").rank >= 2) & (slot("out1").dim(-1) == result.dim(-1))] = np.nan
    return Count(flops, Remark.GROUPS, Remark.GROUPS, unread_bytes=_idle_experts(x, weights))


def _idle_experts(rows: Tensor, *weights: Tensor) -> Floats:
    """The bytes of the experts that are left over when there are fewer rows than experts."""
    used = rows.count / np.maximum(rows.dim(-1), 1) / np.maximum(_Matrix.of(weights[0]).batch, 1)
    size = sum(each.count * each.element_bytes for each in weights)
    found: Floats = np.nan_to_num(size * np.maximum(1 - used, 0))
    return found


def grouped_gradient(slot: Slots) -> Count:
    x, gradient = slot("in0"), slot("in1")
    tokens = gradient.dim(0)
    fits = (x.rank == 2) & (gradient.rank == 2) & ((x.dim(0) == tokens) | (x.dim(1) == tokens))
    flops = np.where(fits, 2 * x.count * gradient.dim(1), np.nan)
    return Count(flops, Remark.GROUPS, Remark.GROUPS)


def feed_forward(slot: Slots) -> Count:
    """Two matmuls in a row. With a weight for each expert, a row meets one of them."""
    x, first, second = slot("in0"), _Matrix.of(slot("in1")), _Matrix.of(slot("in2"))
    weights = sum(each.sides[0] * each.sides[1] for each in (first, second))
    fits = ~np.isnan(_columns(x, slot("in1")))
    flops = np.where(fits, 2 * x.count / np.maximum(x.dim(-1), 1) * weights, np.nan)
    remark = np.where(first.batch > 1, Remark.GROUPS, Remark.NONE)
    return Count(flops, remark, remark, unread_bytes=_idle_experts(x, slot("in1"), slot("in2")))


def _row_figures(slot: Slots) -> dict[str, Floats]:
    """For the worse of the two operands: the power of two, up to 512, that its rows are a multiple
    of in bytes, and the share of whole 512-byte lines that a row fills."""
    alignments, fills = [], []
    for tensor in (slot("in0"), slot("in1")):
        row = np.where(tensor.is_tiled, _BEST_ALIGNMENT, tensor.dim(-1) * tensor.element_bytes)
        rest = np.nan_to_num(np.fmod(row, _BEST_ALIGNMENT)).astype(np.int64)
        alignments.append(np.where(np.isnan(row), np.nan, np.gcd(rest, _BEST_ALIGNMENT)))
        fills.append(row / _BEST_ALIGNMENT / np.maximum(np.ceil(row / _BEST_ALIGNMENT), 1))
    return {"alignment": np.min(alignments, axis=0), "row_fill": np.min(fills, axis=0)}


def convolution(slot: Slots, weights: str, result: str) -> Count:
    """Every weight is used once at each output position."""
    output = slot(result)
    channels, is_padded = np.full(len(output.calls), np.nan), np.zeros(len(output.calls), bool)
    layouts = output.by_format(lambda word: word.partition(":")[0])  # a colon leads the groups
    for name, axes in facts("channels").items():
        own = layouts == name
        channels[own] = np.prod([output.dim(axis) for axis in axes], axis=0)[own]
        is_padded |= own & (len(axes) > 1)
    is_padded |= slot(weights).by_format(lambda word: word.startswith("FRAC"))
    flops = 2 * slot(weights).count * output.count / np.maximum(channels, 1)
    return Count(flops, np.where(is_padded, Remark.PADDED_CHANNELS, Remark.NONE))
