"""Putting the first source of a pair into words."""

import numpy as np

from ascend_nb.precision.comparing.pair import Pair
from ascend_nb.precision.comparing.search import Search, Source
from ascend_nb.precision.formats import short_name
from ascend_nb.precision.origin import Candidate, candidate, percent_text, specials_text
from ascend_nb.precision.overflow import finite_inputs_text
from ascend_nb.precision.trace import does


def first_candidate(search: Search) -> Candidate | None:
    if not search.sources:
        return None
    pair = search.pair
    entry, (kind, at) = next(iter(search.sources.items()))
    if kind in ("output", "input") and (earlier := _reordering(pair, entry, kind)) is not None:
        reason = (
            f"The checksum of its {pair.rows(earlier)[0].slot} is the first to differ, while the "
            f"extremes stay exactly equal until {pair.entries[entry].name} is off by "
            f"{percent_text(pair.error[at])}. That is how elements in another order look."
        )
        entry, kind = int(pair.owners[earlier]), "output"
        search.sources = {entry: Source(kind, earlier)} | dict(list(search.sources.items())[1:])
    else:
        reason = _reason(search, entry, kind, at)
    return candidate(pair.trace_of(entry), pair.entries, entry, kind, reason)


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


def _reason(search: Search, entry: int, kind: str, at: int) -> str:
    pair = search.pair
    shows = _symptom(pair, at)
    if kind == "extra":
        side = "target" if pair.links[entry][0] >= 0 else "bench"
        return (
            f"Only the {side} makes this call, and it changes the values: in "
            f"{pair.entries[pair.owners[at]].name}, {shows}."
        )
    if kind == "input":
        return (
            f"Its {shows}, and no earlier entry explains that. The runs have different data or "
            "weights, or diverge in code that the dump leaves out, just before this entry."
        )
    if kind == "received":
        return f"Its {shows}, which is more than this rank sent. Look at the other ranks."
    if kind == "overflow":
        is_ours = pair.target.specials[pair.t[at]] > 0
        run, rows = (pair.target, pair.t) if is_ours else (pair.bench, pair.b)
        return f"Its {shows}{finite_inputs_text(run, pair.links[entry][not is_ours], rows[at])}"
    return " ".join([f"Its {shows}{_excess(search, entry, at)}", *_hints(pair, entry, at)])


def _symptom(pair: Pair, at: int) -> str:
    ours, theirs = pair.rows(at)
    if pair.specials_differ[at]:
        held = [specials_text(bits[at]) for bits in pair.both("specials")]
        return f"{ours.slot} holds {held[0]} where the bench has {held[1]}"
    if pair.shapes_differ[at] and np.isinf(pair.error[at]):
        return (
            f"{ours.slot} has the shape {list(ours.shape or ())} against {list(theirs.shape or ())}"
        )
    if np.isinf(pair.error[at]):
        what = "another checksum" if pair.checksums_differ[at] else "other values"
        return f"{ours.slot} has {what} than the bench's"
    bound = "" if pair.is_measured[at] else " in its statistics"
    return f"{ours.slot} is off by {percent_text(pair.error[at])}{bound}"


def _excess(search: Search, entry: int, at: int) -> str:
    if search.pair.is_result[search.pair.span(entry)].all() and not search.seen.is_gradient[entry]:
        return ", and no earlier entry explains that. The dump does not record its inputs."
    given = search.seen.input_error[entry]
    inputs = f"are off by at most {percent_text(given)}" if given else "agree"
    if np.isinf(search.pair.error[at]):
        return f", although its inputs {inputs}."
    dtype = short_name(search.pair.rows(at)[0].dtype)
    return (
        f", although its inputs {inputs}. They and the rounding of {dtype} explain up to "
        f"{percent_text(search.allowed[at])}."
    )


def _hints(pair: Pair, entry: int, at: int) -> list[str]:
    hints = []
    for each in pair.span(entry):
        if not pair.is_tensor[each] and not pair.is_result[each] and pair.error[each] > 0:
            ours, theirs = pair.rows(each)
            values = (row.shape or row.statistics[0] for row in (ours, theirs))
            hints.append("Its {} is {!s:.60}, and the bench's {!s:.60}.".format(ours.slot, *values))
    if (
        pair.is_measured[at]
        and pair.statistics_error[at] <= pair.rounding[at] < pair.error[at] / 100
    ):
        hints.append("The statistics agree, so the elements may be in another order.")
    if pair.checksums_differ[at] and np.isnan(pair.statistics_error[at]):
        hints.append("With checksums alone, rounding cannot be told from a fault.")
    if does(pair.entries[entry].op, "draws"):
        hints.append("It draws random numbers: fix the seed, or turn it off, in both runs.")
    return hints[:4]
