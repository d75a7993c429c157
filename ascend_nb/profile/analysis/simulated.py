"""Summaries of a run in the vendor's simulator."""

import pandas as pd

from ascend_nb.profile.analysis.intervals import Intervals
from ascend_nb.profile.analysis.tables import noted
from ascend_nb.profile.readers.simulator import INSTRUCTIONS
from ascend_nb.profile.recording import DerivedTable, Recording

_CONTROL = ["SCALAR", "FLOWCTRL", "ALL"]
_PIPES = (
    "busy_cycles is the time in which a pipe worked, and wait_cycles the rest of the time in which "
    "it stood at a flag or a barrier. span_cycles is its core's, from the first start to the last "
    "end. waits_for names what released the most of the waiting."
)


def pipes(instructions: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    keys = ["core", "pipe"]
    table = instructions.groupby(keys, sort=False)[["busy_cycles", "wait_cycles"]].sum()
    cores = instructions.groupby("core", sort=False)
    spans = cores["end_cycle"].max() - cores["start_cycle"].min()
    waits = instructions[instructions["wait_cycles"] > 0]
    causes = waits.groupby([*keys, "waits_for"])["wait_cycles"].sum().sort_values().reset_index()
    table = table.reset_index().join(spans.rename("span_cycles"), on="core")
    table["busy_share"] = table["busy_cycles"] / table["span_cycles"]
    table = table.join(causes.groupby(keys)["waits_for"].last(), on=keys)
    return noted(table, [*notes, _PIPES])


def _core(own: pd.DataFrame) -> dict[str, float]:
    work = own[~own["is_wait"] & ~own["pipe"].isin(_CONTROL)]
    worked = Intervals.union(work["start_cycle"].to_numpy(), work["end_cycle"].to_numpy())
    busy = work.groupby("pipe")["busy_cycles"].sum()
    masked = own.dropna(subset="lane_use")
    return {
        "span_cycles": own["end_cycle"].max() - own["start_cycle"].min(),
        "work_cycles": (worked.ends - worked.starts).sum(),
        "serial_cycles": busy.sum(),
        "busiest_pipe_cycles": max(busy, default=0),
        "other_pipe_cycles": max(busy.drop("VECTOR", errors="ignore"), default=0),
        "scalar_cycles": own["busy_cycles"][own["pipe"] == "SCALAR"].sum(),
        "masked_cycles": masked["busy_cycles"].sum(),
        "full_lane_cycles": (masked["busy_cycles"] * masked["lane_use"]).sum(),
        "clock_mhz": own["clock_mhz"].max(),
    }


def _cores(recording: Recording, notes: list[str]) -> pd.DataFrame:
    instructions, said = recording.others[INSTRUCTIONS.name].read()
    notes += said
    rows = [{"core": core} | _core(own) for core, own in instructions.groupby("core", sort=False)]
    table = pd.DataFrame(rows)
    table.insert(1, "kind", table["core"].str.extract(r"\.([a-z]+)")[0].fillna("core"))
    most = table.groupby("kind")["work_cycles"].transform("max")
    return table.assign(work_share=table["work_cycles"] / most, kind_share=most / most.max())


CORES = DerivedTable(
    name="simulated_cores",
    row="core",
    capture=INSTRUCTIONS.capture,
    keys=("kind",),
    is_simulated=True,
    derive=_cores,
    is_in=lambda recording: INSTRUCTIONS.name in recording.others,
    meanings={
        "kind": "veccore or cubecore",
        "span_cycles": "From its first start to its last end",
        "work_cycles": "The time in which any of its vector, cube and transfer pipes worked",
        "serial_cycles": "The busy times of those pipes, added up",
        "busiest_pipe_cycles": "The longest of those busy times",
        "other_pipe_cycles": "The longest of them, leaving out the vector pipe",
        "scalar_cycles": "The busy time of its scalar pipe",
        "masked_cycles": "The busy time of the vector instructions whose mask is known",
        "full_lane_cycles": "The same, each times the share of the lanes that it enables",
        "work_share": "work_cycles over the most of any core of its kind",
        "kind_share": "The most work_cycles of its kind over the most of any core",
        "clock_mhz": INSTRUCTIONS.meanings["clock_mhz"],
    },
)
