"""How much error each result may have without a fault, as a sum of named terms.

A call may add a few roundings of its type, and may enlarge the error that it was given. It may
enlarge it further where it is ill-conditioned: where large inputs cancel or are exponentiated,
where small ones divide, and where a gradient follows a sign or a maximum.

Each term has a value for each entry, unless its docstring says for each row.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ascend_nb.precision.comparing.pair import ROUNDINGS, Pair, summing_error
from ascend_nb.precision.formats import BFLOAT16
from ascend_nb.precision.trace import Entry, Floats, Mask, Positions, does

GAIN = 8
"""How many times a well-conditioned call may enlarge the error that it was given."""
RECENT = 32
"""The entries whose results stand in for inputs that cannot be seen, or not exactly."""

SentErrors = Mapping[Hashable, float]


def sent_errors(pairs: list[Pair]) -> SentErrors:
    """The errors of what the ranks of a step gave to others: by collective call, and by tensor."""
    sent: dict[Hashable, float] = {}
    for pair in pairs:
        for at in np.flatnonzero(pair.is_tensor & ~pair.is_result & (pair.error > 0)).tolist():
            if does((call := pair.entries[pair.owners[at]]).op, "communicates"):
                for key in (call.name, pair.target.fingerprint(pair.t[at])):
                    sent[key] = max(sent.get(key, 0), pair.error[at])
    return sent


class Evidence:
    """What a pair shows about each of its entries, as the terms need it.

    ``error``, ``is_float`` and ``is_input`` are for each row. An unknown error counts as 0 here.
    """

    def __init__(self, pair: Pair, sent: SentErrors) -> None:
        self.pair, self.sent = pair, sent
        self.error = np.where(pair.is_tensor, np.nan_to_num(pair.error, posinf=np.inf), 0)
        self.is_float = pair.roundoff > 0
        self.is_input = ~pair.is_result & ~pair.is_unwritten
        self.exchanges = self.entries_where(lambda entry: does(entry.op, "communicates"))
        self.is_gradient = self.entries_where(lambda entry: entry.direction == "parameters_grad")
        self.is_backward = self.entries_where(lambda entry: entry.direction != "forward")
        self.input_error = self.most(self.error, ~pair.is_result)[self.inputs_from]
        self.result_error = self.most(self.error, pair.is_result & self.is_float)

    def entries_where(self, test: Callable[[Entry], bool]) -> Mask:
        """The test may look only at an entry's op and direction."""
        examples, picks = self._kinds
        return np.array([test(entry) for entry in examples], bool)[picks]

    @cached_property
    def _kinds(self) -> tuple[list[Entry], Positions]:
        """An entry for each op and direction, and which of them each entry is like."""
        codes: dict[tuple[str, str], int] = {}
        picks = [codes.setdefault((e.op, e.direction), len(codes)) for e in self.pair.entries]
        return [Entry(op, op, direction) for op, direction in codes], np.array(picks, np.intp)

    def most(self, values: NDArray[np.number], rows: Mask) -> Floats:
        """The greatest value of each entry, among some rows, or 0."""
        most = np.zeros(len(self.pair.entries))
        np.fmax.at(most, self.pair.owners[rows], values[rows])
        return most

    def has(self, rows: Mask) -> Mask:
        """The entries that have one of these rows."""
        return np.bincount(self.pair.owners[rows], minlength=len(self.pair.entries)) > 0

    @cached_property
    def inputs_from(self) -> Positions:
        """The entry that records each one's inputs: for parameters' gradients, the backward."""
        entries = self.pair.entries
        holders = np.arange(len(entries))
        for at in np.flatnonzero(self.is_gradient).tolist():
            near = (n for n in (at + 1, at - 1, at + 2, at - 2) if 0 <= n < len(entries))
            wanted = (entries[at].op, "backward")
            own = (n for n in near if (entries[n].op, entries[n].direction) == wanted)
            holders[at] = next(own, max(at - 1, 0))
        return holders

    @cached_property
    def is_self_contained(self) -> Mask:
        """The entries that depend on their recorded inputs alone, whose errors are known."""
        pair, entries = self.pair, self.pair.entries
        is_leaf = ~self.entries_where(lambda entry: entry.is_module)
        for at in np.flatnonzero(~is_leaf).tolist():
            is_leaf[at] = at == 0 or _is_beside(entries[at - 1], entries[at])
        ours, theirs = pair.both("numbers")
        # Equal statistics imply equal elements only if they have many digits.
        is_equal = (ours == theirs).all(axis=1) & (pair.roundoff < 1e-6) & ~pair.checksums_differ
        is_vague = self.is_float & ~pair.is_result & ~pair.is_measured & ~is_equal
        shows_inputs = self.has(~pair.is_result) & ~self.has(is_vague)
        found: Mask = is_leaf & shows_inputs & ~self.is_backward & ~self.exchanges
        return found

    @cached_property
    def narrowest_roundoff(self) -> Floats:
        """So far in the run: a float32 tensor made from float16 ones carries their rounding."""
        roundoff = self.pair.roundoff
        return np.maximum.accumulate(self.most(roundoff, roundoff <= BFLOAT16.roundoff))

    @cached_property
    @np.errstate(all="ignore")
    def cancellation(self) -> Floats:
        """For each row, how many times smaller it is than the smallest operand of its entry."""
        pair, sizes = self.pair, self.pair.bench.sizes[self.pair.b]
        is_scalar = (pair.bench.column("dtype") == "float") & ~pair.bench.is_tensor
        is_factor = self.is_float | is_scalar[pair.b]
        operands = is_factor & self.is_input & (pair.scale > 0)
        smallest = np.nan_to_num(1 / self.most(1 / pair.scale, operands), posinf=0)
        # A gradient that is smaller than the one that came in, as a parameter's is, is a sum.
        terms = np.fmax(self.most(sizes, operands)[self.inputs_from][pair.owners] / sizes, 1)
        growth = np.where(self.is_backward[pair.owners], np.sqrt(terms), 1)
        ratio = smallest[self.inputs_from][pair.owners] * growth / pair.scale
        cancellation: Floats = np.fmax(np.nan_to_num(ratio, posinf=1), 1)
        return cancellation

    @cached_property
    def recent_error(self) -> Floats:
        """The error of the last few results. A result that cancelled to near 0 counts less."""
        made = self.most(self.error / self.cancellation, self.pair.is_result & self.is_float)
        flowing = np.append(np.zeros(RECENT), np.where(self.is_gradient, 0, made))
        recent: Floats = sliding_window_view(flowing, RECENT).max(axis=1)[:-1]
        return recent


@np.errstate(all="ignore")
def allowed_error(seen: Evidence) -> Floats:
    """For each row that is a result."""
    owners, inherited = seen.pair.owners, inherited_error(seen)
    carried = (
        GAIN * inherited * steepness(seen)
        + unseen_rounding(seen)
        + accumulation_error(seen)
        + switching_error(seen, inherited)
    )
    allowed = carried[owners] * seen.cancellation + own_rounding(seen)
    return np.where(may_flip(seen), np.inf, np.where(seen.is_float, allowed, 0))


def inherited_error(seen: Evidence) -> Floats:
    """The error of the inputs, including those that the dump does not show."""
    hidden = np.maximum.reduce([seen.recent_error, saved_error(seen), received_error(seen)])
    return np.maximum(seen.input_error, np.where(seen.is_self_contained, 0, hidden))


def saved_error(seen: Evidence) -> Floats:
    """A backward call uses what its forward call saved, and follows the indices that it found."""
    pair, saved = seen.pair, np.zeros(len(seen.pair.entries))
    flipped = seen.has((seen.error > 0) & pair.is_result & ~seen.is_float)
    errors = np.maximum.reduce([seen.input_error, seen.result_error, flipped])
    positions = {e.name: at for at, e in enumerate(pair.entries) if pair.links[at][0] >= 0}
    for at in np.flatnonzero(seen.is_backward).tolist():
        if (forward := positions.get(pair.entries[at].forward_name)) is not None:
            saved[at] = errors[forward]
    return saved


def received_error(seen: Evidence) -> Floats:
    """An exchange uses what other ranks sent."""
    pair, received = seen.pair, np.zeros(len(seen.pair.entries))
    for at in np.flatnonzero(seen.exchanges).tolist():
        tensors = (pair.target.fingerprint(pair.t[row]) for row in pair.span(at))
        received[at] = max(seen.sent.get(key, 0) for key in (pair.entries[at].name, *tensors))
    return received


@np.errstate(all="ignore")
def steepness(seen: Evidence) -> Floats:
    """An exponential is steep where its input is large, and a quotient near a zero divisor."""
    pair, operands = seen.pair, seen.is_input & seen.is_float
    peaks, (high, low) = pair.bench.peaks[pair.b], pair.bench.numbers[pair.b, :2].T
    spans = np.where(high * low > 0, peaks / np.minimum(abs(high), abs(low)), 1)
    rows = np.arange(len(peaks))
    divisors = operands & (rows == seen.most(rows, operands)[pair.owners])
    kinds = [
        seen.entries_where(lambda entry: does(entry.op, "exponentiates")),
        seen.entries_where(lambda entry: does(entry.op, "divides")),
    ]
    slopes = np.select(kinds, [seen.most(peaks, operands), seen.most(spans, divisors)])
    at_least_one: Floats = np.fmax(slopes, 1)
    return at_least_one


def unseen_rounding(seen: Evidence) -> Floats:
    """Inputs that are not known exactly may be off by a rounding that nothing shows."""
    return np.where(seen.is_self_contained, 0, seen.narrowest_roundoff)


def accumulation_error(seen: Evidence) -> Floats:
    """The error of adding up as many terms as the entry's largest tensor has."""
    return summing_error(seen.most(seen.pair.bench.sizes[seen.pair.b], seen.pair.is_tensor))


def switching_error(seen: Evidence, inherited: Floats) -> Floats:
    """A gradient follows a sign or a maximum, which an error can change.

    Statistics hide what an earlier switch did to a gradient, until a sum brings it out. So without
    saved tensors every backward call has this term.
    """
    is_unseen = ~seen.has(seen.is_input & seen.pair.is_measured)[seen.inputs_from]
    switches = is_unseen | seen.entries_where(lambda entry: does(entry.op, "switches"))
    return np.where(switches & seen.is_backward, after_a_switch(inherited), 0)


def after_a_switch(error: Floats) -> Floats:
    """With an error of e, about that share of a gradient's elements take the other branch."""
    switched: Floats = 2 * np.sqrt(error)
    return switched


def own_rounding(seen: Evidence) -> Floats:
    """For each row, a few roundings of its own type, or of a coarser one that it was made from."""
    of_inputs = seen.most(seen.pair.roundoff, seen.is_input)
    coarsest = np.where(seen.is_self_contained, of_inputs, seen.narrowest_roundoff)
    rounding: Floats = np.maximum(seen.pair.rounding, ROUNDINGS * coarsest[seen.pair.owners])
    return rounding


def may_flip(seen: Evidence) -> Mask:
    """The rows that may have any error.

    The least change of a float can flip a comparison or an index, and that changes what uses it.
    """
    is_inexact = seen.has(seen.is_input & seen.is_float) & ~seen.is_self_contained
    may_be_moved = (is_inexact | (seen.input_error > 0))[seen.pair.owners]
    uses_a_flip = seen.has(seen.is_input & ~seen.is_float & (seen.error > 0))[seen.pair.owners]
    flips: Mask = (may_be_moved & ~seen.is_float) | uses_a_flip
    return flips


def _is_beside(earlier: Entry, module: Entry) -> bool:
    """Whether the entry that completed just before a module was not a part of it."""
    return bool(
        earlier.is_module and module.path and not earlier.path.startswith(f"{module.path}.")
    )
