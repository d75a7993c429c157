"""The entry where a fault starts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ascend_nb.common.html import page, tagged
from ascend_nb.errors import listing
from ascend_nb.locale import tr, trc
from ascend_nb.precision.trace import MINUS, NAN, PLUS, Entry, Trace, does, place

_FRAME = re.compile(r"File (.*?), line (\d+), in (.*?),?\s*\n\s*(.*)", re.DOTALL)
_INSTALLED = re.compile(r"[/\\](site-packages|dist-packages|lib[/\\]python[\d.]*)[/\\]|File <")
_FRAMEWORK = re.compile(r"[/\\](torch|torch_npu|mindspore|msprobe)[/\\]")


@dataclass(frozen=True)
class Origin:
    """The entry ``name`` where a fault starts, and the ``reason`` for saying so.

    ``kind`` is "overflow" (it makes NaN or infinity), "output" (its results diverge), "input" (the
    fault was made where the dump does not see), "extra" (only one run has it) or "received" (the
    fault comes from another rank). ``module`` is the layer that it belongs to, and ``source`` is
    the user's own line of code. Each is None where the dump does not say.
    """

    step: int | None
    rank: int | None
    name: str
    reason: str
    kind: str
    module: str | None
    source: str | None

    def _lines(self) -> list[str]:
        module = self.module and tr("module {module}", module=self.module)
        where = listing(filter(None, [module, place(self.step, self.rank)]))
        return [f"{self.name} ({where})" if where else self.name, self.reason, self.source or ""]

    def __repr__(self) -> str:
        return "\n".join(self._lines()).strip()

    def _repr_html_(self) -> str:
        return page(*map(tagged, ("b", "p", "pre"), self._lines()))


class Candidate:
    """One rank's first fault. Among several ranks, the one with the least ``order`` came first.

    ``explain`` gives the reason, in the language that is in use when it is called.
    """

    def __init__(
        self,
        trace: Trace,
        entries: list[Entry],
        position: int,
        kind: str,
        explain: Callable[[], str],
    ) -> None:
        self.trace, self.entry, self.position = trace, entries[position], position
        self.kind, self._explain = kind, explain
        # Ranks synchronise only where they communicate, so this count is their shared clock.
        self.exchanges = sum(does(each.op, "communicates") for each in entries[:position])

    @property
    def order(self) -> tuple[bool, int, int]:
        return self.kind == "received", self.exchanges, self.position

    @property
    def origin(self) -> Origin:
        trace, module = self.trace, self.trace.module(self.entry)
        return Origin(
            trace.step,
            trace.rank,
            self.entry.name,
            self._explain(),
            self.kind,
            (module.path or None) if module else None,
            source_line(trace.stack(self.entry)),
        )


class FirstFault(NamedTuple):
    """The earliest candidate. ``part`` is the position of its step and rank among all."""

    part: int
    candidate: Candidate


def source_line(stack: list[str]) -> str | None:
    """The innermost frame of the user's own code. If there is none, that of a model's library."""
    outside = [frame for frame in stack if not _FRAMEWORK.search(frame.partition("\n")[0])]
    own = [frame for frame in outside if not _INSTALLED.search(frame.partition("\n")[0])]
    return frame_text((own or outside)[0]) if outside else None


def frame_text(frame: str) -> str:
    match = _FRAME.match(frame[:2000])
    return f"{match[1]}:{match[2]}, in {match[3]}\n    {match[4].strip()}" if match else frame


def specials_text(bits: int) -> str:
    names = {NAN: "NaN", PLUS: "+inf", MINUS: "-inf"}
    held = [name for bit, name in names.items() if bits & bit]
    return trc("between NaN and infinities", " and ").join(held) or tr("finite values")


def percent_text(share: float) -> str:
    return f"{100 * share:,.0f}%" if 1 <= share < 1e7 else f"{100 * share:.3g}%"
