"""Finding the entries where a fault starts: those with an error that nothing explains."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ascend_nb.precision.comparing.allowance import GAIN, Evidence, after_a_switch, allowed_error
from ascend_nb.precision.comparing.pair import ROUNDINGS
from ascend_nb.precision.trace import Floats, Mask, Trace


class Source(NamedTuple):
    """The kind of a fault, as in Origin, and the row that shows it."""

    kind: str
    row: int


class Search:
    """``sources`` has each entry where a fault starts, in order.

    ``drift`` is the largest error of earlier steps. The attribute includes this step's.
    """

    def __init__(self, seen: Evidence, drift: float) -> None:
        self.seen, self.pair = seen, seen.pair
        self.allowed = allowed_error(seen)
        with np.errstate(all="ignore"):
            self.sources = self._find(drift)
        self.drift = max(drift, seen.result_error.max(initial=0))

    def _find(self, drift: float) -> dict[int, Source]:
        seen, pair, error, owners = self.seen, self.pair, self.seen.error, self.pair.owners
        rounding = np.maximum(pair.rounding, ROUNDINGS * seen.narrowest_roundoff[owners])
        floor = np.where(seen.is_float, rounding, 0)
        breaks = self._first_break(drift)
        sources: dict[int, Source] = {}
        for kind, rows in (
            ("output", pair.is_result & (error > self.allowed)),
            ("overflow", breaks & pair.is_result),
            ("input", self._unexplained_inputs(drift, floor) | (breaks & ~pair.is_result)),
        ):
            found = np.flatnonzero(rows)[::-1]
            for at in found[np.argsort(error[found], kind="stable")].tolist():  # the worst wins
                is_received = kind != "input" and seen.exchanges[owners[at]]
                sources[int(owners[at])] = Source("received" if is_received else kind, at)
        self._blame_extras(sources, error > GAIN * seen.recent_error[owners] + floor)
        # A module's backward and its parameters' gradients are one computation.
        return {
            entry: sources[entry]
            for entry in sorted(sources)
            if seen.inputs_from[entry] == entry or seen.inputs_from[entry] not in sources
        }

    def _unexplained_inputs(self, drift: float, floor: Floats) -> Mask:
        """Inputs that are further off than any earlier result, in a call that shows an effect."""
        seen, pair, error, owners = self.seen, self.pair, self.seen.error, self.pair.owners
        made = np.zeros(len(pair.entries) + 1)
        due = np.maximum(seen.inputs_from, np.arange(len(pair.entries))) + 1
        np.maximum.at(made, due, seen.most(error, pair.is_result))
        before = np.maximum(np.maximum.accumulate(made)[:-1], drift)[owners]
        matters = seen.has(pair.is_result & (error > before + floor))
        matters |= ~seen.has(pair.is_result & pair.is_tensor)
        # The dump may leave out the switch that a gradient came through.
        switched = np.where(seen.is_backward[owners], after_a_switch(before), 0)
        is_unexplained = error > GAIN * before + floor + switched
        found: Mask = ~pair.is_result & is_unexplained & (matters & ~seen.is_gradient)[owners]
        return found

    def _first_break(self, drift: float) -> Mask:
        """No error, however large, explains the first NaN or infinity that one run has alone."""
        pair, owners = self.pair, self.pair.owners
        is_broken = pair.specials_differ & pair.is_tensor & ~pair.is_unwritten
        is_first = owners == (owners[is_broken.argmax()] if is_broken.any() else -1)
        is_passed_on = np.isinf(drift) | (self.seen.exchanges[owners] & np.isinf(self.allowed))
        found: Mask = is_broken & is_first & ~is_passed_on
        return found

    def _blame_extras(self, sources: dict[int, Source], stands_out: Mask) -> None:
        """A call that only one run makes is at fault if a shared one shows what it changed."""
        pair = self.pair
        if all(t >= 0 and b >= 0 for t, b in pair.links):
            return
        # For each run, the extra call that last made each tensor.
        authors: tuple[dict[Hashable, int], ...] = {}, {}
        sides = list(zip((pair.target, pair.bench), (pair.t, pair.b), authors, strict=True))
        # An API makes its own results, but a module may hand on those of a call inside it.
        in_module = self.seen.entries_where(lambda entry: entry.is_module)[pair.owners]
        is_sign = (stands_out & (~pair.is_result | in_module)).tolist()
        is_remade = (~stands_out & pair.is_result & pair.is_tensor & pair.is_matched).tolist()
        since_shared: list[int] = []
        for entry, link in enumerate(pair.links):
            if -1 in link:
                side = int(link[0] < 0)
                if _trace_authors(pair.trace_of(entry), link[side], entry, authors[side]):
                    since_shared.append(entry)
                continue
            blamed = []
            for run, rows, known in sides:
                for at in pair.span(entry) if known else ():
                    if is_remade[at]:
                        known.pop(run.fingerprint(rows[at]), None)
                    elif is_sign[at] and (mark := run.fingerprint(rows[at])) in known:
                        blamed.append((known[mark], at))
            if not blamed and since_shared and entry in sources and sources[entry].kind == "input":
                blamed = [(since_shared[0], sources[entry].row)]
            if blamed:
                sources.pop(entry, None)
                sources.setdefault(blamed[0][0], Source("extra", blamed[0][1]))
            since_shared = []


def _trace_authors(run: Trace, entry: int, position: int, authors: dict[Hashable, int]) -> bool:
    """Credit a call's results to the first of the extra calls that changed them."""
    rows = [at for at in run.span(entry) if run.is_tensor[at]]
    inputs = {run.fingerprint(at) for at in rows if not run.is_result[at]}
    author = min((authors[mark] for mark in inputs if mark in authors), default=position)
    changed = {run.fingerprint(at) for at in rows if run.is_result[at]} - inputs
    authors |= dict.fromkeys(changed, author)
    return bool(changed)
