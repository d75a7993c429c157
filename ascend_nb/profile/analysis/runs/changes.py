"""The whole difference between two runs' mean steps, in rows that add up to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import bytes_text, signed, time_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.analysis.kernel.kernels import KERNEL
from ascend_nb.profile.analysis.runs.mean_step import (
    NAMED_KERNEL,
    PARTS,
    MeanStep,
    StepTimes,
    grouped,
    keys_of,
    step_variances,
)
from ascend_nb.profile.analysis.tables import Noted, noted

DEVIATIONS = 3
"""A difference of up to so many standard deviations is noise."""
_COLUMNS = ["part", "what", "step_us", "baseline_us", "delta_us", "noise_us", "within_noise"]
_REST = {
    "compute": marked("Other kernels, minus the time in which kernels overlap"),
    "communication": marked("Other communication, minus the time in which collectives overlap"),
    "idle": marked("Other idle time"),
}
_UNKNOWN = "unknown"
_BY_NAME = marked("The runs were captured at different levels, so kernels are matched by name.")
_NO_CAUSES = marked("Only one run has host data, so idle time is not split by its cause.")
_NO_IDLE = marked("Idle time is unknown in at least one run, so it is left out of both.")
_NO_MARKS = marked("Neither run marks its steps, so each whole capture counts as one step.")
_OF_A_STEP = marked("A mean step takes {now} here and {before} in the baseline: {change}.")
_OF_A_CAPTURE = marked("The whole capture takes {now} here and {before} in the baseline: {change}.")
_OF_THE_PARTS = marked(
    "Compute changed by {compute}, communication by {communication} and idle time by {idle}."
)
_OF_TWO_PARTS = marked(
    "Compute changed by {compute}, communication by {communication} and idle time by an unknown "
    "amount."
)
_NOISE = marked(
    "The noise of a row is {n} standard deviations, from repeated steps or else from "
    "repeated calls. It is unknown where nothing repeats, and separate runs can differ by more."
)


def _is_recorded(rows: pd.DataFrame, key: str) -> bool:
    return key in rows and not rows[key].isin(["", _UNKNOWN]).all()


def kernel_keys(tables: Sequence[pd.DataFrame]) -> list[str]:
    """The best keys that all runs have. At level 0 there are no shapes, and a type is a name."""
    if all(_is_recorded(rows, "input_shapes") for rows in tables):
        return list(KERNEL)
    has_types = {"name" not in rows or (rows["type"] != rows["name"]).any() for rows in tables}
    return ["name"] if len(has_types) > 1 and all("name" in rows for rows in tables) else ["type"]


def _with_our_groups(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """A group gets a new id in each run. Unmatched groups pair up in their order of use."""
    own, other = (dict.fromkeys(rows["group"]) for rows in (ours, theirs))
    pairs = zip(
        [g for g in other if g not in own], [g for g in own if g not in other], strict=False
    )
    return theirs.assign(group=theirs["group"].replace(dict(pairs)))


def aligned(runs: Sequence[MeanStep], *, keep_names: bool = False) -> list[MeanStep]:
    """The runs, with rows under the keys that all of them record."""
    compute, talk, idle = ([run.rows[part] for run in runs] for part in PARTS)
    keys, notes = keys_of(compute[0]), []
    if keys == list(NAMED_KERNEL):
        keys = kernel_keys(compute)
        notes += [tr(_BY_NAME)] * (keys == ["name"])
        if keep_names:
            keys = [key for key in NAMED_KERNEL if key in (*keys, "name")]
    for key in keys:
        if len({_is_recorded(rows, key) for rows in compute if len(rows)}) > 1:
            notes.append(tr("Only one run records {key}, so few kernels can match.", key=key))
    if len({_is_recorded(rows, "cause") for rows in idle if len(rows)}) > 1:
        notes.append(tr(_NO_CAUSES))
        idle = [rows.assign(**dict.fromkeys(keys_of(rows), "")) for rows in idle]
    talk = [_with_our_groups(talk[0], rows) for rows in talk]
    if any(np.isnan(run.parts["idle"]) for run in runs):
        notes.append(tr(_NO_IDLE))
        runs = [replace(run, parts=run.parts | {"idle": np.nan}) for run in runs]
    return [
        replace(
            run,
            rows={
                "compute": grouped(compute[at], keys),
                "communication": grouped(talk[at], keys_of(talk[at])),
                "idle": grouped(idle[at], keys_of(idle[at])),
            },
            notes=(*notes, *run.notes),
        )
        for at, run in enumerate(runs)
    ]


def matched(now: MeanStep, before: MeanStep, part: str) -> pd.DataFrame:
    """The rows of two aligned runs side by side. The baseline's columns end in _before."""
    ours, theirs = (run.rows[part] for run in (now, before))
    keys = dict.fromkeys(keys_of(ours), object)
    both = ours.astype(keys).merge(theirs.astype(keys), "outer", [*keys], suffixes=("", "_before"))
    return both.fillna(0.0)


def _times_the_calls(now: MeanStep, before: MeanStep) -> float | None:
    """How many times as often one run calls the kernels, if nearly all of them agree."""
    ours, theirs = aligned([now, before])
    both = matched(ours, theirs, "compute").query("calls > 0 and calls_before > 0")
    ratios = both["calls"] / both["calls_before"]
    agree = len(ratios) and np.isclose(ratios, ratios.median(), rtol=0.01).mean() >= 0.8
    return float(ratios.median()) if agree else None


def unequal_captures(now: MeanStep, before: MeanStep) -> str | None:
    """A warning, if neither run marks its steps and one seems to hold more of them."""
    ratio = None if now.steps or before.steps else _times_the_calls(now, before)
    if ratio is None or abs(ratio - 1) <= 0.01:
        return None
    return tr(
        "This run calls its kernels {ratio:.3g} times as often as the baseline. If it holds "
        "a different number of steps, the comparison is not fair.",
        ratio=ratio,
    )


def in_equal_steps(now: MeanStep, before: MeanStep) -> tuple[MeanStep, MeanStep]:
    """Where one run has no step marks, the calls of its kernels tell how many steps it holds."""
    if now.steps and before.steps:
        return now, before
    if not (now.steps or before.steps):
        said = filter(None, [tr(_NO_MARKS), unequal_captures(now, before)])
        return replace(now, notes=(*said, *now.notes)), before
    marked, whole = (now, before) if now.steps else (before, now)
    ratio = _times_the_calls(whole, marked) or 0.0
    if round(ratio) < 1 or abs(ratio / round(ratio) - 1) > 0.01:
        raise AscendError(
            tr(
                "Only one run marks its steps, and the other's kernel calls do not tell how many "
                "steps it holds. Capture both with step marks, or compare the kernels' totals."
            )
        )
    note = trn(
        "One run has no step marks. It counts as {n:,} step, from its numbers of kernel calls.",
        "One run has no step marks. It counts as {n:,} steps, from its numbers of kernel calls.",
        round(ratio),
    )
    whole = replace(whole.split(round(ratio)), notes=(note, *whole.notes))
    whole = replace(whole, between_us=marked.between_us)  # its own cannot be told without marks
    return (marked, whole) if now.steps else (whole, marked)


def _what(part: str, keys: pd.DataFrame) -> list[str]:
    rows = keys.to_numpy().tolist()
    if part == "communication":
        return [
            tr("{type}, group {group}", type=kind, group=group) if group else kind
            for kind, group in rows
        ]
    if part == "idle":
        rows = [[tr(cause), *others] for cause, *others in rows]
    unknown = tr(_UNKNOWN) if part == "idle" else tr("not recorded")
    return [" ".join(filter(None, row)) or unknown for row in rows]


def _part(now: MeanStep, before: MeanStep, part: str) -> pd.DataFrame:
    both = matched(now, before, part)
    keys = both[keys_of(now.rows[part])]
    ours, theirs = (both[name].replace(np.inf, np.nan) for name in ("variance", "variance_before"))
    is_shared = (both["calls"] > 0) & (both["calls_before"] > 0)
    noise = DEVIATIONS * np.sqrt(ours.fillna(theirs) + theirs.fillna(ours)).where(is_shared)
    rows = keys.where(keys != "").assign(
        what=_what(part, keys),
        step_us=both["us"],
        baseline_us=both["us_before"],
        noise_us=noise,
        status=np.select([is_shared, both["calls"] > 0], ["both", "new"], "gone"),
        calls=both["calls"],
        baseline_calls=both["calls_before"],
    )
    rest = now.parts[part] - both["us"].sum(), before.parts[part] - both["us_before"].sum()
    if max(map(abs, rest)) > 1e-4:
        last = pd.DataFrame([[tr(_REST[part]), *rest]], columns=["what", "step_us", "baseline_us"])
        rows = pd.concat([rows, last]) if len(rows) else last.reindex(columns=rows.columns)
    return rows.assign(part=part)


def changes(now: MeanStep, before: MeanStep, notes: Sequence[str] = ()) -> Noted:
    now, before = aligned(in_equal_steps(now, before))
    parts = [_part(now, before, part) for part in PARTS if not np.isnan(now.parts[part])]
    table = pd.concat([rows for rows in parts if len(rows)] or parts, ignore_index=True)
    table = table.astype(dict.fromkeys(["step_us", "baseline_us", "noise_us"], float))
    table["delta_us"] = table["step_us"] - table["baseline_us"]
    is_within = (table["delta_us"].abs() <= table["noise_us"] + 1e-6).astype("boolean")
    table["within_noise"] = is_within.where(table["noise_us"].notna())
    first = [*_COLUMNS, "status", "calls", "baseline_calls"]
    table = table[[*first, *(name for name in table if name not in first)]]
    table = table.sort_values("delta_us", key=abs, ascending=False, kind="stable")
    said = [*whole_step(now, before), *notes, *now.notes, *before.notes, tr(_NOISE, n=DEVIATIONS)]
    return noted(table.reset_index(drop=True).infer_objects(), said)


def by_part(table: pd.DataFrame, *steps: pd.DataFrame) -> pd.DataFrame:
    """The sums of a table of changes, with each part's noise between the runs' ``steps``."""
    sums = table.groupby("part")[["step_us", "baseline_us", "delta_us"]].sum()
    sums = sums.reindex(PARTS, fill_value=0.0)
    ours, theirs = (step_variances(own) for own in steps)
    sums["noise_us"] = DEVIATIONS * np.sqrt(ours.fillna(theirs) + theirs.fillna(ours))
    sums["within_noise"] = sums["delta_us"].abs() <= sums["noise_us"] + 1e-6
    return sums.drop(index="idle") if any(own["idle_us"].isna().any() for own in steps) else sums


def whole_step(now: StepTimes, before: StepTimes) -> Iterator[str]:
    """How the step and its parts changed."""
    if (now.steps is None) != (before.steps is None):
        yield tr(
            "Only one run marks its steps, so these totals may cover different numbers of steps."
        )
        return
    deltas = {part: now.parts[part] - before.parts[part] for part in PARTS}
    known = [part for part in PARTS if not np.isnan(deltas[part])]
    ours, theirs = (sum(run.parts[part] for part in known) for run in (now, before))
    share = f" ({ours / theirs - 1:+.1%})" if theirs else ""
    total = tr(
        _OF_A_STEP if now.steps else _OF_A_CAPTURE,
        now=time_text(ours),
        before=time_text(theirs),
        change=signed(ours - theirs) + share,
    )
    by_parts = _OF_THE_PARTS if "idle" in known else _OF_TWO_PARTS
    yield f"{total} {tr(by_parts, **{part: signed(us) for part, us in deltas.items()})}"
    if now.steps and before.steps and now.steps != before.steps:
        effect = tr("This affects the shorter run more.")
        yield f"{unequal_steps(now.steps, before.steps)} {effect}"


def unequal_steps(now: int, before: int) -> str:
    return trn(
        "This run has {n:,} step, and the baseline has {before:,}. The last step of a capture "
        "lacks the idle time after it.",
        "This run has {n:,} steps, and the baseline has {before:,}. The last step of a capture "
        "lacks the idle time after it.",
        now,
        before=before,
    )


def memory_change(now: float, before: float) -> str:
    change = f"{'+' if now >= before else '-'}{bytes_text(abs(now - before))}"
    return tr(
        "Peak memory is {now} here and {before} in the baseline: {change}.",
        now=bytes_text(now),
        before=bytes_text(before),
        change=change,
    )
