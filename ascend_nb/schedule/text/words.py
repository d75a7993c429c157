"""One instruction as a line of the text form, as a plain sentence, and as a device intrinsic."""

import math

from ascend_nb.errors import counted
from ascend_nb.schedule.isa import (
    ALL_LANES,
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    COUNT_MODE,
    DOES,
    NORMAL_MODE,
    ONLY_INDEX,
    PAIRED,
    TOTAL,
    Instruction,
    Mask,
    Operand,
    repeats,
)
from ascend_nb.schedule.job import Job

_NOUNS = {"add": "sum", "maximum": "maximum", "minimum": "minimum", "multiply": "product"}
_VERBS = {
    "add": "Adds {0} and {1}",
    "subtract": "Subtracts {1} from {0}",
    "multiply": "Multiplies {0} by {1}",
    "divide": "Divides {0} by {1}",
    "maximum": "Takes the larger of {0} and {1}",
    "minimum": "Takes the smaller of {0} and {1}",
    "absolute": "Takes the absolute value of {0}",
    "exp": "Takes the exponential of {0}",
    "sqrt": "Takes the square root of {0}",
    "log": "Takes the natural logarithm of {0}",
    "reciprocal": "Divides 1 by {0}",
    "rsqrt": "Divides 1 by the square root of {0}",
    "relu": "Takes the larger of {0} and 0",
    "leaky_relu": "Multiplies the negative values of {0} by {1}",
    "multiply_add": "Adds the product of {0} and {1} to what is there",
    "bitwise_and": "Takes the bits that both {0} and {1} have",
    "bitwise_or": "Takes the bits that {0} or {1} has",
    "invert": "Inverts the bits of {0}",
    "copy": "Copies {0}",
    "convert": "Converts {0} from {dtypes[1]} to {dtypes[0]}",
    "compare": "Compares {0} with {1} and packs the answers as bits",
    "select": "Takes {0} where the bit of {2} is 1, and else {1}",
}
C_TYPES = {
    "f32": "float",
    "f16": "half",
    "bf16": "bfloat16_t",
    **{f"{u or 'i'}{n}": f"{u}int{n}_t" for u in ("", "u") for n in (8, 16, 32, 64)},
}


def default_rep(kind: str, is_dst: bool) -> int:
    """The repeat stride that leaves no gaps."""
    if kind == "copy":
        return 0
    return 1 if is_dst and kind in ("whole", "group", "pair") else BLOCKS


def per_block(lanes: int, block: int) -> int:
    """The mask that turns on the first lanes of every block."""
    return sum(((1 << lanes) - 1) << (at * block) for at in range(BLOCKS))


def _pointer(operand: Operand) -> str:
    return str(operand) if operand.offset else operand.tile


def _scalar(instruction: Instruction, job: Job) -> str:
    """In a replay, NaN stands for a scalar that the log does not give."""
    is_known = job.has_values or not math.isnan(instruction.scalar)
    return f"{instruction.scalar:g}" if is_known else "(unknown)"


def _mask_text(bits: int, job: Job) -> str:
    if bits == ALL_LANES:
        return "all"
    if bits & (bits + 1) == 0 and bits.bit_length() <= job.lanes:
        return str(bits.bit_length())
    lanes = bits.bit_count() // BLOCKS
    is_regular = lanes <= job.block and bits == per_block(lanes, job.block)
    return f"{lanes} per block" if is_regular else hex(bits)


def _strides(instruction: Instruction) -> list[str]:
    """The strides that differ from the defaults."""
    kind, words = instruction.kind, []
    for field in ("blk", "rep"):
        label = "gap" if kind == "copy" else field
        dst, *sources = (getattr(each, field) for each in instruction.operands)
        names = ["src"] if len(set(sources)) == 1 else ["src0", "src1"]
        for name, value in zip(["dst", *names], [dst, *sources], strict=False):
            if value != (1 if field == "blk" else default_rep(kind, name == "dst")):
                words.append(f"{name}_{label}={value}")
    return words


def instruction_text(instruction: Instruction, mask: Mask, job: Job) -> str:
    """``mask`` is the one in force once the instruction has run."""
    kind = instruction.kind
    if instruction.name == "set_vector_mask":
        return f"count {mask.bits}" if mask.counts else f"mask {_mask_text(mask.bits, job)}"
    if kind in ("state", "opaque"):
        return "barrier" if instruction == BARRIER else instruction.name
    words = [_pointer(each) for each in instruction.operands]
    if instruction.takes_scalar:
        words.append(repr(instruction.scalar) if job.has_values else _scalar(instruction, job))
    words += [instruction.mode] * bool(instruction.mode)
    if kind == "copy":
        words += [f"bursts={instruction.repeat}", f"blocks={instruction.size}"]
    elif kind != "fold" and instruction.repeat != (0 if mask.counts else 1):
        words.append(f"repeat={instruction.repeat}")
    name = "copy" if kind == "copy" else instruction.name
    return f"{name} {', '.join(words + _strides(instruction))}"


def _state_sentence(instruction: Instruction, mask: Mask, job: Job) -> str:
    if instruction == BARRIER:
        return "Waits until earlier results have reached the buffer, so that they can be read."
    if instruction == COUNT_MODE:
        return "Switches to count mode: the mask now holds a number of elements to work through."
    if instruction == NORMAL_MODE:
        return "Switches back to normal mode: the mask again has one bit for each lane."
    if mask.counts:
        turns = counted(sum(count for count, _ in mask.spans(0, job.lanes)), "repeat")
        return f"Sets the count to {counted(mask.bits, 'element')}, which makes {turns}."
    if not mask.is_partial(job.lanes):
        return f"Turns all {job.lanes} lanes on."
    active = (mask.bits % (1 << job.lanes)).bit_count()
    return f"Leaves {active} of the {job.lanes} lanes on. The others neither read nor write."


def _action(instruction: Instruction, job: Job) -> str:
    does = DOES[instruction.name]
    dst, *sources = (each.tile for each in instruction.operands)
    match instruction.kind:
        case "fill":
            return f"Fills {dst} with {_scalar(instruction, job)}"
        case "broadcast":
            return f"Takes 8 values of {sources[0]} at a time, and fills a block of {dst} with each"
        case "pair":
            return f"Adds each pair of neighbours in {sources[0]}, and writes the sums to {dst}"
        case "whole" if instruction.mode == TOTAL:
            return f"Adds up the active lanes of all repeats of {sources[0]} into {dst}"
        case "whole" if instruction.mode in (*PAIRED, ONLY_INDEX):
            what = "the lane" if instruction.mode == ONLY_INDEX else "the value and the lane"
            return f"Writes {what} of the {_NOUNS[does]} of each repeat of {sources[0]} to {dst}"
        case "whole":
            return (
                f"Folds all active lanes of each repeat of {sources[0]} into one value, their "
                f"{_NOUNS[does]}, and writes it to {dst}"
            )
        case "group":
            return (
                f"Folds each block of {job.block} values of {sources[0]} into one, their "
                f"{_NOUNS[does]}, and writes these to {dst}"
            )
    if instruction.kind == "binary" and sources[0] == sources[1]:
        gap = instruction.operands[2].offset - instruction.operands[1].offset
        apart = f"{counted(abs(gap) // BLOCK_BYTES, 'block')} further {'on' if gap > 0 else 'back'}"
        sources = [f"values of {sources[0]}", f"those {apart}" if gap else "others"]
    sources[1:1] = [_scalar(instruction, job)] * instruction.takes_scalar
    return f"{_VERBS[does].format(*sources, dtypes=instruction.dtypes)}, lane by lane, into {dst}"


def sentence(instruction: Instruction, mask: Mask, job: Job) -> str:
    if instruction.kind == "state":
        return _state_sentence(instruction, mask, job)
    if instruction.kind == "opaque":
        return "The stepper does not know what this instruction reads or writes."
    dst, source = instruction.dst, instruction.operands[-1 - (instruction.kind == "select")]
    if instruction.kind == "copy":
        return (
            f"Copies {counted(instruction.repeat, 'run')} of {counted(instruction.size, 'block')} "
            f"({instruction.size * job.block:,} values) from {source.tile} to {dst.tile}. "
            "A copy ignores the mask."
        )
    if instruction.kind == "fold" and instruction.size:
        return f"The scalar unit writes one value to {dst.tile}. No model prices this."
    if instruction.kind == "fold":
        noun = _NOUNS[DOES[instruction.name]]
        return (
            f"The scalar unit takes the {noun} of {job.block} values of {source.tile}, one by one, "
            f"and writes it to {dst.tile}. No model prices this."
        )
    turns = repeats(instruction, mask, job.lanes)
    if not turns:
        return "Does nothing, because it has no repeats."
    active = sum(n * bits.bit_count() for n, bits in mask.spans(instruction.repeat, job.lanes))
    share = "all" if active == turns * job.lanes else f"{active:,} of {turns * job.lanes:,}"
    words = (
        f"{_action(instruction, job)}. {counted(turns, 'repeat')} of {job.lanes} lanes, "
        f"{share} active."
    )
    if instruction.kind == "broadcast":
        return words
    if source.blk == 0 and active > turns * job.block:
        words += f" All blocks of a repeat are one and the same block of {source.tile}."
    if source.blk > 1:
        words += f" A repeat's blocks lie {source.blk} blocks apart in {source.tile}."
    if turns > 1 and not source.rep:
        words += f" Every repeat starts at the same place in {source.tile}."
    elif turns > 1:
        is_row = source.tile in job.inputs and source.rep == job.pitch(source.tile)
        size = "one row" if is_row else f"{source.rep * BLOCK_BYTES:,} bytes"
        step = f"{counted(source.rep, 'block')} ({size})"
        words += f" Each repeat starts {step} further on in {source.tile}."
    return words


def intrinsic(instruction: Instruction, job: Job) -> str:
    """The call in the device's C dialect, with the constant operands that lists leave out."""
    name, kind, size = instruction.name, instruction.kind, job.numpy.itemsize
    pointers = [
        f"({c_pointer(job)})((__ubuf__ uint8_t *){tile} + {offset})"
        if offset % size
        else f"{tile} + {offset // size}".removesuffix(" + 0")
        for tile, offset, _, _ in instruction.operands
    ]
    if kind == "fold":
        return (
            f"// scalar unit, between flag handshakes: {name}({', '.join(pointers)}, {job.block})"
        )
    rest = [str(each) for each in instruction.arguments()[len(pointers) :]]
    if kind in ("scalar", "fill"):
        number = rest[0] if math.isfinite(instruction.scalar) else rest[0].upper()
        rest[0] = f"({C_TYPES[job.dtype]}){number.replace('INF', 'INFINITY')}"
    before = ["0"] if kind == "copy" else ["PIPE_V"] if instruction == BARRIER else []
    after = [] if kind != "whole" else ["false" if name == "vcadd" else "ONLY_VALUE"]
    return f"{name}({', '.join(pointers + before + rest + after)});"


def c_pointer(job: Job) -> str:
    return f"__ubuf__ {C_TYPES[job.dtype]} *"
