"""Summaries of a run in the vendor's simulator."""

import pandas as pd

from ascend_nb.locale import marked, tr
from ascend_nb.profile.analysis.step.intervals import Intervals
from ascend_nb.profile.analysis.tables import noted
from ascend_nb.profile.readers.simulator import INSTRUCTIONS
from ascend_nb.profile.recording import DerivedTable, Recording

_CONTROL = ["SCALAR", "FLOWCTRL", "ALL"]
_PIPES = marked(
    "busy_cycles is the time in which a pipe worked, and wait_cycles the rest of the time in which "
    "it waited at a flag or a barrier. span_cycles is its core's, from the first start to the last "
    "end. waits_for names what the pipe waited for longest."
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
    return noted(table, [*notes, tr(_PIPES)])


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
        "kind": marked("veccore or cubecore"),
        "span_cycles": marked("From its first start to its last end"),
        "work_cycles": marked(
            "The time in which any of its vector, cube and transfer pipes worked"
        ),
        "serial_cycles": marked("The sum of the busy times of its vector, cube and transfer pipes"),
        "busiest_pipe_cycles": marked("The longest busy time of a vector, cube or transfer pipe"),
        "other_pipe_cycles": marked("The longest busy time of a cube or transfer pipe"),
        "scalar_cycles": marked("The busy time of its scalar pipe"),
        "masked_cycles": marked("The busy time of the vector instructions whose mask is known"),
        "full_lane_cycles": marked(
            "masked_cycles, with each instruction weighted by its share of enabled lanes"
        ),
        "work_share": marked("work_cycles divided by the largest among the cores of its kind"),
        "kind_share": marked(
            "The largest work_cycles of its kind, divided by the largest of any core"
        ),
        "clock_mhz": INSTRUCTIONS.meanings["clock_mhz"],
    },
)
