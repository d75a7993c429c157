"""The shapes, types and formats of each launch's tensors, as msprof prints them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.formula.api import Mask, Positions
from ascend_nb.profile.readers.joins import expand, last_of, pick, places
from ascend_nb.profile.readers.raw.records import NONE, Records, blocks, enumeration
from ascend_nb.profile.table import categorical

_Lines = Callable[[NDArray[Any], Mask], str]
_TENSOR_END, _LINE_END = -1, -2
_SLOTS = np.arange(5, dtype=np.uint64)[:, None]
_WEIGHTS = np.random.default_rng(0).integers(0, 2**64, (5, 11), dtype=np.uint64) | np.uint64(1)


def _fingerprints(records: Records, launches: Positions, count: int) -> Any:
    """A 64-bit hash of each launch's tensors, so that text is built once for each kernel."""
    prints = np.empty(len(records), np.uint64)
    for block in blocks(records, len(records)):
        counts, tensors = (records[name][block].astype(np.uint64) for name in ("count", "tensors"))
        slots = np.einsum("ijk,jk->ji", tensors, _WEIGHTS)
        prints[block] = counts + (slots * (counts > _SLOTS)).sum(axis=0)
    totals = np.zeros(count + 1, np.uint64)
    np.add.at(
        totals,
        launches,
        pd.util.hash_array(pd.util.hash_array(prints) + places(launches).view(np.uint64)),
    )
    return totals[:count]


def describe(records: Records, launches: Positions, count: int) -> dict[str, Any]:
    """The six tensor columns for ``count`` launches, given each record's launch or -1."""
    kernels, distinct = pd.factorize(_fingerprints(records, launches, count))
    shown = np.flatnonzero(pick(last_of(kernels, len(distinct))[kernels], launches, -2) == launches)
    shown = shown[np.argsort(kernels[launches[shown]], kind="stable")]
    holder, slot = expand(np.minimum(records["count"][shown], len(_SLOTS)).astype(np.intp))
    tensors, owners = records["tensors"][shown[holder], slot], kernels[launches[shown]][holder]
    dtypes, formats = enumeration("data_type"), enumeration("format")
    fields: dict[str, tuple[slice, _Lines]] = {
        "shapes": (slice(3, None), _shapes),
        "dtypes": (slice(2, 3), partial(_names, lambda dtype: dtypes.get(dtype) or str(dtype))),
        "formats": (slice(1, 2), partial(_names, partial(_format_name, names=formats))),
    }
    columns = {}
    for way, chosen in {"input": tensors[:, 0] == 0, "output": tensors[:, 0] != 0}.items():
        own, firsts = tensors.compress(chosen, axis=0), np.diff(owners[chosen], prepend=-1) != 0
        lists = _TensorLists(np.flatnonzero(firsts), len(own))
        rows = last_of(owners[chosen][firsts], len(distinct))[kernels]
        for what, (field, lines_of) in fields.items():
            lines, codes = lists.distinct_lines(own[:, field], lines_of)
            columns[f"{way}_{what}"] = categorical([*lines], pick(codes, rows, -1))
    return columns


class _TensorLists:
    """The inputs or the outputs of each kernel, end to end. ``firsts`` are where each begins."""

    def __init__(self, firsts: Positions, size: int) -> None:
        self._firsts, counts = firsts, np.diff(firsts, append=size)
        self._kernels, steps = expand(counts)
        self._is_last = steps == counts[self._kernels] - 1
        self._weights = (pd.util.hash_array(np.arange(counts.max(initial=0))) | np.uint64(1))[steps]

    def distinct_lines(self, values: NDArray[Any], lines_of: _Lines) -> tuple[list[str], Positions]:
        """The text of one field, and each kernel's line. Kernels that differ share most fields."""
        prints = np.einsum("ij,j->i", values, _WEIGHTS[0, : values.shape[1]]) + _WEIGHTS[1, 0]
        codes, _ = pd.factorize(np.add.reduceat(prints * self._weights, self._firsts))
        is_new = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0  # codes count up
        shown = np.flatnonzero(is_new[self._kernels])
        return lines_of(values[shown], self._is_last[shown]).splitlines(), codes


def _names(name: Callable[[int], str], numbers: NDArray[Any], is_last: Mask) -> str:
    """A line for each kernel, with the name of each of its tensors."""
    codes, distinct = pd.factorize(numbers.ravel())
    words = np.array([name(own) + end for end in ";\n" for own in distinct.tolist()], object)
    return "".join(words[codes + len(distinct) * is_last].tolist())


def _shapes(dims: NDArray[Any], is_last: Mask) -> str:
    """A line for each kernel, in quotes. There may be millions of dimensions, but they repeat."""
    numbers = np.column_stack([dims, np.where(is_last, _LINE_END, _TENSOR_END)])
    codes, distinct = pd.factorize(numbers[numbers != 0])
    ends = {_TENSOR_END: ";", _LINE_END: '"\n"'}
    words = np.array([ends.get(number) or f"{number}," for number in distinct.tolist()], object)
    return ('"' + "".join(words[codes].tolist())).replace(",;", ";").replace(',"', '"')[:-1]


def _format_name(number: int, names: dict[int, str]) -> str:
    if number == NONE:
        return names[NONE]
    base, detail = number & 0xFF, (number >> 8) & 0xFFFF
    return names.get(base, str(base)) + (f":{detail}" if detail else "")
