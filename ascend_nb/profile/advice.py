"""Sentences that say why a name has no value, or what its value assumes."""

from ascend_nb.chips import Chip
from ascend_nb.chips.api import described
from ascend_nb.errors import listing
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.metrics.layout import CORE_TIME_NAMES, family_sheet, side
from ascend_nb.profile.metrics.platforms import COUNTER, Platform, platform
from ascend_nb.profile.table import COUNTERS, TaskTable

SYNTHETIC = "This profile is synthetic: a model wrote it, and nothing in it was measured."
_USUAL_PLATFORM = 5
_WORDS = {"ai_cores": "core count", "vector_cores": "core count", "clock_mhz": "clock"}


def about_hardware(cleaned: CleanedTasks, figure: str) -> str:
    hardware, word = cleaned.table.hardware, _WORDS[figure]
    if getattr(hardware, figure):
        return f"The {word} is inferred from the export's columns." if hardware.inferred else ""
    if cleaned.chip:
        return f"The profile does not tell its {word}, so that of {cleaned.chip.name} is used."
    return f"The profile does not tell its {word}, so what needs it is missing. Pick a chip."


def about_figure(figure: str, holder: Chip | None, chips: tuple[Chip, ...], *, picked: bool) -> str:
    names = listing(map(described, chips), most=4)
    if not chips:
        return f"chip.{figure} is missing, because the profile does not tell its chip. Pick one."
    if holder is None:
        return f"chip.{figure} is missing: no source gives it for {names}."
    if picked:
        return f"Chip figures are those of {described(holder)}."
    return (
        f"Chip figures assume {described(holder)}. The profile fits {names}: pick one to be sure."
    )


def about_one_side(cleaned: CleanedTasks, name: str, prefix: str) -> str:
    """For a name that only one side has, if some task runs on the other."""
    if not (cleaned.on_cube == (prefix == "aiv_")).any():
        return ""
    if prefix == "aic_":
        return (
            f"Only the cube side has {name} here, so it is missing for tasks on the vector cores."
        )
    return f"Only the vector side has {name} here, so it is missing for tasks on the cube cores."


def why_absent(table: TaskTable, key: str) -> str | None:
    """For a counter or a metric that a profile lacks: why, and the option that would collect it."""
    if key == "logged_freq":
        return "The clock of each task is only in a raw PROF_* folder with a clock log."
    chip = table.layout.platform if table.layout else None
    chip = chip or platform(next(iter(table.hardware.platforms), _USUAL_PLATFORM))
    prefix = key[:4] if key.startswith(("aic_", "aiv_")) else ""
    bare = "core_time" if key in CORE_TIME_NAMES.values() else key.removeprefix(prefix)
    named = (counter for counter, event in chip.events.items() if bare in event["names"])
    is_metric = bare in family_sheet(chip.family)
    counter = None if is_metric else bare if COUNTER.fullmatch(bare) else next(named, None)
    if not (is_metric or counter or bare in ("task_cyc", "block_num", "core_num", "record_time")):
        return None
    if table.layout is None:
        return table.lost.get(COUNTERS) or (
            f"{key} was not collected: this profile has no counters. Capture with "
            f"msprof --ai-core=on {_option(chip, bare, counter)}."
        )
    if prefix and not chip.split:
        return f"This chip has no separate cube and vector sides. Write {bare}."
    if counter:
        return _why_no_counter(table, chip, prefix, counter)
    if bare in chip.blank:
        return f"A {chip.product} does not count {bare}: msprof prints N/A for it."
    if is_metric:
        return f"The {'cube' if prefix == 'aic_' else 'vector'} side has no unit for {bare}."
    return f"The file has no column that gives {key}."


def _option(chip: Platform, metric: str, counter: str | None) -> str:
    needed = [counter] if counter else side(chip, "", "", (), "task").counters_of(metric)
    return chip.option_for(needed[0]) if needed else "--aic-metrics=PipeUtilization"


def _why_no_counter(table: TaskTable, chip: Platform, prefix: str, counter: str) -> str:
    sides = table.layout.sides if table.layout else ()
    event = chip.events.get(counter)
    label = f"{prefix}{counter}" + (f" ({event['meaning']})" if event else "")
    if any(counter in each.counters for each in sides if prefix in ("", each.prefix)):
        return f"{label} cannot be recovered from an export's columns. Open the raw PROF_* folder."
    if holder := next((each for each in sides if counter in each.counters), None):
        return f"{label} was not collected on that side. This profile has {holder.prefix}{counter}."
    groups = listing(dict.fromkeys(each.group for each in sides))
    return (
        f"{label} was not collected: this profile holds {groups}. "
        f"Capture with msprof {chip.option_for(counter)}."
    )
