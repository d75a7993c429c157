"""One instruction as a line of the text form, as a plain sentence, and as a device intrinsic."""

import math
from collections.abc import Iterator

from ascend_nb.locale import marked, tr, trc, trn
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

_ELEMENTWISE = {
    "add": marked("Adds {first} and {second}, lane by lane, into {dst}."),
    "subtract": marked("Subtracts {second} from {first}, lane by lane, into {dst}."),
    "multiply": marked("Multiplies {first} by {second}, lane by lane, into {dst}."),
    "divide": marked("Divides {first} by {second}, lane by lane, into {dst}."),
    "maximum": marked("Takes the larger of {first} and {second}, lane by lane, into {dst}."),
    "minimum": marked("Takes the smaller of {first} and {second}, lane by lane, into {dst}."),
    "absolute": marked("Takes the absolute value of {first}, lane by lane, into {dst}."),
    "exp": marked("Takes the exponential of {first}, lane by lane, into {dst}."),
    "sqrt": marked("Takes the square root of {first}, lane by lane, into {dst}."),
    "log": marked("Takes the natural logarithm of {first}, lane by lane, into {dst}."),
    "reciprocal": marked("Divides 1 by {first}, lane by lane, into {dst}."),
    "rsqrt": marked("Divides 1 by the square root of {first}, lane by lane, into {dst}."),
    "relu": marked("Takes the larger of {first} and 0, lane by lane, into {dst}."),
    "leaky_relu": marked(
        "Multiplies the negative values of {first} by {second}, lane by lane, into {dst}."
    ),
    "bitwise_and": marked(
        "Takes the bitwise AND of {first} and {second}, lane by lane, into {dst}."
    ),
    "bitwise_or": marked("Takes the bitwise OR of {first} and {second}, lane by lane, into {dst}."),
    "invert": marked("Inverts the bits of {first}, lane by lane, into {dst}."),
    "copy": marked("Copies {first}, lane by lane, into {dst}."),
    "convert": marked("Converts {first} from {old} to {new}, lane by lane, into {dst}."),
    "multiply_add": marked("Adds the product of {first} and {second} to {dst}, lane by lane."),
    "compare": marked("Compares {first} with {second}, and writes one bit for each lane to {dst}."),
    "select": marked(
        "Writes {first} to {dst} where the bit of {bits} is 1, and {second} elsewhere."
    ),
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
    return f"{instruction.scalar:g}" if is_known else tr("(unknown)")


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
        return tr("Waits until earlier results have reached the buffer, so that they can be read.")
    if instruction == COUNT_MODE:
        return tr("Switches to count mode: the mask now holds the number of elements to compute.")
    if instruction == NORMAL_MODE:
        return tr("Switches back to normal mode: the mask again has one bit for each lane.")
    if mask.counts:
        turns = sum(count for count, _ in mask.spans(0, job.lanes))
        return trn(
            "Sets the element count to {count:,}, which makes {n:,} repeat.",
            "Sets the element count to {count:,}, which makes {n:,} repeats.",
            turns,
            count=mask.bits,
        )
    if not mask.is_partial(job.lanes):
        return tr("Turns all {lanes} lanes on.", lanes=job.lanes)
    active = (mask.bits % (1 << job.lanes)).bit_count()
    return tr(
        "Leaves {active} of the {lanes} lanes on. The others neither read nor write.",
        active=active,
        lanes=job.lanes,
    )


def _reduction(instruction: Instruction) -> str:
    """The label of what a reduction computes."""
    return {
        "add": trc("reduction", "sum"),
        "maximum": trc("reduction", "maximum"),
        "minimum": trc("reduction", "minimum"),
        "multiply": trc("reduction", "product"),
    }[DOES[instruction.name]]


def _reducing(instruction: Instruction, job: Job) -> str:
    if instruction.kind == "pair":
        message = marked(
            "Adds each pair of adjacent values of {src}, and writes the sums to {dst}."
        )
    elif instruction.kind == "group":
        message = marked(
            "Reduces each block of {block} values of {src} to its {result}, and writes these to "
            "{dst}."
        )
    elif instruction.mode == TOTAL:
        message = marked("Adds up the active lanes of all repeats of {src} into {dst}.")
    elif instruction.mode == ONLY_INDEX:
        message = marked("Writes the index of the {result} of each repeat of {src} to {dst}.")
    elif instruction.mode in PAIRED:
        message = marked("Writes the {result} of each repeat of {src}, and its index, to {dst}.")
    else:
        message = marked(
            "Reduces the active lanes of each repeat of {src} to their {result}, and writes it to "
            "{dst}."
        )
    dst, src = (each.tile for each in instruction.operands)
    return tr(message, src=src, dst=dst, block=job.block, result=_reduction(instruction))


def _action(instruction: Instruction, job: Job) -> str:
    dst, *sources = (each.tile for each in instruction.operands)
    match instruction.kind:
        case "fill":
            return tr("Fills {dst} with {scalar}.", dst=dst, scalar=_scalar(instruction, job))
        case "broadcast":
            return tr(
                "Takes 8 values of {src} at a time, and fills a block of {dst} with each.",
                src=sources[0],
                dst=dst,
            )
        case "pair" | "whole" | "group":
            return _reducing(instruction, job)
    gap = 0
    if instruction.kind == "binary" and sources[0] == sources[1]:
        first, second = instruction.sources[:2]
        sources[:2] = _pointer(first), _pointer(second)
        gap = abs(second.offset - first.offset) // BLOCK_BYTES
    sources[1:1] = [_scalar(instruction, job)] * instruction.takes_scalar
    names = dict(zip(("first", "second", "bits"), sources, strict=False))
    dtypes = dict(zip(("new", "old"), instruction.dtypes, strict=False))
    words = tr(_ELEMENTWISE[DOES[instruction.name]], dst=dst, **names, **dtypes)
    if gap:
        words += " " + trn(
            "The two sources start {n:,} block apart.",
            "The two sources start {n:,} blocks apart.",
            gap,
        )
    return words


def _addressing(source: Operand, turns: int, active: int, job: Job) -> Iterator[str]:
    """What an operand's strides do."""
    tile = source.tile
    if source.blk == 0 and active > turns * job.block:
        yield tr("All blocks of a repeat are the same block of {tile}.", tile=tile)
    if source.blk > 1:
        yield tr(
            "The blocks of a repeat are {stride} blocks apart in {tile}.",
            stride=source.blk,
            tile=tile,
        )
    if turns > 1 and not source.rep:
        yield tr("Every repeat starts at the same place in {tile}.", tile=tile)
    elif turns > 1 and tile in job.inputs and source.rep == job.pitch(tile):
        yield trn(
            "Each repeat starts {n:,} block (one row) later in {tile}.",
            "Each repeat starts {n:,} blocks (one row) later in {tile}.",
            source.rep,
            tile=tile,
        )
    elif turns > 1:
        yield trn(
            "Each repeat starts {n:,} block ({size:,} bytes) later in {tile}.",
            "Each repeat starts {n:,} blocks ({size:,} bytes) later in {tile}.",
            source.rep,
            size=source.rep * BLOCK_BYTES,
            tile=tile,
        )


def sentence(instruction: Instruction, mask: Mask, job: Job) -> str:
    if instruction.kind == "state":
        return _state_sentence(instruction, mask, job)
    if instruction.kind == "opaque":
        return tr("The stepper does not know what this instruction reads or writes.")
    dst, source = instruction.dst.tile, instruction.operands[-1 - (instruction.kind == "select")]
    if instruction.kind == "copy":
        return trn(
            "Copies {n:,} burst of {values:,} values from {src} to {dst}. A copy moves whole "
            "blocks, and ignores the mask.",
            "Copies {n:,} bursts of {values:,} values from {src} to {dst}. A copy moves whole "
            "blocks, and ignores the mask.",
            instruction.repeat,
            values=instruction.size * job.block,
            src=source.tile,
            dst=dst,
        )
    if instruction.kind == "fold" and instruction.size:
        return tr("The scalar unit writes one value to {dst}. No model counts its cycles.", dst=dst)
    if instruction.kind == "fold":
        return tr(
            "The scalar unit takes the {result} of {block} values of {src}, one by one, and "
            "writes it to {dst}. No model counts its cycles.",
            result=_reduction(instruction),
            block=job.block,
            src=source.tile,
            dst=dst,
        )
    turns, lanes = repeats(instruction, mask, job.lanes), job.lanes
    if not turns:
        return tr("Does nothing, because it has no repeats.")
    active = sum(n * bits.bit_count() for n, bits in mask.spans(instruction.repeat, lanes))
    use = (
        trn(
            "{n:,} repeat of {lanes} lanes, all active.",
            "{n:,} repeats of {lanes} lanes, all active.",
            turns,
            lanes=lanes,
        )
        if active == turns * lanes
        else trn(
            "{n:,} repeat of {lanes} lanes, {active:,} of {total:,} active.",
            "{n:,} repeats of {lanes} lanes, {active:,} of {total:,} active.",
            turns,
            lanes=lanes,
            active=active,
            total=turns * lanes,
        )
    )
    strides = () if instruction.kind == "broadcast" else _addressing(source, turns, active, job)
    return " ".join([_action(instruction, job), use, *strides])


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
