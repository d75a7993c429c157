"""The first source of a pair, and the sentences that explain it."""

from functools import partial

import numpy as np

from ascend_nb.locale import tr
from ascend_nb.precision.comparing.pair import Pair
from ascend_nb.precision.comparing.search import Search, Source
from ascend_nb.precision.formats import short_name
from ascend_nb.precision.origin import Candidate, percent_text, specials_text
from ascend_nb.precision.overflow import range_sentences
from ascend_nb.precision.trace import does


def first_candidate(search: Search) -> Candidate | None:
    if not search.sources:
        return None
    pair = search.pair
    entry, (kind, at) = next(iter(search.sources.items()))
    if kind in ("output", "input") and (earlier := _reordering(pair, entry, kind)) is not None:
        explain = partial(_reordering_reason, pair, earlier, at)
        entry, kind = int(pair.owners[earlier]), "output"
        search.sources = {entry: Source(kind, earlier)} | dict(list(search.sources.items())[1:])
    else:
        explain = partial(_reason, search, entry, kind, at)
    return Candidate(pair.trace_of(entry), pair.entries, entry, kind, explain)


def _reordering(pair: Pair, entry: int, kind: str) -> int | None:
    """Statistics cannot see elements change places. Checksums can."""
    start = pair.starts[entry]
    stop = start if kind == "input" else start + int(np.argmax(pair.is_result[pair.span(entry)]))
    differing = np.flatnonzero((pair.checksums_differ & ~pair.is_unwritten)[:stop])
    if not len(differing) or not pair.is_result[differing[0]]:
        return None
    if kind == "output" and differing[-1] < start:  # its inputs are the same, bit for bit
        return None
    ours, theirs = (numbers[differing, :2] for numbers in pair.both("numbers"))
    is_exact = (ours == theirs).all() and (pair.roundoff[differing] < 1e-6).all()
    return int(differing[0]) if is_exact else None


def _reordering_reason(pair: Pair, earlier: int, at: int) -> str:
    return tr(
        "The checksum of its {slot} is the first to differ. Max and min stay exactly equal until "
        "{entry}, which is off by {error}. This suggests that the elements are in another order.",
        slot=pair.rows(earlier)[0].slot,
        entry=pair.entries[pair.owners[at]].name,
        error=percent_text(pair.error[at]),
    )


def _reason(search: Search, entry: int, kind: str, at: int) -> str:
    pair = search.pair
    symptom = _symptom(pair, at)
    if kind == "extra":
        later = pair.entries[pair.owners[at]].name
        if pair.links[entry][0] >= 0:
            return tr(
                "Only the target makes this call, and it changes the values in {entry}. {symptom}",
                entry=later,
                symptom=symptom,
            )
        return tr(
            "Only the bench makes this call, and it changes the values in {entry}. {symptom}",
            entry=later,
            symptom=symptom,
        )
    if kind == "input":
        why = [
            tr(
                "No earlier entry explains that. The runs have different data or weights, or they "
                "diverge just before this entry, in code that is not in the dump."
            )
        ]
    elif kind == "received":
        why = [tr("What this rank sent does not explain that. Look at the other ranks.")]
    elif kind == "overflow":
        is_ours = pair.target.specials[pair.t[at]] > 0
        run, rows = (pair.target, pair.t) if is_ours else (pair.bench, pair.b)
        why = range_sentences(run, pair.links[entry][not is_ours], rows[at])
    else:
        why = [*_allowance(search, entry, at), *_hints(pair, entry, at)]
    return " ".join([symptom, *why])


def _symptom(pair: Pair, at: int) -> str:
    ours, theirs = pair.rows(at)
    slot = ours.slot
    if pair.specials_differ[at]:
        target, bench = (specials_text(bits[at]) for bits in pair.both("specials"))
        return tr(
            "Its {slot} holds {target} where the bench has {bench}.",
            slot=slot,
            target=target,
            bench=bench,
        )
    if not np.isinf(pair.error[at]):
        error = percent_text(pair.error[at])
        if pair.is_measured[at]:
            return tr("Its {slot} is off by {error}.", slot=slot, error=error)
        return tr("Its {slot} is off by {error} in its statistics.", slot=slot, error=error)
    if pair.shapes_differ[at]:
        return tr(
            "Its {slot} has the shape {target} where the bench has {bench}.",
            slot=slot,
            target=list(ours.shape or ()),
            bench=list(theirs.shape or ()),
        )
    if pair.checksums_differ[at]:
        return tr("The checksum of its {slot} differs from the bench's.", slot=slot)
    return tr("The values of its {slot} differ from the bench's.", slot=slot)


def _allowance(search: Search, entry: int, at: int) -> list[str]:
    pair = search.pair
    if pair.is_result[pair.span(entry)].all() and not search.seen.is_gradient[entry]:
        return [tr("No earlier entry explains that. The dump does not record its inputs.")]
    if given := search.seen.input_error[entry]:
        inputs = tr("Its inputs are off by at most {error}.", error=percent_text(given))
    else:
        inputs = tr("Its inputs agree.")
    if np.isinf(pair.error[at]):
        return [inputs]
    dtype, allowed = short_name(pair.rows(at)[0].dtype), percent_text(search.allowed[at])
    return [
        inputs,
        tr(
            "The inputs and {dtype} rounding explain an error of up to {allowed}.",
            dtype=dtype,
            allowed=allowed,
        ),
    ]


def _hints(pair: Pair, entry: int, at: int) -> list[str]:
    hints = []
    for each in pair.span(entry):
        if not pair.is_tensor[each] and not pair.is_result[each] and pair.error[each] > 0:
            ours, theirs = pair.rows(each)
            target, bench = (row.shape or row.statistics[0] for row in (ours, theirs))
            hints.append(
                tr(
                    "Its {slot} is {target!s:.60} in the target, and {bench!s:.60} in the bench.",
                    slot=ours.slot,
                    target=target,
                    bench=bench,
                )
            )
    if (
        pair.is_measured[at]
        and pair.statistics_error[at] <= pair.rounding[at] < pair.error[at] / 100
    ):
        hints.append(tr("The statistics agree, so the elements may be in another order."))
    if pair.checksums_differ[at] and np.isnan(pair.statistics_error[at]):
        hints.append(tr("Checksums alone cannot tell rounding from a fault."))
    if does(pair.entries[entry].op, "draws"):
        hints.append(
            tr("It draws random numbers. Fix the seed, or turn this op off, in both runs.")
        )
    return hints[:4]
