"""Every execution of an instruction, from a core's logs or else from its trace."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr
from ascend_nb.profile.readers.instructions import is_wait
from ascend_nb.profile.readers.locate import in_order
from ascend_nb.profile.readers.simulator import logs, source_lines, sums, traces, vector, waits
from ascend_nb.profile.readers.simulator.logs import LOG

_COLUMNS = ["core", "pipe", "name", "address", "start_cycle", "end_cycle", "is_wait", "source"]
_MODELLED = marked(
    "These cycles are modelled by the vendor's simulator. Durations overlap, so add up busy_cycles "
    "and wait_cycles, and never end_cycle - start_cycle."
)


def beside(file: Path) -> list[Path]:
    """The other logs of a log's core."""
    own = LOG.fullmatch(file.name)
    others = (each for each in file.parent.iterdir() if each != file) if own else ()
    return sorted(f for f in others if own and (m := LOG.fullmatch(f.name)) and m[1] == own[1])


def _logs(files: list[Path]) -> dict[str, tuple[list[Path], list[Path]]]:
    """For each core that ran: the pieces of its two logs, in order."""
    found: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    named = [(match, file) for file in files if (match := LOG.fullmatch(file.name))]
    for match, file in sorted(named, key=lambda pair: int(pair[0][3] or 0)):
        if file.stat().st_size:
            found[match[1]][not match[2]].append(file)
    return found


def _traces(files: list[Path]) -> list[Path]:
    """The traces of single cores come first. The merged trace repeats them."""
    found = (f for f in files if f.suffix.lower() == ".json" and traces.is_trace(f))
    return sorted(found, key=lambda file: -len(file.parts))


def is_in(files: list[Path]) -> bool:
    return bool(_logs(files) or _traces(files))


def read(files: list[Path], notes: list[str]) -> pd.DataFrame:
    notes.append(tr(_MODELLED))
    by_core, halves = {}, []
    for core, (started, retired) in _logs(files).items():
        if started and retired:
            by_core[core] = logs.read(core, started, retired, notes).assign(source=None)
        else:
            halves.append(core)
    mhz = _add_traces(by_core, _traces(files), notes)
    if lacking := [core for core in halves if core not in by_core]:
        notes.append(
            tr(
                "These cores are left out, as each has only one of instr_popped_log and instr_log: "
                "{cores}.",
                cores=listing(lacking),
            )
        )
    if not (cores := [core for core in sorted(by_core, key=in_order) if len(by_core[core])]):
        raise AscendError(
            " ".join([tr("The simulator's output holds no instruction."), *notes[1:]])
        )
    if unseen := sorted(_listed_cores(files) - set(cores), key=in_order):
        notes.append(
            tr(
                "These cores ran, but have neither logs nor a trace here: {cores}.",
                cores=listing(unseen),
            )
        )
    parts = [by_core[c].assign(core=c).sort_values("start_cycle", kind="stable") for c in cores]
    table = pd.concat(parts, ignore_index=True)
    table = table.astype({"address": np.int64, "source": "string", "name": "string"})
    table["is_wait"] = is_wait(pd.Categorical(table["name"]))
    own = table[_COLUMNS].assign(**waits.split(table), **waits.causes(table))
    lane_use = vector.operands(table)["lane_use"]
    return own.assign(lane_use=lane_use, clock_mhz=mhz, detail=table["detail"])


def _listed_cores(files: list[Path]) -> set[str]:
    """The cores that have an instr_exe file, beside these files or in the run's folder."""
    places = {parent for file in files for parent in file.parents[:2]}
    folders = (each for place in places for each in (place, place / "simulator"))
    return {file.parent.name for folder in folders for file in folder.glob("core*/*instr_exe*")}


def _clock_mhz(events: pd.DataFrame, files: list[Path]) -> float:
    if not np.isnan(mhz := traces.clock_mhz(events)):
        return mhz
    summed = {each for file in files for each in file.parent.rglob("*instr_exe*.csv")}
    return traces.clock_beside(events, sums.cycles_by_address(sorted(summed)))


def _add_traces(by_core: dict[str, pd.DataFrame], files: list[Path], notes: list[str]) -> float:
    """A core with logs takes only its source lines from its trace. Returns the clock, or NaN."""
    traced: dict[str, pd.DataFrame] = {}
    for file in files:
        has_source = source_lines.is_in(list(file.parent.glob("*code_exe*.csv")))
        is_merged = any(file.parent.glob("core*/*instr_exe*"))
        wanted = _listed_cores([file]) if is_merged else {file.parent.name}
        if has_source or not wanted <= by_core.keys() | traced.keys():
            for core, own in traces.events(file).groupby("core"):
                traced.setdefault(str(core), own)
    for core in traced.keys() & by_core.keys():
        lines = traced.pop(core).groupby("address")["source"].first()
        by_core[core]["source"] = by_core[core]["address"].map(lines)
    if not traced:
        with suppress(AscendError):  # the logs are whole, and only the clock would be lost
            for file in sorted(files, key=lambda file: file.stat().st_size)[:1]:
                return _clock_mhz(traces.events(file), [file])
        return np.nan
    names = listing(sorted(traced, key=in_order))
    if np.isnan(mhz := _clock_mhz(pd.concat(traced.values()), files)):
        notes.append(
            tr(
                "These cores are left out, as their trace is in microseconds and the clock is "
                "unknown: {cores}. Copy the whole OPPROF folder, whose other files are in cycles.",
                cores=names,
            )
        )
        return mhz
    by_core |= {core: traces.in_cycles(own, mhz) for core, own in traced.items()}
    notes.append(
        tr(
            "These cores are read from trace.json, at the {mhz:g} MHz that the files imply: "
            "{cores}. The trace rounds times to about 2 cycles, and shortens flags and barriers.",
            mhz=mhz,
            cores=names,
        )
    )
    return mhz
