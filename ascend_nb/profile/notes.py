"""What a reader of a profile should know: what is absent from it, and what is implausible."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.chips.api import described
from ascend_nb.common.numbers import time_text
from ascend_nb.errors import counted, listing
from ascend_nb.formula.api import Mask
from ascend_nb.profile import advice
from ascend_nb.profile.analysis.launches import lost_counters
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.scope import ProfileScope

_CAPTURE = "msprof --ai-core=on --task-time=l1 --aic-metrics=PipeUtilization"
_ROUNDED = " An export's metrics are rounded, so counters recovered from them are approximate."
_LEVEL_1 = "msprof --task-time=l1 (from PyTorch, ProfilerLevel.Level1)"


def facts(cleaned: CleanedTasks, chips: tuple[Chip, ...]) -> Iterator[str]:
    """What was read."""
    table = cleaned.table
    if table.synthetic:
        yield advice.SYNTHETIC
    yield table.provenance
    if table.hardware.soc:
        yield f"The chip is named as {table.hardware.soc}."
    elif chips and not cleaned.chip:
        names = listing(map(described, chips), 6)
        yield f"The chip is not named. The profile ({_evidence(cleaned)}) fits {names}."
    elif not chips:
        yield (
            "The chip is not named, and none in the catalogue can be inferred. "
            "Choose one in the Chip list, or pass chip=."
        )
    if table.layout:
        groups = " and ".join(dict.fromkeys(side.group for side in table.layout.sides))
        rows = counted(np.count_nonzero(cleaned.counted), table.row)
        is_exact = table.counts or table.unrounded or table.timed
        yield f"Counters: {groups}, on {rows}.{'' if is_exact else _ROUNDED}"


def cautions(scope: ProfileScope) -> Iterator[str]:
    """What is absent or implausible."""
    cleaned, hardware = scope.cleaned, scope.cleaned.table.hardware
    yield from cleaned.table.notes
    yield from lost_counters(cleaned.table)
    if chip := cleaned.chip:
        other_family = hardware.platforms and chip.platform_version not in hardware.platforms
        if other_family or hardware.ai_cores not in (None, chip.ai_cores):
            yield f"The profile ({_evidence(cleaned)}) is not from the chosen {described(chip)}."
    if cleaned.table.size and cleaned.table.row == "task":
        yield from _about_types(cleaned)
        yield from _about_counters(scope)
    elif not cleaned.table.size:
        yield (
            f"The profile holds no tasks and no counters. To collect some, capture with {_CAPTURE}."
        )


def _tasks(cleaned: CleanedTasks, where: Mask) -> str:
    names = pd.Series(cleaned.column("name")[where]).dropna().unique()
    return counted(np.count_nonzero(where), "task") + (
        f" ({listing(names, 3)})" if len(names) else ""
    )


def _evidence(cleaned: CleanedTasks) -> str:
    hardware = cleaned.table.hardware
    figures = [counted(hardware.ai_cores, "cube core")] if hardware.ai_cores else []
    figures += [f"{hardware.clock_mhz:g} MHz"] if hardware.clock_mhz else []
    inferred = ", inferred from its columns" if hardware.inferred else ""
    return " at ".join(figures) + inferred if figures else "by its family alone"


def _about_types(cleaned: CleanedTasks) -> Iterator[str]:
    types = cleaned.table.columns.get("type")
    if untyped := cleaned.table.size if types is None else np.count_nonzero(types.codes < 0):
        yield (
            f"No op type is recorded for {counted(untyped, 'task')}, so the op's name stands in "
            f"for it. Capture with {_LEVEL_1} for types and shapes."
        )


def _about_counters(scope: ProfileScope) -> Iterator[str]:
    cleaned, layout = scope.cleaned, scope.cleaned.table.layout
    if layout is None:
        yield (
            f"There are timings but no counters. To collect some, capture with {_CAPTURE} (from "
            "PyTorch, ProfilerLevel.Level1 and aic_metrics=AiCMetrics.PipeUtilization)."
        )
        return
    yield from _about_blocks(scope)
    yield from _about_cycles(scope)
    counts = cleaned.table.counts
    if np.any(counts.get("overflowed")):
        yield (
            f"A counter overflowed in {_tasks(cleaned, counts['overflowed'])}. Do not trust "
            "their metrics."
        )
    if "logged_freq" in counts:
        yield from _about_clock(cleaned)


def _about_clock(cleaned: CleanedTasks) -> Iterator[str]:
    logged, used = cleaned.table.counts["logged_freq"], cleaned.table.counts["freq"]
    if (moved := cleaned.counted & (np.abs(logged - cleaned.base_freq) > 0)).any():
        clocks = listing(f"{hertz / 1e6:g}" for hertz in np.unique(logged[moved]))
        yield (
            f"The clock was at {clocks} MHz, not {cleaned.base_freq / 1e6:g}, for "
            f"{_tasks(cleaned, moved)}."
        )
    if (cleaned.counted & (np.abs(logged - used) > 0)).any():
        yield (
            "msprof does not read that clock log (lpmInfoConv), and core and pipe times here "
            "follow msprof. To use the logged clock, add the formula freq = logged_freq."
        )


def _about_blocks(scope: ProfileScope) -> Iterator[str]:
    cleaned = scope.cleaned
    uncounted = cleaned.counted & np.isnan(cleaned.column("blocks"))
    if (uncounted := uncounted & np.isnan(scope.numbers("core_time"))).any():
        yield (
            f"No block count is recorded for {counted(np.count_nonzero(uncounted), 'task')}, so "
            "their core and pipe times are missing (msprof prints 0). Ratios and cycles are valid. "
            "To recover the times, give blocks= to load or in the editor, or capture with "
            f"{_LEVEL_1}."
        )
    spare = cleaned.table.counts.get("spare_blocks", np.zeros(cleaned.table.size)) * uncounted
    if spare.any():
        yield (
            f"The other side of {counted(np.count_nonzero(spare), 'mixed task')} is missing too. "
            f"It is in the dump, as {listing(np.unique(spare[spare > 0]).astype(int), 3)} "
            "per-block records a task, and is read once blocks is given."
        )
    if (given := cleaned.supplied > 0).any():
        yield (
            f"The block count of {counted(np.count_nonzero(given), 'task')} is the one given, so "
            "their times are derived from it."
        )
        if np.isnan(scope.numbers("core_time")[given]).all():
            yield (
                "The times are still missing, because the cores or the clock are "
                "unknown. Choose a chip in the Chip list, or pass chip=."
            )


def _about_cycles(scope: ProfileScope) -> Iterator[str]:
    cleaned, sides = scope.cleaned, scope.derived.sides
    if (overcounted := scope.derived.overcounted).any():
        longest = np.fmax.reduce([scope.numbers(f"{each.side}core_time") for each in sides])
        worst = np.argmax(np.where(overcounted, np.fmax(longest, 0), -1))
        times = (time_text(us[worst]) for us in (longest, cleaned.column("duration_us")))
        yield (
            f"The cycle count is absurd for {_tasks(cleaned, overcounted)}: more cycles than "
            "fit in the duration. Analyses leave out their ratios, and their pipe times unless "
            "the cycle counter alone failed."
        ) + " The worst has {} of core time in a task of {}.".format(*times) * bool(
            longest[worst] > 0
        )
    too_long = np.logical_or.reduce([each.overestimated for each in sides]) & ~overcounted
    if (too_few := too_long & (cleaned.supplied > 0)).any():
        yield (
            f"With the blocks given, the core time of {_tasks(cleaned, too_few)} exceeds the "
            "duration. The count is too low. Increase blocks."
        )
    if (uneven := too_long & ~too_few).any():
        yield (
            f"The core time of {_tasks(cleaned, uneven)} exceeds the duration. msprof takes all "
            "blocks to be equal, and these may not be. Analyses scale their pipe times down to fit."
        )
