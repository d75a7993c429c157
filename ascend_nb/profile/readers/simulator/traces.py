"""The simulator's trace.json, of one core or of all. Its times are rounded to about 2 cycles."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.profile.readers.instructions import is_wait

MAX_BYTES = 2**30
_NAMES = ["SCALAR", "SCALAR", "VECTOR", "CUBE", "MTE1", "MTE2", "MTE3", "FIXP", "FLOWCTRL", "ALL"]
_PIPES: dict[int | str, str] = {10 * place: name for place, name in enumerate(_NAMES, 1)}
_PIPES |= {"SCALARLDST": "SCALAR", **{name: name for name in _NAMES}}
_MHZ_STEP = 25
_LONG_US = 0.1
_MAX_US = 1e12
_TOOLKIT = re.compile(r"ascend-toolkit|/tikcpp/|/asc/(impl|include)/|/ascendc/include/")


def is_trace(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(4096)
    return b'"profilingType"' in head or b'"pc_addr"' in head


def events(file: Path) -> pd.DataFrame:
    """Its instructions, with times in microseconds. ``core`` is that of the folder, unless the
    trace is the merged one."""
    if file.stat().st_size > MAX_BYTES:
        raise AscendError(
            tr(
                "{file} is over {limit} GiB. Open the dump folder's logs.",
                file=file,
                limit=MAX_BYTES >> 30,
            )
        )
    try:
        rows = list(_rows(json.loads(file.read_bytes())["traceEvents"], file.parent.name))
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise AscendError(
            tr(
                "Cannot read {file}: it is cut off or damaged ({error!s:.80}).",
                file=f"{file.parent.name}/{file.name}",
                error=error,
            )
        ) from None
    return pd.DataFrame(
        rows, columns=["core", "pipe", "name", "address", "ts", "dur", "detail", "source"]
    )


def _rows(every: list[dict[str, Any]], folder: str) -> Any:
    begun: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for event in every:
        place = event.get("pid"), event.get("tid"), event.get("name")
        if event["ph"] == "B":
            begun.setdefault(place, []).append(event)
        elif event["ph"] == "E" and begun.get(place):
            first = begun[place].pop(0)
            event = first | {"ph": "X", "dur": event["ts"] - first["ts"]}
        core, pipe = place[:2] if isinstance(place[0], str) else (folder, place[0])
        if event["ph"] == "X" and pipe in _PIPES:
            about = event.get("args", {})
            own = (line for line in about.get("code", "").splitlines() if not _TOOLKIT.search(line))
            times = float(event["ts"]), float(event["dur"])
            address, detail = int(about.get("pc_addr", "0"), 16), str(about.get("detail", ""))
            if not (0 <= min(times) <= sum(times) < _MAX_US and 0 <= address < 2**63):
                raise ValueError(tr("{name} has an impossible time or address", name=event["name"]))
            yield core, _PIPES[pipe], str(event["name"]), address, *times, detail, next(own, None)


def clock_mhz(found: pd.DataFrame) -> float:
    """No file names the clock, but a flag that takes one cycle is written unrounded."""
    durations = found["dur"][found["name"].str.endswith("_FLAG")].to_numpy(float)
    clocks = 1 / durations[(durations > 1 / 3000) & (durations < 1 / 1010)]
    steps = np.rint(clocks / _MHZ_STEP) * _MHZ_STEP
    exact = steps[np.abs(clocks / steps - 1) < 1e-3]
    return float(np.median(exact)) if len(exact) else np.nan


def clock_beside(found: pd.DataFrame, cycles: "pd.Series[float]") -> float:
    """The clock, from the instr_exe files' cycles over the trace's microseconds."""
    work = found[~is_wait(pd.Categorical(found["name"])) & (found["dur"] > _LONG_US)]
    clocks = (cycles / work.groupby(["core", "address"])["dur"].sum()).dropna()
    return float(np.rint(clocks.median() / _MHZ_STEP) * _MHZ_STEP) if len(clocks) else np.nan


def in_cycles(found: pd.DataFrame, mhz: float) -> pd.DataFrame:
    starts, ends = (
        np.rint(us * mhz).astype(np.int64) for us in (found["ts"], found["ts"] + found["dur"])
    )
    return found.assign(start_cycle=starts, end_cycle=ends).drop(columns=["ts", "dur"])
