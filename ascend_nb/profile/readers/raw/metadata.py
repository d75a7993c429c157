"""The small text files of a device folder: which chip it is, what was collected, and when."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ascend_nb.common.files import read_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.profile.metrics.layout import Layout, Side, side
from ascend_nb.profile.metrics.platforms import Platform, platform
from ascend_nb.profile.table import Hardware

MAX_BYTES = 16 * 2**20
_SETTINGS = {"": "ai_core", "aic_": "ai_core", "aiv_": "aiv"}


@dataclass(frozen=True)
class Origin:
    """One moment on the device's clock and on the host's, and the wall time of the capture."""

    tick: int
    ticks_mhz: float
    monotonic_ns: int
    lag_ns: float
    begin_us: int
    begin_monotonic_ns: int


@dataclass(frozen=True)
class Metadata:
    device: int
    platform: Platform
    hardware: Hardware
    origin: Origin
    layout: Layout | None
    native: bool
    level0: bool
    sampled: dict[str, Side]
    """In sample mode: what the cube ("aic") and the vector ("aiv") cores count."""
    sample_hz: dict[str, float]
    rank: int | None
    synthetic: bool


class _File:
    """The fields of a JSON or ``key: value`` file. If it cannot be used, ``fault`` says why."""

    def __init__(self, folder: Path, stem: str) -> None:
        named = re.compile(rf"{re.escape(stem)}(\.\d+)?")
        found = sorted(file for file in folder.glob(f"{stem}*") if named.fullmatch(file.name))
        self.name = f"{folder.name}/{found[0].name if found else stem}"
        self.fields: dict[str, Any] = {}
        self.fault = None if found else tr("{file} is missing.", file=self.name)
        text = read_text(found[0], MAX_BYTES) if found else ""
        if stem.endswith(".log"):
            self.fields = dict(re.findall(r"^(\w+): *(\S+)", text, re.MULTILINE))
        elif found:
            try:
                self.fields = dict(json.loads(text))
            except (ValueError, TypeError, RecursionError):
                self.fault = tr("{file} is truncated or is not JSON.", file=self.name)

    def number(self, *path: str | int, least: float = 0, most: float = 2**62) -> Any:
        value: Any = self.fields
        try:
            for step in path:
                value = value[step]
            number = int(value) if str(value).isdecimal() else float(value)
        except (LookupError, TypeError, ValueError):
            return None
        return number if least <= number <= most else None

    def required(self, *path: str | int, least: float = 0, most: float = 2**62) -> Any:
        if (number := self.number(*path, least=least, most=most)) is None:
            fault = self.fault or tr(
                "{file} has no usable {field}.", file=self.name, field=path[-1]
            )
            raise AscendError(
                tr(
                    "{fault} The dump cannot be read without it. Copy the whole PROF folder again.",
                    fault=fault,
                )
            )
        return number


def read(folder: Path, notes: list[str]) -> Metadata:
    info, settings = _File(folder, "info.json"), _File(folder, "sample.json")
    chip = platform(int(info.required("platform_version")))
    cores, vector_cores, clock, vector_clock = (
        info.number("DeviceInfo", 0, field, least=1, most=100_000)
        for field in ("ai_core_num", "aiv_num", "aic_frequency", "aiv_frequency")
    )
    if settings.fault:
        notes.append(
            tr("{fault} Without it, the counters cannot be named or read.", fault=settings.fault)
        )
    is_custom = str(settings.fields.get("ai_core_metrics")).startswith("Custom")
    newest = chip.native_from_driver
    native = newest is not None and not is_custom and (info.number("drvVersion") or 0) >= newest
    sampled = settings.fields.get("ai_core_profiling_mode") == "sample-based"
    level = settings.fields.get("profLevel") or settings.fields.get("prof_level")
    return Metadata(
        device=int(folder.name.removeprefix("device_")),
        platform=chip,
        hardware=Hardware((chip.version,), cores, vector_cores, clock),
        origin=_origin(folder, info, notes),
        layout=None if sampled else _layout(chip, settings, native=native),
        native=native,
        level0=level in ("l0", "level0"),
        sampled=_sampled(chip, settings) if sampled else {},
        sample_hz={"aic": (clock or math.nan) * 1e6, "aiv": (vector_clock or math.nan) * 1e6},
        rank=info.number("rank_id"),
        synthetic=info.fields.get("pid_name") == "synthetic",
    )


def _layout(chip: Platform, settings: _File, *, native: bool) -> Layout | None:
    mode = "fallback" if "fallback" in chip.engines and not native else "task"
    sides = tuple(side(chip, p, *_collected(chip, settings, p), mode) for p in chip.prefixes)
    return Layout(chip, sides) if any(each.counters for each in sides) else None


def _sampled(chip: Platform, settings: _File) -> dict[str, Side]:
    kinds = {kind: _collected(chip, settings, f"{kind}_") for kind in ("aic", "aiv")}
    return {kind: side(chip, "", *own, "sample") for kind, own in kinds.items() if own[1]}


def _collected(chip: Platform, settings: _File, prefix: str) -> tuple[str, tuple[str, ...]]:
    """A side's group, and the counter in each slot of its records."""
    listed = str(settings.fields.get(f"{_SETTINGS[prefix]}_profiling_events", ""))
    counters = tuple(f"r{int(event, 16):x}" for event in re.findall(r"(?i)0x[0-9a-f]+", listed))
    return str(settings.fields.get(f"{_SETTINGS[prefix]}_metrics", "")), counters[: chip.slots]


def _origin(folder: Path, info: _File, notes: list[str]) -> Origin:
    ticks_mhz = info.required("DeviceInfo", 0, "hwts_frequency", least=0.1, most=100_000)
    device, host, start = (
        _File(folder, s) for s in ("dev_start.log", "host_start.log", "start_info")
    )
    needed = [
        (device, device.number("cntvct")),
        (host, host.number("clock_monotonic_raw", most=2**60)),
        (start, start.number("collectionTimeBegin", most=2**52)),
        (start, start.number("clockMonotonicRaw", most=2**60)),
    ]
    for file, number in needed:
        if number is None:
            notes.append(
                tr(
                    "{fault} So start times count from the device's own zero, not from 1970. "
                    "Durations are not affected.",
                    fault=file.fault or tr("{file} is damaged.", file=file.name),
                )
            )
            return Origin(0, ticks_mhz, 0, 0.0, 0, 0)
    tick, monotonic_ns, begin_us, begin_monotonic_ns = (int(number) for _, number in needed)
    host_mhz = info.number("CPU", 0, "Frequency", least=0.1) or 1000
    lag_ns = (host.number("cntvct_diff", most=2**40) or 0) * 1000 / host_mhz
    return Origin(tick, ticks_mhz, monotonic_ns, lag_ns, begin_us, begin_monotonic_ns)


def host_clock(folder: Path, notes: list[str]) -> Callable[[Any], Any]:
    """From the times in the host's records to nanoseconds since 1970.

    They are ticks where the host states its frequency, and else nanoseconds of its monotonic clock.
    """
    info, log, start = (_File(folder, s) for s in ("info.json", "host_start.log", "start_info"))
    mhz = info.number("CPU", 0, "Frequency", least=0.1)
    tick, at_ns = (log.number("cntvct"), log.number("clock_monotonic_raw")) if mhz else (0, 0)
    begin_us, begin_ns = (
        start.number("collectionTimeBegin", most=2**52),
        start.number("clockMonotonicRaw"),
    )
    if None in (tick, at_ns, begin_us, begin_ns):
        notes.append(
            tr(
                "The host's clock files are missing or damaged, so its times do not count from "
                "1970."
            )
        )
        tick = at_ns = begin_us = begin_ns = 0
    offset, scale = int(at_ns) + int(begin_us) * 1000 - int(begin_ns), 1000 / (mhz or 1000)
    return lambda times: (
        np.rint((times.astype(np.int64) - int(tick)) * scale).astype(np.int64) + offset
    )
