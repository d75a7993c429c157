"""What a reader of a profile should know: what is absent from it, and what is implausible."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.chips.api import described
from ascend_nb.common.numbers import time_text
from ascend_nb.errors import listing
from ascend_nb.formula.api import Mask
from ascend_nb.locale import tr, trc, trn
from ascend_nb.profile import advice
from ascend_nb.profile.analysis.kernel.launches import lost_counters
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.metrics.platforms import platform
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import count_text

_CAPTURE = "msprof --ai-core=on --task-time=l1 --aic-metrics=PipeUtilization"


def facts(cleaned: CleanedTasks, chips: tuple[Chip, ...]) -> Iterator[str]:
    """What was read."""
    table = cleaned.table
    if table.synthetic:
        yield tr(advice.SYNTHETIC)
    yield table.provenance
    if table.hardware.soc:
        yield tr("The chip is named as {chip}.", chip=table.hardware.soc)
    elif chips and not cleaned.chip:
        yield tr(
            "The chip is not named. The profile ({evidence}) fits {chips}.",
            evidence=_evidence(cleaned),
            chips=listing(map(described, chips), 6),
        )
    elif not chips:
        yield tr(
            "The chip is not named, and none in the catalogue can be inferred. "
            "Choose one in the Chip list (in Python, chip=)."
        )
    if table.layout and (model := table.layout.platform.copied_from) is not None:
        yield tr(
            "Platform {version} is a relative of the {product}, and is read in the same way.",
            version=table.layout.platform.version,
            product=platform(model).product,
        )
    if table.layout:
        groups = trc("between two names", " and ").join(
            dict.fromkeys(side.group for side in table.layout.sides)
        )
        rows = count_text(np.count_nonzero(cleaned.counted), table.row)
        note = tr("Counters: {groups}, on {rows}.", groups=groups, rows=rows)
        if not (table.counts or table.unrounded or table.timed):
            note += " " + tr(
                "An export's metrics are rounded, so counters recovered from them are approximate."
            )
        yield note


def cautions(scope: ProfileScope) -> Iterator[str]:
    """What is absent or implausible."""
    cleaned, hardware = scope.cleaned, scope.cleaned.table.hardware
    yield from cleaned.table.notes
    yield from lost_counters(cleaned.table)
    if chip := cleaned.chip:
        other_family = hardware.platforms and chip.platform_version not in hardware.platforms
        if other_family or hardware.ai_cores not in (None, chip.ai_cores):
            yield tr(
                "The profile ({evidence}) is not from the chosen {chip}.",
                evidence=_evidence(cleaned),
                chip=described(chip),
            )
    if cleaned.table.size and cleaned.table.row == "task":
        yield from _about_types(cleaned)
        yield from _about_counters(scope)
    elif not cleaned.table.size:
        yield tr(
            "The profile holds no tasks and no counters. To collect some, capture with {command}.",
            command=_CAPTURE,
        )


def _tasks(cleaned: CleanedTasks, where: Mask) -> str:
    names = pd.Series(cleaned.column("name")[where]).dropna().unique()
    count = count_text(np.count_nonzero(where))
    return tr("{tasks} ({names})", tasks=count, names=listing(names, 3)) if len(names) else count


def _evidence(cleaned: CleanedTasks) -> str:
    hardware = cleaned.table.hardware
    cores, clock = hardware.ai_cores, hardware.clock_mhz
    if cores and clock:
        figures = trn(
            "{n:,} cube core at {clock:g} MHz",
            "{n:,} cube cores at {clock:g} MHz",
            cores,
            clock=clock,
        )
    elif cores:
        figures = trn("{n:,} cube core", "{n:,} cube cores", cores)
    elif clock:
        figures = f"{clock:g} MHz"
    else:
        return tr("by its family alone")
    return (
        tr("{figures}, inferred from its columns", figures=figures)
        if hardware.inferred
        else figures
    )


def _about_types(cleaned: CleanedTasks) -> Iterator[str]:
    types = cleaned.table.columns.get("type")
    if untyped := cleaned.table.size if types is None else np.count_nonzero(types.codes < 0):
        yield tr(
            "No op type is recorded for {tasks}, so the op's name is used instead. Capture with "
            "msprof --task-time=l1 (from PyTorch, ProfilerLevel.Level1) for types and shapes.",
            tasks=count_text(untyped),
        )


def _about_counters(scope: ProfileScope) -> Iterator[str]:
    cleaned, layout = scope.cleaned, scope.cleaned.table.layout
    if layout is None:
        yield tr(
            "There are timings but no counters. To collect some, capture with {command} (from "
            "PyTorch, ProfilerLevel.Level1 and aic_metrics=AiCMetrics.PipeUtilization).",
            command=_CAPTURE,
        )
        return
    yield from _about_blocks(scope)
    yield from _about_cycles(scope)
    counts = cleaned.table.counts
    if np.any(counts.get("overflowed")):
        yield tr(
            "A counter overflowed in {tasks}. Do not trust their metrics.",
            tasks=_tasks(cleaned, counts["overflowed"]),
        )
    if "logged_freq" in counts:
        yield from _about_clock(cleaned)


def _about_clock(cleaned: CleanedTasks) -> Iterator[str]:
    logged, used = cleaned.table.counts["logged_freq"], cleaned.table.counts["freq"]
    if (moved := cleaned.counted & (np.abs(logged - cleaned.base_freq) > 0)).any():
        yield tr(
            "The clock was at {clocks} MHz, not {nominal:g}, for {tasks}.",
            clocks=listing(f"{hertz / 1e6:g}" for hertz in np.unique(logged[moved])),
            nominal=cleaned.base_freq / 1e6,
            tasks=_tasks(cleaned, moved),
        )
    if (cleaned.counted & (np.abs(logged - used) > 0)).any():
        yield tr(
            "msprof does not read that clock log (lpmInfoConv), and core and pipe times here "
            "follow msprof. To use the logged clock, add the formula freq = logged_freq."
        )


def _about_blocks(scope: ProfileScope) -> Iterator[str]:
    cleaned = scope.cleaned
    uncounted = cleaned.counted & np.isnan(cleaned.column("blocks"))
    if (uncounted := uncounted & np.isnan(scope.numbers("core_time"))).any():
        yield tr(
            "No block count is recorded for {tasks}, so their core and pipe times are missing "
            "(msprof prints 0). Ratios and cycles are valid. To recover the times, fill in Blocks "
            "in the formula editor (in Python, blocks=), or capture with msprof --task-time=l1 "
            "(from PyTorch, ProfilerLevel.Level1).",
            tasks=count_text(np.count_nonzero(uncounted)),
        )
    spare = cleaned.table.counts.get("spare_blocks", np.zeros(cleaned.table.size)) * uncounted
    if spare.any():
        yield trn(
            "The other side of {n:,} mixed task is missing too. The dump has it as {records} "
            "per-block records, which are read once the block count is given.",
            "The other side of {n:,} mixed tasks is missing too. The dump has it as {records} "
            "per-block records for each task, which are read once the block count is given.",
            np.count_nonzero(spare),
            records=listing(np.unique(spare[spare > 0]).astype(int), 3),
        )
    if (given := cleaned.supplied > 0).any():
        yield tr(
            "The block count of {tasks} is the one given, so their times are derived from it.",
            tasks=count_text(np.count_nonzero(given)),
        )
        if np.isnan(scope.numbers("core_time")[given]).all():
            yield tr(
                "The times are still missing, because the cores or the clock are unknown. "
                "Choose a chip in the Chip list (in Python, chip=)."
            )


def _about_cycles(scope: ProfileScope) -> Iterator[str]:
    cleaned, sides = scope.cleaned, scope.derived.sides
    if (overcounted := scope.derived.overcounted).any():
        longest = np.fmax.reduce([scope.numbers(f"{each.side}core_time") for each in sides])
        worst = np.argmax(np.where(overcounted, np.fmax(longest, 0), -1))
        note = tr(
            "The cycle count is absurd for {tasks}: more cycles were counted than fit in the "
            "duration. Analyses leave out their ratios. They also leave out their pipe times, "
            "unless only the cycle counter is wrong.",
            tasks=_tasks(cleaned, overcounted),
        )
        if longest[worst] > 0:
            note += " " + tr(
                "The worst has {core_time} of core time in a task of {duration}.",
                core_time=time_text(longest[worst]),
                duration=time_text(cleaned.column("duration_us")[worst]),
            )
        yield note
    too_long = np.logical_or.reduce([each.overestimated for each in sides]) & ~overcounted
    if (too_few := too_long & (cleaned.supplied > 0)).any():
        yield tr(
            "With the blocks given, the core time of {tasks} exceeds the duration. The count is "
            "too low. Increase blocks.",
            tasks=_tasks(cleaned, too_few),
        )
    if (uneven := too_long & ~too_few).any():
        yield tr(
            "The core time of {tasks} exceeds the duration. msprof assumes that all blocks take "
            "equally long, and these may not. Analyses scale their pipe times down to fit.",
            tasks=_tasks(cleaned, uneven),
        )
