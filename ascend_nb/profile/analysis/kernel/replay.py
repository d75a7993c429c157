"""A simulated core's vector instructions, as a schedule for the stepper."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr
from ascend_nb.profile.readers.simulator import vector
from ascend_nb.schedule import Schedule
from ascend_nb.schedule.api import RawInstruction, RawOperand, replayed

_INTRINSICS = {"MOVEV": "vector_dup", "BAR": "pipe_barrier"}
_WHY = marked(
    "These are the core's vector instructions in the vendor's simulator, without flags and "
    "transfers. The log holds no values. It does not give the mask mode either, so that is "
    "inferred. simulator_cycles runs from start to retirement. It overlaps with neighbouring "
    "instructions, and for a barrier it includes any wait for a flag."
)
_COUNTED = marked("Count mode is inferred, because the mask is not a run of ones.")
_MASKED = marked("Normal mode is inferred. In count mode this mask would be {n} elements.")
_NO_MASK = marked("The log has not set the mask yet.")


def _dtypes(text: str) -> tuple[str, str]:
    """Of dst and of the sources. A conversion names its source first."""
    words = re.findall(r"(BF|[FSUB])(8|16|32|64)", "F16_F32" if text == "FMIX" else text)
    names = [{"S": "i", "B": "u"}.get(kind, kind.lower()) + bits for kind, bits in words] or [text]
    return names[-1], names[0]


def _scalar(bits: int | None, dtype: str) -> float:
    if bits is None or not re.fullmatch(r"[fiu](16|32)", dtype):
        return math.nan
    size = int(dtype[1:]) // 8
    return float(np.frombuffer(bits.to_bytes(8, "little"), f"<{dtype[0]}{size}")[0])


def _raw(name: str, cycles: int, found: dict[Any, Any]) -> RawInstruction:
    if not found or found.keys().isdisjoint(["mask", "count"]):
        return RawInstruction(name, cycles=cycles, note=tr(_NO_MASK) * bool(found))
    written, read = _dtypes(found["dtype"])
    operands = tuple(
        RawOperand(found[place], dtype, found.get(f"{place}_blk", 1), found[f"{place}_rep"])
        for place, dtype in (("dst", written), ("src0", read), ("src1", read))
        if place in found
    )
    scalar = _scalar(found.get("scalar"), read)
    raw = RawInstruction(name, operands, found["repeat"], scalar=scalar, cycles=cycles)
    if "count" in found:
        return raw._replace(count=found["count"], note=tr(_COUNTED))
    could_count = found["repeat"] <= 1 and found["mask"] < 2**18
    return raw._replace(mask=found["mask"], note=tr(_MASKED, n=found["mask"]) * could_count)


def _raws(own: pd.DataFrame, wanted: "pd.Series[bool]") -> Iterator[RawInstruction]:
    """The masks are followed from the start, whichever part is wanted."""
    decoded = vector.operands(own).to_dict("index")
    names = own["name"].fillna("unnamed")
    is_step = (names == "BAR") | ~(own["is_wait"] | (names == "MOVEMASK"))
    cycles = (own["end_cycle"] - own["start_cycle"])[wanted & is_step]
    for row, taken in cycles.items():
        found = {key: value for key, value in decoded.get(row, {}).items() if pd.notna(value)}
        yield _raw(_INTRINSICS.get(names.at[row], names.at[row].lower()), int(taken), found)


def replay(table: pd.DataFrame, core: Any, between: Any, chip: Chip | None) -> Schedule:
    ran = table[table["pipe"] == "VECTOR"]
    if not isinstance(core, str) or (own := ran[ran["core"] == core.strip().lower()]).empty:
        problem = tr("No core called {core!r:.60} ran vector instructions.", core=core)
        cores = listing(ran["core"].unique())
        others = (
            tr("These did: {cores}.", cores=cores) if cores else tr("No other core did either.")
        )
        raise AscendError(f"{problem} {others}")
    try:
        first, last = (-math.inf, math.inf) if between is None else map(float, between)
    except (TypeError, ValueError):
        raise AscendError(
            tr("between is a first and a last cycle, not {given!r:.60}.", given=between)
        ) from None
    raws = list(_raws(own, own["start_cycle"].between(first, last)))
    try:
        return replayed(raws, own["core"].iloc[0], tr(_WHY), chip)
    except AscendError as error:
        raise AscendError(
            tr(
                "{error} Its vector pipe ran from cycle {start} to {end}. To choose a part, pass "
                "between=(first, last).",
                error=error,
                start=own["start_cycle"].min(),
                end=own["end_cycle"].max(),
            )
        ) from None
