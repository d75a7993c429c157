"""A core's two instruction logs: one line when an instruction starts, and one when it retires."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

LOG = re.compile(r"(core\d+(?:\.[a-z]+\d*)?)[._]instr_(popped_)?log(?:\.(\d+))?\.dump")
MAX_BYTES = 2**31
_LINE = re.compile(
    rb"^(?:\[\w+\] *)?\[(\d{1,18})\] *\(PC: *0x([\da-f]{1,15})\) *(\w+) *: *"
    rb"\(Binary: *0x([\da-f]{1,15})\) *(?:\(ID: *(\d{1,18})\) *)?(\w*)([^\n]*)\n",
    re.MULTILINE | re.IGNORECASE,
)
_FIELDS = ["cycle", "address", "pipe", "word", "id", "name", "detail"]
_PIPES = {"VEC": "VECTOR", "FC": "FLOWCTRL"}


def pipe_name(word: str) -> str:
    """As the simulator's other files spell it."""
    return _PIPES.get(word.upper(), word.upper())


def _lines(files: list[Path]) -> pd.DataFrame:
    """A last line that was cut off has no line break, and is left out."""
    found = []
    for file in files:
        if file.stat().st_size > MAX_BYTES:
            raise AscendError(
                tr(
                    "{file} is over {limit} GiB. Simulate fewer blocks.",
                    file=file.name,
                    limit=MAX_BYTES >> 30,
                )
            )
        data = file.read_bytes()
        found += _LINE.findall(data + b"\n" * data.endswith(b", "))
    lines = pd.DataFrame(found, columns=_FIELDS, dtype=object)
    lines["turn"] = lines.groupby(["address", "pipe", "id"], sort=False).cumcount()
    return lines


def _each_distinct(column: "pd.Series[Any]", meaning: Callable[[bytes], Any]) -> "pd.Series[Any]":
    return column.map({value: meaning(value) for value in column.unique()})


def read(core: str, started: list[Path], retired: list[Path], notes: list[str]) -> pd.DataFrame:
    """The k-th line of an address in one log is the k-th in the other."""
    starts, ends = _lines(started), _lines(retired)
    if ends.empty and starts.empty:
        raise AscendError(
            tr(
                "{file} has no line like '[00001975] (PC: 0x10d15aa8) SCALAR : (Binary: ...) "
                "MOVK ...'. It is damaged, or from a simulator whose logs cannot be read here.",
                file=retired[0].name,
            )
        )
    keys = ["address", "pipe", "id", "turn"]
    # The start line shows the old value of the destination register, so only its cycle is used.
    both = starts[[*keys, "cycle"]].merge(ends, on=keys, suffixes=("_start", ""))
    both = both.loc[
        [int(a) <= int(b) for a, b in zip(both["cycle_start"], both["cycle"], strict=True)]
    ]
    if (unpaired := len(starts) + len(ends) - 2 * len(both)) > 1:
        notes.append(
            tr(
                "{core} has {count:,} lines in only one of its two logs, which may be cut off. "
                "Those instructions are left out.",
                core=core,
                count=unpaired,
            )
        )
    return pd.DataFrame(
        {
            "pipe": _each_distinct(both["pipe"], lambda word: pipe_name(word.decode())),
            "name": _each_distinct(both["name"], lambda word: word.decode().upper() or None),
            "address": _each_distinct(both["address"], lambda digits: int(digits, 16)),
            "start_cycle": np.fromiter(map(int, both["cycle_start"]), np.int64),
            "end_cycle": np.fromiter(map(int, both["cycle"]), np.int64),
            "detail": _with_mask_half(both),
        }
    )


def _with_mask_half(lines: pd.DataFrame) -> list[str]:
    """Older logs have no Pos for MOVEMASK. It is bit 7 of the instruction word."""
    details = [text.replace(b" ", b"").strip().decode(errors="replace") for text in lines["detail"]]
    for at in np.flatnonzero(lines["name"].to_numpy() == b"MOVEMASK").tolist():
        if "Pos:" not in details[at]:
            details[at] = f"Pos:{int(lines['word'].iat[at], 16) >> 7 & 1},{details[at]}"
    return details
