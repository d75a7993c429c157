"""Classifying each NaN and infinity of one run: source, spread, intended, or unwritten memory."""

from functools import cached_property, partial

import numpy as np

from ascend_nb.locale import tr
from ascend_nb.precision.formats import short_name
from ascend_nb.precision.origin import Candidate, specials_text
from ascend_nb.precision.trace import MINUS, NAN, SCALAR, Mask, Trace, does

STATES = ("finite", "source", "spread", "meant", "unwritten", "unknown")
FINITE, SOURCE, SPREAD, MEANT, UNWRITTEN, UNKNOWN = range(len(STATES))


class Overflows:
    """``states`` has a code from STATES for each row. ``first`` is the first source, or None."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        is_unknown = trace.is_tensor & np.isnan(trace.numbers[:, 0]) & (trace.sizes > 0)
        self.states = np.where(is_unknown & (trace.specials == 0), UNKNOWN, FINITE)
        self.states[_unwritten(trace)] = UNWRITTEN
        self.first: Candidate | None = None
        self._masks: set[tuple[float, bytes]] = set()
        suspects = (trace.specials > 0) & (self.states != UNWRITTEN)
        for entry in np.unique(trace.owners[suspects[:-1]]).tolist():
            self._judge(entry, [at for at in trace.span(entry) if suspects[at]])

    def mark_as_spread(self, entry: int) -> None:
        rows = [at for at in self.trace.span(entry) if self.states[at] == SOURCE]
        self.states[rows] = SPREAD

    def _judge(self, entry: int, rows: list[int]) -> None:
        trace, states = self.trace, self.states
        inputs = [at for at in rows if not trace.is_result[at]]
        results = [at for at in rows if trace.is_result[at]]
        allowed = MINUS if self._takes_lowest_value(entry) else 0
        for at in inputs:
            is_constant = trace.rows[at].kind == SCALAR and not self.first
            # A -inf that no earlier entry made, and that causes no NaN, can only be a mask.
            is_harmless = not self.first and (trace.specials[[at, *results]] == MINUS).all()
            is_meant = is_constant or is_harmless or self._is_mask(at)
            states[at] = MEANT if is_meant else SPREAD
            allowed |= int(trace.specials[at]) if is_meant else 0
        arrived = [at for at in inputs if states[at] == SPREAD]
        for at in results:
            if not arrived and (not trace.specials[at] & ~allowed or self._is_mask(at)):
                states[at] = MEANT
                self._masks.add(trace.fingerprint(at))
                continue
            is_inherited = arrived or not self._shows_its_inputs(entry)
            states[at] = SPREAD if self.first and is_inherited else SOURCE
        made = [at for at in results if states[at] == SOURCE]
        if not self.first and (made or arrived):
            states[arrived] = SOURCE
            is_exchange = does(trace.entries[entry].op, "communicates")
            kind = "input" if arrived else "received" if is_exchange else "overflow"
            explain = partial(self._reason, entry, kind, (arrived or made)[0])
            self.first = Candidate(trace, trace.entries, entry, kind, explain)

    def _is_mask(self, at: int) -> bool:
        """A tensor of zeros and -inf, a mask seen earlier, or a -inf that a softmax absorbs."""
        trace = self.trace
        if trace.specials[at] & NAN:
            return False
        is_minus = trace.specials[at] == MINUS
        mark = trace.fingerprint(at)
        return mark in self._masks or (
            is_minus and (trace.numbers[at, 0] == 0 or mark in self._absorbed)
        )

    @cached_property
    def _absorbed(self) -> set[tuple[float, bytes]]:
        trace = self.trace
        return {
            trace.fingerprint(at)
            for at in np.flatnonzero((trace.specials == MINUS) & ~trace.is_result).tolist()
            if does(trace.entries[trace.owners[at]].op, "exponentiates")
        }

    def _takes_lowest_value(self, entry: int) -> bool:
        """Masks are also filled with a type's lowest value, which any addition takes to -inf."""
        trace = self.trace
        return any(
            trace.numbers[at, 1] == -trace.formats[at, 0] and not trace.is_result[at]
            for at in trace.span(entry)
        )

    def _shows_its_inputs(self, entry: int) -> bool:
        """A module has inner state, a gradient has saved tensors, and an exchange has peers."""
        call = self.trace.entries[entry]
        if self.trace.is_result[self.trace.span(entry)].all():
            return False
        return (
            call.direction == "forward" and not call.is_module and not does(call.op, "communicates")
        )

    def _reason(self, entry: int, kind: str, at: int) -> str:
        trace = self.trace
        held = specials_text(trace.specials[at])
        inputs = [each for each in trace.span(entry) if not trace.is_result[each]]
        if kind == "input":
            why = [
                tr(
                    "No earlier entry made that. It comes from the data, the weights, or an op "
                    "that is not in the dump."
                )
            ]
        elif kind == "received":
            why = [
                tr(
                    "This rank sent finite values. Either another rank made that, or the sum over "
                    "the ranks overflowed."
                )
            ]
        elif any(self.states[each] == MEANT for each in inputs):
            why = [
                tr(
                    "The infinity in its inputs is a mask or a constant, and does not explain "
                    "that. Look for a fully masked row, or for 0 times infinity."
                )
            ]
        else:
            why = range_sentences(trace, entry, at)
        return " ".join([tr("Its {slot} holds {held}.", slot=trace.rows[at].slot, held=held), *why])


def range_sentences(trace: Trace, entry: int, result: int) -> list[str]:
    """For a result that is not finite: how large the inputs are, and the limit of its type."""
    inputs = [at for at in trace.span(entry) if trace.is_tensor[at] and not trace.is_result[at]]
    sentences = []
    if not np.isnan(peak := np.fmax.reduce(trace.peaks[inputs], initial=np.nan)):
        sentences.append(tr("Its inputs are finite, and reach {peak:.5g}.", peak=peak))
    if not np.isnan(limit := trace.formats[result, 0]):
        dtype = short_name(trace.rows[result].dtype)
        sentences.append(tr("The largest {dtype} is {limit:.5g}.", dtype=dtype, limit=limit))
    return sentences


def _unwritten(trace: Trace) -> Mask:
    """Fresh buffers, the views of them, and the destinations of copies and exchanges."""
    found = np.zeros(len(trace.rows) + 1, bool)
    fresh: set[tuple[float, bytes]] = set()
    for entry, call in enumerate(trace.entries):
        allocates, overwrites = does(call.op, "allocates"), does(call.op, "overwrites")
        if call.direction != "forward" or not (allocates or overwrites or fresh):
            continue
        rows = [at for at in trace.span(entry) if trace.is_tensor[at]]
        inputs = [at for at in rows if not trace.is_result[at]]
        stale = [at for at in inputs if trace.fingerprint(at) in fresh]
        found[stale] = True
        if overwrites and inputs:
            first = trace.rows[inputs[0]].slot.split(".")[:2]
            found[[at for at in inputs if trace.rows[at].slot.split(".")[:2] == first]] = True
        results = [at for at in rows if trace.is_result[at]]
        if allocates or (stale[:1] == inputs[:1] and stale and does(call.op, "views")):
            found[results] = True
            # Fresh memory is often all zeros, as is much that was written.
            fresh |= {trace.fingerprint(at) for at in results if trace.peaks[at] != 0}
        else:
            fresh -= {trace.fingerprint(at) for at in results}
    return found
