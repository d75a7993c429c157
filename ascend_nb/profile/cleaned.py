"""The task table with missing values where msprof prints a zero for "not measured"."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from numbers import Integral
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np

from ascend_nb import formula
from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.formula.api import Floats, Level, Mask, Positions, Value
from ascend_nb.locale import tr
from ascend_nb.profile.metrics.layout import Column, Side
from ascend_nb.profile.table import (
    TaskTable,
    categorical,
    cube_is_main,
    fixed_columns,
    labels_of,
    no_text,
    side_is_active,
)

Blocks = int | Mapping[str, int] | None
MAX_BLOCKS = 65_535
_NO_MODEL = (-1, 0xFFFFFFFF)
_TIDY: dict[str, Callable[[str], str]] = {
    "shapes": methodcaller("strip", '"'),
    "formats": lambda text: re.sub(r"(?<![^;])FORMAT_", "", text),
    "core_type": lambda text: "COMMUNICATION" if text.upper() == "HCCL" else text.upper(),
}

_T = TypeVar("_T")


def _kept(method: Callable[["CleanedTasks", str], _T]) -> Callable[["CleanedTasks", str], _T]:
    """Keeps a method's results on the instance, where functools.cache would keep the instance."""

    @wraps(method)
    def keeping(self: "CleanedTasks", word: str) -> _T:
        if (key := (method.__name__, word)) not in self._kept:
            self._kept[key] = method(self, word)
        found: _T = self._kept[key]
        return found

    return keeping


class CleanedTasks:
    """A task table, with the block counts and the chip that its user supplied."""

    def __init__(self, table: TaskTable, chip: Chip | None, blocks: Blocks) -> None:
        self.table, self.chip = table, chip
        self.on_cube = cube_is_main(table)
        self._kept: dict[tuple[str, str], Any] = {}
        self.supplied = self._supplied(blocks)

    def take(self, rows: slice) -> "CleanedTasks":
        """Some of the tasks, under the same assumptions."""
        some = CleanedTasks(self.table.take(rows), self.chip, None)
        some.supplied = self.supplied[rows]
        return some

    def _recorded(self, name: str) -> Any:
        if name in self.table.columns:
            return self.table.columns[name]
        is_text = fixed_columns()[name]["kind"] == "text"
        return no_text(self.table.size) if is_text else np.full(self.table.size, np.nan)

    @_kept
    def column(self, name: str) -> Any:
        """One of the fixed columns. It is all missing if the files lack it."""
        column = self._recorded(name)
        if tidy := _TIDY.get(name) or _TIDY.get(name.partition("_")[2]):
            labels = labels_of(column)
            tidied: list[Any] = [*map(tidy, labels)]
            return column if tidied == labels else categorical(tidied, column.codes)
        if name == "type" and (untyped := column.codes < 0).any():
            names = self._recorded("name")
            own = np.where(
                names.codes < 0, -1, names.codes.astype(np.intp) + len(column.categories)
            )
            return categorical(
                column.categories.tolist() + names.categories.tolist(),
                np.where(untyped, own, column.codes),
            )
        if name == "model":
            return np.where(np.isin(column, _NO_MODEL), np.nan, column)
        if name == "blocks":
            return np.where(column > 0, column, self.supplied)
        if name == "mix_blocks":
            spare = self.table.counts.get("spare_blocks", 0)
            unstated = np.where((self.supplied > 0) & (spare > 0), spare, np.nan)
            return np.where((self._recorded("blocks") > 0) | (column > 0), column, unstated)
        return column

    def _supplied(self, blocks: Blocks) -> Floats:
        """The user's block counts, for the tasks that ran on the cores and record none."""
        if blocks is None:
            return np.broadcast_to(np.nan, self.table.size)
        for count in blocks.values() if isinstance(blocks, Mapping) else [blocks]:
            if (
                isinstance(count, bool)
                or not isinstance(count, Integral)
                or not 0 < int(count) <= MAX_BLOCKS
            ):
                raise AscendError(
                    tr(
                        "The number of blocks must be a whole number from 1 to {most:,}, but "
                        "{given!r:.60} was given. In Python, blocks= also takes a dict of them by "
                        "op name.",
                        most=MAX_BLOCKS,
                        given=count,
                    )
                )
        given: Any = blocks
        if isinstance(blocks, Mapping):
            names = self._recorded("name")
            for name in (name for name in blocks if name not in names.categories):
                close = near_matches(str(name), names.categories[:5_000])
                raise AscendError(
                    tr("blocks names {name!r:.200}, and no op here is called that.", name=name)
                    + close
                )
            given = np.array([*(blocks.get(name, np.nan) for name in names.categories), np.nan])[
                names.codes
            ]
        on_cores = self.counted | (self.table.layout is None)
        return np.where(~(self._recorded("blocks") > 0) & on_cores, given, np.nan)

    @cached_property
    def counted(self) -> Mask:
        """Where a task has counters."""
        sides = self.table.layout.sides if self.table.layout else ()
        if self.table.counts:
            return ~np.isnan(self.on_cube) & bool(sides)
        active = [side_is_active(self.table, side.prefix) for side in sides]
        found: Mask = np.logical_or.reduce([np.zeros(self.table.size, bool), *active])
        return found

    @property
    def lacks_blocks(self) -> bool:
        return not self.table.timed and bool((self.counted & ~(self._recorded("blocks") > 0)).any())

    @_kept
    def active(self, prefix: str) -> Mask:
        """Where a side ran and was counted."""
        if not self.table.counts:
            return side_is_active(self.table, prefix)
        is_main = self.on_cube == (prefix != "aiv_")
        ran = self.table.counts[f"{prefix}task_cyc"] > 0
        is_read = self.table.counts.get("spare_blocks", 0) == 0
        found: Mask = ran & (is_main | is_read | (self.column("mix_blocks") > 0))
        return found

    def count(self, prefix: str, name: str) -> Floats:
        """A raw dump's cycles or counter."""
        values = self.table.counts[prefix + name]
        return np.where(
            values > 0 if name == "record_time" else self.active(prefix), values, np.nan
        )

    def main_count(self, name: str) -> Value:
        """A raw dump's cycles or counter on each task's main side, where that side was counted."""
        counts, (on_cube, uncounted) = self.table.counts, self._main_sides
        values = np.where(on_cube, counts[f"aic_{name}"], counts[f"aiv_{name}"])
        values[uncounted] = np.nan
        values.flags.writeable = False
        return Value(values, Level.TASK)

    @cached_property
    def _main_sides(self) -> tuple[Mask, Positions]:
        """Where the main side is the cube and was counted, and where no main side was counted."""
        cube = (self.on_cube == 1) & (self.table.counts["aic_task_cyc"] > 0)
        vector = (self.on_cube == 0) & (self.table.counts["aiv_task_cyc"] > 0)
        return cube, np.flatnonzero(~(cube | vector))

    def printed(self, column: Column) -> Floats:
        """An export's metric, with missing in place of the zeros of an idle side."""
        return np.where(self.active(column.prefix), self.table.printed[column], np.nan)

    @_kept
    def untimed(self, prefix: str) -> Mask:
        """Where an export's times are zeros that stand for a missing block count."""
        is_main = self.on_cube == (prefix != "aiv_")
        blocks = np.where(is_main, self._recorded("blocks"), self._recorded("mix_blocks"))
        times = [
            v
            for c, v in self.table.printed.items()
            if c.prefix == prefix and c.header.endswith("(us)")
        ]
        found: Mask = np.logical_and.reduce(
            [self.active(prefix), ~(blocks > 0), *(v == 0 for v in times)]
        )
        return found

    def recovered(self, side: Side, counter: str, metric: Column) -> Floats:
        """A counter from the printed metric that is proportional to it."""
        cycles = side.column("total_cycles")
        inputs = {
            counter: np.ones(self.table.size),
            "task_cyc": self.printed(cycles) if cycles in self.table.printed else np.nan,
            "base_freq": self.base_freq,
        }
        lines = [side.metrics[key].line for key in side.reach([metric.key]) if key in side.metrics]
        per_count = (
            formula.evaluate("\n".join(reversed(lines)), inputs).frame.iloc[:, -1].to_numpy()
        )
        counts: Floats = np.rint(self.printed(metric) / per_count)
        return counts

    @property
    def base_freq(self) -> float:
        """The nominal clock in Hz: the dump's own, or else that of the chosen chip."""
        return (
            self.table.hardware.clock_mhz or getattr(self.chip, "clock_mhz", None) or np.nan
        ) * 1e6

    def cores(self, prefix: str) -> float:
        field = "vector_cores" if prefix == "aiv_" else "ai_cores"
        return float(
            getattr(self.table.hardware, field) or getattr(self.chip, field, None) or np.nan
        )
