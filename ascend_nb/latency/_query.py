"""The kernel that a user asks a fit about, with its gaps filled from a measured one."""

import math
from collections.abc import Sequence
from typing import Any

from ascend_nb import dtypes
from ascend_nb._keyboard import half_width
from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.latency._ops import is_list, is_whole
from ascend_nb.latency._work import ABSENT, Tensor, read_tensors, size

Shapes = str | Sequence[Sequence[int]]


def read_query(shapes: Any, types: Any) -> list[Tensor]:
    text = half_width(shapes) if isinstance(shapes, str) else shapes
    if is_list(shapes) and len(shapes):
        nested = [shapes] if all(map(is_whole, shapes)) else shapes
        if all(map(is_list, nested)):
            text = ";".join(",".join(map(str, shape)) for shape in nested)
    if not (tensors := read_tensors(text, None)):
        raise AscendError(
            'Shapes are text such as "4096,1024;1024,512", or a list such as '
            f"[(4096, 1024), (1024, 512)], but these are {shapes!r:.60}."
        )
    if types is None:
        return tensors
    types = half_width(types).split(";") if isinstance(types, str) else types
    kinds = types if is_list(types) else [types]
    if len(kinds) not in (1, len(tensors)):
        raise AscendError(f"Give one dtype, or one for each of the {len(tensors)} shapes.")
    return [
        tensor._replace(dtype=dtypes.parse(kind).name)
        for tensor, kind in zip(tensors, [*kinds] * (len(tensors) // len(kinds)), strict=True)
        if str(kind) not in ABSENT
    ]


def complete_query(
    unit: str, inputs: list[Tensor], outputs: list[Tensor] | None, measured: Sequence[Any]
) -> tuple[list[Tensor], float]:
    """The inputs with their dtypes, and the size of the kernel."""
    like = min(measured, key=lambda kernel: _distance(inputs, kernel.inputs))
    if len(_arrays(inputs)) < (least := min(len(_arrays(each.inputs)) for each in measured)):
        raise AscendError(
            f"{like.type} took at least {counted(least, 'input')} in the profile, such as "
            f"{like.input_shapes!r}. Give the shape of each."
        )
    inputs = _filled(inputs, like.inputs)
    if outputs is not None:
        outputs = _filled(outputs, like.outputs or inputs)
    elif unit == "flops":
        outputs = like.outputs if _shapes(inputs) == _shapes(like.inputs) else []
    else:
        growth = _largest(inputs) / _largest(like.inputs)
        # An output that had its input's dtype is taken to follow it, and any other to stay.
        retyped = {old.dtype: new.dtype for old, new in zip(like.inputs[:1], inputs, strict=False)}
        outputs = [
            Tensor((round(each.elements * growth),), retyped.get(each.dtype, each.dtype))
            for each in like.outputs
        ]
    if math.isnan(found := size(unit, inputs, outputs or [])):
        raise AscendError(
            f"The {unit} of {like.type} do not follow from {listing(_shapes(inputs))}. "
            "Check the shapes, or give output_shapes too."
        )
    return inputs, found


def _arrays(tensors: list[Tensor]) -> list[Tensor]:
    """A profile may list scalars and absent inputs that a user need not."""
    return [tensor for tensor in tensors if tensor.shape]


def _shapes(tensors: list[Tensor]) -> list[tuple[int, ...]]:
    return [tensor.shape for tensor in _arrays(tensors)]


def _largest(tensors: list[Tensor]) -> int:
    return max([1, *(tensor.elements for tensor in tensors)])


def _distance(asked: list[Tensor], seen: list[Tensor]) -> tuple[float, ...]:
    other_dtypes = sum(a.dtype not in (None, b.dtype) for a, b in zip(asked, seen, strict=False))
    return (
        other_dtypes,
        _shapes(asked) != _shapes(seen),
        abs(len(_arrays(asked)) - len(_arrays(seen))),
        abs(math.log(_largest(asked) / _largest(seen))),
    )


def _filled(asked: list[Tensor], seen: list[Tensor]) -> list[Tensor]:
    """Each tensor takes what it lacks from the one seen in its place, or else from the last."""
    filled = []
    for at, tensor in enumerate(asked):
        like = seen[min(at, len(seen) - 1)] if seen else tensor
        is_fractal = like.is_fractal and len(tensor.shape) == len(like.shape)
        filled.append(Tensor(tensor.shape, tensor.dtype or like.dtype, is_fractal))
    return filled
