"""A loaded profile."""

from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd

from ascend_nb._files import PathLike, as_path
from ascend_nb.chips import Chip
from ascend_nb.chips._catalogue import get, identify
from ascend_nb.errors import counted
from ascend_nb.formula import Result, Sheet
from ascend_nb.formula._evaluate import Keys, evaluate_in
from ascend_nb.profile import notes, readers, summary
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import TaskTable, for_users
from ascend_nb.profile.truth import Blocks, Truth

_LABELS = ["name", "type", "core_type", "core_id"]
_TIMES = ["start_ns", "duration_us", "wait_us"]
_IDS = ["rank", "device", "step", "stream", "task", "context", "blocks", "mix_blocks"]
_TENSORS = [
    f"{way}_{what}" for way in ("input", "output") for what in ("shapes", "dtypes", "formats")
]


class Profile:
    """The tasks of one profiling run, with their counters. Made by ``load``."""

    def __init__(self, table: TaskTable, path: Path, chip: Chip | None, blocks: Blocks) -> None:
        self._table, self._path, self._chip, self._blocks = table, path, chip, blocks
        self._truth = Truth(table, chip, blocks)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """A row for each task, in start order: unrounded, and missing where nothing was measured.

        Times, ids and cycles are measured, and the other metrics are derived from counters.
        A column added to this table is a name in formulas.
        """
        table = self._table
        columns = {
            name: for_users(self._truth.column(name), integer=name in (*_IDS, "core_id"))
            for name in (*_LABELS, *_TIMES, *_IDS, *_TENSORS)
        }
        metrics = table.layout.columns if table.layout and table.counts else list(table.printed)
        columns |= self._scope.metric_columns(metrics)
        for header, column in table.extras.items():
            columns.setdefault(header, for_users(column))
        self._scope.tasks = pd.DataFrame(columns, copy=False)
        return self._scope.tasks

    @cached_property
    def chips(self) -> tuple[Chip, ...]:
        """The chips that the profile could come from, or just the one that was chosen."""
        hardware = self._table.hardware
        if self._chip:
            return (self._chip,)
        return identify(hardware.platforms, hardware.ai_cores, hardware.clock_mhz)

    @cached_property
    def notes(self) -> list[str]:
        """What was read, and what is absent or implausible."""
        return [*notes.facts(self._truth, self.chips), *notes.cautions(self._scope)]

    def op_summary(self) -> pd.DataFrame:
        """The table that msprof exports, with its headers, its zeros and its rounding.

        N/A is missing, and the start time is exact text. ``chip`` and ``blocks`` do not change it.
        """
        return summary.op_summary(self._table.timed or self._table)

    def core_summary(self, side: str = "aic") -> pd.DataFrame:
        """In sample mode: msprof's table of the cube ("aic") or the vector ("aiv") cores."""
        return summary.core_summary(self._table, side)

    def evaluate(
        self, text: str | Sheet, by: Keys = None, where: str | None = None, dialect: str = "default"
    ) -> Result:
        """Evaluate formulas over the tasks' columns, counters and metrics, and the chip's figures.

        ``by`` names what to group by, and ``where`` is a condition that picks the tasks.
        With ``dialect="msprof"``, arithmetic follows SQLite, as the vendor's formulas expect.
        """
        return evaluate_in(self._scope, text, by, where, dialect)

    @cached_property
    def _scope(self) -> ProfileScope:
        return ProfileScope(self._truth, self.chips)

    @cached_property
    def _timed(self) -> "Profile":
        """The profile whose rows are tasks. It is this one, unless a row here is one core."""
        timed = self._table.timed
        return Profile(timed, self._path, self._chip, self._blocks) if timed else self

    def _with(self, chip: Chip | None, blocks: Blocks) -> "Profile":
        """The same tasks under other assumptions."""
        if chip == self._chip and blocks == self._blocks and type(blocks) is type(self._blocks):
            return self
        other = Profile(self._table, self._path, chip, blocks)
        other._scope.tasks = self._scope.tasks
        return other

    def __reduce__(self) -> tuple[object, ...]:
        return Profile, (self._table, self._path, self._chip, self._blocks)

    @property
    def _title(self) -> str:
        table = self._table
        return f"{self._path.name}: {counted(table.size, table.row)}, {table.origin}"

    def __repr__(self) -> str:
        return "\n- ".join([f"<Profile {self._title}>", *self.notes])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(self._title)}</b>'
            f"<ul>{items}</ul></div>"
        )


def load(path: PathLike, chip: str | Chip | None = None, blocks: Blocks = None) -> Profile:
    """Open a raw ``PROF_*`` dump or an export: a folder, a file, or a .zip or .tar.gz of either.

    ``chip`` chooses among the chips that the profile fits. ``blocks`` supplies the block count that
    most dumps lack and that pipe times need: one number, or a number for each op name. It never
    replaces a recorded count.
    """
    place, chosen = as_path(path), None if chip is None else get(chip)
    return Profile(readers.read(place), place.resolve(), chosen, blocks)
