"""The operands of the vector pipe's instructions, with the mask that was in force."""

import re
from functools import cache
from typing import Any

import pandas as pd

from ascend_nb.common.files import package_data

_REGISTER = re.compile(r"(X[DNMT]):X\d+=(0x[\da-f]{1,16}|0)", re.IGNORECASE)
_TYPE = re.compile(r"(?:dtype|conv_type):(\w+)", re.IGNORECASE)
_ONES = 2**64 - 1
_REPEAT_BITS = 2048
_FIELDS = ["name", "dtype", "dst", "src0", "src1", "repeat", "mask", "count", "lane_use"]


@cache
def _layouts() -> dict[str, dict[str, Any]]:
    layouts = package_data("profile/readers/simulator/vector.toml")["layout"]
    return {name: layout for layout in layouts for name in layout["names"]}


def operands(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each vector instruction whose layout is known, under its index in the table.

    No log says which mask mode holds. In count mode the repeat is 1 and the low half of the mask
    is a number of elements, so a low half that is not a run of ones is read as a count.
    """
    found: dict[Any, dict[str, Any]] = {}
    for _, own in table[table["pipe"] == "VECTOR"].groupby("core", sort=False):
        halves: list[int | None] = [None, None]
        for row, name, detail in zip(own.index, own["name"].fillna(""), own["detail"], strict=True):
            if name == "MOVEMASK":
                value, half = _registers(detail).get("XN"), re.search(r"Pos:([01])", detail)
                if half:
                    halves[int(half[1])] = value
                else:
                    halves = [value, value] if value == _ONES == halves[0] else [None, None]
            elif name in _layouts() and (decoded := _decoded(name, detail, halves[0], halves[1])):
                found[row] = decoded
    frame = pd.DataFrame(found.values(), list(found), dtype=object)
    frame = frame.reindex(columns=list(dict.fromkeys([*_FIELDS, *frame.columns])))
    return frame.astype({"lane_use": float})


def _registers(detail: str) -> dict[str, int]:
    return {name.upper(): int(value, 16) for name, value in _REGISTER.findall(detail)}


def _decoded(name: str, detail: str, low: int | None, high: int | None) -> dict[str, Any] | None:
    layout, registers, dtype = _layouts()[name], _registers(detail), _TYPE.search(detail)
    places = dict(
        zip(("dst", "src0", "src1")[: 1 + layout["sources"]], ("XD", "XN", "XM"), strict=False)
    )
    if not dtype or not registers.keys() >= {"XT", *places.values()}:
        return None
    found: dict[str, Any] = {
        field: registers["XT"] >> lowest & (1 << width) - 1
        for field, (lowest, width) in layout["fields"].items()
    }
    found["dst_rep"] |= found.pop("dst_rep_high", 0) << 8
    found |= {place: registers[register] for place, register in places.items()}
    found |= {"name": name, "dtype": dtype[1].upper()}
    found["scalar"] = registers.get(layout.get("scalar", ""))
    # A mixed instruction reads FP16 and writes FP32. The widest type sets the lanes.
    widths = [int(bits) for bits in re.findall("8|16|32|64", dtype[1])] or [32]
    lanes = _REPEAT_BITS // max(*widths, 16)
    if low is not None and low & (low + 1) and found["repeat"] <= 1 and not high:
        return found | {"count": low, "lane_use": low / (-(-low // lanes) * lanes)}
    if low is None or (high is None and lanes > 64):
        return found
    mask = ((high or 0) << 64 | low) & (1 << lanes) - 1
    return found | {"mask": mask, "lane_use": mask.bit_count() / lanes}
