"""Two runs, kernel by kernel. Kernels are matched by their keys, never by their position."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ascend_nb.common.numbers import signed, time_text
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.analysis.kernel.kernels import NO_KEYS, Kernels, origin_notes
from ascend_nb.profile.analysis.tables import Noted, noted
from ascend_nb.profile.table import Hardware, categorical, for_users

_FIRST = ["status", "total_us", "baseline_us", "delta_us"]
_TOTALS = {
    "compute": marked("Compute takes {now} here and {before} in the baseline: {change}."),
    "communication": marked(
        "Communication, with the part that compute hides, takes {now} here and {before} in the "
        "baseline: {change}."
    ),
    "wait": marked("Waiting takes {now} here and {before} in the baseline: {change}."),
}
_MOSTLY_WORK = marked(
    "The change is mostly different work: {work} from new or gone kernels and changed call "
    "counts, and {speed} from the speed of the shared kernels."
)
_MOSTLY_SPEED = marked(
    "The change is mostly a change of speed: {work} from new or gone kernels and changed call "
    "counts, and {speed} from the speed of the shared kernels."
)
_GIVEN_BLOCKS = (
    marked("This run has pipe times from the block count that was given."),
    marked("The baseline has pipe times from the block count that was given."),
)
_NO_BLOCKS = (
    marked("This run lacks block counts, so those pipes are not compared. Give the block counts."),
    marked(
        "The baseline lacks block counts, so those pipes are not compared. Give the block counts."
    ),
)


def _side(kernels: Kernels) -> pd.DataFrame:
    scope = kernels.scope
    low, median, high = kernels.percentiles(kernels.durations, 5, 50, 95)
    pipes = {
        f"{pipe.stem}_us": kernels.reduce("sum", scope.numbers(pipe.time))
        for pipe in scope.derived.pipes
    }
    return kernels.table(median_us=median, p5_us=low, p95_us=high, **pipes)


def _identities(ours: pd.DataFrame, theirs: pd.DataFrame, keys: list[str]) -> list[pd.Index]:
    """For the rows of each table, numbers that are equal where all the keys are."""
    codes = np.zeros(len(ours) + len(theirs), np.intp)
    for key in keys:
        both = np.concatenate([side[key].to_numpy(object) for side in (ours, theirs)])
        own, distinct = pd.factorize(both)
        codes = pd.factorize(codes * (len(distinct) + 1) + own + 1)[0]
    return [pd.Index(part) for part in np.split(codes, [len(ours)])]


def compare(now: Kernels, before: Kernels, whole_step: Iterable[str]) -> Noted:
    keys = list(now.groups.keys)
    if not keys:
        raise AscendError(tr(NO_KEYS))
    ours, theirs = _side(now), _side(before)
    ours.index, theirs.index = _identities(ours, theirs, keys)
    gone = theirs.loc[~theirs.index.isin(ours.index), keys]
    table = pd.concat([part for part in (ours[keys], gone) if len(part)] or [gone])
    ours, theirs = (side.drop(columns=keys).reindex(table.index) for side in (ours, theirs))
    measures = dict.fromkeys([*ours.columns, *theirs.columns])
    theirs = theirs.add_prefix("baseline_").rename(columns={"baseline_total_us": "baseline_us"})
    table = pd.concat([table, ours, theirs], axis=1)
    status = np.select([ours["calls"].isna(), theirs["baseline_calls"].isna()], [2, 1], 0)
    table["status"] = for_users(categorical(["both", "new", "gone"], status))
    table["delta_us"] = table["total_us"].fillna(0) - table["baseline_us"].fillna(0)
    for name in ("calls", "baseline_calls"):
        table[name] = table[name].fillna(0).astype(np.int64)
    paired = (each for name in measures for each in (name, f"baseline_{name}"))
    rest = [name for name in paired if name in table and name not in _FIRST]
    order = np.argsort(-table["delta_us"].abs().to_numpy(), kind="stable")
    table = table[[*keys, *_FIRST, *rest]].take(order).reset_index(drop=True)
    return noted(table, [*whole_step, *_summary(table, now.kind), *_cautions(now, before)])


def gap(table: pd.DataFrame) -> dict[str, float]:
    """The change in the total time, by the label of each cause."""
    both = table[table["status"] == "both"]
    by_count = both["baseline_us"] * (both["calls"] / both["baseline_calls"] - 1)
    return {
        tr("Shared kernels, change of speed"): both["delta_us"].sum() - by_count.sum(),
        tr("Shared kernels, more or fewer calls"): by_count.sum(),
        tr("New kernels"): table["delta_us"][table["status"] == "new"].sum(),
        tr("Gone kernels"): table["delta_us"][table["status"] == "gone"].sum(),
    }


def _totals(rows: pd.DataFrame) -> dict[str, str]:
    now, before = (time_text(rows[name].sum()) for name in ("total_us", "baseline_us"))
    return {"now": now, "before": before}


def _summary(table: pd.DataFrame, kind: str) -> Iterator[str]:
    both, change = table[table["status"] == "both"], table["delta_us"].sum()
    yield tr(_TOTALS[kind], **_totals(table), change=signed(change))
    if len(both):
        yield trn(
            "The runs share {n:,} kernel, with {now} here and {before} in the baseline.",
            "The runs share {n:,} kernels, with {now} here and {before} in the baseline.",
            len(both),
            **_totals(both),
        )
    speed, *others = gap(table).values()
    if abs(change) > 1e-6:
        sentence = _MOSTLY_WORK if abs(sum(others)) > abs(speed) else _MOSTLY_SPEED
        yield tr(sentence, work=signed(sum(others)), speed=signed(speed))


def other_chip(*hardware: Hardware) -> Iterator[str]:
    chips = [
        (each.ai_cores, each.clock_mhz) for each in hardware if each.ai_cores and each.clock_mhz
    ]
    if len(set(chips)) > 1:
        yield tr(
            "The chips differ: {cores} cores at {clock:g} MHz here, and {other_cores} at "
            "{other_clock:g} MHz in the baseline.",
            cores=chips[0][0],
            clock=chips[0][1],
            other_cores=chips[1][0],
            other_clock=chips[1][1],
        )


def _cautions(now: Kernels, before: Kernels) -> Iterator[str]:
    for key in now.groups.keys:
        recorded = {bool(np.any(pd.notna(each.groups.keys[key]))) for each in (now, before)}
        if len(recorded) > 1 and now.all_us and before.all_us:
            yield tr(
                "Only one run records {key}, so few kernels can match. Match kernels by "
                "name instead.",
                key=key,
            )
    yield from other_chip(*(each.scope.cleaned.table.hardware for each in (now, before)))
    for run, cleaned in enumerate([now.scope.cleaned, before.scope.cleaned]):
        if (cleaned.counted & (cleaned.supplied > 0)).any():
            yield tr(_GIVEN_BLOCKS[run])
        elif cleaned.lacks_blocks:
            yield tr(_NO_BLOCKS[run])
    yield from (*origin_notes(now.scope), *origin_notes(before.scope))
