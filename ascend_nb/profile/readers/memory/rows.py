"""The tables ``memory`` and ``allocations``, from the records that each format gives."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.readers.export import small

TORCH, GRAPH, PROCESS = "PTA", "GE", "APP"


def _times(ns: "pd.Series[Any]") -> Any:
    """Readers give a negative number for no time."""
    values = ns.to_numpy(np.int64)
    return pd.arrays.IntegerArray(values, values < 0)


def of_modules(samples: pd.DataFrame) -> pd.DataFrame:
    """CANN's modules that ever hold memory. Two share their names with other components."""
    samples = samples[samples.groupby("component")["reserved_bytes"].transform("max") > 0]
    names = {name: f"{name} module" for name in (PROCESS, GRAPH)}
    return samples.assign(component=samples["component"].replace(names), kind="module")


def memory(parts: list[pd.DataFrame]) -> pd.DataFrame:
    columns = ["time_ns", "device", "component", "kind", "allocated_bytes", "reserved_bytes"]
    table = pd.concat([part.reindex(columns=columns) for part in parts if len(part)] or parts)
    table = table.reindex(columns=columns)
    table = table[(table["time_ns"] >= 0) & table["component"].notna()]
    kinds = np.where(table["component"] == PROCESS, "process", "allocator")
    table = table.assign(kind=np.where(table["kind"].isna(), kinds, table["kind"]))
    table = table.sort_values(["time_ns", "component"], kind="stable")
    return small.for_users(table, integers=("device", *columns[-2:]))


def allocations(lives: pd.DataFrame) -> pd.DataFrame:
    lives = lives.sort_values(["start_ns", "end_ns"], kind="stable")
    table = small.for_users(lives[["name", "component", "device", "bytes"]], ("device", "bytes"))
    table = table.assign(start_ns=_times(lives["start_ns"]), end_ns=_times(lives["end_ns"]))
    life_ns = (table["end_ns"] - table["start_ns"]).to_numpy(float, na_value=np.nan)
    return table.assign(life_us=life_ns / 1000)
