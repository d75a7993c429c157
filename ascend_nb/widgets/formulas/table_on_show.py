"""What the formula editor offers for one of a profile's tables."""

from dataclasses import dataclass

import pandas as pd

from ascend_nb.formula.api import function_completions
from ascend_nb.locale import marked, tr
from ascend_nb.profile import Profile
from ascend_nb.profile.api import SYNTHETIC, TASKS, ProfileDetails, for_users, library, stored
from ascend_nb.views.api import Subject, labelling

_DATA = {
    "measured": marked("measured data"),
    "simulated": marked("simulated data"),
    "synthetic": marked("synthetic data"),
}
_EXPORTED = ("name", "type", "input_shapes", "stream", "task", "duration_us")


@dataclass(frozen=True)
class TableOnShow:
    profile: Profile
    name: str

    @property
    def is_tasks(self) -> bool:
        return self.name == TASKS

    @property
    def _details(self) -> ProfileDetails:
        return ProfileDetails(self.profile)

    @property
    def lacks_blocks(self) -> bool:
        return self.is_tasks and self._details.task_scope.cleaned.lacks_blocks

    def first_sheet(self) -> str:
        if self.is_tasks:
            return library.first_sheet(self._details.task_scope)
        measures = self.profile.tables[self.name].select_dtypes(float).columns[:1]
        return "\n".join(["rows = COUNT()", *(f"largest = MAX({_word(n)})" for n in measures)])

    def groupings(self) -> tuple[str, ...]:
        """Those of a named table. The editor has its own for the tasks."""
        return () if self.is_tasks else tuple(self._keys())

    def completions(self) -> list[dict[str, str]]:
        if self.is_tasks:
            return library.completions(self._details.task_scope)
        meanings = stored(self._details.recording, self.name).about.meanings
        return [
            {
                "word": _word(name),
                "kind": "column",
                "unit": "",
                "meaning": tr(meanings.get(name, "")),
            }
            for name in map(str, self.profile.tables[self.name])
        ] + function_completions()

    def metrics(self) -> list[dict[str, str]]:
        if self.is_tasks:
            return library.metrics(self._details.task_scope)
        formulas = stored(self._details.recording, self.name).about.formulas
        return library.of_table(formulas, self._details.scope(self.name))

    def subject(self) -> Subject:
        if self.is_tasks:
            return self._tasks_subject()
        keys = {name: column.array for name, column in self._keys().items()}
        return Subject(
            noun=stored(self._details.recording, self.name).about.row,
            table=f'profile.tables["{self.name}"]',
            origin=tr("the table {name}", name=self.name),
            shown=keys,
            exported=lambda rows: {name: column[rows] for name, column in keys.items()},
        )

    def _keys(self) -> dict[str, "pd.Series[str]"]:
        frame = self.profile.tables[self.name]
        keys = stored(self._details.recording, self.name).about.keys
        return {name: frame[name] for name in keys if name in frame}

    def _tasks_subject(self) -> Subject:
        cleaned = self._details.task_scope.cleaned
        detail = "input_shapes" if cleaned.table.timed is None else "core_type"
        return Subject(
            noun=cleaned.table.row,
            table="profile.tasks",
            origin=tr(_DATA[cleaned.table.origin]),
            shown={name: cleaned.column(name) for name in ("name", detail, "duration_us")},
            exported=lambda rows: {
                name: for_users(column[rows], integer=name != "duration_us")
                for name, column in labelling({n: cleaned.column(n) for n in _EXPORTED}).items()
            },
            said=(SYNTHETIC, tr(SYNTHETIC)),
        )


def _word(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
