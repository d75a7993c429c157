"""The shapes, types and formats of each launch's tensors, as msprof prints them."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.formula._values import Positions
from ascend_nb.profile.readers.joins import last_of, pick, places
from ascend_nb.profile.readers.raw.records import NONE, Records, blocks, enumeration
from ascend_nb.profile.table import categorical

NAMES = [f"{way}_{what}" for way in ("input", "output") for what in ("shapes", "dtypes", "formats")]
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
    dtypes, formats = enumeration("data_type"), enumeration("format")
    words: list[list[list[str]]] = [[[] for _ in NAMES] for _ in distinct]
    for kernel, used, tensors in zip(
        kernels[launches[shown]].tolist(),
        records["count"][shown].tolist(),
        records["tensors"][shown],
        strict=True,
    ):
        for is_output, form, dtype, *dims in tensors[:used].tolist():
            lists = words[kernel][3:] if is_output else words[kernel]
            lists[0].append(",".join([str(dim) for dim in dims if dim]))
            lists[1].append(dtypes.get(dtype) or str(dtype))
            lists[2].append(_format_name(form, formats))
    columns = {}
    for index, name in enumerate(NAMES):
        quote = '"' if name.endswith("shapes") else ""
        labels = [f"{quote}{';'.join(own[index])}{quote}" if own[index] else None for own in words]
        columns[name] = categorical(labels, kernels)
    return columns


def _format_name(number: int, names: dict[int, str]) -> str:
    if number == NONE:
        return names[NONE]
    base, detail = number & 0xFF, (number >> 8) & 0xFFFF
    return names.get(base, str(base)) + (f":{detail}" if detail else "")
