"""The peak of a device's memory, and who held it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ascend_nb.common.html import page, tagged
from ascend_nb.common.numbers import MISSING, bytes_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.profile import advice, tables
from ascend_nb.profile.readers.memory import ALLOCATIONS, MEMORY
from ascend_nb.profile.readers.memory.rows import GRAPH, PROCESS, TORCH
from ascend_nb.profile.recording import Recording

BEFORE, UNRECORDED, RELEASED = (
    marked("(held before the capture)"),
    marked("(not recorded)"),
    marked("(release not recorded)"),
)
_NO_NAME = marked("(no name)")
_ALLOCATORS = (TORCH, "MindSpore", GRAPH)
"""The first of these that has samples is the framework's."""
_NO_OWNERS = marked(
    "The holders are unknown without operator_memory.csv. Open the capture's whole folder."
)
_UNLISTED = marked(
    "Some tensors that were made during the capture are not listed. So the figure for what was "
    "held before it is an upper bound."
)
_MISMATCH = marked(
    "The listed tensors add up to more than the peak, so some releases were not recorded."
)


@dataclass(frozen=True, eq=False, repr=False)
class MemoryPeak:
    """The most that the framework's allocator had given to tensors on one device.

    ``holders`` has name, bytes and tensors, the largest first, and adds up to ``bytes``.
    ``reserved_bytes`` is what the allocator had taken from the device at that time. ``outside``
    has component and bytes: the most that HCCL, the runtime and the like held beside it.
    ``process_bytes`` is the most that the whole process held, or None if it was not sampled.
    """

    bytes: int
    time_ns: int
    device: int | None
    component: str
    reserved_bytes: int | None
    process_bytes: int | None
    holders: pd.DataFrame
    outside: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def _title(self) -> str:
        return tr(
            "The peak of {component} is {size}.",
            component=self.component,
            size=bytes_text(self.bytes),
        )

    @property
    def _largest(self) -> pd.DataFrame:
        labels = {name: tr(name) for name in (BEFORE, UNRECORDED, RELEASED, _NO_NAME)}
        largest = self.holders.head(10).replace({"name": labels})
        counts = largest["tensors"].astype(object).where(largest["tensors"].notna(), MISSING)
        return largest.assign(bytes=largest["bytes"].map(bytes_text), tensors=counts)

    def __repr__(self) -> str:
        return "\n".join([self._title, self._largest.to_string(index=False), *self.notes])

    def _repr_html_(self) -> str:
        holders = self._largest.to_html(index=False)
        return page(tagged("b", self._title), holders, tagged("p", *self.notes))


def _whole(number: float) -> int | None:
    return None if pd.isna(number) else int(number)


def on_device(table: pd.DataFrame, device: int | None) -> pd.DataFrame:
    return table if device is None else table[table["device"].fillna(device) == device]


def _holders(lives: pd.DataFrame, time_ns: int, peak: int, least: int) -> pd.DataFrame:
    """``least`` is the lowest sample up to the peak: no more can be from before the capture."""
    held = lives[(lives["start_ns"] <= time_ns).fillna(False)]
    held = held[(held["end_ns"] > time_ns).fillna(True)]
    by_op = held["bytes"].groupby(held["name"].astype(object).fillna(_NO_NAME))
    rows = [*by_op.agg(["sum", "size"]).itertuples(name=None)]
    rest = peak - int(held["bytes"].sum())
    before = min(max(rest, 0), least)
    unowned = {BEFORE: before, UNRECORDED if rest > 0 else RELEASED: rest - before}
    rows += [(name, size, np.nan) for name, size in unowned.items() if size]
    table = pd.DataFrame(rows, columns=["name", "bytes", "tensors"])
    table = table.astype({"bytes": "int64", "tensors": "Int64"})
    return table.sort_values("bytes", ascending=False, kind="stable", ignore_index=True)


def memory_peak(recording: Recording, device: int | None = None) -> MemoryPeak:
    every, said = tables.stored(recording, MEMORY.name).read()
    known = on_device(every, device).dropna(subset="allocated_bytes")
    component = next((name for name in _ALLOCATORS if (known["component"] == name).any()), None)
    if component is None:
        problem = (
            tr("The profile has no samples of an allocator.")
            if device is None
            else tr(
                "The profile has no samples of an allocator on device {device!r}.", device=device
            )
        )
        raise AscendError(f"{problem} {tr(MEMORY.capture)}")
    own = known[known["component"] == component]
    top = own.iloc[int(own["allocated_bytes"].argmax())]
    device, peak, time_ns = _whole(top["device"]), int(top["allocated_bytes"]), int(top["time_ns"])
    notes = [*[tr(advice.SYNTHETIC)] * bool(recording.tasks and recording.tasks.synthetic), *said]
    if stored := recording.others.get(ALLOCATIONS.name):
        lives, said = stored.read()
        lives = on_device(lives[(lives["component"] == GRAPH) == (component == GRAPH)], device)
        earlier = on_device(own[own["time_ns"] <= time_ns], device)
        holders = _holders(lives, time_ns, peak, earlier["allocated_bytes"].min())
        doubts = {RELEASED: _MISMATCH, UNRECORDED: _UNLISTED}
        notes += [*said, *(tr(doubts[name]) for name in holders["name"] if name in doubts)]
    else:
        holders = pd.DataFrame({"name": [UNRECORDED], "bytes": [peak], "tensors": [np.nan]})
        notes.append(tr(_NO_OWNERS))
    beside = on_device(every, device)
    # The module APP is the framework's allocator again.
    is_outside = (beside["kind"] == "module") & (beside["component"] != f"{PROCESS} module")
    is_outside &= beside["component"] != f"{component} module"
    most = beside[is_outside].groupby("component")["reserved_bytes"].max().rename("bytes")
    return MemoryPeak(
        peak,
        time_ns,
        device,
        component,
        _whole(top["reserved_bytes"]),
        _whole(beside.loc[beside["kind"] == "process", "reserved_bytes"].max()),
        holders,
        most.sort_values(ascending=False).reset_index(),
        tuple(notes),
    )
