"""The cycle models that price instructions as the device gets them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError, listing
from ascend_nb.schedule.isa import (
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    FACTS,
    Instruction,
    Mask,
    repeats,
    with_masks,
)
from ascend_nb.schedule.job import Job

COSTS = package_data("schedule/data/costs.toml")
MODELS = tuple(COSTS)
TIE = 1.3  # the models cannot tell schedules apart that are closer than this
_GROUPS: int = FACTS["unit"]["bank_groups"]


class Price(NamedTuple):
    """The cycles of each instruction, and those to start and to drain the pipe."""

    each: list[int]
    ends: int

    @property
    def total(self) -> int:
        return sum(self.each) + self.ends


def read_model(model: object) -> str:
    if (name := str(model).strip().lower().replace("_", "-")) not in MODELS:
        raise AscendError(f"Unknown cost model {model!r:.60}. The models are {listing(MODELS)}.")
    return name


def for_dtype(table: dict[str, Any], dtype: str) -> dict[str, Any]:
    return {**table.get("any", {}), **table.get(dtype, {})}


@dataclass(frozen=True)
class StageModel:
    """Instructions stream through the unit, and a barrier waits for the last of them."""

    start: int
    partial_mask: int
    min_issue: int
    rate: dict[str, int]
    latency: dict[str, int]

    def busy(self, instruction: Instruction, mask: Mask, lanes: int) -> int:
        """The cycles for which an instruction holds the unit."""
        if instruction.kind == "copy":
            return repeats(instruction, mask, lanes)
        sources = tuple(
            (each.offset // BLOCK_BYTES % _GROUPS, each.blk % _GROUPS, each.rep % _GROUPS)
            for each in instruction.sources
        )
        rate, cycles, first = self.rate.get(instruction.name, 1), 0, 0
        for count, bits in mask.spans(instruction.repeat, lanes):
            cycles += _streaming(sources, first % _GROUPS, count, bits, lanes // BLOCKS, rate)
            first += count
        return cycles


@lru_cache(maxsize=1 << 16)
def _streaming(
    sources: tuple[tuple[int, int, int], ...],
    first: int,
    count: int,
    bits: int,
    block: int,
    rate: int,
) -> int:
    """Repeats take their rate, or longer where their source blocks queue for one bank group."""
    active = [at for at in range(BLOCKS) if bits >> (at * block) & ((1 << block) - 1)]
    # Sources that move together meet the same conflicts in every repeat.
    period = _GROUPS if len({rep for _, _, rep in sources}) > 1 else 1
    cycles = 0
    for turn in range(min(period, count)):
        groups = Counter(
            (start + (first + turn) * rep + at * blk) % _GROUPS
            for start, blk, rep in sources
            for at in active
        )
        cycles += len(range(turn, count, period)) * max([rate, *groups.values()])
    return cycles


@cache
def stage_model(name: str, dtype: str) -> StageModel:
    base, own = COSTS["stage"], COSTS[name]
    constants = {key: own.get(key, base[key]) for key in ("start", "partial_mask", "min_issue")}
    rate = for_dtype(base["rate"], dtype) | for_dtype(own["rate"], dtype)
    return StageModel(**constants, rate=rate, latency=for_dtype(base["latency"], dtype))


def _by_stages(job: Job, instructions: Sequence[Instruction], model: StageModel) -> Price:
    each, unfinished = [0] * len(instructions), None
    for at, (instruction, mask) in enumerate(with_masks(instructions)):
        if instruction == BARRIER and unfinished is not None:
            each[at], unfinished = model.latency[instructions[unfinished].name], None
        elif instruction.name == "set_vector_mask":
            each[at] = model.partial_mask * mask.is_partial(job.lanes)
        elif instruction.kind not in ("state", "fold"):
            if unfinished is not None:
                each[unfinished] = max(each[unfinished], model.min_issue)
            each[at], unfinished = model.busy(instruction, mask, job.lanes), at
    drain = 0 if unfinished is None else model.latency[instructions[unfinished].name]
    return Price(each, model.start + drain)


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
