"""Sentences that say why a name has no value, or what its value assumes."""

from ascend_nb.chips import Chip
from ascend_nb.chips.api import described
from ascend_nb.errors import listing
from ascend_nb.locale import marked, tr
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.metrics.layout import CORE_TIME_NAMES, family_sheet, side
from ascend_nb.profile.metrics.platforms import COUNTER, Platform, platform
from ascend_nb.profile.table import COUNTERS, TaskTable

SYNTHETIC = marked("This profile is synthetic: a model wrote it, and nothing in it was measured.")
_USUAL_PLATFORM = 5
_ABOUT_CORES = (
    marked("The core count is inferred from the export's columns."),
    marked("The profile does not record its core count, so that of {chip} is used."),
    marked(
        "The profile does not record its core count, so values that need it are missing. "
        "Pick a chip."
    ),
)
_ABOUT_CLOCK = (
    marked("The clock is inferred from the export's columns."),
    marked("The profile does not record its clock, so that of {chip} is used."),
    marked(
        "The profile does not record its clock, so values that need it are missing. Pick a chip."
    ),
)


def about_hardware(cleaned: CleanedTasks, figure: str) -> str:
    hardware = cleaned.table.hardware
    inferred, from_chip, missing = _ABOUT_CLOCK if figure == "clock_mhz" else _ABOUT_CORES
    if getattr(hardware, figure):
        return tr(inferred) if hardware.inferred else ""
    return tr(from_chip, chip=cleaned.chip.name) if cleaned.chip else tr(missing)


def about_figure(figure: str, holder: Chip | None, chips: tuple[Chip, ...], *, picked: bool) -> str:
    names = listing(map(described, chips), most=4)
    if not chips:
        return tr(
            "chip.{figure} is missing, because the profile does not record its chip. Pick one.",
            figure=figure,
        )
    if holder is None:
        return tr(
            "chip.{figure} is missing: no source gives it for {chips}.", figure=figure, chips=names
        )
    if picked:
        return tr("Chip figures are those of {chip}.", chip=described(holder))
    return tr(
        "Chip figures assume {chip}. The profile fits {chips}: pick one to be sure.",
        chip=described(holder),
        chips=names,
    )


def about_one_side(cleaned: CleanedTasks, name: str, prefix: str) -> str:
    """For a name that only one side has, if some task runs on the other."""
    if not (cleaned.on_cube == (prefix == "aiv_")).any():
        return ""
    if prefix == "aic_":
        return tr(
            "Only the cube side has {name} here, so it is missing for tasks on the vector cores.",
            name=name,
        )
    return tr(
        "Only the vector side has {name} here, so it is missing for tasks on the cube cores.",
        name=name,
    )


def why_absent(table: TaskTable, key: str) -> str | None:
    """For a counter or a metric that a profile lacks: why, and the option that would collect it."""
    if key == "logged_freq":
        return tr("The clock of each task is only in a raw PROF_* folder with a clock log.")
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
        return table.lost.get(COUNTERS) or tr(
            "{name} was not collected: this profile has no counters. Capture with "
            "msprof --ai-core=on {option}.",
            name=key,
            option=_option(chip, bare, counter),
        )
    if prefix and not chip.split:
        return tr("This chip has no separate cube and vector sides. Write {name}.", name=bare)
    if counter:
        return _why_no_counter(table, chip, prefix, counter)
    if bare in chip.blank:
        return tr(
            "A {product} does not count {name}: msprof prints N/A for it.",
            product=chip.product,
            name=bare,
        )
    if is_metric and prefix == "aic_":
        return tr("The cube side has no unit for {name}.", name=bare)
    if is_metric:
        return tr("The vector side has no unit for {name}.", name=bare)
    return tr("The file has no column that gives {name}.", name=key)


def _option(chip: Platform, metric: str, counter: str | None) -> str:
    needed = [counter] if counter else side(chip, "", "", (), "task").counters_of(metric)
    return chip.option_for(needed[0]) if needed else "--aic-metrics=PipeUtilization"


def _why_no_counter(table: TaskTable, chip: Platform, prefix: str, counter: str) -> str:
    sides = table.layout.sides if table.layout else ()
    event = chip.events.get(counter)
    label = prefix + counter
    if event:
        label = tr("{counter} ({meaning})", counter=label, meaning=tr(event["meaning"]))
    if any(counter in each.counters for each in sides if prefix in ("", each.prefix)):
        return tr(
            "{counter} cannot be recovered from an export's columns. Open the raw PROF_* folder.",
            counter=label,
        )
    if holder := next((each for each in sides if counter in each.counters), None):
        return tr(
            "{counter} was not collected on that side. This profile has {other}.",
            counter=label,
            other=holder.prefix + counter,
        )
    groups = listing(dict.fromkeys(each.group for each in sides))
    return tr(
        "{counter} was not collected: this profile holds {groups}. Capture with msprof {option}.",
        counter=label,
        groups=groups,
        option=chip.option_for(counter),
    )
