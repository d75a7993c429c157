"""Summaries of a run in the vendor's simulator."""

import pandas as pd

from ascend_nb.profile.analysis.tables import noted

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
