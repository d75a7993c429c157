"""What other packages may know of a profile and of an explanation, beyond what users may."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ascend_nb.chips import Chip
from ascend_nb.formula.api import Mask, Scope
from ascend_nb.lanes.api import Scene
from ascend_nb.locale import tr
from ascend_nb.profile.analysis.diagnosis.explain import Explanation
from ascend_nb.profile.analysis.diagnosis.rules import Rule
from ascend_nb.profile.analysis.diagnosis.table_rules import TableDiagnosis
from ascend_nb.profile.analysis.kernel.efficiency import Roofs, roofs
from ascend_nb.profile.analysis.step import modules
from ascend_nb.profile.analysis.step.host import links_at_hand
from ascend_nb.profile.cleaned import Blocks
from ascend_nb.profile.profile import Profile
from ascend_nb.profile.recording import TASKS, Recording
from ascend_nb.profile.scenes.events import has_starts, starting_within
from ascend_nb.profile.scenes.simulated import INSTRUCTIONS
from ascend_nb.profile.scope import ProfileScope
from ascend_nb.profile.table import Hardware

Kernel = tuple[str | None, str | None]
"""A type, and its input shapes."""


@dataclass(frozen=True)
class ProfileDetails:
    profile: Profile

    @property
    def title(self) -> str:
        return self.profile._title

    @property
    def facts(self) -> list[str]:
        """The notes on what was read."""
        return self.profile._facts

    @property
    def cautions(self) -> list[str]:
        """The other notes."""
        return self.profile.notes[len(self.facts) :]

    @property
    def path(self) -> Path:
        return self.profile._path

    @property
    def recording(self) -> Recording:
        return self.profile._recording

    @property
    def origin(self) -> str:
        """Measured, simulated or synthetic."""
        return self.profile._table.origin

    @property
    def hardware(self) -> Hardware:
        return self.profile._hardware

    @property
    def chip(self) -> Chip | None:
        """The one that the user chose."""
        return self.profile._chip

    @property
    def blocks(self) -> Blocks:
        return self.profile._blocks

    @property
    def default_chip(self) -> str:
        """The label, in a list of chips, of the one that applies while none is chosen."""
        if not (chips := self.under(None, self.blocks).chips):
            return tr("unknown")
        if self.hardware.soc:
            return tr("{chip} (named)", chip=chips[0].name)
        return tr("{chip} (assumed)", chip=chips[0].name)

    def under(self, chip: Chip | None, blocks: Blocks) -> Profile:
        """The same recording, with another chip and other block counts."""
        return self.profile._with(chip, blocks)

    def as_baseline(self, other: Profile) -> Profile:
        return self.profile._as_baseline(other)

    def scope(self, table: str = TASKS) -> Scope:
        return self.profile._scope_of(table)

    @property
    def task_scope(self) -> ProfileScope:
        return self.profile._scope

    @property
    def analysed(self) -> tuple[pd.DataFrame, Mask]:
        """The tasks that analyses see, and which of them compute."""
        timed = self.profile._timed
        return timed.tasks, timed._scope.work.is_compute

    @property
    def roofs(self) -> Roofs:
        return roofs(self.profile._timed._scope)

    @property
    def findings_by_kernel(self) -> pd.DataFrame:
        return self.profile._diagnosis.by_kernel

    @property
    def has_tasks(self) -> bool:
        return TASKS in self.profile.tables

    @property
    def has_findings(self) -> bool:
        return self.has_tasks or TableDiagnosis(self.recording, self.profile.rules).stands_alone

    @property
    def has_timeline(self) -> bool:
        if not self.has_tasks:
            return False
        return INSTRUCTIONS in self.profile.tables or has_starts(self.profile._timed._scope)

    def scene(self, *, whole: bool = True) -> Scene:
        """The lanes of a timeline. Unless it is ``whole``, no table but the tasks is read."""
        return self.profile._scene(whole=whole)

    def starting_within(self, start: int, end: int, table: str = TASKS) -> str | None:
        """A condition for a table's rows that start in a range, or None if it has no starts."""
        own = (
            self.task_scope.cleaned.table.columns if table == TASKS else self.profile.tables[table]
        )
        return starting_within(own, start, end)

    @property
    def has_steps(self) -> bool:
        return self.has_tasks and "step" in self.profile._timed._table.columns

    @property
    def has_host(self) -> bool:
        """Whether the host's calls may lead to the tasks."""
        return self.has_tasks and self.task_scope.has_host

    @property
    def has_host_at_hand(self) -> bool:
        """False only if the host's record is large and has not been read yet."""
        host = self.recording.host
        return not (host and host.links_tasks) or host.is_at_hand

    def read_host(self) -> None:
        if self.has_host and self.recording.host:
            self.recording.host.detach()

    @property
    def has_modules(self) -> bool:
        links = links_at_hand(self.recording) if self.has_host else None
        return bool(links and (links.column("module").codes >= 0).any())

    def modules(self, where: str | None = None) -> pd.DataFrame:
        return modules.tree(self.task_scope, where)

    def detach(self) -> None:
        """Read all that is left to read, because the files are about to be deleted."""
        for table in self.recording.others.values():
            table.detach()
        if self.recording.host:
            self.recording.host.detach()
        self.profile._path = Path(self.path.name)


@dataclass(frozen=True)
class KernelDetails:
    explanation: Explanation

    @property
    def key(self) -> Kernel:
        return self.explanation.type, self.explanation.input_shapes

    @property
    def title(self) -> str:
        return self.explanation._title

    @property
    def summary(self) -> str:
        return self.explanation._summary

    @property
    def rules(self) -> dict[str, Rule]:
        return self.explanation._definitions

    @property
    def chips(self) -> tuple[Chip, ...]:
        return self.explanation._scope.chips

    def label(self, column: str) -> str:
        return self.explanation._label(column)

    def mean(self, formula: str) -> float:
        return self.explanation._mean(formula)

    def traffic(self) -> dict[str, tuple[float, float]]:
        return self.explanation._traffic()
