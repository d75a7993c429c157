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

_SLOTS = np.arange(5, dtype=np.uint64)[:, None]
_SHAPE_TEMPLATES = [",".join(["%d"] * rank) for rank in range(9)]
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
    columns = {}
    for way, chosen in {"input": tensors[:, 0] == 0, "output": tensors[:, 0] != 0}.items():
        own, is_last = tensors.compress(chosen, axis=0), np.diff(owners[chosen], append=-1) != 0
        texts = {
            "shapes": _shapes(own[:, 3:], is_last),
            "dtypes": _names(own[:, 2], is_last, lambda dtype: dtypes.get(dtype) or str(dtype)),
            "formats": _names(own[:, 1], is_last, partial(_format_name, names=formats)),
        }
        lines = last_of(owners[chosen][is_last], len(distinct))[kernels]
        for what, text in texts.items():
            columns[f"{way}_{what}"] = categorical([*text.splitlines()], lines)
    return columns


def _joined(words: list[str], codes: Positions, is_last: Mask, end: str) -> str:
    """A line for each kernel, with the word of each of its tensors. ``end`` follows the last."""
    pieces = np.array([word + after for after in (";", end) for word in words], object)
    return "".join(pieces[codes + len(words) * is_last].tolist())


def _names(numbers: NDArray[Any], is_last: Mask, name: Callable[[int], str]) -> str:
    codes, distinct = pd.factorize(numbers)
    return _joined([*map(name, distinct.tolist())], codes, is_last, "\n")


def _shapes(dims: NDArray[Any], is_last: Mask) -> str:
    """Each line is in quotes. One call formats all dimensions, as there may be millions."""
    is_used = dims != 0
    template = '"' + _joined(_SHAPE_TEMPLATES, is_used.sum(axis=1), is_last, '"\n"')
    return template[:-1] % tuple(dims[is_used].tolist())


def _format_name(number: int, names: dict[int, str]) -> str:
    if number == NONE:
        return names[NONE]
    base, detail = number & 0xFF, (number >> 8) & 0xFFFF
    return names.get(base, str(base)) + (f":{detail}" if detail else "")
