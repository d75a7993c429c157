"""The size of a profiled kernel, from its shapes and dtypes, and the vendor's time for it."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ascend_nb import dtypes
from ascend_nb.latency._model import MEANING, MODEL
from ascend_nb.latency._ops import Shape, cost
from ascend_nb.profile.analysis.shapes import dtype_of

OPCODE_OF: dict[str, str] = {
    kind.casefold(): opcode for opcode, kinds in MEANING["types_of"].items() for kind in kinds
}
_SHAPE = re.compile(r"(\d{1,13}(,\d{1,13}){0,15})?", re.ASCII)
ABSENT = ("DT_UNDEFINED", "UNDEFINED")


class Tensor(NamedTuple):
    shape: Shape
    dtype: str | None
    is_fractal: bool = False

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def matrix(self) -> int:
        """The elements of one matrix of a batch."""
        return math.prod(self.shape[-4 if self.is_fractal else -2 :])


def read_tensors(shapes: object, types: object, formats: object = None) -> list[Tensor] | None:
    """The tensors of a profile's cells, or None if the shapes are missing or dynamic."""
    if not isinstance(shapes, str):
        return None
    texts = re.sub(r'[\s"]', "", shapes).split(";")
    if not all(map(_SHAPE.fullmatch, texts)):
        return None
    columns = zip(texts, _cells(types, len(texts)), _cells(formats, len(texts)), strict=True)
    return [
        Tensor(tuple(map(int, filter(None, text.split(",")))), _dtype(kind), "_NZ" in layout)
        for text, kind, layout in columns
        if kind not in ABSENT
    ]


def _cells(text: object, count: int) -> list[str]:
    cells = [cell.strip() for cell in text.split(";")] if isinstance(text, str) else []
    return cells if len(cells) == count else [""] * count


def _dtype(spelling: str) -> str | None:
    return dtype.name if (dtype := dtype_of(spelling)) else None


def is_matmul(kind: str) -> bool:
    return OPCODE_OF.get(kind.casefold()) in MEANING["matmuls"]


def size(unit: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> float:
    """A kernel's "flops", or the "bytes" or "elements" that it reads and writes. NaN if unknown."""
    if unit == "flops":
        return _flops(inputs, outputs)
    if unit == "elements":
        return float(sum(tensor.elements for tensor in [*inputs, *outputs]))
    return sum(
        tensor.elements * dtypes.parse(tensor.dtype).bits / 8 if tensor.dtype else math.nan
        for tensor in [*inputs, *outputs]
    )


def _flops(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> float:
    """A profile does not say which operand is transposed, but mk × kn × mn is (mkn)² anyway."""
    if len(inputs) < 2 or not (results := outputs or _product(*inputs[:2])):
        return math.nan
    a, b, c = inputs[0], inputs[1], results[0]
    return 2 * c.elements / max(c.matrix, 1) * math.sqrt(a.matrix * b.matrix * c.matrix)


def _product(a: Tensor, b: Tensor) -> list[Tensor]:
    """The result of a multiply whose output is not given, with as few transposes as will do."""
    if min(len(a.shape), len(b.shape)) < 2 or a.is_fractal or b.is_fractal:
        return []
    batch = max(a.shape[:-2], b.shape[:-2], key=math.prod)
    return [
        Tensor((*batch, m, n), a.dtype)
        for m, k in (a.shape[-2:], a.shape[:-3:-1])
        for other_k, n in (b.shape[-2:], b.shape[:-3:-1])
        if k == other_k
    ][:1]


def vendor_cycles(
    kind: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cores: int, arch: str
) -> float:
    """The vendor's lines applied to a whole kernel, or NaN if its type maps to none of them.

    Each core takes an even share of every operand as one tile. Its loads, its op and its stores
    overlap perfectly, so that the slowest of the three pipes sets the time.
    """
    opcode, operands = OPCODE_OF.get(kind.casefold()), [*inputs, *outputs]
    if opcode not in MODEL["line"][arch] or not inputs or not all(t.dtype for t in operands):
        return math.nan

    def cycles(op: str, *tensors: Tensor) -> int:
        shares = [(1, max(1, -(-tensor.elements // cores))) for tensor in tensors]
        return cost(op, shares, str(tensors[0].dtype), arch)[0]

    loads = sum(cycles("COPY_IN", tensor) for tensor in inputs)
    stores = sum(cycles("COPY_OUT", tensor) for tensor in outputs)
    return max(loads, cycles(str(opcode), *operands), stores)
