"""The vector core: steps applied to a buffer, forwards for values and backwards for origins."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ascend_nb.schedule.arithmetic import results
from ascend_nb.schedule.job import Array, Job
from ascend_nb.schedule.steps import Step, backwards

Memory = dict[str, Array]
_POISON = 0x5A5A  # for integers; floats get NaN


def blank(job: Job, fill: float, dtype: Any) -> Memory:
    """The tiles as views of one buffer. Each ends in a spare element that takes its overruns."""
    sizes = [cells + 1 for cells in job.cells.values()]
    buffer = np.full(sum(sizes), fill, dtype)
    return dict(zip(job.cells, np.split(buffer, list(accumulate(sizes[:-1]))), strict=True))


def apply(step: Step, wave: slice, memory: Memory) -> Array:
    """Run some repeats of a step, and give the values that they wrote."""
    dst, *sources = step._accesses
    values = [memory[each.tile][each.cells(wave)] for each in sources]
    live = dst.pattern.live[wave]
    if step._instruction.takes_scalar:
        dtype = (values[0] if values else memory[dst.tile]).dtype
        exact = step._job.numpy if dtype == np.float64 else dtype  # a probe is wider than its job
        scalar = np.array(step._instruction.scalar, exact)
        values.append(np.full(values[0].shape if values else live.shape, scalar, dtype))
    active = sources[0].pattern.live[wave] if sources else live
    found = results(step._instruction, values, active, memory[dst.tile].dtype)
    written: Array = (found if found.shape == live.shape else found.repeat(live.shape[2], 2))[live]
    memory[dst.tile][dst.live_cells(wave)] = written
    return written


def simulate(job: Job, steps: Sequence[Step], inputs: list[Array]) -> tuple[Memory, list[Array]]:
    """The tiles at the end, and what each step wrote. Arithmetic is in the inputs' dtype."""
    poison = np.nan if job.is_float else _POISON
    memory, written = blank(job, poison, inputs[0].dtype), []
    for tile, values in zip(job.inputs, inputs, strict=True):
        job.window(memory, tile, job.valid)[...] = values
    nothing = np.empty(0, inputs[0].dtype)
    with np.errstate(all="ignore"):
        for step in steps:
            waves = []
            for wave in step._waves():
                waves.append(apply(step, wave, memory))
                memory[step._accesses[0].tile][-1] = poison
            written.append(np.concatenate(waves) if waves else nothing)
    return memory, written


def execute(job: Job, steps: Sequence[Step], inputs: list[Array]) -> tuple[Array, list[Array]]:
    """The output, and the values that each step wrote."""
    memory, written = simulate(job, steps, inputs)
    output = job.window(memory, job.output, job.output_shape).copy()
    return output.ravel() if job.reduces else output, written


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
