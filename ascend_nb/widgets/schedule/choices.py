"""The schedules that the visualizer can show for one job."""

from dataclasses import dataclass, field, replace

from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.schedule import Schedule, parse, search
from ascend_nb.schedule.api import (
    FOUND,
    Job,
    against,
    can_search,
    details,
    edited,
    planned,
    with_job,
)

VENDOR, GENERIC = marked("The vendor's"), marked("The vendor's for a run-time shape")
SEARCHED, OWN, PASSED = marked("Found by search"), marked("Your own"), marked("The one you passed")
KINDS = (VENDOR, GENERIC, SEARCHED, OWN)


def checked(given: object) -> Schedule:
    if not isinstance(given, Schedule):
        raise AscendError(
            tr(
                "Expected a Schedule, as from anb.schedule.plan, but got {given!r:.60}.",
                given=given,
            )
        )
    return given


def kind_of(schedule: Schedule) -> str:
    if details(schedule).typed or details(schedule).is_program:
        return OWN
    return SEARCHED if schedule.path == FOUND else VENDOR


@dataclass
class Choices:
    """Each kind of schedule is made when it is first asked for."""

    job: Job
    made: dict[str, Schedule] = field(default_factory=dict)

    @property
    def kinds(self) -> list[str]:
        """Those that this job has."""
        return [kind for kind in KINDS if kind != SEARCHED or can_search(self.job)]

    def get(self, kind: str, text: str) -> Schedule:
        if kind not in self.made or (kind == OWN and details(self.made[OWN]).typed != text):
            self.made[kind] = self._make(kind, text)
        return self.made[kind]

    def take(self, schedule: Schedule) -> str:
        """Keep a schedule that the user passed, and say which kind it is listed as."""
        kind = kind_of(schedule)
        is_ours = kind != OWN and replace(details(schedule).job, tmp_tile=None) == replace(
            self.job, tmp_tile=None
        )
        kind = kind if is_ours and self.made.get(kind, schedule) == schedule else PASSED
        self.made[kind] = schedule
        return kind

    def _make(self, kind: str, text: str) -> Schedule:
        job = self.job
        if kind == OWN:
            return parse(text, like=self.get(VENDOR, text))
        if kind == SEARCHED:
            return search(job.op, job.shape, job.dtype, job.valid, job.chip)
        return planned(replace(job, static_valid=False, tmp_tile=None) if kind == GENERIC else job)

    def scored(self, shown: list[Schedule | None]) -> list[Schedule | None]:
        """The baseline is the vendor's schedule that is shown, or else the default one."""
        drawn = (each for each in shown if each and each.vendor is each)
        vendor = next(drawn, None) or self.get(VENDOR, "")
        return [each and against(each, vendor) for each in shown]

    def for_chip(self, chip: Chip | None) -> "Choices":
        """The search has to run again, because it depends on the size of the buffer."""
        kept = {
            kind: with_job(each, chip=chip) for kind, each in self.made.items() if kind != SEARCHED
        }
        return type(self)(replace(self.job, chip=chip), kept)


class ProgramChoices(Choices):
    """Ascend C on the user's own tensors, or a replay. There is no job to plan another for."""

    @property
    def kinds(self) -> list[str]:
        return [OWN]

    def _make(self, kind: str, text: str) -> Schedule:
        return edited(self.made[OWN], text)

    def scored(self, shown: list[Schedule | None]) -> list[Schedule | None]:
        return shown
