"""The vector unit's instructions and its mask."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ascend_nb.common.files import package_data
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

FACTS = package_data("schedule/data/vector.toml")
BLOCK_BYTES: int = FACTS["unit"]["block_bytes"]
BLOCKS: int = FACTS["unit"]["blocks_per_repeat"]
MAX_REPEAT: int = FACTS["unit"]["max_repeat"]
ALL_LANES: int = (1 << FACTS["unit"]["mask_bits"]) - 1
_ROWS: dict[str, dict[str, Any]] = FACTS["instruction"] | FACTS["further"]
KINDS: dict[str, str] = {name: row["kind"] for name, row in _ROWS.items()}
DOES: dict[str, str] = {name: row.get("does", "") for name, row in _ROWS.items()}
COPY = "copy_ubuf_to_ubuf"
MAX_INSTRUCTIONS = 100_000
TOTAL = "TOTAL"  # a sum that runs on from repeat to repeat
PAIRED = ("ORDER_VALUE_INDEX", "ORDER_INDEX_VALUE")
ONLY_INDEX = "ORDER_ONLY_INDEX"
SAME_BITS, WITH_SCALAR = "VSEL_CMPMASK_SPR", "VSEL_TENSOR_SCALAR_MODE"


def ceil_div(top: int, bottom: int) -> int:
    return -(-top // bottom)


def max_stride(kind: str) -> int:
    return int(FACTS["kind"][kind]["max_stride"])


class Operand(NamedTuple):
    """A byte offset in a tile, with the strides from block to block and from repeat to repeat.

    Strides count blocks, except that a reduction's dst counts its results of one repeat.
    For a copy, ``rep`` is the gap between bursts.
    """

    tile: str
    offset: int = 0
    blk: int = 1
    rep: int = BLOCKS

    def strided(self, blk: int, rep: int) -> "Operand":
        return Operand(self.tile, self.offset, blk, rep)

    def __str__(self) -> str:
        return f"{self.tile}+{self.offset}"


class Instruction(NamedTuple):
    """``size`` is the blocks in a copy's burst, or the bits that set_vector_mask sets.

    ``dtypes`` are the operands', where they are not the job's. ``mode`` is a conversion's rounding,
    a comparison, the order of a maximum and its index, or a variant such as TOTAL.
    """

    name: str
    operands: tuple[Operand, ...] = ()
    repeat: int = 0
    scalar: float = 0
    size: int = 0
    dtypes: tuple[str, ...] = ()
    mode: str = ""

    @property
    def kind(self) -> str:
        """It is "opaque" for an instruction from a log that the machine does not know."""
        return KINDS.get(self.name, "opaque")

    @property
    def takes_scalar(self) -> bool:
        by_name = self.name in ("vcmpvs", "scalar_store")
        return by_name or self.kind in ("scalar", "fill") or self.mode == WITH_SCALAR

    @property
    def dst(self) -> Operand:
        return self.operands[0]

    @property
    def sources(self) -> tuple[Operand, ...]:
        return self.operands[1:]

    def arguments(self) -> list[Any]:
        """The operands in the device's order."""
        if self.name == "set_vector_mask":
            return [hex(half) for half in divmod(self.size, 1 << 64)]
        pointers = [str(each) for each in self.operands]
        blks, reps = [each.blk for each in self.operands], [each.rep for each in self.operands]
        match self.kind:
            case "binary" | "unary" | "scalar" | "compare" | "select":
                return [*pointers, *[self.scalar] * self.takes_scalar, self.repeat, *blks, *reps]
            case "broadcast":
                return [*pointers, blks[0], reps[0], self.repeat]
            case "fill":
                return [*pointers, self.scalar, self.repeat, *blks, 1, *reps, 0]
            case "whole" | "group" | "pair":
                return [*pointers, self.repeat, reps[0], blks[1], reps[1]]
            case "copy":
                return [*pointers, self.repeat, self.size, reps[1], reps[0]]
        return pointers


BARRIER = Instruction("pipe_barrier")
COUNT_MODE = Instruction("set_mask_count")
NORMAL_MODE = Instruction("set_mask_norm")


def set_mask(bits: int) -> Instruction:
    return Instruction("set_vector_mask", size=bits)


def first_lanes(count: int) -> Instruction:
    return set_mask((1 << count) - 1)


FULL = set_mask(ALL_LANES)


def counting(elements: int, body: Iterable[Instruction]) -> Iterator[Instruction]:
    """Instructions in count mode, with those that enter and leave it."""
    yield from (COUNT_MODE, set_mask(elements))
    yield from body
    yield from (NORMAL_MODE, FULL)


def masking(lanes: int, body: Iterable[Instruction]) -> Iterator[Instruction]:
    """Instructions on the first lanes of each repeat, with those that set and reset the mask."""
    yield first_lanes(lanes)
    yield from body
    yield FULL


def bounded(instructions: Iterable[Instruction], what: str) -> tuple[Instruction, ...]:
    """The instructions, or an error as soon as there are too many."""
    taken = tuple(each for _, each in zip(range(MAX_INSTRUCTIONS + 1), instructions, strict=False))
    if len(taken) > MAX_INSTRUCTIONS:
        raise AscendError(
            tr(
                "{what} takes more than the limit of {most:,} instructions. Split the work into "
                "tiles that fit the buffer.",
                what=what,
                most=MAX_INSTRUCTIONS,
            )
        )
    return taken


class Mask(NamedTuple):
    """The mask register: a bit for each lane or, in count mode, a number of elements."""

    counts: bool = False
    bits: int = ALL_LANES

    def after(self, instruction: Instruction) -> "Mask":
        if instruction.name == "set_vector_mask":
            return Mask(self.counts, instruction.size)
        if instruction in (COUNT_MODE, NORMAL_MODE):
            return Mask(instruction == COUNT_MODE, self.bits)
        return self

    def spans(self, repeat: int, lanes: int) -> list[tuple[int, int]]:
        """An instruction's repeats, as runs of (how many, their active lanes as bits)."""
        every = (1 << lanes) - 1
        if not self.counts:
            return [(repeat, self.bits & every)] if repeat else []
        whole, rest = divmod(self.bits % (1 << 64), lanes)
        return [(count, bits) for count, bits in ((whole, every), (1, 2**rest - 1)) if count * bits]

    def is_partial(self, lanes: int) -> bool:
        return not self.counts and ~self.bits % (1 << lanes) != 0


def with_masks(instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, Mask]]:
    """Each instruction, with the mask that is in force once it has run."""
    mask = Mask()
    for instruction in instructions:
        mask = mask.after(instruction)
        yield instruction, mask


def repeats(instruction: Instruction, mask: Mask, lanes: int) -> int:
    """The number of repeats. For a copy, up to eight blocks count as one."""
    match instruction.kind:
        case "state" | "opaque":
            return 0
        case "fold":
            return 1
        case "copy":
            return instruction.repeat * ceil_div(instruction.size, BLOCKS)
    return sum(count for count, _ in mask.spans(instruction.repeat, lanes))


def switch(old: Mask, new: Mask) -> list[Instruction]:
    """The instructions that turn one mask into another."""
    mode = [COUNT_MODE if new.counts else NORMAL_MODE] if old.counts != new.counts else []
    return [*mode, set_mask(new.bits)]
