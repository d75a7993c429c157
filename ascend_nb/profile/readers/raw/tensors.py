"""The shapes, types and formats of each launch's tensors, as msprof prints them."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.formula.api import Positions
from ascend_nb.profile.readers.joins import expand, last_of, pick, places
from ascend_nb.profile.readers.raw.records import NONE, Records, blocks, enumeration
from ascend_nb.profile.table import categorical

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
    words = {
        "shapes": _spelt(tensors[:, 3:], lambda *dims: ",".join(map(str, filter(None, dims)))),
        "dtypes": _spelt(tensors[:, 2:3], lambda dtype: dtypes.get(dtype) or str(dtype)),
        "formats": _spelt(tensors[:, 1:2], partial(_format_name, names=formats)),
    }
    columns = {}
    for way, chosen in {"input": tensors[:, 0] == 0, "output": tensors[:, 0] != 0}.items():
        ends = np.cumsum(np.bincount(owners[chosen], minlength=len(distinct))).tolist()
        for what, of_all in words.items():
            own, quote = of_all[chosen].tolist(), '"' if what == "shapes" else ""
            labels = [
                f"{quote}{';'.join(own[first:end])}{quote}" if first < end else None
                for first, end in pairwise([0, *ends])
            ]
            columns[f"{way}_{what}"] = categorical(labels, kernels)
    return columns


def _spelt(rows: NDArray[Any], spell: Callable[..., str]) -> Any:
    """The text of each row of numbers, made once for each distinct row."""
    codes, distinct = pd.factorize(rows @ _WEIGHTS[0, : rows.shape[1]])
    texts = [*starmap(spell, rows[last_of(codes, len(distinct))].tolist())]
    return np.array(texts, object)[codes]


def _format_name(number: int, names: dict[int, str]) -> str:
    if number == NONE:
        return names[NONE]
    base, detail = number & 0xFF, (number >> 8) & 0xFFFF
    return names.get(base, str(base)) + (f":{detail}" if detail else "")
