"""Exercises whose answer is a formula. NumPy and pandas say what it should give."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ascend_nb import formula
from ascend_nb.common.keyboard import half_width
from ascend_nb.errors import listing
from ascend_nb.lessons import tables
from ascend_nb.lessons.exercise import Exercise, Score
from ascend_nb.locale import marked, tr

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRIALS = 4  # the table that the student sees, then others
_FLOAT16_MAX = 65504
_GROUP = "`group`"  # no formula can spell this, so no answer can redefine the key
_TIME, _SHARE = {"ns": 1e-3, "ms": 1e3, "s": 1e6}, {"%": 0.01}


@dataclass(frozen=True)
class Question:
    """``expected`` gives a value for each row or, with ``by``, for each group. A ``by`` of ()
    makes the whole table one group. ``units`` are the other units in which an answer may say that
    it is, each with its size in the task's unit. ``unlisted`` are columns that the task does not
    list, but that the lesson's own formulas use.
    """

    table: Callable[[np.random.Generator], pd.DataFrame]
    expected: Callable[[Any], Any]
    by: tuple[str, ...] | None = None
    units: dict[str, float] = field(default_factory=dict)
    unlisted: tuple[str, ...] = ()


class Reading(NamedTuple):
    """A way to take an answer: which definition, in what unit, and by whose rule for gaps.

    In the msprof dialect each aggregate skips only its own missing values, as in pandas and SQL.
    """

    name: str
    scale: float
    dialect: str


def _peak(t: Any) -> Any:
    return 2 * 16**3 * t.ai_cores * t.clock_mhz / 1e6


def _bits(t: Any) -> Any:
    return 256 * -(-t["columns"] * t.item_bytes // 32) * t.rows * t.buffers


def _compute_share(t: Any) -> Any:
    return t.duration_us[t.core_type != tables.COMMUNICATION].sum() / t.duration_us.sum()


def _idle(t: Any) -> Any:
    return (t.start_us.shift(-1) - t.start_us - t.duration_us).sum()


def _exposed(t: Any) -> Any:
    return t.end_us - t.compute_end_us.clip(t.start_us, t.end_us)


def _results(random: np.random.Generator) -> pd.DataFrame:
    """Statistics of float16 tensors. The negative end is the larger in half of them."""
    peaks, signs = 10 ** random.uniform(0.5, 4.7, 8), random.permutation([1, -1] * 4)
    ends = np.array([peaks * signs, -peaks * signs * random.uniform(0.2, 0.8, 8)]).round(1)
    return pd.DataFrame({"max_value": ends.max(axis=0), "min_value": ends.min(axis=0)})


QUESTIONS = {
    "mean-time": Question(tables.tasks, lambda t: t.duration_us.mean(), ("type",), _TIME),
    "peak": Question(tables.chips, _peak),
    "ridge": Question(tables.chips, lambda t: _peak(t) / t.hbm_bw_tb_s),
    "tile-bits": Question(tables.tiles, _bits),
    "compute-share": Question(tables.tasks, _compute_share, ("step",), _SHARE),
    "idle-time": Question(tables.tasks, _idle, ("step",), _TIME),
    "slack": Question(tables.pipes, lambda t: 1 - t.max(axis=1), units=_SHARE),
    "cube-mean": Question(
        tables.tasks, lambda t: t.aic_mac_ratio[t.aic_total_cycles > 0].mean(), (), _SHARE
    ),
    "weighted-mean": Question(
        tables.tasks,
        lambda t: np.average(t.aic_mac_ratio, weights=t.aic_total_cycles),
        (),
        _SHARE,
        ("aicore_time", "aic_mac_time"),
    ),
    "mfu": Question(
        tables.matmuls,
        lambda t: 2 * t.m * t.k * t.n / (t.duration_us * t.peak_tflops * 1e6),
        units=_SHARE,
    ),
    "intensity": Question(tables.matmuls, lambda t: 1 / (1 / t.m + 1 / t.k + 1 / t.n)),
    "roof": Question(
        tables.matmuls, lambda t: np.minimum(t.peak_tflops, t.intensity * t.hbm_bw_tb_s)
    ),
    "rank-gap": Question(tables.ranks, lambda t: t.total_us.sum() - t.baseline_us.sum(), (), _TIME),
    "host-part": Question(
        tables.launches, lambda t: (t.launch_us - t.previous_end_us).clip(lower=0), units=_TIME
    ),
    "exposed": Question(tables.collectives, _exposed, units=_TIME),
    "headroom": Question(_results, lambda t: _FLOAT16_MAX / t.abs().max(axis=1)),
}


class FormulaExercise(Exercise):
    @property
    def data(self) -> pd.DataFrame:
        return self._table(0)[list(self._entry["columns"])]

    def _table(self, trial: int) -> pd.DataFrame:
        return QUESTIONS[self.name].table(self._random(trial))

    def _remarks(self) -> list[str]:
        columns = listing(f"`{name}`" for name in self._entry["columns"])
        return [
            tr(
                'The columns of `course["{name}"].data` (synthetic): {columns}.',
                name=self.name,
                columns=columns,
            )
        ]

    def _draw(self, ax: "Axes") -> None:
        from ascend_nb.lessons import pictures

        options = dict(self._entry["picture"])
        draw = getattr(pictures, options.pop("kind"))
        draw(ax, *[self._table(0)] * (draw in pictures.OF_A_TABLE), **options)

    def _check(self, answer: Any) -> Score:
        """The best of the answer's fair readings, or else what is wrong with the plainest."""
        text = self._text(answer)
        scores = [self._check_as(text, reading) for reading in self._readings(text)]
        return next(filter(None, scores), scores[0])

    def _readings(self, text: str) -> Iterator[Reading]:
        result = self._evaluate(text, self._table(0), "default")
        names = list(result.coverage["name"])
        asked = re.findall(r"(\w+) = \.\.\.", self._entry["blank"])[-1]
        for name in dict.fromkeys([names[-1], *(n for n in names if n.casefold() == asked)]):
            unit = half_width(result.units.get(name, ""))
            for scale in dict.fromkeys([QUESTIONS[self.name].units.get(unit, 1), 1]):
                yield Reading(name, scale, "default")
                if self.data.isna().any(axis=None):
                    yield Reading(name, scale, "msprof")

    def _evaluate(self, text: str, table: pd.DataFrame, dialect: str) -> formula.Result:
        question = QUESTIONS[self.name]
        columns = {name: table[name] for name in (*self._entry["columns"], *question.unlisted)}
        keys = {_GROUP: table[question.by[0]]} if question.by else {}
        return formula.evaluate(text, columns | keys, by=list(keys), dialect=dialect)

    def _check_as(self, text: str, reading: Reading) -> Score:
        checked, by = 0, QUESTIONS[self.name].by
        for trial in range(_TRIALS):
            table = self._table(trial)
            places, expected = self._expected(table)
            result = self._evaluate(text, table, reading.dialect)
            is_per_row = reading.name in result.per_task
            if is_per_row and by is not None:
                return Score(
                    0,
                    tr(
                        "It gives a value for each row. Put every column inside an aggregate, "
                        "such as SUM or MEAN."
                    ),
                )
            given = (result.per_task if is_per_row else result.per_group)[reading.name]
            values = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
            with np.errstate(all="ignore"):
                values = np.broadcast_to(values * reading.scale, expected.shape)
                if not (right := np.isclose(values, expected, rtol=1e-4, atol=0)).all():
                    return self._wrong(places, values, expected, right, trial)
            checked += len(expected)
        words = [
            tr(
                "All {values} values are right, on {tables} random tables.",
                values=checked,
                tables=_TRIALS,
            )
        ]
        words += [
            tr(
                "Here each sum skips its own missing values, as in pandas. In the editor, the"
                " aggregates of one line use only the rows where all of them have a value. So"
                " give each sum a line of its own there."
            )
        ] * (reading.dialect == "msprof")
        return Score(1, " ".join(words))

    def _expected(self, table: pd.DataFrame) -> tuple[list[Any], Any]:
        """The rows' numbers or the groups' keys, in order, and the values that they should have."""
        question = QUESTIONS[self.name]
        if question.by is None:
            return list(table.index), np.asarray(question.expected(table), float)
        groups = list(table.groupby(question.by[0])) if question.by else [("", table)]
        return [key for key, _ in groups], np.array([question.expected(part) for _, part in groups])

    def _wrong(self, places: list[Any], given: Any, expected: Any, right: Any, trial: int) -> Score:
        at, by = int(np.argmin(right)), QUESTIONS[self.name].by
        got = tr("a missing value") if np.isnan(given[at]) else f"{given[at]:,.7g}"
        values = {"key": places[at], "got": got, "expected": f"{expected[at]:,.7g}"}
        words = [tr("It is right on your table, but not on another one.")] * bool(trial)
        if by is None:
            words.append(tr("For row {key} it gives {got}, but should give {expected}.", **values))
        elif by:
            message = marked("For {column} {key} it gives {got}, but should give {expected}.")
            words.append(tr(message, column=by[0], **values))
        else:
            words.append(
                tr("For the whole table it gives {got}, but should give {expected}.", **values)
            )
        factors = given / expected
        if len(factors) > 1 and factors[0] > 0 and np.allclose(factors, factors[0], 1e-6, 0):
            words.append(
                tr("Every value is {factor} times what it should be.", factor=f"{factors[0]:.6g}")
            )
        return Score(0, " ".join(words))
