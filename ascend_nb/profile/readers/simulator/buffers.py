"""Which instructions copy into each buffer of a core, compute on it, or copy out of it."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.files import package_data
from ascend_nb.locale import marked

USES = marked("Copy in"), marked("Compute"), marked("Copy out")


def uses(table: pd.DataFrame) -> Iterator[tuple[str, list[NDArray[np.bool_]]]]:
    """For each buffer: which rows of ``instructions`` make each of the ``USES`` of it."""
    data = package_data("profile/readers/simulator/buffers.toml")
    names = table["name"].fillna("")
    copies = table[table["pipe"].str.match("MTE|FIX") & ~table["is_wait"].astype(bool)]
    in_name = copies["name"].str.extract(r"_([A-Z\d]+)_TO_([A-Z\d]+)")
    source, target = (
        copies["detail"]
        .str.extract(rf"\b{end}:(\w+)", re.IGNORECASE)[0]
        .str.upper()
        .fillna(in_name[at])
        .reindex(table.index)
        for at, end in enumerate(("Src", "Dst"))
    )
    for buffer in data["buffers"]:
        computes = np.zeros(len(table), bool)
        for unit in (unit for unit in data["compute"] if buffer in unit["buffers"]):
            is_named = names.isin([n for n in names.unique() if re.fullmatch(unit["names"], n)])
            computes |= ((table["pipe"] == unit["pipe"]) & is_named).to_numpy(bool)
        yield buffer, [target.isin([buffer]).to_numpy(), computes, source.isin([buffer]).to_numpy()]
