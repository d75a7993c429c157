"""Finding the entries whose results part by more than their inputs and their types explain.

A call may add a few roundings of its type, and may enlarge the error that it was given. It may
enlarge it further where it is ill-conditioned: where large inputs cancel or are exponentiated,
where small ones divide, and where a gradient follows a sign or a maximum.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ascend_nb.precision.comparing.pair import ROUNDINGS, Pair, summing_error
from ascend_nb.precision.formats import BFLOAT16
from ascend_nb.precision.trace import Floats, Mask, Positions, Trace, does

GAIN = 8
"""How many times a well-conditioned call may enlarge the error that it was given."""
RECENT = 32
"""The entries whose results stand in for inputs that cannot be seen, or not exactly."""


def sent_errors(pair: Pair) -> dict[Hashable, float]:
    """The errors of what a rank gave to others: by collective call, and by tensor."""
    sent: dict[Hashable, float] = {}
    for entry, call in enumerate(pair.entries):
        if does(call.op, "communicates"):
            for at in pair.span(entry):
                if pair.is_tensor[at] and not pair.is_result[at] and pair.error[at] > 0:
                    for key in (call.name, pair.target.fingerprint(pair.t[at])):
                        sent[key] = max(sent.get(key, 0), pair.error[at])
    return sent


class Search:
    """``sources`` maps each entry where a fault starts to its kind and to the row that shows it.

    ``drift`` is the largest error of earlier steps, and ``sent`` is that of all ranks' exchanges.
    """

    def __init__(self, pair: Pair, drift: float, sent: Mapping[Hashable, float]) -> None:
        self.pair = pair
        self._error = np.where(pair.is_tensor, np.nan_to_num(pair.error, posinf=np.inf), 0)
        self._is_float = pair.roundoff > 0
        self.exchanges = self._flags(lambda entry: does(entry.op, "communicates"))
        self._is_gradient = self._flags(lambda entry: entry.direction == "parameters_grad")
        self._is_backward = self._flags(lambda entry: entry.direction != "forward")
        self._lenders = self._find_lenders()
        self.given = self._most(self._error, ~pair.is_result)[self._lenders]
        self._made = self._most(self._error, pair.is_result & self._is_float)
        self._cancellation = self._find_cancellation()
        self._recent = self._recent_errors()
        self._narrowest = self._narrowest_so_far()
        with np.errstate(all="ignore"):
            self.allowed = self._allowed(sent)
            self.sources = self._find(drift)
        self.drift = max(drift, self._made.max(initial=0))

    def _flags(self, test: Any) -> Mask:
        return np.array([test(entry) for entry in self.pair.entries], bool)

    def _most(self, values: Any, rows: Mask) -> Floats:
        """The greatest value of each entry, among some rows, or 0."""
        most = np.zeros(len(self.pair.entries))
        np.fmax.at(most, self.pair.owners[rows], values[rows])
        return most

    def _find_lenders(self) -> Positions:
        """Parameters' gradients record no inputs. Theirs are those of the module's backward."""
        entries = self.pair.entries
        lenders = np.arange(len(entries))
        for at in np.flatnonzero(self._is_gradient).tolist():
            near = (n for n in (at + 1, at - 1, at + 2, at - 2) if 0 <= n < len(entries))
            wanted = (entries[at].op, "backward")
            own = (n for n in near if (entries[n].op, entries[n].direction) == wanted)
            lenders[at] = next(own, max(at - 1, 0))
        return lenders

    @np.errstate(all="ignore")
    def _find_cancellation(self) -> Floats:
        """How many times smaller each row is than even the smallest operand of its entry."""
        pair, sizes = self.pair, self.pair.bench.sizes[self.pair.b]
        is_factor = self._is_float | np.isin(pair.b, _float_scalars(pair.bench))
        operands = is_factor & ~pair.is_result & ~pair.is_unwritten & (pair.scale > 0)
        smallest = np.nan_to_num(1 / self._most(1 / pair.scale, operands), posinf=0)
        # A gradient that is smaller than the one that came in, as a parameter's is, is a sum.
        terms = np.fmax(self._most(sizes, operands)[self._lenders][pair.owners] / sizes, 1)
        growth = np.where(self._is_backward[pair.owners], np.sqrt(terms), 1)
        ratio = smallest[self._lenders][pair.owners] * growth / pair.scale
        cancellation: Floats = np.fmax(np.nan_to_num(ratio, posinf=1), 1)
        return cancellation

    def _recent_errors(self) -> Floats:
        """A result that cancelled to nearly nothing says little about its neighbours."""
        made = self._most(self._error / self._cancellation, self.pair.is_result & self._is_float)
        flowing = np.append(np.zeros(RECENT), np.where(self._is_gradient, 0, made))
        recent: Floats = sliding_window_view(flowing, RECENT).max(axis=1)[:-1]
        return recent

    def _narrowest_so_far(self) -> Floats:
        """A float32 tensor that was computed from float16 ones carries their rounding."""
        roundoff = self.pair.roundoff
        return np.maximum.accumulate(self._most(roundoff, roundoff <= BFLOAT16.roundoff))

    def _is_plain(self) -> Mask:
        """The entries that depend on their recorded inputs alone, whose errors are known."""
        pair, entries = self.pair, self.pair.entries
        is_leaf = [
            entry.direction == "forward"
            and (not entry.is_module or at == 0 or _is_beside(entries[at - 1], entry))
            for at, entry in enumerate(entries)
        ]
        ours, theirs = pair.both("numbers")
        # Equal statistics vouch for equal elements only if they have many digits.
        is_equal = (ours == theirs).all(axis=1) & (pair.roundoff < 1e-6) & ~pair.checksums_differ
        is_vague = self._is_float & ~pair.is_result & ~pair.is_measured & ~is_equal
        plain: Mask = (
            np.array(is_leaf, bool) & ~self.exchanges & (self._most(is_vague * 1.0, is_vague) == 0)
        )
        return plain

    def _hidden_errors(self, sent: Mapping[Hashable, float]) -> Floats:
        """Backward uses what forward saved, and an exchange what other ranks sent."""
        pair, hidden = self.pair, self._recent.copy()
        flipped = self._most(self._error, pair.is_result & ~self._is_float) > 0
        seen = np.maximum.reduce([self.given, self._made, flipped])  # a gradient follows indices
        positions = {e.name: at for at, e in enumerate(pair.entries) if pair.links[at][0] >= 0}
        for at, entry in enumerate(pair.entries):
            if entry.direction != "forward" and entry.forward_name in positions:
                hidden[at] = max(hidden[at], seen[positions[entry.forward_name]])
        for at in np.flatnonzero(self.exchanges).tolist():
            keys = [
                pair.entries[at].name,
                *(pair.target.fingerprint(pair.t[n]) for n in pair.span(at)),
            ]
            hidden[at] = max(hidden[at], *(sent.get(key, 0) for key in keys))
        return hidden

    @np.errstate(all="ignore")
    def _steepness(self, operands: Mask) -> Floats:
        """An exponential is steep where its input is large, and a quotient near a zero divisor."""
        pair = self.pair
        peaks, (high, low) = pair.bench.peaks[pair.b], pair.bench.numbers[pair.b, :2].T
        spans = np.where(high * low > 0, peaks / np.minimum(abs(high), abs(low)), 1)
        rows = np.arange(len(peaks))
        divisors = operands & (rows == self._most(rows, operands)[pair.owners])
        kinds = [
            self._flags(lambda entry: does(entry.op, "exponentiates")),
            self._flags(lambda entry: does(entry.op, "divides")),
        ]
        steepness = np.select(kinds, [self._most(peaks, operands), self._most(spans, divisors)])
        at_least_one: Floats = np.fmax(steepness, 1)
        return at_least_one

    def _allowed(self, sent: Mapping[Hashable, float]) -> Floats:
        """For each row that is a result, the error that needs no fault to explain it."""
        pair, owners, is_plain = self.pair, self.pair.owners, self._is_plain()
        inputs = ~pair.is_result & ~pair.is_unwritten
        inherited = np.where(
            is_plain, self.given, np.maximum(self.given, self._hidden_errors(sent))
        )
        coarsest = np.where(is_plain, self._most(pair.roundoff, inputs), self._narrowest)
        summing = summing_error(self._most(pair.bench.sizes[pair.b], pair.is_tensor))
        steepness = self._steepness(inputs & self._is_float)
        unseen = np.where(is_plain, 0, coarsest)
        # Statistics hide what an earlier switch did to a gradient, until a sum brings it out.
        is_unseen = self._most(np.ones(len(owners)), inputs & pair.is_measured)[self._lenders] == 0
        switches = is_unseen | self._flags(lambda entry: does(entry.op, "switches"))
        switched = np.where(switches & self._is_backward, _switching_error(inherited), 0)
        carried = GAIN * inherited * steepness + unseen + summing + switched
        carried = carried[owners] * self._cancellation
        allowed = carried + np.maximum(pair.rounding, ROUNDINGS * coarsest[owners])
        # The least change of a float can flip a comparison or an index, and that changes anything.
        may_flip = (self._most(pair.roundoff, inputs) > 0) & (~is_plain | (self.given > 0))
        allowed = np.where(
            self._is_float, allowed, np.where((may_flip | (self.given > 0))[owners], np.inf, 0)
        )
        flipped = self._most(self._error, inputs & ~self._is_float) > 0
        return np.where(flipped[owners], np.inf, allowed)

    def _find(self, drift: float) -> dict[int, tuple[str, int]]:
        pair, error, owners = self.pair, self._error, self.pair.owners
        floor = np.where(
            self._is_float, np.maximum(pair.rounding, ROUNDINGS * self._narrowest[owners]), 0
        )
        made = np.zeros(len(pair.entries) + 1)
        due = np.maximum(self._lenders, np.arange(len(pair.entries))) + 1
        np.maximum.at(made, due, self._most(error, pair.is_result))
        before = np.maximum(np.maximum.accumulate(made)[:-1], drift)[owners]
        matters = self._most(error, pair.is_result & (error > before + floor)) > 0
        has_results = self._most(np.ones(len(error)), pair.is_result & pair.is_tensor) > 0
        # The dump may leave out the switch that a gradient came through.
        switched = np.where(self._is_backward[owners], _switching_error(before), 0)
        is_unexplained = error > GAIN * before + floor + switched
        foreign = ~pair.is_result & is_unexplained & (matters | ~has_results)[owners]
        is_broken = pair.specials_differ & pair.is_tensor & ~pair.is_unwritten
        is_passed_on = np.isinf(drift) | (self.exchanges[owners] & np.isinf(self.allowed))
        breaks = is_broken & self._is_first_break(is_broken) & ~is_passed_on
        foreign &= ~self._is_gradient[owners]
        sources: dict[int, tuple[str, int]] = {}
        for kind, rows in (
            ("output", pair.is_result & (error > self.allowed)),
            ("overflow", breaks & pair.is_result),
            ("input", foreign | (breaks & ~pair.is_result)),
        ):
            found = np.flatnonzero(rows)[::-1]
            for at in found[np.argsort(error[found], kind="stable")].tolist():  # the worst wins
                is_received = kind != "input" and self.exchanges[owners[at]]
                sources[int(owners[at])] = "received" if is_received else kind, at
        self._blame_extras(sources, error > GAIN * self._recent[owners] + floor)
        # A module's backward and its parameters' gradients are one computation.
        return {
            entry: sources[entry]
            for entry in sorted(sources)
            if self._lenders[entry] == entry or self._lenders[entry] not in sources
        }

    def _is_first_break(self, is_broken: Mask) -> Mask:
        """No error, however large, explains the first NaN or infinity that one run has alone."""
        owners = self.pair.owners
        first: Mask = owners == (owners[is_broken.argmax()] if is_broken.any() else -1)
        return first

    def _blame_extras(self, sources: dict[int, tuple[str, int]], stands_out: Mask) -> None:
        """A call that only one run makes is at fault if a shared one shows what it changed."""
        pair = self.pair
        if all(t >= 0 and b >= 0 for t, b in pair.links):
            return
        authors: tuple[dict[Hashable, int], ...] = {}, {}
        since_shared: list[int] = []
        for entry, link in enumerate(pair.links):
            if -1 in link:
                side = int(link[0] < 0)
                if _trace_authors(pair.trace_of(entry), link[side], entry, authors[side]):
                    since_shared.append(entry)
                continue
            shown = [at for at in pair.span(entry) if stands_out[at]]
            blamed = [
                (known[mark], at)
                for run, rows, known in zip(
                    (pair.target, pair.bench), (pair.t, pair.b), authors, strict=True
                )
                for at in shown
                if (mark := run.fingerprint(rows[at])) in known
            ]
            if not blamed and since_shared and sources.get(entry, ("",))[0] == "input":
                blamed = [(since_shared[0], sources[entry][1])]
            if blamed:
                sources.pop(entry, None)
                sources.setdefault(blamed[0][0], ("extra", blamed[0][1]))
            since_shared = []


def _switching_error(error: Floats) -> Floats:
    """An error of e sends about that share of a gradient's elements the other way, each whole."""
    switched: Floats = 2 * np.sqrt(error)
    return switched


def _trace_authors(run: Trace, entry: int, position: int, authors: dict[Hashable, int]) -> bool:
    """Credit a call's results to the first of the extra calls that changed them."""
    rows = [at for at in run.span(entry) if run.is_tensor[at]]
    inputs = {run.fingerprint(at) for at in rows if not run.is_result[at]}
    author = min((authors[mark] for mark in inputs if mark in authors), default=position)
    changed = {run.fingerprint(at) for at in rows if run.is_result[at]} - inputs
    authors |= dict.fromkeys(changed, author)
    return bool(changed)


def _float_scalars(run: Trace) -> list[int]:
    return [at for at, row in enumerate(run.rows) if row.dtype == "float" and row.shape == ()]


def _is_beside(earlier: Any, module: Any) -> bool:
    """Whether the entry that completed just before a module was not a part of it."""
    return bool(
        earlier.is_module and module.path and not earlier.path.startswith(f"{module.path}.")
    )
