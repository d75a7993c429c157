"""The cycles of one op."""

import math
from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from ascend_nb import dtypes
from ascend_nb.chips import Chip
from ascend_nb.chips.api import MAX_DIMENSIONS, MAX_EXTENT, facts
from ascend_nb.errors import AscendError, listing
from ascend_nb.latency.model import MODEL, read_arch, read_opcode, warn_if_unknown
from ascend_nb.locale import marked, tr

Shape = tuple[int, ...]
FALLBACK = marked("fall-back")
GETS_FALLBACK = marked(
    "{op!r:.60} is in none of the model's tables, so it gets the fall-back cost."
)
MAX_CURVES = 400
_CURVE_BYTES = [2**power for power in range(5, 19)]


class Cycles(int):
    """A modelled number of cycles: an int whose ``source`` is "table" or "fall-back"."""

    source: str

    @property
    def fallback(self) -> bool:
        """Whether the op has no coefficients, so that the figure follows from its bytes alone."""
        return self.source == FALLBACK

    def __str__(self) -> str:
        return int.__repr__(self)

    def __repr__(self) -> str:
        if self.fallback:
            return tr("{n} cycles (modelled, fall-back)", n=int(self))
        return tr("{n} cycles (modelled)", n=int(self))


def op_cycles(
    op: str, shapes: Sequence[Sequence[int]], dtype: object, arch: str = "A2A3"
) -> Cycles:
    """The modelled cycles of one op on one core, as PyPTO's cost model gives them.

    ``shapes`` lists all operands, inputs and outputs, and ``dtype`` is the first one's. A size of
    0 or less is dynamic, and counts as 256. ``arch`` is "A2A3" or "A5". The result is an int, whose
    ``fallback`` is true if the op has no coefficients.
    """
    if not is_list(shapes) or not len(shapes):
        raise AscendError(
            tr(
                "shapes must list the shape of each operand, such as [(64, 64)] * 3, not "
                "{shapes!r:.60}.",
                shapes=shapes,
            )
        )
    operands = [read_shape(shape) for shape in shapes]
    count, source = cost(read_opcode(op), operands, dtypes.parse(dtype).name, read_arch(arch))
    warn_if_unknown(op, GETS_FALLBACK, stacklevel=2)
    cycles = Cycles(count)
    cycles.source = source
    return cycles


def op_curves(ops: Sequence[str], dtype: object = "f16", arch: str = "A2A3") -> pd.DataFrame:
    """Modelled cycles against the bytes of the smallest operand, from 32 B to 256 KiB.

    The columns are op, bytes, cycles, source ("table" or "fall-back"), dtype and arch.
    """
    names = list(dict.fromkeys(map(read_opcode, ops if is_list(ops) else [ops])))
    for op in names:
        warn_if_unknown(op, GETS_FALLBACK, stacklevel=2)
    return curves(names, dtypes.parse(dtype).name, read_arch(arch))


def curves(ops: Sequence[str], dtype: str, arch: str) -> pd.DataFrame:
    if not 0 < len(ops) <= MAX_CURVES:
        raise AscendError(
            tr(
                "Name 1 to {max_curves} opcodes, such as ADD, not {count:,}.",
                max_curves=MAX_CURVES,
                count=len(ops),
            )
        )
    rows = [
        (op, size, *cost(op, [(1, size // element_bytes(dtype))], dtype, arch), dtype, arch)
        for op in ops
        for size in _CURVE_BYTES
    ]
    return pd.DataFrame(rows, columns=["op", "bytes", "cycles", "source", "dtype", "arch"])


def is_list(thing: object) -> bool:
    if isinstance(thing, np.ndarray):
        return thing.ndim > 0
    return isinstance(thing, list | tuple | range)


def is_whole(number: object) -> bool:
    return type(number) is int or (isinstance(number, Integral) and not isinstance(number, bool))


def read_shape(shape: Sequence[int]) -> Shape:
    """A checked shape, with its dynamic sizes filled in."""
    if type(shape) in (tuple, list) and len(shape) == 2:  # nearly every tile of a long graph
        rows, columns = shape
        if type(rows) is type(columns) is int and rows > 0 and 0 < rows * columns < MAX_EXTENT:
            return rows, columns
    if is_list(shape) and not len(shape):
        raise AscendError(tr("The shape is empty. Give at least one size; a scalar is (1, 1)."))
    if not (
        is_list(shape)
        and len(shape) <= MAX_DIMENSIONS
        and all(is_whole(size) and size <= MAX_EXTENT for size in shape)
    ):
        raise AscendError(
            tr(
                "A shape must be up to {max_dimensions} whole numbers of at most 2**40, such as "
                "(64, 64), but this one is {shape!r:.60}.",
                max_dimensions=MAX_DIMENSIONS,
                shape=shape,
            )
        )
    return tuple(int(size) if size > 0 else MODEL["dynamic_extent"] for size in shape)


def element_bytes(dtype: str) -> int:
    """The model counts a 4-bit element as a whole byte."""
    return math.ceil(dtypes.parse(dtype).bits / 8)


def cost(op: str, shapes: Sequence[Shape], dtype: str, arch: str) -> tuple[int, str]:
    """The vendor's cycles for checked arguments, and their source."""
    inner = min(math.prod(shape[-2:]) if len(shape) > 1 else 1 for shape in shapes)
    outer = min(math.prod(shape[:-2]) for shape in shapes)
    size = inner * element_bytes(dtype)
    if op not in MODEL["line"][arch]:
        rule = MODEL["fallback"]
        base = rule["base_of"].get(op, {}).get(dtype, rule["base"])
        repeats = max(1, outer * size // rule["repeat_bytes"])
        return base + rule["repeat_cycles"] * repeats - 1, FALLBACK
    # The vendor's code works in float32 up to the change of unit, which decides a few roundings.
    slope, intercept = map(np.float32, MODEL["line"][arch][op])
    passes = 1 if op in MODEL["counted_once"].get(dtype, ()) else 2
    time_us = float(slope * np.float32(size)) * passes * 1e-6 + float(intercept)
    once = math.floor(time_us * MODEL["cycles_per_us"]) + 1
    return outer * once + MODEL["surcharge"].get(op, 0), "table"


def cube_cycles(left: Shape, result: Shape, dtype: str, chip: Chip) -> int:
    """A matrix multiply at the cube's peak: one block a cycle, with m, k and n padded to blocks."""
    name = {dtypes.parse(each).name: each for each in chip.cube_ops_per_cycle}.get(dtype)
    if name is None or not chip.cube_ops_per_cycle[name] or not chip.cube_mkn:
        known = [dtypes.parse(each).name for each, rate in chip.cube_ops_per_cycle.items() if rate]
        raise AscendError(
            tr(
                "No source gives the cube rate of {chip} for {dtype}. Set the matmul cost model "
                'to the smallest operand (matmul_cost="vendor"), or use a dtype with a known '
                "rate: {names}.",
                chip=chip.name,
                dtype=dtype,
                names=listing(known) or tr("none"),
            )
        )
    return cube_blocks(left, result, chip.cube_mkn[facts("cube_dtype")[name]["block"]])


def cube_blocks(left: Shape, result: Shape, block: Sequence[int]) -> int:
    m, n = (1, *result)[-2:]
    k = math.prod(left[-2:]) / m  # whichever way round the left operand lies
    steps = (math.ceil(size / step) for size, step in zip((m, k, n), block, strict=True))
    return math.prod(result[:-2]) * math.prod(steps)
