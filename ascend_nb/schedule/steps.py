"""The elements that each instruction reads and writes. Every check and view works from these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.isa import (
    BLOCKS,
    PAIRED,
    SAME_BITS,
    Instruction,
    Mask,
    Operand,
    repeats,
    with_masks,
)
from ascend_nb.schedule.job import Array, Job
from ascend_nb.schedule.text.words import instruction_text, sentence

MAX_REPEATS = 50_000
MAX_BYTES = 4 << 20
_FAR = 1 << 29  # past every tile, and safe to add to itself in int32


class Pattern(NamedTuple):
    """Elements from an operand's start, and which are active. Similar instructions share one.

    Both arrays are indexed by repeat, by result, and by the inputs of that result.
    """

    cells: Array
    live: Array
    last: int


class Access(NamedTuple):
    tile: str
    start: int
    size: int
    pattern: Pattern

    @property
    def overruns(self) -> bool:
        return self.pattern.last >= 0 and self.start + self.pattern.last >= self.size

    def cells(self, turns: slice = slice(None)) -> Array:
        """Indexes into the tile. Every element past its end is one spare element, at ``size``."""
        return (self.pattern.cells[turns] + self.start).clip(max=self.size)

    def live_cells(self, turns: slice = slice(None)) -> Array:
        return np.asarray(self.cells(turns)[self.pattern.live[turns]])


@dataclass(frozen=True, repr=False, eq=False)
class Step:
    """One instruction, with what it reads and writes."""

    _job: Job
    _instruction: Instruction
    _mask: Mask
    _accesses: tuple[Access, ...]  # dst first
    _in_order: bool

    @property
    def _name(self) -> str:
        return self._instruction.name

    @property
    def text(self) -> str:
        """The instruction in the text form."""
        return instruction_text(self._instruction, self._mask, self._job)

    @property
    def sentence(self) -> str:
        """What the instruction does, in plain words."""
        return sentence(self._instruction, self._mask, self._job)

    @property
    def repeats(self) -> int:
        """How many repeats run (for a copy, bursts). In count mode this follows from the count."""
        return len(self._accesses[0].pattern.cells) if self._accesses else 0

    @property
    def lane_use(self) -> float | None:
        """The share of lanes that are active, or None for an instruction that takes no mask."""
        if not self.repeats or self._instruction.kind in ("copy", "fold"):
            return None
        live = self._accesses[-1].pattern.live
        return int(np.count_nonzero(live)) / live.size

    @property
    def reads(self) -> dict[str, Array]:
        """For each tile, the elements read, as sorted indexes into the flattened tile."""
        return _by_tile(self._accesses[1:])

    @property
    def writes(self) -> dict[str, Array]:
        """For each tile, the elements written, as sorted indexes into the flattened tile."""
        return _by_tile(self._accesses[:1])

    def _waves(self, upto: int | None = None) -> list[slice]:
        """The first repeats, in groups that can run at once."""
        count = self.repeats if upto is None else min(upto, self.repeats)
        if self._in_order:
            return [slice(turn, turn + 1) for turn in range(count)]
        return [slice(0, count)] if count else []

    def __repr__(self) -> str:
        return f"<Step {self.text}>"


def _by_tile(accesses: Sequence[Access]) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for access in accesses:
        cells = access.live_cells()
        found[access.tile] = np.union1d(
            found.get(access.tile, cells[:0]), cells[cells < access.size]
        )
    return found


def too_large(job: Job, instructions: Sequence[Instruction]) -> str | None:
    """Why the machine will not run a schedule, if it will not."""
    if job.used_bytes > MAX_BYTES:
        return tr(
            "Its tiles take {used:,} bytes, and the limit is {most:,}.",
            used=job.used_bytes,
            most=MAX_BYTES,
        )
    total = sum(repeats(each, mask, job.lanes) for each, mask in with_masks(instructions))
    if total > MAX_REPEATS:
        return tr(
            "It takes {total:,} repeats, and the limit is {most:,}.", total=total, most=MAX_REPEATS
        )
    return None


def record(job: Job, instructions: Sequence[Instruction]) -> tuple[Step, ...]:
    if reason := too_large(job, instructions):
        raise AscendError(tr("{job} is too large to execute.", job=job) + f" {reason}")
    patterns, steps = cache(patterns_of), []
    for instruction, mask in with_masks(instructions):
        accesses: tuple[Access, ...] = ()
        if instruction.operands:
            shape = outline(instruction), mask, (job.block,) * len(instruction.operands)
            accesses = tuple(
                Access(tile, min(offset // job.numpy.itemsize, _FAR), job.cells[tile], pattern)
                for (tile, offset, _, _), pattern in zip(
                    instruction.operands, patterns(*shape), strict=True
                )
            )
        steps.append(Step(job, instruction, mask, accesses, _repeats_interfere(accesses)))
    return tuple(steps)


def outline(instruction: Instruction) -> Instruction:
    """Without what does not change its patterns, so that similar instructions share them."""
    operands = tuple(Operand("", 0, each.blk, each.rep) for each in instruction.operands)
    return instruction._replace(operands=operands, scalar=0)


def patterns_of(instruction: Instruction, mask: Mask, blocks: tuple[int, ...]) -> list[Pattern]:
    """``blocks`` has each operand's elements in a block. The widest dtype sets the lanes."""
    kind, repeat, size = instruction.kind, instruction.repeat, instruction.size
    if kind == "fold":
        counts = (1, size or blocks[0])[: len(blocks)]
        return [_pattern(np.arange(count).reshape(1, 1, count)) for count in counts]
    if kind == "copy":
        burst = np.arange(size * blocks[0] if repeat else 0)[None, :, None]
        starts = np.arange(repeat if size else 0)[:, None, None] * blocks[0]
        return [_pattern(starts * (size + each.rep) + burst) for each in instruction.operands]
    lanes = BLOCKS * (blocks[1] if kind == "whole" else min(blocks))
    spans = mask.spans(repeat, lanes)
    rows = np.array([[bits >> lane & 1 for lane in range(lanes)] for _, bits in spans], bool)
    active = rows.reshape(-1, lanes).repeat([count for count, _ in spans], axis=0)
    turn, lane = np.arange(len(active))[:, None], np.arange(lanes)
    folded = {"whole": 1, "group": BLOCKS, "pair": lanes // 2, "compare": lanes // 8}
    results = BLOCKS if kind == "broadcast" else folded.get(kind, lanes)
    live = active.reshape(len(active), results, lanes // results)
    found = [
        _pattern(
            ((turn * rep + lane // block * blk) * block + lane % block).reshape(live.shape), live
        )
        for (_, _, blk, rep), block in zip(instruction.operands, blocks, strict=True)
    ]
    if kind in folded:
        width = 2 if instruction.mode in PAIRED else 1
        cells = turn * (1 if kind == "compare" else instruction.dst.rep) * results
        cells = (cells + np.arange(results))[:, :, None] * width + np.arange(width)
        found[0] = _pattern(cells, np.any(live, axis=2, keepdims=True).repeat(width, axis=2))
    elif kind == "broadcast":
        found[1] = _pattern((turn * BLOCKS + np.arange(BLOCKS))[:, :, None])
    elif kind == "select":
        bit = turn * lanes * (instruction.mode != SAME_BITS) + lane
        found[-1] = _pattern(bit[:, :, None] // 8, live)
    return found


def _pattern(cells: Array, live: Array | None = None) -> Pattern:
    live = np.ones(cells.shape, bool) if live is None else live
    cells = np.minimum(cells, _FAR).astype(np.int32)
    return Pattern(cells, live, int(cells[live].max(initial=-1)))


def _turns_and_cells(access: Access) -> tuple[Array, Array]:
    return np.nonzero(access.pattern.live)[0], access.live_cells()


def _repeats_interfere(accesses: tuple[Access, ...]) -> bool:
    """Whether a repeat reads or overwrites what an earlier repeat of the instruction wrote."""
    if not accesses or len(accesses[0].pattern.cells) < 2 or accesses[0].pattern.last < 0:
        return False
    turns, cells = _turns_and_cells(accesses[0])
    written, first = np.unique(cells, return_index=True)
    for access in accesses:
        if access.tile == accesses[0].tile:
            later, touched = _turns_and_cells(access)
            at = np.minimum(np.searchsorted(written, touched), len(written) - 1)
            if np.any((written[at] == touched) & (turns[first[at]] < later)):
                return True
    return False


def backwards(steps: Sequence[Step], upto: int | None) -> Iterator[tuple[Step, slice]]:
    """Waves from last to first. ``upto`` cuts the last step short after that many repeats."""
    for back, step in enumerate(reversed(steps)):
        for wave in reversed(step._waves(None if back else upto)):
            yield step, wave
