"""The binary records of a raw dump. All integers are little-endian."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_nb.common.files import package_data

Records = NDArray[Any]
Fields = dict[str, NDArray[Any]]

HOST_MARK, DEVICE_MARK = 0x5A5A, 0x6BD3
NONE = 0xFFFFFFFF
"""No context, or no model."""

RUNTIME_LEVEL, COMMUNICATION_LEVEL, NODE_LEVEL, MODEL_LEVEL = 5000, 5500, 10000, 15000
TASK_START, TASK_END, SUBTASK_START, SUBTASK_END = 0, 1, 34, 35
TASK_PMU, BLOCK_PMU, SIDE_PMU = 40, 41, 42
CONTEXT_MODE, MIX_AIC, MIX_AIV = 4, 6, 7
_CACHED_BYTES = 2**19


@dataclass(frozen=True)
class Format:
    """A stream of fixed-size records, in files called ``<stem>...slice_<k>``.

    Where its records have a ``mark`` field, they are expected to hold this ``mark`` there.
    """

    stem: str
    dtype: np.dtype[np.void]
    mark: int | None = None


def _dtype(size: int, **fields: tuple[int, Any]) -> np.dtype[np.void]:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "offsets": offsets, "formats": formats, "itemsize": size})


def _host(stem: str, size: int, **body: tuple[int, Any]) -> Format:
    head = {
        "mark": (0, "<u2"),
        "level": (2, "<u2"),
        "type": (4, "<u4"),
        "thread": (8, "<u4"),
        "length": (12, "<u4"),
        "time": (16, "<u8"),
    }
    return Format(stem, _dtype(size, **head, **body), HOST_MARK)


def _device(stem: str, size: int, **body: tuple[int, Any]) -> Format:
    head = {"head": (0, "<u2"), "mark": (2, "<u2"), "a": (4, "<u2"), "b": (6, "<u2")}
    return Format(stem, _dtype(size, **head, context=(18, "<u2"), **body), DEVICE_MARK)


API = _host("api_event.data", 40, end=(24, "<u8"), name=(32, "<u8"))
TASK_TRACK = _host(
    "compact.task_track",
    64,
    device=(24, "<u2"),
    stream=(26, "<u2"),
    task=(28, "<u2"),
    flip=(30, "<u2"),
    task_type=(32, "<u8"),
    name=(40, "<u8"),
    blocks=(48, "<u2"),
    mix_ratio=(52, "u1"),
)
NODE = _host(
    "compact.node_basic_info",
    64,
    name=(24, "<u8"),
    task_type=(32, "<u4"),
    op_type=(36, "<u8"),
    blocks=(44, "<u4"),
    hf32=(48, "<u4"),
)
# A tensor is its direction (0 in, 1 out), format and data type, then eight dimensions.
TENSORS = _host(
    "additional.tensor_info",
    256,
    name=(24, "<u8"),
    count=(32, "<u4"),
    tensors=(36, ("<u4", (5, 11))),
)
CONTEXTS = _host(
    "additional.context_id_info", 256, name=(24, "<u8"), count=(32, "<u4"), ids=(36, ("<u4", 55))
)
EXPANSION = _host("compact.expand_stream_spec", 64, expanded=(24, "u1"))

TASK_LOG = _device("stars_soc.data", 64, tick=(8, "<u8"))
PMU = _device(
    "ffts_profile.data",
    128,
    subtype=(16, "u1"),
    flags=(17, "u1"),
    core=(20, "u1"),
    mode=(21, "u1"),
    cycles=(32, "<u8"),
    counters=(48, ("<u8", 8)),
    start=(112, "<u8"),
    end=(120, "<u8"),
)
V6_TASK_LOG = _device(TASK_LOG.stem, 32, task=(4, "<u4"), tick=(8, "<u8"))
V6_PMU = _device(
    PMU.stem,
    128,
    task=(4, "<u4"),
    cycles=(8, "<u8"),
    flags=(17, "u1"),
    core=(20, "u1"),
    counters=(32, ("<u8", 10)),
    start=(112, "<u8"),
    end=(120, "<u8"),
)
HWTS_LOG = Format(
    "hwts.data", _dtype(64, head=(0, "u1"), task=(6, "<u2"), tick=(8, "<u8"), stream=(16, "<u4"))
)
HWTS_PMU = Format(
    "aicore.data",
    _dtype(128, task=(6, "<u2"), cycles=(16, "<u8"), counters=(32, ("<u8", 8)), stream=(96, "<u4")),
)
FLIPS = Format(
    "ts_track.data",
    _dtype(
        40, tag=(1, "u1"), tick=(8, "<u8"), stream=(16, "<u2"), flip=(18, "<u2"), task=(22, "<u2")
    ),
)
_CLOCK = _dtype(
    888,
    count=(0, "<u4"),
    type=(4, "<u4"),
    entries=(8, (_dtype(16, tick=(0, "<u8"), mhz=(8, "<u4")), 55)),
)
OLD_CLOCKS, NEW_CLOCKS = Format("lpmFreqConv.data", _CLOCK), Format("lpmInfoConv.data", _CLOCK)


def samples(stem: str, slots: int) -> Format:
    """The records that the counter files hold in sample mode."""
    after = 8 + 8 * slots
    body = {"cycles": (after, "<u8"), "valid": (after + 16, "u1"), "core": (after + 17, "u1")}
    return Format(stem, _dtype(after + 24, mode=(0, "u1"), counters=(8, ("<u8", slots)), **body))


def blocks(records: Records, count: int) -> Iterator[slice]:
    """Split ``count`` such records into slices that each fit the processor's cache."""
    step = _CACHED_BYTES // records.itemsize
    return (slice(first, first + step) for first in range(0, count, step))


def fields(records: Records, *names: str) -> Fields:
    """Some fields or all, each as an array of its own, copied in one pass."""
    found = {
        name: np.empty(len(records), records.dtype[name])
        for name in names or records.dtype.names or ()
    }
    for block in blocks(records, len(records)):
        for name, column in found.items():
            column[block] = records[name][block]
    return found


def table(name: str) -> dict[str, Any]:
    found: dict[str, Any] = package_data("profile/readers/raw/enums.toml")[name]
    return found


def enumeration(name: str) -> dict[int, str]:
    runs = table(name).items()
    return {int(first) + step: word for first, words in runs for step, word in enumerate(words)}
