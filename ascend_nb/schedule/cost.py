"""The models that give the cycles of a list of instructions."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.schedule.isa import (
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    FACTS,
    Instruction,
    Mask,
    Operand,
    repeats,
    with_masks,
)
from ascend_nb.schedule.job import Job

COSTS = package_data("schedule/data/costs.toml")
MODELS = tuple(COSTS)
TIE = 1.3  # the models cannot tell schedules apart that are closer than this
_GROUPS: int = FACTS["unit"]["bank_groups"]
_BANK_ROW_BYTES: int = FACTS["unit"]["bank_span_bytes"]
_WHOLE_WRITES = ("binary", "scalar", "unary", "select")


class Price(NamedTuple):
    """The cycles of each instruction, and those to drain the pipe."""

    each: list[int]
    ends: int

    @property
    def total(self) -> int:
        return sum(self.each) + self.ends


def read_model(model: object) -> str:
    if (name := str(model).strip().lower().replace("_", "-")) not in MODELS:
        raise AscendError(
            tr(
                "Unknown cost model {model!r:.60}. The models are {models}.",
                model=model,
                models=listing(MODELS),
            )
        )
    return name


def for_dtype(table: dict[str, Any], dtype: str) -> dict[str, Any]:
    return {**table.get("any", {}), **table.get(dtype, {})}


@dataclass(frozen=True)
class StageModel:
    """Instructions stream through the unit, and a barrier waits for the last of them."""

    partial_mask: int
    min_issue: int
    read_write: float
    usual_latency: int
    rate: dict[str, float]
    measured: dict[str, int]
    assumed: dict[str, int]

    def latency(self, name: str) -> int:
        """The cycles from an instruction's last repeat to its result."""
        return self.measured.get(name, self.assumed.get(name, self.usual_latency))

    def busy(self, instruction: Instruction, mask: Mask, lanes: int) -> int:
        """The cycles for which an instruction holds the unit."""
        if instruction.kind == "copy":
            return repeats(instruction, mask, lanes)
        model, name = self, instruction.name
        if name == "vconv":  # its rate follows both of its dtypes
            model = stage_model("stage", ">".join(reversed(instruction.dtypes)))
        dst = instruction.dst if instruction.kind in _WHOLE_WRITES and name != "vconv" else None
        spans = mask.spans(instruction.repeat, lanes)
        return model.streaming(name, dst, instruction.sources, spans, lanes)

    def streaming(
        self,
        name: str,
        dst: Operand | None,
        sources: Sequence[Operand],
        spans: Sequence[tuple[int, int]],
        lanes: int,
    ) -> int:
        """``dst`` is None where writes do not delay reads, as in a reduction or a conversion."""
        rate, reads = self.rate.get(name, 1), _rebased(sources)
        # Only the place of a tile's own blocks is known, so other tiles count as in other banks.
        near = _rebased([each for each in sources if dst and _bank_row(each) == _bank_row(dst)])
        cycles, first = 0.0, 0
        for count, bits in spans:
            active = _active_blocks(bits, lanes // BLOCKS)
            collides = dst and near and count > 1 and _collides(*_rebased([dst]), near, active)
            least = max(rate, self.read_write) if collides else rate
            cycles += _reading(reads, first % _GROUPS, count, active, least)
            first += count
        return math.ceil(cycles)


def _bank_row(operand: Operand) -> tuple[str, int]:
    return operand.tile, operand.offset // _BANK_ROW_BYTES


def _rebased(operands: Sequence[Operand]) -> tuple[Operand, ...]:
    """Moved together by whole rounds of the bank groups, so that the caches hit more often."""
    start = operands[0].offset if operands else 0
    shift = start - start % (_GROUPS * BLOCK_BYTES)
    return tuple(Operand(each.tile, each.offset - shift, each.blk, each.rep) for each in operands)


@lru_cache(maxsize=1 << 12)
def _active_blocks(bits: int, block: int) -> tuple[int, ...]:
    return tuple(at for at in range(BLOCKS) if bits >> (at * block) & ((1 << block) - 1))


def _groups(operands: Sequence[Operand], turn: int, active: tuple[int, ...]) -> Counter[int]:
    """How many distinct blocks of each bank group the operands touch in one repeat."""
    blocks = {
        (each.tile, each.rep, each.offset // BLOCK_BYTES + turn * each.rep + at * each.blk)
        for each in operands
        for at in active
    }
    return Counter(block % _GROUPS for _, _, block in blocks)


@lru_cache(maxsize=1 << 16)
def _collides(dst: Operand, sources: tuple[Operand, ...], active: tuple[int, ...]) -> bool:
    """A write waits for a repeat that does not read its banks. Here two in a row do read them."""
    written = _groups([dst], 0, active)
    return all(written & _groups(sources, turn, active) for turn in (0, 1))


@lru_cache(maxsize=1 << 16)
def _reading(
    sources: tuple[Operand, ...], first: int, count: int, active: tuple[int, ...], rate: float
) -> float:
    """Repeats take their rate, or longer where their source blocks queue for one bank group."""
    # Sources that move together meet the same conflicts in every repeat.
    period = _GROUPS if len({each.rep % _GROUPS for each in sources}) > 1 else 1
    cycles = 0.0
    for turn in range(min(period, count)):
        queues = (n for n in _groups(sources, first + turn, active).values() if n > 1)
        cycles += len(range(turn, count, period)) * max([rate, *queues])
    return cycles


@cache
def stage_model(name: str, dtype: str) -> StageModel:
    base, own = COSTS["stage"], COSTS[name]
    keys = "partial_mask", "min_issue", "read_write", "usual_latency"
    return StageModel(
        **{key: own.get(key, base[key]) for key in keys},
        rate=for_dtype(base["rate"], dtype) | for_dtype(own["rate"], dtype),
        measured=for_dtype(base["latency"], dtype),
        assumed=base["assumed"],
    )


def lone_cycles(name: str, dtype: str, size_bytes: int, sources: int) -> int:
    """One instruction over whole tiles that start in the same bank group, as planned tiles do."""
    model, spans = (
        stage_model("stage", dtype),
        [(-(-size_bytes // (BLOCKS * BLOCK_BYTES)), 2**BLOCKS - 1)],
    )
    tiles = [Operand("src"), Operand("src1")][:sources]
    return model.streaming(name, Operand("dst"), tiles, spans, BLOCKS) + model.latency(name)


def unmeasured(instructions: Sequence[Instruction]) -> list[str]:
    """The names of the instructions whose cost in the stage model is not based on a measurement."""
    known = COSTS["stage"]["latency"]["any"]
    names = dict.fromkeys(each.name for each in instructions if each.kind != "state")
    return [name for name in names if name not in known]


def _by_stages(job: Job, instructions: Sequence[Instruction], model: StageModel) -> Price:
    each, unfinished = [0] * len(instructions), None
    for at, (instruction, mask) in enumerate(with_masks(instructions)):
        if instruction == BARRIER and unfinished is not None:
            each[at], unfinished = model.latency(instructions[unfinished].name), None
        elif instruction.name == "set_vector_mask":
            each[at] = model.partial_mask * mask.is_partial(job.lanes)
        elif instruction.kind not in ("state", "fold"):
            if unfinished is not None:
                each[unfinished] = max(each[unfinished], model.min_issue)
            each[at], unfinished = model.busy(instruction, mask, job.lanes), at
    return Price(each, 0 if unfinished is None else model.latency(instructions[unfinished].name))


def _by_pto(instructions: Sequence[Instruction]) -> Price:
    model, each, idle, tail = COSTS["pto"], [], True, 0
    for instruction in instructions:
        if instruction == BARRIER:
            each.append(model["state"] + tail)
            idle, tail = True, 0
        elif instruction.kind == "copy":
            moved = instruction.repeat * instruction.size * BLOCK_BYTES
            each.append(moved * model["clock_hz"] // model["copy_bytes_per_second"])
        elif instruction.name in model["line"]:
            head, slope, tail = model["line"][instruction.name]
            each.append(head * idle + slope * instruction.repeat)
            idle = False
        else:
            each.append(model["state"] * (instruction.kind == "state"))
    return Price(each, 0)


def price(job: Job, instructions: Sequence[Instruction], model: str) -> Price:
    if model == "pto":
        return _by_pto(instructions)
    return _by_stages(job, instructions, stage_model(model, job.dtype))
