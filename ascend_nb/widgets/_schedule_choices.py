"""The schedules that the visualizer can show for one job."""

from dataclasses import dataclass, field, replace

from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError
from ascend_nb.schedule import Schedule, parse, search
from ascend_nb.schedule.api import FOUND, Job, planned

VENDOR, GENERIC, SEARCHED = "The vendor's", "The vendor's for a run-time shape", "Found by search"
OWN, GIVEN = "Your own", "The one you passed"
KINDS = (VENDOR, GENERIC, SEARCHED, OWN)


def checked(given: object) -> Schedule:
    if not isinstance(given, Schedule):
        raise AscendError(f"Expected a Schedule, as from anb.schedule.plan, but got {given!r:.60}.")
    return given


def kind_of(schedule: Schedule) -> str:
    return OWN if schedule._typed else SEARCHED if schedule.path == FOUND else VENDOR


def on_chip(schedule: Schedule, chip: Chip | None) -> Schedule:
    job = schedule._job
    return schedule if job.chip == chip else replace(schedule, _job=replace(job, chip=chip))


@dataclass
class Choices:
    """Each kind of schedule is made when it is first asked for."""

    job: Job
    made: dict[str, Schedule] = field(default_factory=dict)

    def get(self, kind: str, text: str) -> Schedule:
        if kind not in self.made or (kind == OWN and self.made[OWN]._typed != text):
            self.made[kind] = self._make(kind, text)
        return self.made[kind]

    def take(self, schedule: Schedule) -> str:
        """Keep a schedule that the user passed, and say which kind it is listed as."""
        kind = kind_of(schedule)
        is_ours = kind != OWN and replace(schedule._job, tmp_tile=None) == replace(
            self.job, tmp_tile=None
        )
        kind = kind if is_ours and self.made.get(kind, schedule) == schedule else GIVEN
        self.made[kind] = schedule
        return kind

    def _make(self, kind: str, text: str) -> Schedule:
        job = self.job
        if kind == OWN:
            return parse(text, like=self.get(VENDOR, text))
        if kind == SEARCHED:
            return search(job.op, job.shape, job.dtype, job.valid, job.chip)
        return planned(replace(job, static_valid=False, tmp_tile=None) if kind == GENERIC else job)

    def for_chip(self, chip: Chip | None) -> "Choices":
        """The search is left to run again, because it plans for the size of the buffer."""
        kept = {kind: on_chip(each, chip) for kind, each in self.made.items() if kind != SEARCHED}
        return Choices(replace(self.job, chip=chip), kept)
