"""The vector core: steps applied to a buffer, forwards for values and backwards for origins."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ascend_nb.schedule.job import Array, Job, function_of, identity_of
from ascend_nb.schedule.steps import Step, backwards

Memory = dict[str, Array]
_POISON = 0x5A5A  # for integers; floats get NaN


def blank(job: Job, fill: float, dtype: Any) -> Memory:
    """The tiles as views of one buffer. Each ends in a spare element that takes its overruns."""
    sizes = [cells + 1 for cells in job.cells.values()]
    buffer = np.full(sum(sizes), fill, dtype)
    return dict(zip(job.cells, np.split(buffer, list(accumulate(sizes[:-1]))), strict=True))


def execute(job: Job, steps: Sequence[Step], inputs: list[Array]) -> tuple[Array, list[Array]]:
    """The output, and the values that each step wrote. Arithmetic is in the inputs' dtype."""
    poison = np.nan if job.is_float else _POISON
    memory, written = blank(job, poison, inputs[0].dtype), []
    for tile, values in zip(job.inputs, inputs, strict=True):
        job.window(memory, tile, job.valid)[...] = values
    nothing = np.empty(0, inputs[0].dtype)
    with np.errstate(all="ignore"):
        for step in steps:
            waves = []
            for wave in step._waves():
                dst = step._accesses[0]
                waves.append(_results(job, step, wave, memory)[dst.pattern.live[wave]])
                memory[dst.tile][dst.live_cells(wave)] = waves[-1]
                memory[dst.tile][-1] = poison
            written.append(np.concatenate(waves) if waves else nothing)
    output = job.window(memory, job.output, job.output_shape).copy()
    return output.ravel() if job.reduces else output, written


def _results(job: Job, step: Step, wave: slice, memory: Memory) -> Array:
    instruction, (dst, *sources) = step._instruction, step._accesses
    values = [memory[each.tile][each.cells(wave)] for each in sources]
    dtype = memory[dst.tile].dtype
    if instruction.kind in ("scalar", "fill"):
        scalar = np.array(instruction.scalar, job.numpy)
        values.append(np.full(dst.pattern.live[wave].shape, scalar, dtype))
    if instruction.kind in ("copy", "fill"):
        return values[0]
    function = function_of(instruction.name)
    if instruction.kind == "fold":
        wide = np.float32 if dtype == np.float16 else dtype
        return function.accumulate(values[0], axis=2, dtype=wide)[:, :, -1:].astype(dtype)
    if instruction.kind not in ("whole", "group"):
        return np.asarray(function(*values))
    level = values[0]
    level[~sources[0].pattern.live[wave]] = identity_of(function, dtype)
    while level.shape[2] > 1:  # a tree of neighbours, rounded at every level
        level = function(level[:, :, 0::2], level[:, :, 1::2])
    return level


def origins(job: Job, steps: Sequence[Step], wanted: Memory, upto: int | None = None) -> Memory:
    """Turn marks on elements after some steps into how often each flowed in from before them."""
    with np.errstate(over="ignore"):
        for step, wave in backwards(steps, upto):
            dst, *sources = step._accesses
            cells, live = dst.cells(wave), dst.pattern.live[wave]
            weights = np.where(live & (cells < dst.size), wanted[dst.tile][cells], 0)
            if not weights.any():
                continue
            wanted[dst.tile][cells[live]] = 0
            for source in sources:
                active = source.pattern.live[wave]
                spread = np.broadcast_to(weights, active.shape)[active]
                np.add.at(wanted[source.tile], source.live_cells(wave), spread)
    return wanted
