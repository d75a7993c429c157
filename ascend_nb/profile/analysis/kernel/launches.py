"""Analyses are of tasks. This gives the tasks of a profile whose rows are blocks or cores."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.formula.api import Floats, Mask
from ascend_nb.locale import marked, tr
from ascend_nb.profile.table import COUNTERS, TaskTable

BALANCE = "core_balance"
_TRAFFIC = ("read_main_memory_datas", "write_main_memory_datas")
_CORES = {"aic_": "ai_cores", "aiv_": "vector_cores"}
_REPLAY_NOISE = 1.1
_SLOWEST = marked(
    "Pipe times are those of the slowest core, which sets the duration. If there are more blocks "
    "than cores, they are those of the mean block, multiplied by the number of rounds."
)
_NO_CORES = marked(
    "Blocks take turns on the cores, and the number of cores is unknown. Pipe times are missing, "
    "and shares are of each block's own time. "
    "Choose a chip in the Chip list, or pass chip=."
)


class _Side:
    """The blocks of the cube or of the vector cores. Arrays have an item for each launch."""

    def __init__(self, table: TaskTable, timed: TaskTable, prefix: str) -> None:
        self._table, self._timed, self._field = table, timed, _CORES[prefix]
        self.columns = {c.key: values for c, values in table.printed.items() if c.prefix == prefix}
        times = self.columns.get("core_time", np.full(table.size, np.nan))
        self._times = np.where(times > 0, times, np.nan)
        self.blocks = np.nan_to_num(self.by_launch(self._times, "count"))
        self.mean_us, self.longest_us = (self.by_launch(self._times, h) for h in ("mean", "max"))

    def by_launch(self, values: Any, how: str, **options: Any) -> Floats:
        groups = pd.Series(values).groupby(self._table.columns["task"])
        found = groups.agg(how, **options).reindex(self._timed.columns["task"])
        return found.to_numpy(np.float64)

    def total(self, values: Any) -> Floats:
        return self.by_launch(values, "sum", min_count=1)

    def cores(self, chip: Chip | None) -> float:
        own = getattr(self._table.hardware, self._field)
        return float(own or getattr(chip, self._field, None) or np.nan)

    def rounds(self, chip: Chip | None) -> Floats:
        """With no chip, one round is still certain where two would not fit in the duration."""
        is_single = (self.blocks <= 1) | (2 * self.mean_us > self._allowed_us)
        is_single |= _REPLAY_NOISE**2 * self.longest_us > self._allowed_us
        rounds = np.ceil(self.blocks / self.cores(chip))
        return np.where(np.isnan(rounds) & is_single, 1, rounds)

    @property
    def _allowed_us(self) -> Floats:
        allowed: Floats = _REPLAY_NOISE * self._timed.columns["duration_us"]
        return allowed

    def overruns(self, chip: Chip) -> bool:
        """Whether the blocks would take longer than their launch on that chip."""
        rounds = self.rounds(chip)
        return bool(((rounds > 1) & (rounds * self.mean_us > self._allowed_us)).any())

    def on_slowest_core(self, values: Floats, rounds: Floats) -> Floats:
        """The longest block's figure, unless the rounds of mean blocks take longer."""
        longest = pd.Series(self._times).groupby(self._table.columns["task"]).transform("max")
        own = self.by_launch(np.where(self._times == longest, values, np.nan), "mean")
        mean = self.by_launch(np.where(self._times > 0, values, np.nan), "mean")
        return np.where(self.longest_us >= rounds * self.mean_us, own, rounds * mean)

    def balance(self, chip: Chip | None) -> Floats:
        """No file says which core ran which block, so the slowest core is not always known."""
        rounds = self.rounds(chip)
        each = np.where(rounds > 1, self.blocks / self.cores(chip), 1)
        is_known = self.longest_us >= rounds * self.mean_us * (1 - 1e-9)
        return np.where(is_known, each * self.mean_us / self.longest_us, np.nan)

    def metric(self, key: str, rounds: Floats) -> Floats:
        values, busy = self.columns[key], self.columns.get(key.replace("_ratio", "_time"))
        if key.endswith("_time"):
            return self.on_slowest_core(values, rounds)
        if key.endswith("_ratio") and busy is not None and "core_time" in self.columns:
            # Some releases print a share of the kernel's time, and not of the block's.
            return self.total(busy) / self.total(self._times)
        is_mean = key.endswith(("_ratio", "_rate")) or "_bw" in key
        return self.by_launch(values, "mean") if is_mean else self.total(values)


def _sides(table: TaskTable) -> dict[str, _Side]:
    timed = table.timed
    return {p: _Side(table, timed, p) for p in _CORES} if timed and table.is_by_block else {}


def _shortfall(table: TaskTable, timed: TaskTable) -> tuple[Mask, Floats]:
    """The launches that have counters for fewer blocks than they ran, and for how many."""
    cube, vector = (side.blocks for side in _sides(table).values())
    main, other = (timed.columns.get(name, np.nan) for name in ("blocks", "mix_blocks"))
    recorded = np.where(cube > 0, cube, vector)
    lacks_other = (cube > 0) & (vector > 0) & (vector < other)
    return (recorded < main) | (recorded == 0) | lacks_other, recorded


def lost_counters(table: TaskTable) -> Iterator[str]:
    if table.timed is None or not table.is_by_block:
        return
    timed = table.timed
    is_short, recorded = _shortfall(table, timed)
    for at in np.flatnonzero(is_short)[:3]:
        blocks = timed.columns["blocks"][at]
        yield tr(
            "The capture lost counters of {name}. Blocks launched: {blocks}; rows in its table: "
            "{rows:,}; blocks with a time: {timed:,}. Its counters are not used. Capture it again.",
            name=timed.columns["name"][at],
            blocks=f"{blocks:,.0f}" if blocks > 0 else tr("unknown"),
            rows=(table.columns["task"] == timed.columns["task"][at]).sum(),
            timed=int(recorded[at]),
        )


def tasks_of(table: TaskTable, chips: tuple[Chip, ...]) -> TaskTable:
    """``msprof op`` counts every block of a launch, so a launch gets the counters of its blocks.

    Samples belong to no one task, and there the tasks have their timings alone.
    """
    timed, sides = table.timed, _sides(table)
    if timed is None or table.layout is None or not sides:
        return timed or table
    cause = " ".join(lost_counters(table))
    lost = dict.fromkeys([COUNTERS, BALANCE] if cause else [], cause)
    if (is_short := _shortfall(table, timed)[0]).all():
        return replace(timed, lost=lost)
    kept = np.where(is_short, np.nan, 1)
    chip, assumed = _chip_for(list(sides.values()), chips)
    rounds = {prefix: side.rounds(chip) for prefix, side in sides.items()}
    printed = {c: kept * sides[c.prefix].metric(c.key, rounds[c.prefix]) for c in table.printed}
    cube, vector = sides.values()
    extras = {n: kept * cube.total(table.extras[n]) for n in _TRAFFIC if n in table.extras}
    vector_leads = ~(cube.longest_us >= np.nan_to_num(vector.longest_us))
    extras[BALANCE] = kept * np.where(vector_leads, vector.balance(chip), cube.balance(chip))
    return replace(
        timed,
        layout=replace(table.layout, per_core=False),
        printed=printed,
        extras=extras,
        unrounded=True,
        lost=lost,
        assumed=(tr(_SLOWEST), *assumed),
    )


def _chip_for(sides: list[_Side], chips: tuple[Chip, ...]) -> tuple[Chip | None, list[str]]:
    """The candidate with the fewest cores on which the blocks fit in the duration, and a note."""
    if len(chips) == 1:
        return chips[0], []
    fitting = [chip for chip in chips if not any(side.overruns(chip) for side in sides)]
    chip = min(fitting, key=lambda chip: chip.ai_cores or np.inf, default=None)
    rounds = np.concatenate([side.rounds(chip)[side.blocks > 0] for side in sides])
    if chip is None or (rounds == 1).all():
        return chip, [tr(_NO_CORES)] * bool(np.isnan(rounds).any())
    return chip, [
        tr(
            "Blocks take turns on the cores. That is worked out for the {cube} cube and {vector} "
            "vector cores of {chip}. To be sure, choose the chip in the Chip list, or pass chip=.",
            cube=chip.ai_cores,
            vector=chip.vector_cores,
            chip=chip.name,
        )
    ]
