"""The size of a profiled kernel, by the model of ops, and the vendor's time for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ascend_nb import dtypes
from ascend_nb.formula.api import Floats
from ascend_nb.latency.model import MEANING, MODEL
from ascend_nb.latency.ops import cost
from ascend_nb.ops.api import Calls, Operand, class_of

OPCODE_OF: dict[str, str] = {
    kind.casefold(): opcode for opcode, kinds in MEANING["types_of"].items() for kind in kinds
}
UNITS = ("flops", "bytes", "elements")


def sizes(calls: Calls) -> dict[str, Floats]:
    """By unit: the FLOPs, and the bytes and the elements that are read and written."""
    return dict(zip(UNITS, (calls.figure("flops"), calls.bytes(), calls.elements()), strict=True))


def dtype_name(operand: Operand) -> str | None:
    return dtype.name if (dtype := dtypes.find(operand.dtype)) else None


class Likeness(NamedTuple):
    """What kernels of one type share if they run at one pace, whatever their size.

    The library picks its code by dtypes, formats and transposes. The number of dimensions tells a
    flat buffer of gradients, which comes from memory, from an activation that is still in L2.
    """

    dtypes: str
    layout: str


def likeness(kind: str, inputs: Sequence[Operand] | None, outputs: Sequence[Operand]) -> Likeness:
    """Scalars do not count, because a user may leave them out."""
    tensors = [each for each in (*(inputs or ()), *outputs) if each.elements > 1]
    types = [dtype_name(each) for each in tensors]
    layout: list[object] = [(each.format or "ND", len(each.shape)) for each in tensors]
    if class_of(kind) == "matmul" and inputs and outputs:
        left, right, result = inputs[0].shape, inputs[:2][-1].shape, outputs[0].shape
        layout += [left[-2:-1] == result[-2:-1], right[-1:] == result[-1:]]
    return Likeness(str(types), str([types, layout]))


def vendor_cycles(
    kind: str, inputs: Sequence[Operand], outputs: Sequence[Operand], cores: int, arch: str
) -> float:
    """The vendor's lines applied to a whole kernel, or NaN if its type maps to none of them.

    Each core takes an even share of every operand as one tile. Its loads, its op and its stores
    overlap perfectly, so that the slowest of the three pipes sets the time.
    """
    inputs, outputs = ([each for each in own if each.is_present] for own in (inputs, outputs))
    opcode, operands = OPCODE_OF.get(kind.casefold()), [*inputs, *outputs]
    if opcode not in MODEL["line"][arch] or not inputs or not all(map(dtype_name, operands)):
        return math.nan

    def cycles(op: str, *tensors: Operand) -> int:
        shares = [(1, max(1, -(-tensor.elements // cores))) for tensor in tensors]
        return cost(op, shares, str(dtype_name(tensors[0])), arch)[0]

    loads = sum(cycles("COPY_IN", tensor) for tensor in inputs)
    stores = sum(cycles("COPY_OUT", tensor) for tensor in outputs)
    return max(loads, cycles(str(opcode), *operands), stores)
