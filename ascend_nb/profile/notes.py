"""What a reader of a profile should know: what is absent from it, and what is implausible."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.chips.api import described
from ascend_nb.errors import counted, listing
from ascend_nb.formula.api import Mask
from ascend_nb.profile import advice
from ascend_nb.profile.analysis.launches import lost_counters
from ascend_nb.profile.analysis.tables import time_text
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.truth import Truth

_CAPTURE = "msprof --ai-core=on --task-time=l1 --aic-metrics=PipeUtilization"
_ROUNDED = " An export's metrics are rounded, so counters recovered from them are approximate."
_LEVEL_1 = "msprof --task-time=l1 (from PyTorch, ProfilerLevel.Level1)"


def facts(truth: Truth, chips: tuple[Chip, ...]) -> Iterator[str]:
    """What was read."""
    table = truth.table
    if table.synthetic:
        yield advice.SYNTHETIC
    yield table.provenance
    if table.hardware.soc:
        yield f"The chip is named as {table.hardware.soc}."
    elif chips and not truth.chip:
        names = listing(map(described, chips), 6)
        yield f"The chip is not named. The profile ({_evidence(truth)}) fits {names}."
    elif not chips:
        yield (
            "The chip is not named, and none in the catalogue can be inferred. Pass chip= "
            "to choose."
        )
    if table.layout:
        groups = " and ".join(dict.fromkeys(side.group for side in table.layout.sides))
        rows = counted(np.count_nonzero(truth.counted), table.row)
        is_exact = table.counts or table.unrounded or table.timed
        yield f"Counters: {groups}, on {rows}.{'' if is_exact else _ROUNDED}"


def cautions(scope: ProfileScope) -> Iterator[str]:
    """What is absent or implausible."""
    truth, hardware = scope.truth, scope.truth.table.hardware
    yield from truth.table.notes
    yield from lost_counters(truth.table)
    if chip := truth.chip:
        other_family = hardware.platforms and chip.platform_version not in hardware.platforms
        if other_family or hardware.ai_cores not in (None, chip.ai_cores):
            yield f"The profile ({_evidence(truth)}) is not from the chosen {described(chip)}."
    if truth.table.size and truth.table.row == "task":
        yield from _about_types(truth)
        yield from _about_counters(scope)
    elif not truth.table.size:
        yield (
            f"The profile holds no tasks and no counters. To collect some, capture with {_CAPTURE}."
        )


def _tasks(truth: Truth, where: Mask) -> str:
    names = pd.Series(truth.column("name")[where]).dropna().unique()
    return counted(np.count_nonzero(where), "task") + (
        f" ({listing(names, 3)})" if len(names) else ""
    )


def _evidence(truth: Truth) -> str:
    hardware = truth.table.hardware
    figures = [counted(hardware.ai_cores, "cube core")] if hardware.ai_cores else []
    figures += [f"{hardware.clock_mhz:g} MHz"] if hardware.clock_mhz else []
    inferred = ", inferred from its columns" if hardware.inferred else ""
    return " at ".join(figures) + inferred if figures else "by its family alone"


def _about_types(truth: Truth) -> Iterator[str]:
    types = truth.table.columns.get("type")
    if untyped := truth.table.size if types is None else np.count_nonzero(types.codes < 0):
        yield (
            f"No op type is recorded for {counted(untyped, 'task')}, so the op's name stands in "
            f"for it. Capture with {_LEVEL_1} for types and shapes."
        )


def _about_counters(scope: ProfileScope) -> Iterator[str]:
    truth, layout = scope.truth, scope.truth.table.layout
    if layout is None:
        yield (
            f"There are timings but no counters. To collect some, capture with {_CAPTURE} (from "
            "PyTorch, ProfilerLevel.Level1 and aic_metrics=AiCMetrics.PipeUtilization)."
        )
        return
    yield from _about_blocks(scope)
    yield from _about_cycles(scope)
    counts = truth.table.counts
    if np.any(counts.get("overflowed")):
        yield (
            f"A counter overflowed in {_tasks(truth, counts['overflowed'])}. Do not trust "
            "their metrics."
        )
    if "logged_freq" in counts:
        yield from _about_clock(truth)


def _about_clock(truth: Truth) -> Iterator[str]:
    logged, used = truth.table.counts["logged_freq"], truth.table.counts["freq"]
    if (moved := truth.counted & (np.abs(logged - truth.base_freq) > 0)).any():
        clocks = listing(f"{hertz / 1e6:g}" for hertz in np.unique(logged[moved]))
        yield (
            f"The clock was at {clocks} MHz, not {truth.base_freq / 1e6:g}, for "
            f"{_tasks(truth, moved)}."
        )
    if (truth.counted & (np.abs(logged - used) > 0)).any():
        yield (
            "msprof does not read that clock log (lpmInfoConv), and core and pipe times here "
            "follow msprof. To use the logged clock, add the formula freq = logged_freq."
        )


def _about_blocks(scope: ProfileScope) -> Iterator[str]:
    truth = scope.truth
    uncounted = truth.counted & np.isnan(truth.column("blocks"))
    if (uncounted := uncounted & np.isnan(scope.numbers("core_time"))).any():
        yield (
            f"No block count is recorded for {counted(np.count_nonzero(uncounted), 'task')}, so "
            "their core and pipe times are missing (msprof prints 0). Ratios and cycles are valid. "
            "To recover the times, give blocks= to load or in the editor, or capture with "
            f"{_LEVEL_1}."
        )
    spare = truth.table.counts.get("spare_blocks", np.zeros(truth.table.size)) * uncounted
    if spare.any():
        yield (
            f"The other side of {counted(np.count_nonzero(spare), 'mixed task')} is missing too. "
            f"It is in the dump, as {listing(np.unique(spare[spare > 0]).astype(int), 3)} "
            "per-block records a task, and is read once blocks is given."
        )
    if (given := truth.supplied > 0).any():
        yield (
            f"The block count of {counted(np.count_nonzero(given), 'task')} is the one given, so "
            "their times are derived from it."
        )
        if np.isnan(scope.numbers("core_time")[given]).all():
            yield (
                "The times are still missing, because the cores or the clock are "
                "unknown. Pass chip=."
            )


def _about_cycles(scope: ProfileScope) -> Iterator[str]:
    truth, sides = scope.truth, scope.derived.sides
    if (overcounted := scope.derived.overcounted).any():
        longest = np.fmax.reduce([scope.numbers(f"{each.side}core_time") for each in sides])
        worst = np.argmax(np.where(overcounted, np.fmax(longest, 0), -1))
        times = (time_text(us[worst]) for us in (longest, truth.column("duration_us")))
        yield (
            f"The cycle count is absurd for {_tasks(truth, overcounted)}: more cycles than "
            "fit in the duration. Analyses leave out their ratios, and their pipe times unless "
            "the cycle counter alone failed."
        ) + " The worst has {} of core time in a task of {}.".format(*times) * bool(
            longest[worst] > 0
        )
    too_long = np.logical_or.reduce([each.overestimated for each in sides]) & ~overcounted
    if (too_few := too_long & (truth.supplied > 0)).any():
        yield (
            f"With the blocks given, the core time of {_tasks(truth, too_few)} exceeds the "
            "duration. The count is too low. Increase blocks."
        )
    if (uneven := too_long & ~too_few).any():
        yield (
            f"The core time of {_tasks(truth, uneven)} exceeds the duration. msprof takes all "
            "blocks to be equal, and these may not be. Analyses scale their pipe times down to fit."
        )
