"""From device ticks to nanoseconds since 1970, and to the cores' clock at each tick.

msprof passes times through float64 and decimal text on the way. The same steps are taken here, so
that start times and durations agree with its tables to the last digit.
"""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_nb.formula.api import Floats, Ints, round_even, split_scaled
from ascend_nb.profile.readers.raw.metadata import Metadata, Origin
from ascend_nb.profile.readers.raw.records import NEW_CLOCKS, OLD_CLOCKS, Records
from ascend_nb.profile.readers.raw.streams import Streams

Ticks = NDArray[Any]
_CHUNK = 2**14  # the many passes over a chunk of this size stay in the processor's cache


def plausible(ticks: Ticks, origin: Origin) -> NDArray[np.bool_]:
    """Ticks within a few years of the origin. Any other is damage, and would overflow."""
    near: NDArray[np.bool_] = np.abs(ticks - float(origin.tick)) / origin.ticks_mhz < 2e14
    return near & (ticks < 2**63)


def _divmod(numbers: NDArray[Any], unit: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """NumPy vectorizes // by a constant, but neither % nor divmod."""
    higher = numbers // unit
    return higher, numbers - higher * unit


def _native_monotonic(ticks: Ticks, origin: Origin) -> Floats:
    elapsed = ticks.astype(np.int64) - origin.tick
    microseconds = np.abs(elapsed) / origin.ticks_mhz
    whole_us = np.floor(microseconds)
    below, excess = split_scaled(microseconds - whole_us, 1e6)
    ps = below.astype(np.int64)
    ps += (excess > 0) | ((excess == 0) & (ps & 1 == 1))
    carry, rest = _divmod(np.sign(elapsed) * ps, 1000)
    ns = (
        origin.monotonic_ns
        + int(origin.lag_ns)
        + np.sign(elapsed) * whole_us.astype(np.int64) * 1000
    )
    seconds, ns = _divmod(np.maximum(ns + carry, 0), 10**9)
    billions, seconds = _divmod(seconds, 10**9)
    total = np.zeros(len(ticks))
    for position, piece in {-3: rest, 0: ns, 9: seconds, 18: billions}.items():
        number = piece.astype(np.int32)  # pieces of 32 bits divide faster
        for step in range(len(str(number.max(initial=0)))):
            number, digit = _divmod(number, 10)  # from the lowest, rounding at every sum
            total += digit * 10.0 ** (position + step)
    return total


def _python_monotonic(ticks: Ticks, origin: Origin) -> Floats:
    host_ns = origin.monotonic_ns + round(origin.lag_ns)
    elapsed: Floats = ticks.astype(np.float64) - origin.tick / 1e9 * 1e9
    return elapsed / (origin.ticks_mhz * 1e6) * 1e9 + host_ns / 1e9 * 1e9


def _six_decimals(value: Floats) -> tuple[Ints, Ints]:
    whole = np.floor(value)
    return whole.astype(np.int64), np.rint((value - whole) * 1e6).astype(np.int64)


def _native_writer(start: Floats, length: Floats, origin: Origin) -> tuple[Ints, Floats]:
    (whole, part), (more, more_part) = _six_decimals(start), _six_decimals(length)
    first, last = whole + part // 10**6, whole + more + (part + more_part) // 10**6
    return first + (origin.begin_us * 1000 - origin.begin_monotonic_ns), (last - first) / 1000


def _python_writer(start: Floats, length: Floats, origin: Origin) -> tuple[Ints, Floats]:
    offset_us = Decimal(repr(origin.begin_us - origin.begin_monotonic_ns / 1000))
    return np.rint(start).astype(np.int64) + round(offset_us * 1000), round_even(length / 1000, 3)


def task_times(starts: Ticks, ends: Ticks, meta: Metadata) -> dict[str, Any]:
    """Each task's ``start_ns`` and ``duration_us``, and its unrounded ``duration_ns``."""
    monotonic = _native_monotonic if meta.native else _python_monotonic
    writer = _native_writer if meta.platform.writer == "native" else _python_writer
    start_ns, duration_us, duration_ns = np.empty(len(ends), np.int64), *np.empty((2, len(ends)))
    for first in range(0, len(starts), _CHUNK):
        part = slice(first, first + _CHUNK)
        start = monotonic(starts[part], meta.origin)
        duration_ns[part] = monotonic(ends[part], meta.origin) - start
        start_ns[part], duration_us[part] = writer(start, duration_ns[part], meta.origin)
    return {"start_ns": start_ns, "duration_us": duration_us, "duration_ns": duration_ns}


def core_clocks(streams: Streams, ticks: Ticks, meta: Metadata) -> dict[str, Floats]:
    """The cores' clock at each tick: as msprof takes it, and as all logs give it."""
    old, new = streams.read(OLD_CLOCKS), streams.read(NEW_CLOCKS)
    actual = _hertz([old, new[new["type"] == 0]], ticks, meta)
    # msprof's native engine does not read the newer file.
    return {"freq": _hertz([old], ticks, meta) if meta.native else actual, "logged_freq": actual}


def _hertz(tables: list[Records], ticks: Ticks, meta: Metadata) -> Floats:
    """The clock at each tick, from tables of its changes. A table that holds a 0 is unusable."""
    nominal = meta.hardware.clock_mhz or np.nan
    changes = np.concatenate(
        [table["entries"][np.arange(55) < table["count"][:, None]] for table in tables]
    )
    if not len(changes) or not changes["mhz"].all():
        return np.broadcast_to(nominal * 1e6, len(ticks))
    changes = changes[np.argsort(changes["tick"], kind="stable")]
    hertz: Floats = np.append(nominal, changes["mhz"]) * 1e6
    return hertz[np.searchsorted(changes["tick"], ticks, "right")]
