"""A schedule over named tensors: one read from Ascend C, or replayed from the simulator's log."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ascend_nb.common.html import page, tagged
from ascend_nb.errors import AscendError, listing
from ascend_nb.schedule import check
from ascend_nb.schedule.ascendc.export import NOT_COMPILED
from ascend_nb.schedule.cost import read_model, unmeasured
from ascend_nb.schedule.isa import with_masks
from ascend_nb.schedule.job import Array
from ascend_nb.schedule.program.banks import Banks, banks
from ascend_nb.schedule.program.buffer import Buffer
from ascend_nb.schedule.program.hazards import Hazard, hazards, missing_barriers
from ascend_nb.schedule.program.outcome import Outcome, differing, in_words
from ascend_nb.schedule.program.placed import PlacedStep, Placer, running
from ascend_nb.schedule.program.pricing import cycles_of, has_cost
from ascend_nb.schedule.schedule import Schedule
from ascend_nb.schedule.text.export import quoted, split_lines
from ascend_nb.schedule.text.words import instruction_text


@dataclass(frozen=True, repr=False)
class Program(Schedule):
    _job: Buffer
    _misuses: tuple[check.Fault, ...] = ()
    _remarks: tuple[check.Fault, ...] = ()
    _constants: Mapping[str, Any] = field(default_factory=dict, compare=False)
    _wanted: dict[str, Array] = field(default_factory=dict, compare=False)
    _is_edit: bool = False
    _recorded: tuple[tuple[int | None, str], ...] = ()
    """For each instruction of a replay, the simulator's cycles and a note."""

    def _refuse(self, what: str) -> NoReturn:
        raise AscendError(f"{self._job} has no {what}. Its frame lists its instructions.")

    @cached_property
    def advice(self) -> str:
        """Bank conflicts and other things that cost time or depend on the compiler."""
        return " ".join(self._advice)

    @property
    def text(self) -> str:
        return self._typed or self._refuse("text that could be read back")

    @property
    def intrinsics(self) -> str:
        self._refuse("listing of intrinsics")

    @property
    def ascendc(self) -> str:
        return self.text if NOT_COMPILED in self.text else f"{NOT_COMPILED}\n{self.text}"

    @property
    def frame(self) -> pd.DataFrame:
        assumed = unmeasured(self._instructions)
        columns: dict[str, Any] = {
            "step": range(1, len(self._instructions) + 1),
            "instruction": [
                instruction_text(each, mask, self._job.seen_by(each))
                for each, mask in with_masks(self._instructions)
            ],
            "stage_cycles": pd.array(self._price[0], "Int64"),
            "cost_is_assumed": [each.name in assumed for each in self._instructions],
        }
        if self._recorded:
            cycles, notes = zip(*self._recorded, strict=True)
            return pd.DataFrame(columns).assign(
                simulator_cycles=pd.array(cycles, "Int64"), note=list(notes)
            )
        return pd.DataFrame(columns).assign(line=list(self._lines))

    def legacy_trace(self) -> list[list[Any]]:
        self._refuse("trace in the tile library's first cost model")

    def cycles(self, model: str = "stage") -> int:
        each, ends = cycles_of(self._job, self._instructions, read_model(model))
        return sum(filter(None, each)) + ends

    @property
    def verdict(self) -> str:
        if not self._vendor:
            return "The vendor's tile library has no schedule to compare this with."
        if self._unpriced:
            return f"Not scored, because the model has no cost for {self._unpriced}."
        return super().verdict

    def run(self, src: ArrayLike | str = "random", src1: ArrayLike | None = None) -> Outcome:
        if not isinstance(src, str) or src != "random" or src1 is not None:
            raise AscendError(f"{self._job} runs on its own tensors. Call run() with no data.")
        final = {name: each.copy() for name, each in self._final.items()}
        written = (each.dst.tile for each in reversed(self._instructions) if each.operands)
        stated = () if self._is_edit else self._wanted
        output = final.get(next(iter(stated), None) or next(written, ""), np.empty(0))
        known = final, self._wanted, self._is_edit
        return Outcome(output, self._steps, self.problems, self._job, [], [], *known)

    @cached_property
    def _final(self) -> dict[str, Array]:
        if not self._job.has_values:
            return {}
        memory = self._job.memory()
        deque(running(self._steps, memory), 0)
        return {each.name: each.within(memory).reshape(each.shape) for each in self._job.tensors}

    @cached_property
    def _steps(self) -> tuple[PlacedStep, ...]:
        return tuple(map(Placer(self._job).step, self._instructions))

    @cached_property
    def _price(self) -> tuple[list[int | None], int]:
        return cycles_of(self._job, self._instructions, "stage")

    @cached_property
    def _unpriced(self) -> str:
        return listing(sorted({each.name for each in self._instructions if not has_cost(each)}))

    @cached_property
    def _hazards(self) -> list[list[Hazard]]:
        """For each step. A replay has none, as its log does not say where a tensor ends."""
        found = [[*hazards(step)] if self._job.has_values else [] for step in self._steps]
        for at, kind, words in self._misuses:
            found[at].insert(0, Hazard(kind, words, {}))
        return found

    @cached_property
    def _banks(self) -> list[Banks | None]:
        seen: dict[object, Banks | None] = {}
        for step in self._steps:
            if (key := (step._instruction, step._mask)) not in seen:
                seen[key] = banks(step)
        return [seen[step._instruction, step._mask] for step in self._steps]

    def _worded(self, faults: list[check.Fault]) -> list[str]:
        typed = split_lines(self._typed)
        return [
            f"{words} {quoted(typed[self._lines[at] - 1])}" if typed else words
            for at, words in check.worded(faults, self._label)
        ]

    @cached_property
    def _faults(self) -> tuple[str, ...]:
        if not self._job.has_values:
            return ()
        found = self._worded(
            [(at, kind, words) for at, own in enumerate(self._hazards) for kind, words, _ in own]
        )
        if not self._is_edit and (wrong := differing(self._job, self._final, self._wanted)):
            found.append(f"Wrong result: {in_words(self._job, wrong)} are not as expected.")
        return tuple(found)

    @cached_property
    def _advice(self) -> list[str]:
        found = [*self._remarks]
        for at, each in enumerate(self._banks):
            conflicts = each.conflicts.items() if each else ()
            found += [(at, kind, words) for kind, words in conflicts if kind != "write"]
        if self._job.has_values:
            found += missing_barriers(self._job, self._steps, self._label)
        return [words for _, words in check.worded(found, self._label)]

    @property
    def _summary(self) -> str:
        lacking = f", without {self._unpriced}, which it has no cost for" if self._unpriced else ""
        return super()._summary + lacking

    def _repr_html_(self) -> str:
        lines = [self.why, *(f"Problem: {each}" for each in self._problems), *self._advice]
        title = tagged("b", f"{self._job}: {self._summary}")
        return page(title, tagged("p", *lines), self.frame.to_html(index=False, max_rows=30))
