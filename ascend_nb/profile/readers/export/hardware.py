"""Inferring the cores and the clock from an export, which names neither.

Two of its columns were computed from them: core time = cycles / clock / blocks * waves, and cube
utilisation = cycles / (clock * cores * duration). So each core count in the catalogue implies a
clock for every task, and the right one makes the tasks agree.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ascend_nb.chips.api import catalogue, runs_at
from ascend_nb.formula.api import Floats
from ascend_nb.profile.metrics.layout import Layout
from ascend_nb.profile.readers.export import headers
from ascend_nb.profile.table import Hardware, TaskTable, cube_is_main

_SAMPLE = 2_000
_PLAUSIBLE_MHZ = (300, 2_200)


def _implied(
    table: TaskTable, on_cube: Floats, layout: Layout, cores: dict[str, int]
) -> list[tuple[Floats, Floats]]:
    """From each usable column: the clock that each task implies, and its relative error."""
    rows = slice(None, None, max(table.size // _SAMPLE, 1))
    printed = {
        (column.prefix, column.key): values[rows] for column, values in table.printed.items()
    }
    fixed = {
        name: table.columns[name][rows]
        for name in ("blocks", "mix_blocks", "duration_us")
        if name in table.columns
    }
    found = []
    for prefix, count in cores.items():
        cycles, time = printed.get((prefix, "total_cycles")), printed.get((prefix, "core_time"))
        if cycles is None:
            continue
        if time is not None and layout.platform.family == "DEFAULT":
            is_main = on_cube[rows] == (prefix != "aiv_")
            blocks = np.where(is_main, fixed.get("blocks", np.nan), fixed.get("mix_blocks", np.nan))
            found.append((cycles / time / blocks * np.ceil(blocks / count), 0.005 / time))
        if prefix != "aiv_" and (share := printed.get(("", "cube_utilization"))) is not None:
            duration = fixed["duration_us"]
            found.append(
                (100 * cycles / (share * duration * count), 0.0005 / share + 0.001 / duration)
            )
    return found


def _consensus(evidence: list[tuple[Floats, Floats]]) -> tuple[float, int]:
    """The clock that the most precise tasks agree on, and how many tasks agree with it."""
    clocks, errors = (np.concatenate([[], *(pair[at] for pair in evidence)]) for at in (0, 1))
    usable = (clocks > _PLAUSIBLE_MHZ[0]) & (clocks < _PLAUSIBLE_MHZ[1]) & (errors < 0.01)
    clocks, errors = clocks[usable], errors[usable]
    if not len(clocks):
        return np.nan, 0
    precise = np.sort(clocks[errors <= np.median(errors)])
    clock = float(precise[len(precise) // 2])
    # Clocks are set in whole steps of 5 MHz or are rated figures; rounding error hides the rest.
    step = 5 if clock * np.median(errors) > 0.5 else 1
    return round(clock / step) * step, int(
        np.count_nonzero(np.abs(clocks / clock - 1) <= errors + 0.002)
    )


def identified(table: TaskTable, versions: tuple[int, ...] = ()) -> TaskTable:
    """The table with the layout and the hardware that explain its metrics, if it has any."""
    filled = [column for column, own in table.printed.items() if not np.isnan(own).all()]
    if not filled:
        return table
    layouts = headers.layouts(
        frozenset(table.printed),
        split=any(column.prefix for column in filled),
        has_contexts="context" in table.columns,
        versions=versions,
    )
    found = _infer(replace(table, layout=layouts[0]), layouts)
    layout = next(each for each in layouts if each.platform.version in found.platforms)
    return replace(table, layout=layout, hardware=found)


def _infer(table: TaskTable, layouts: tuple[Layout, ...]) -> Hardware:
    scores: dict[tuple[Any, ...], tuple[int, bool]] = {}
    on_cube = cube_is_main(table)
    for layout in layouts:
        chips = [c for c in catalogue().values() if c.platform_version == layout.platform.version]
        for cubes, vectors in {(chip.ai_cores or 0, chip.vector_cores or 0) for chip in chips}:
            cores = {p: vectors if p == "aiv_" else cubes for p in layout.platform.prefixes}
            with np.errstate(all="ignore"):
                clock, agreeing = _consensus(_implied(table, on_cube, layout, cores))
            if agreeing:
                is_rated = any(chip.ai_cores == cubes and runs_at(chip, clock) for chip in chips)
                scores[layout.platform.version, cubes, vectors, clock] = agreeing, is_rated
    best = [guess for guess, score in scores.items() if score == max(scores.values())]
    if not best:
        return Hardware(tuple(layout.platform.version for layout in layouts), inferred=True)
    versions, *figures = (set(values) for values in zip(*best, strict=True))
    agreed = [values.pop() if len(values) == 1 else None for values in figures]
    return Hardware(tuple(sorted(versions)), agreed[0], agreed[1], agreed[2], inferred=True)
