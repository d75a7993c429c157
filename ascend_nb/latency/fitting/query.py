"""The kernel that a user asks a fit about, with its gaps filled from the measured ones."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ascend_nb import dtypes
from ascend_nb.common.keyboard import half_width, split_shape
from ascend_nb.errors import AscendError, listing
from ascend_nb.latency.fitting.work import dtype_name, sizes
from ascend_nb.latency.ops import Shape, is_list, is_whole
from ascend_nb.locale import tr, trn
from ascend_nb.ops.api import COLUMNS, Calls, Operand

Shapes = str | Sequence[Sequence[int]]
_Rule = Callable[[list[Operand]], Shape | None]
"""A way to get an output's shape from the inputs."""


def read_query(shapes: Any, types: Any) -> list[Operand]:
    text = None
    if isinstance(shapes, str):
        each_shape = map(split_shape, half_width(shapes).split(";"))
        text = ";".join(",".join(map(str, shape)) for shape in each_shape)
    if is_list(shapes) and len(shapes):
        nested = [shapes] if all(map(is_whole, shapes)) else shapes
        if all(map(is_list, nested)):
            text = ";".join(",".join(map(str, shape)) for shape in nested)
    cells = {name: [text and "".join(text.split())] for name in COLUMNS}
    if not (tensors := Calls(cells).operands("in", 0)):
        if isinstance(shapes, str):
            raise AscendError(
                tr(
                    "Shapes look like 4096x1024;1024x512, but these are {shapes!r:.60}.",
                    shapes=shapes,
                )
            )
        raise AscendError(
            tr(
                'Shapes must be text such as "4096,1024;1024,512", or a list such as [(4096, '
                "1024), (1024, 512)], but these are {shapes!r:.60}.",
                shapes=shapes,
            )
        )
    types = half_width(types).split(";") if isinstance(types, str) else types
    kinds = [None] if types is None else types if is_list(types) else [types]
    if len(kinds) not in (1, len(tensors)):
        raise AscendError(
            tr("Give one dtype, or one for each of the {count} shapes.", count=len(tensors))
        )
    kinds = [*kinds] * (len(tensors) // len(kinds))
    return [Operand(each.shape, _spelt(kind)) for each, kind in zip(tensors, kinds, strict=True)]


def _spelt(kind: Any) -> str:
    if kind is None or not Operand((), str(kind)).is_present:
        return str(kind or "")
    return dtypes.parse(kind).name


def complete_query(
    unit: str, inputs: list[Operand], outputs: list[Operand] | None, measured: Sequence[Any]
) -> tuple[list[Operand], list[Operand], float]:
    """The inputs and the outputs, each with its dtype, and the size of the kernel."""
    like = min(measured, key=lambda kernel: _distance(inputs, kernel.inputs))
    if len(_shapes(inputs)) < (least := min(len(_shapes(each.inputs)) for each in measured)):
        raise AscendError(
            trn(
                "{op} took at least {n:,} input in the profile, such as {shapes!r}. Give the "
                "shape of each.",
                "{op} took at least {n:,} inputs in the profile, such as {shapes!r}. Give the "
                "shape of each.",
                least,
                op=like.type,
                shapes=like.input_shapes,
            )
        )
    inputs = _filled(inputs, like.inputs)
    if outputs is not None:
        outputs = _filled(outputs, like.outputs or inputs)
    elif _shapes(inputs) == _shapes(like.inputs) or unit != "flops":
        outputs = [_output(inputs, like, at, measured) for at in range(len(like.outputs))]
    else:
        outputs = product_of(inputs)
    if math.isnan(found := float(sizes(Calls.one(like.type, inputs, outputs))[unit][0])):
        raise AscendError(
            tr(
                "The size of {op} in {unit} cannot be worked out from {shapes}. Check the shapes. "
                "In Python, you can also give output_shapes.",
                op=like.type,
                unit=unit,
                shapes=listing(_shapes(inputs)),
            )
        )
    return inputs, outputs, found


def product_of(inputs: list[Operand]) -> list[Operand]:
    """The result of a plain multiply, with as few transposes as will do."""
    a, b = (each.shape for each in [*inputs, Operand(())][:2])
    if min(len(a), len(b)) < 2 or any("NZ" in each.format for each in inputs[:2]):
        return []
    return [
        Operand((*batch, m, n), inputs[0].dtype)
        for batch in [broadcast([Operand(a[:-2]), Operand(b[:-2])])]
        for m, k in (a[-2:], a[:-3:-1])
        for other_k, n in (b[-2:], b[:-3:-1])
        if k == other_k and batch is not None
    ][:1]


def broadcast(inputs: list[Operand]) -> Shape | None:
    with suppress(ValueError):
        return np.broadcast_shapes(*(each.shape for each in inputs))
    return None


def _as_input(at: int) -> _Rule:
    return lambda inputs: inputs[at].shape if at < len(inputs) else None


def _output(inputs: list[Operand], like: Any, at: int, measured: Sequence[Any]) -> Operand:
    """By a rule that every measured kernel follows. Failing that, it grows with the inputs."""
    seen: Operand = like.outputs[at]
    # An output that had its input's dtype is taken to follow it, and any other to stay.
    follows = bool(like.inputs) and dtype_name(seen) == dtype_name(like.inputs[0])
    seen = seen._replace(dtype=inputs[0].dtype) if follows else seen
    if _shapes(inputs) == _shapes(like.inputs):
        return seen
    for rule in (broadcast, *map(_as_input, range(len(inputs)))):
        examples = (each for each in measured if at < len(each.outputs))
        if all(_elements(rule(each.inputs)) == each.outputs[at].elements for each in examples):
            if (shape := rule(inputs)) is None:
                raise AscendError(
                    tr(
                        "The inputs of {op} must broadcast, and {shapes} do not. Check the "
                        "shapes. In Python, you can also give output_shapes.",
                        op=like.type,
                        shapes=listing(_shapes(inputs)),
                    )
                )
            return seen._replace(shape=shape)
    growth = _largest(inputs) / _largest(like.inputs)
    return seen._replace(shape=(round(seen.elements * growth),) if seen.shape else ())


def _elements(shape: Shape | None) -> int | None:
    return None if shape is None else math.prod(shape)


def _shapes(tensors: list[Operand]) -> list[Shape]:
    """A profile may list scalars and absent inputs that a user need not."""
    return [tensor.shape for tensor in tensors if tensor.shape]


def _largest(tensors: list[Operand]) -> int:
    return max([1, *(tensor.elements for tensor in tensors)])


def _distance(asked: list[Operand], seen: list[Operand]) -> tuple[float, ...]:
    pairs = zip(asked, seen, strict=False)
    return (
        sum(dtype_name(a) not in (None, dtype_name(b)) for a, b in pairs),
        _shapes(asked) != _shapes(seen),
        abs(len(_shapes(asked)) - len(_shapes(seen))),
        abs(math.log(_largest(asked) / _largest(seen))),
    )


def _filled(asked: list[Operand], seen: list[Operand]) -> list[Operand]:
    """Each tensor takes what it lacks from the one seen in its place, or else from the last."""
    filled, seen = [], [each for each in seen if each.is_present]
    for at, tensor in enumerate(asked):
        like = seen[min(at, len(seen) - 1)] if seen else tensor
        layout = like.format if len(tensor.shape) == len(like.shape) else ""
        filled.append(Operand(tensor.shape, tensor.dtype or like.dtype, layout))
    return filled


def described(tensors: list[Operand]) -> str:
    """Shapes and dtypes, such as '4096,1024 bf16; 1024 f32'."""
    present = (each for each in tensors if each.is_present)
    return "; ".join(
        f"{','.join(map(str, each.shape)) or tr('scalar')} {dtype_name(each) or each.dtype}".strip()
        for each in present
    )
