"""What the stepper needs of a program, in the terms of its tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_nb.schedule.job import Array
from ascend_nb.schedule.program.banks import GROUPS
from ascend_nb.schedule.program.buffer import Tensor
from ascend_nb.schedule.program.placed import PlacedStep, itemsize, running
from ascend_nb.schedule.program.program import Program
from ascend_nb.schedule.steps import Access, Pattern
from ascend_nb.schedule.text.export import split_lines

_MOST_MARKED = 200  # steps whose hazards are marked on the tiles


class TensorAccesses:
    """Accesses as indexes into each tensor that they touch. A start may be negative."""

    def __init__(self) -> None:
        self._patterns: dict[tuple[int, ...], Pattern] = {}

    def of(self, step: PlacedStep) -> Iterator[tuple[Access, bool]]:
        """Each with whether it writes."""
        for at, access in enumerate(step._accesses):
            for tensor in step._tensors(access):
                yield self._seen(access, tensor), at == 0

    def _seen(self, access: Access, tensor: Tensor) -> Access:
        size, (cells, live, _) = itemsize(access), access.pattern
        start, odd = divmod(access.start * size - tensor.address, tensor.itemsize)
        if size == tensor.itemsize:
            return Access(tensor.name, start, tensor.size, access.pattern)
        if (key := (id(access.pattern), size, tensor.itemsize, odd)) not in self._patterns:
            parts = np.arange(0, size, tensor.itemsize)
            places = (cells[..., None].astype(np.int64) * size + odd + parts) // tensor.itemsize
            places = places.reshape(*cells.shape[:2], -1).clip(max=1 << 29)
            self._patterns[key] = Pattern(places, live.repeat(len(parts), 2), int(places.max()))
        return Access(tensor.name, start, tensor.size, self._patterns[key])


def written_values(program: Program, by_tensor: TensorAccesses) -> Array:
    """The tensors at the start, and then what each repeat writes to each that it reaches."""
    buffer = program._job
    if not buffer.has_values:
        return np.empty(0)
    memory = buffer.memory()
    with np.errstate(invalid="ignore"):
        found = [each.within(memory).astype(float) for each in buffer.tensors]
        for step, wave, written in running(program._steps, memory):
            assert isinstance(step, PlacedStep)
            parts, lives = [], []
            for access in (access for access, writes in by_tensor.of(step) if writes):
                tensor, live = buffer.named[access.tile], access.pattern.live[wave]
                part = tensor.within(memory).take(access.cells(wave), mode="clip").astype(float)
                if tensor.dtype == step._accesses[0].tile:  # a running total shows each stage
                    part[live] = written.astype(float)
                parts.append(part.reshape(len(part), -1))
                lives.append(live.reshape(len(part), -1))
            found += [np.hstack(parts)[np.hstack(lives)]] if parts else []
    return np.concatenate(found)


def details_of_steps(program: Program) -> dict[str, Any]:
    """For each step, its hazards, its banks, its line's text and what the simulator recorded."""
    typed, faults = split_lines(program._typed), dict[int, Any]()
    for at, hazards in enumerate(program._hazards):
        if hazards:
            shown = hazards if len(faults) < _MOST_MARKED else []
            cells = [[name, cells.tolist()] for each in shown for name, cells in each.cells.items()]
            faults[at] = {"words": list(dict.fromkeys(e.words for e in hazards)), "cells": cells}
    places, drawings = dict[int, int](), list[Any]()
    for step, banks in zip(program._steps, program._banks, strict=True):
        if banks and id(banks) not in places:
            places[id(banks)] = len(drawings)
            names = (each.tile for each in step._instruction.operands)
            operands = list(zip(names, banks.blocks, strict=True))
            drawings.append([banks.repeat, operands, list(banks.conflicts.values())])
    return {
        "faults": faults,
        "groups": GROUPS,
        "banks": drawings,
        "banksOf": [places.get(id(each)) for each in program._banks],
        "source": {line: typed[line - 1].strip()[:200] for line in set(program._lines)},
        "recorded": program._recorded,
    }
