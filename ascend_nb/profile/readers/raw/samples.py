"""Sample mode: counters that were read from each core at intervals, summed for each core."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.metrics.layout import Layout, Side, side
from ascend_nb.profile.readers.raw import records as rec
from ascend_nb.profile.readers.raw.device import Device
from ascend_nb.profile.table import CORE_TYPES, TaskTable, categorical


def _samples(device: Device, stem: str) -> rec.Records:
    """A slice is padded to its end, from the first record that starts with a zero."""
    form = rec.samples(stem, device.meta.platform.slots)
    records = device.streams.read(form)
    sizes = np.cumsum([file.stat().st_size for file in device.streams.files(stem)])
    slices = np.searchsorted(sizes // form.dtype.itemsize, np.arange(len(records)), "right")
    ended = pd.Series(records["mode"] == 0).groupby(slices).cummax().to_numpy(bool)
    return np.delete(records, ended)


def _by_kind(device: Device) -> Iterator[tuple[str, rec.Records]]:
    last_cube = device.meta.platform.last_cube_core
    if last_cube is None:
        yield "aic", _samples(device, rec.HWTS_PMU.stem)
        yield "aiv", _samples(device, "aiVectorCore.data")
    else:
        records = _samples(device, rec.PMU.stem)
        yield "aic", records[records["core"] <= last_cube]
        yield "aiv", records[records["core"] > last_cube]


def _sums(records: rec.Records, own: Side, hertz: float) -> pd.DataFrame:
    counters = np.where(
        np.arange(own.platform.slots) < records["valid"][:, None], records["counters"], np.nan
    )
    frame = pd.DataFrame(dict(zip(own.counters, counters.T, strict=False)))
    frame["task_cyc"] = records["cycles"].astype(np.float64)
    sums = frame.groupby(records["core"].astype(int)).sum(min_count=1)
    return sums.assign(freq=hertz, base_freq=hertz).rename_axis("core_id").reset_index()


def read(devices: list[Device], timed: TaskTable) -> TaskTable | None:
    """A table with a row for each core, or None if nothing was sampled."""
    meta, chip = devices[0].meta, devices[0].meta.platform
    parts = [
        _sums(records, own, device.meta.sample_hz[kind]).assign(
            device=device.meta.device, kind=kind
        )
        for device in devices
        for kind, records in _by_kind(device)
        if len(records) and (own := device.meta.sampled.get(kind))
    ]
    if not parts:
        return None
    cores = pd.concat(parts, ignore_index=True)
    on_cube = (cores["kind"] == "aic").to_numpy()
    if chip.split:
        sides = [
            side(chip, prefix, own.group, own.counters, "sample")
            for prefix in chip.prefixes
            for own in [meta.sampled.get(prefix[:3]) or next(iter(meta.sampled.values()))]
        ]
    else:
        counters = dict.fromkeys(name for own in meta.sampled.values() for name in own.counters)
        sides = [side(chip, "", next(iter(meta.sampled.values())).group, (*counters,), "sample")]
    counts: dict[str, Any] = {name: cores[name].to_numpy() for name in ("freq", "base_freq")}
    counts["on_cube"] = (on_cube | (not chip.split)).astype(np.float64)
    for own in sides:
        is_own = counts["on_cube"] == (own.prefix != "aiv_")
        for name in ("task_cyc", *own.counters):
            counts[own.prefix + name] = np.where(is_own, cores.get(name, np.nan), 0.0)
    columns = {
        "name": categorical([f"Core{core}" for core in cores["core_id"]], np.arange(len(cores))),
        "core_type": categorical([*CORE_TYPES.values()], (~on_cube).astype(np.intp)),
        "duration_us": (cores["task_cyc"] * 1e6 / cores["freq"]).to_numpy(),
        **{name: cores[name].to_numpy(np.float64) for name in ("core_id", "device")},
    }
    layout = Layout(chip, tuple(sides), per_core=True, sampled=tuple(meta.sampled.items()))
    return replace(timed, columns=columns, layout=layout, counts=counts, timed=timed)
