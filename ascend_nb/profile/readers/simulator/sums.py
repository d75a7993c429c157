"""The simulator's sums: a file for each core, with a row for each instruction of the program."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ascend_nb.locale import marked, trn
from ascend_nb.profile.readers import instructions
from ascend_nb.profile.readers.export import small
from ascend_nb.profile.table import TaskTable

_NAMES = {"instr": "name", "runningtime(us)": "duration_us", "callcount": "call_count"}
_NAMES |= {name: name for name in ("addr", "pipe", "cycles", "detail")}
_CORE_TYPES = {"cubecore": "AI_CORE", "veccore": "AI_VECTOR_CORE"}
_FORM = small.Form(
    lambda row: {"instr", "runningtime(us)"} <= row,
    texts={"instr", "addr", "pipe", "detail"},
    what=marked("It is not the simulator's table, with 'instr' and 'running_time(us)'."),
)


def _core(file: Path) -> str | None:
    return re.sub(r"(?i)_?instr_exe.*", "", file.name) or None


def cycles_by_address(files: list[Path]) -> "pd.Series[float]":
    """Addresses are hexadecimal in older files, and decimal in newer ones."""
    found = {}
    for file in files:
        frame = small.renamed(small.read(file, _FORM, []), _NAMES)
        for address, cycles in frame.reindex(columns=["addr", "cycles"]).dropna().to_numpy():
            if re.fullmatch(r"0x[\da-f]+|[1-9]\d*", address):
                found[_core(file), int(address, 0)] = cycles
    index = pd.MultiIndex.from_tuples(list(found), names=["core", "address"])
    return pd.Series(list(found.values()), index, dtype=float)


def read(files: list[Path]) -> TaskTable:
    notes: list[str] = []
    parts = []
    for number, file in enumerate(files):
        frame = small.renamed(small.read(file, _FORM, notes), _NAMES)
        kind = next((k for word, k in _CORE_TYPES.items() if word in file.name), None)
        frame = small.timed(frame, "duration_us", file, notes)
        parts.append(frame.assign(core_id=number, core=_core(file), core_type=kind))
    table = instructions.simulated(replace(small.table(pd.concat(parts)), notes=(*notes,)))
    what = trn(
        "Read {instructions:,} instructions of {n:,} simulated core.",
        "Read {instructions:,} instructions of {n:,} simulated cores.",
        len(files),
        instructions=table.size,
    )
    return replace(table, provenance=what, sources=(*files,))
