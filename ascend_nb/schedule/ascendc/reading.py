"""Schedules from Ascend C."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ascend_nb.chips import Chip
from ascend_nb.common.progress import clocked
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.ascendc.core import Core
from ascend_nb.schedule.ascendc.statements import Statements
from ascend_nb.schedule.ascendc.tree import at_line, read_tree
from ascend_nb.schedule.ascendc.values import constant
from ascend_nb.schedule.job import Array
from ascend_nb.schedule.machine import simulate
from ascend_nb.schedule.program.buffer import Buffer, laid_out
from ascend_nb.schedule.program.outcome import read_expected
from ascend_nb.schedule.program.program import Program
from ascend_nb.schedule.run import Run
from ascend_nb.schedule.schedule import Schedule


@clocked
def from_ascendc(
    text: str,
    tensors: Mapping[str, Array],
    constants: Mapping[str, Any] | None = None,
    chip: str | Chip | None = None,
    *,
    expected: Mapping[str, ArrayLike] | None = None,
) -> Schedule:
    """The schedule for the body of an Ascend C compute function. It is never compiled or run.

    ``tensors`` are NumPy arrays by their names in the text. They lie in the unified buffer in that
    order from address 0, each aligned to 32 bytes. ``constants`` are numbers, or dtypes, for the
    text's other names, and for calls such as GetBlockIdx.
    ``expected`` gives the final values of some tensors, and NaN there matches any value.
    Unsupported code raises AscendError, what would go wrong is in ``problems``, and bank conflicts
    are in ``advice``. All three name the line.
    """
    buffer = laid_out(tensors, chip)
    if not isinstance(constants, Mapping | None):
        raise AscendError(
            tr(
                "constants must map a name to a number, but got {constants!r:.60}.",
                constants=constants,
            )
        )
    known = {str(name): constant(name, value) for name, value in (constants or {}).items()}
    wanted = {} if expected is None else read_expected(expected, buffer)
    return replace(_read(text, buffer, known), _wanted=wanted)


def _read(text: str, buffer: Buffer, constants: Mapping[str, Any]) -> Program:
    nodes, core = read_tree(text, constants), Core(buffer)
    try:
        Statements(core, dict(constants), len(text)).text(nodes)
    except AscendError as error:
        raise at_line(text, core.line, error) from None
    if not core.instructions:
        raise AscendError(tr("The text makes no vector call. Write one, such as Add(z, x, y, 64);"))
    if core.mask.counts:
        words = tr(
            "count mode is left on, which would affect the next call. End with SetMaskNorm()."
        )
        core.misuse("mask", words)
    core.settle()
    return Program(
        "ascendc",
        tr(
            "Your Ascend C, read but not compiled, and executed on a simulated vector core of A2 "
            "and A3."
        ),
        buffer,
        tuple(core.instructions),
        _typed=text,
        _lines=tuple(core.lines),
        _misuses=tuple(core.misuses),
        _remarks=tuple(core.remarks),
        _constants=constants,
    )


def edited(schedule: Schedule, text: str) -> Schedule:
    """Another text on the same tensors. By default it is compared with the first text's results."""
    assert isinstance(schedule, Program)
    wanted, is_edit = schedule._wanted, schedule._is_edit
    if not wanted:
        with np.errstate(invalid="ignore"):
            wanted = {name: each.astype(float) for name, each in schedule._final.items()}
        is_edit = True
    program = _read(text, schedule._job, schedule._constants)
    return replace(program, _wanted=wanted, _is_edit=is_edit)


def on_tiles(text: str, vendor: Schedule, run: Run) -> Schedule:
    """Ascend C for a planned job, on the inputs of a run, checked against that job's result."""
    job = vendor._job
    job = job if job.tmp_tile else replace(job, tmp_tile=job.shape) if "tmp" in text else job
    memory = simulate(job, [], run._inputs)[0]
    tensors = {name: job.window(memory, name, shape) for name, shape in job.tiles.items()}
    wanted, (rows, columns) = np.full(job.tiles[job.output], np.nan), job.output_shape
    wanted[:rows, :columns] = run.expected.reshape(rows, columns)
    program = from_ascendc(text, tensors, chip=job.chip, expected={job.output: wanted})
    return replace(program, _vendor=vendor)
