"""The regression check: a run's step and its three parts, against a baseline."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ascend_nb.common.files import PathLike, as_path
from ascend_nb.common.html import page, tagged
from ascend_nb.common.numbers import share_text, signed, time_text
from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr, trc, trn
from ascend_nb.profile.analysis.runs.baseline import MOST_ROWS, Baseline, check_alike, chip_of
from ascend_nb.profile.analysis.runs.changes import aligned, changes, in_equal_steps, unequal_steps
from ascend_nb.profile.analysis.runs.mean_step import PARTS, MeanStep
from ascend_nb.profile.analysis.tables import checked_tolerance
from ascend_nb.profile.profile import Profile, load

Run = Profile | PathLike
FLOOR = 0.005
"""A part that is slower by less than this share of the step does not regress."""
_DEVIATIONS = {2: 7.7, 3: 3.4}
"""For few runs: the one-sided 95% prediction limit, t * sqrt(1 + 1 / n). More runs get 3."""
_ROWS_SHOWN = 5
_ONE_RUN = marked(
    "The baseline is one run, so the noise between runs is unknown, and a failure may be noise. "
    "Make the baseline from three or more runs."
)
_NO_CHIP = marked(
    "At least one side records no chip, so it was not checked that the chips are the same."
)


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """The outcome of ``check``. It is true if nothing regressed.

    ``frame`` has a row for the step and for each part, and ``changes`` has the rows behind them.
    """

    frame: pd.DataFrame
    changes: pd.DataFrame
    notes: list[str]

    @property
    def ok(self) -> bool:
        """Whether neither the step nor any of its parts regressed."""
        return not self.frame["regressed"].any()

    def __bool__(self) -> bool:
        return self.ok

    @property
    def causes(self) -> pd.DataFrame:
        """The rows that grew most in each part that regressed, or in all if only the step did."""
        failed = set(self.frame["part"][self.frame["regressed"]])
        rows = self.changes[self.changes["part"].isin(PARTS if failed == {"step"} else failed)]
        return rows[rows["delta_us"] > 1e-3].groupby("part").head(_ROWS_SHOWN)

    def to_json(self) -> str:
        """``ok``, the rows of ``frame`` as "parts", the rows of ``causes``, and the notes."""
        tables = {"parts": self.frame, "causes": self.causes}
        rows = {name: json.loads(own.to_json(orient="records")) for name, own in tables.items()}
        return json.dumps({"format": 1, "ok": self.ok, **rows, "notes": self.notes}, indent=1)

    def __repr__(self) -> str:
        failed = listing(map(tr, self.frame["part"][self.frame["regressed"]]))
        head = (
            tr("PASS. Nothing regressed.")
            if self.ok
            else tr("FAIL. These regressed: {parts}.", parts=failed)
        )
        outcome = np.where(self.frame["regressed"], tr("REGRESSED"), trc("check", "ok"))
        allowed = self.frame["allowed_us"].map(signed)
        judged = {trc("check", "allowed"): allowed, trc("check", "outcome"): outcome}
        lines = [head, "", _text(self.frame, judged)]
        if len(causes := self.causes):
            what = {trc("check", "what"): causes["what"].str[:100]}
            lines += ["", tr("The rows that grew most:"), _text(causes, what)]
        return "\n".join([*lines, "", *self.notes])

    def _repr_html_(self) -> str:
        return page(tagged("pre", repr(self)))


def _text(rows: pd.DataFrame, last: Mapping[str, object]) -> str:
    columns = {
        trc("check", "part"): rows["part"].map(tr),
        trc("check", "this run"): rows["step_us"].map(time_text),
        trc("check", "baseline"): rows["baseline_us"].map(time_text),
        trc("check", "change"): rows["delta_us"].map(signed),
    }
    with pd.option_context("display.unicode.east_asian_width", True):
        return pd.DataFrame({**columns, **last}).to_string(index=False)


def _profile(run: Run) -> Profile:
    return run if isinstance(run, Profile) else load(run)


def baseline_of(given: Run | Iterable[Run]) -> Baseline:
    is_one = isinstance(given, Profile | str | os.PathLike) or not isinstance(given, Iterable)
    runs: list[Run] = [given] if is_one else list(given)  # type: ignore[list-item, arg-type]
    if len(runs) == 1 and not isinstance(runs[0], Profile) and _is_a_file(runs[0]):
        return Baseline.read(as_path(runs[0]))
    return Baseline.of(map(_profile, runs))


def _is_a_file(given: PathLike) -> bool:
    """Whether it is meant as a baseline file. The profiler's own JSON files have known names."""
    name = as_path(given).name.lower()
    return name.endswith(".json") and not name.startswith(("trace_view", "msprof_"))


@clocked
def save_baseline(runs: Run | Iterable[Run], path: PathLike) -> None:
    """Write a small JSON file for ``check``, from one or more runs of the same job."""
    if not _is_a_file(path):
        raise AscendError(
            tr(
                "A baseline is JSON, so give it a name such as baseline.json, not {path}.",
                path=path,
            )
        )
    baseline_of(runs).save(as_path(path))


def _judged(now: MeanStep, runs: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    known = [part for part in PARTS if not math.isnan(now.parts[part])]
    runs = runs[known].assign(step=runs[known].sum(axis=1)).reindex(columns=["step", *PARTS])
    frame = pd.DataFrame(
        {"step_us": pd.Series({"step": now.span_us} | now.parts), "baseline_us": runs.mean()}
    )
    frame["delta_us"] = frame["step_us"] - frame["baseline_us"]
    frame["noise_us"] = _DEVIATIONS.get(len(runs), 3) * runs.std()
    least = np.maximum(tolerance * frame["baseline_us"], FLOOR * runs["step"].mean())
    frame["allowed_us"] = np.maximum(least, frame["noise_us"].fillna(0))
    frame["regressed"] = frame["delta_us"] > frame["allowed_us"]
    return frame.rename_axis("part").reset_index()


def _cautions(frame: pd.DataFrame, runs: int, tolerance: float) -> Iterator[str]:
    yield trn(
        "The baseline is the mean of {n:,} run. A part may slow down by the largest of these: "
        "{tolerance} of its time, the noise between the baseline's runs, and {floor} of the step.",
        "The baseline is the mean of {n:,} runs. A part may slow down by the largest of these: "
        "{tolerance} of its time, the noise between the baseline's runs, and {floor} of the step.",
        runs,
        tolerance=share_text(tolerance),
        floor=share_text(FLOOR),
    )
    if runs == 1:
        yield tr(_ONE_RUN)
    for row in frame[frame["noise_us"] > 2 * tolerance * frame["baseline_us"][0]].itertuples():
        yield tr(
            "The baseline's runs differ so much in {part} time that a regression of up to {time} "
            "passes there.",
            part=tr(str(row.part)),
            time=time_text(frame["noise_us"][row.Index]),
        )


def _notes_on_length(now: MeanStep, before: MeanStep) -> list[str]:
    if not (now.steps and before.steps) or now.steps == before.steps:
        return []
    if not (now if now.steps > before.steps else before).between_us:
        return []
    derived = tr("So the longer run's idle time is derived for a capture as short as the other.")
    lengths = f"{unequal_steps(now.steps, before.steps)} {derived}"
    single = tr("With a single step, the time between steps is not judged. Capture two or more.")
    return [lengths, *[single] * (1 in (now.steps, before.steps))]


def _as_listed(now: MeanStep, before: MeanStep) -> MeanStep:
    """A file lists only the largest kernels, so a small one that it lacks need not be new."""
    if len(listed := before.rows["compute"]) != MOST_ROWS:
        return now
    own = now.rows["compute"]
    is_kept = own["input_shapes"].isin(listed["input_shapes"]) & own["type"].isin(listed["type"])
    return replace(
        now, rows=now.rows | {"compute": own[is_kept | (own["us"] > listed["us"].min())]}
    )


@clocked
def check(profile: Run, baseline: Run | Iterable[Run], tolerance: float = 0.05) -> Verdict:
    """Judge a run's mean step, and its compute, communication and idle time, against a baseline.

    ``baseline`` is a profile, a path, a list of them, or a baseline file. A part regresses if it
    slows down by more than all of these: ``tolerance``, the noise between the baseline's runs, and
    0.5% of the step. A baseline from another chip or workload is refused.
    """
    checked_tolerance(tolerance)
    expected, run = baseline_of(baseline), _profile(profile)
    step, chip = run._mean_step(), chip_of(run)
    check_alike(step, chip, expected)
    now, before = in_equal_steps(step, expected.mean)
    runs = pd.DataFrame(expected.runs) / (1 if expected.mean.steps else before.steps or 1)
    on_length, idle_us = _notes_on_length(now, before), before.parts["idle"]
    now, before = now.as_captured_for(before.steps), before.as_captured_for(now.steps)
    runs["idle"] += before.parts["idle"] - idle_us
    if math.isnan(now.parts["idle"]) and not math.isnan(before.parts["idle"]):
        raise AscendError(
            tr(
                "This run's idle time is unknown, because its table lacks tasks or start times. "
                "Check the whole capture."
            )
        )
    frame = _judged(aligned([now, before])[0], runs, tolerance)
    rows = changes(_as_listed(now, before), before)
    notes = [
        *_cautions(frame, len(runs), tolerance),
        *[tr(_NO_CHIP)] * (not (chip and expected.chip)),
    ]
    return Verdict(frame, rows, [*notes, *on_length, *rows.notes[1:-1]])
