"""Schedule puzzles: be right first, then fast."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ascend_nb import schedule
from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.schedule import Schedule
from ascend_nb.schedule.api import TIE, can_search, details, with_job

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRIALS = 3
_TOO_COARSE = 0.25  # the points for a right schedule that misses its error budget
_ROUNDINGS = 64  # a result that is further off than this many is wrong, not imprecise
_HINTS = {
    "missing barrier": "needs_barrier",
    "mask is left set": "needs_mask_all",
    "cannot encode repeat": "needs_fewer_repeats",
    "overrun": "needs_room",
}


class Puzzle(Exercise):
    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = self._entry["job"] | self._drawn()
        return {"valid_columns": settings["columns"], "scalar": 1} | settings

    @cached_property
    def _vendor(self) -> Schedule:
        settings = self._settings
        shape, valid = (
            (settings["rows"], settings["columns"]),
            (settings["rows"], settings["valid_columns"]),
        )
        return schedule.plan(
            settings["op"], shape, settings["dtype"], valid, scalar=settings["scalar"]
        )

    @cached_property
    def _best(self) -> int:
        """The search's cycles where it applies. Elsewhere the best known are on record."""
        vendor = self._vendor
        if can_search(details(vendor).job):
            return schedule.search(vendor.op, vendor.shape, vendor.dtype, vendor.valid).cycles()
        return int(self._entry.get("best_by_rows", {}).get(str(vendor.shape[0]), vendor.cycles()))

    @property
    def _budget(self) -> int:
        return int(self._best * TIE)

    @property
    def _figures(self) -> dict[str, object]:
        return self._settings

    @property
    def task(self) -> str:
        vendor, settings = self._vendor, self._settings
        line = "{op} {rows}x{columns} {dtype}".format(**settings)
        line += " --valid {rows}x{valid_columns}".format(**settings) * (
            vendor.valid != vendor.shape
        )
        line += f" --scalar {settings['scalar']}" * (settings["scalar"] != 1)
        cycles = {"vendor": vendor.cycles(), "best": self._best, "budget": self._budget}
        return f"{super().task}\n\n{self._say('budget', line=line, **cycles)}"

    @property
    def data(self) -> Any:
        return self._inputs(0)[0]

    def _inputs(self, trial: int) -> list[Any]:
        """Positive values, so that a relative error means something."""
        job, random = details(self._vendor).job, self._random(trial + 1)
        return [random.uniform(0.1, 1, job.valid).astype(job.numpy) for _ in job.inputs]

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons.pictures import job

        vendor = self._vendor
        job(ax, vendor.op, vendor.shape, vendor.valid, details(vendor).job.block)

    def _check(self, answer: Any) -> Score:
        text = self._text(answer)
        own = schedule.parse(text, like=self._vendor)
        if any("end of tmp" in each for each in own.problems):  # the lesson puts no limit on tmp
            own = schedule.parse(text, like=with_job(self._vendor, tmp_tile=None))
        runs = [own.run(*self._inputs(trial)) for trial in range(_TRIALS)]
        tolerance = _ROUNDINGS * float(np.finfo(details(own).job.numpy).eps)
        wrong = next(filter(None, (self._first_past(run, tolerance) for run in runs)), "")
        if wrong or own.problems:
            problem = next(iter(own.problems), "")
            hints = [self._say(key) for words, key in _HINTS.items() if words in problem]
            said = [wrong, problem and self._say("problem", problem=problem)]
            return Score(0, self._say("space").join(filter(None, said)), "".join(hints[:1]))
        cycles = {"yours": own.cycles(), "vendor": self._vendor.cycles(), "best": self._best}
        if most := self._settings.get("error_percent"):
            worst = max(runs, key=lambda run: run.relative_error)
            if place := self._first_past(worst, most / 100):
                error = f"{100 * worst.relative_error:.2f}"
                said = [place, self._say("imprecise", error=error, most=most)]
                return Score(_TOO_COARSE, self._say("space").join(said), cycles=cycles)
        key = "too_slow" if own.cycles() > self._budget else "fast_enough"
        key = "record" if own.cycles() < self._best else key
        points = min(self._budget / own.cycles(), 1)
        return Score(points, self._say(key, budget=self._budget), cycles=cycles)

    def _first_past(self, run: schedule.Run, tolerance: float) -> str:
        shape = details(self._vendor).job.output_shape
        given, expected = run.output.astype(float).reshape(shape), run.expected.reshape(shape)
        wrong = np.argwhere(~np.isclose(given, expected, rtol=tolerance, atol=0))
        if not len(wrong):
            return ""
        row, column = wrong[0]
        got, wanted = (f"{each[row, column]:.6g}" for each in (given, expected))
        return self._say("element_wrong", place=f"dst[{row}, {column}]", got=got, expected=wanted)
