"""Each vector call as the instructions that the vendor's headers turn it into."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr, trc
from ascend_nb.schedule.ascendc.core import Core, moved, recast
from ascend_nb.schedule.ascendc.export import API
from ascend_nb.schedule.ascendc.values import (
    Number,
    Type,
    View,
    Word,
    number,
    refused,
    struct,
    whole,
)
from ascend_nb.schedule.isa import (
    ALL_LANES,
    BARRIER,
    BLOCK_BYTES,
    BLOCKS,
    DOES,
    KINDS,
    MAX_REPEAT,
    ONLY_INDEX,
    PAIRED,
    TOTAL,
    WITH_SCALAR,
    Instruction,
    Operand,
    ceil_div,
    max_stride,
)
from ascend_nb.schedule.job import ELEMENTS
from ascend_nb.schedule.program.buffer import lane_dtype
from ascend_nb.schedule.text.words import C_TYPES

_ROLES = ("dst", "src", "src0", "src1", "selMask")  # in the order of an instruction's operands
_ROUNDINGS = "RINT FLOOR CEIL ROUND TRUNC"
_MOST_COMPARED = 252  # the most repeats whose bits fill whole blocks
_EVEN_LANES = ALL_LANES // 3


def mask_bits(core: Core, given: object, dtype: str) -> int:
    """From an array of two halves, the low one first, or from a number of lanes."""
    lanes = core.buffer.typed(dtype).lanes
    if isinstance(given, list):
        halves = [
            number(each, marked("each half of a mask must be a number.")).to("u64").value
            for each in given
        ]
        if len(halves) not in (1, 2):
            raise AscendError(
                tr(
                    "a mask array must have two values, but this one has {count}.",
                    count=len(halves),
                )
            )
        bits = int(sum(half << 64 * at for at, half in enumerate(halves)))
        if bits and not bits % (1 << lanes) and not core.mask.counts:
            core.misuse(
                "mask",
                tr(
                    "the mask turns on none of the {lanes} lanes. In an array the low half comes "
                    "first, and in SetVectorMask it comes second.",
                    lanes=lanes,
                ),
            )
        return bits
    count = whole(given, name="mask")
    if count > lanes:
        core.misuse(
            "mask",
            tr(
                "the mask is {count}, but a repeat has only {lanes} lanes of {dtype}. Cover the "
                "rest with more repeats.",
                count=count,
                lanes=lanes,
                dtype=C_TYPES[dtype],
            ),
        )
    return ALL_LANES if count >= lanes else (1 << count) - 1


def _encoded(core: Core, name: str, value: int, most: int) -> int:
    if value > most:
        words = tr(
            "the hardware cannot encode {name}={value}: the maximum is {most}, so it wraps to "
            "{wrapped}.",
            name=name,
            value=value,
            most=most,
            wrapped=value % (most + 1),
        )
        if name == "repeatTime":
            words += " " + tr("Split the call, or use its count form.")
        core.misuse(name, words)
    return value % (most + 1)


def _bound(core: Core, name: str, arguments: list[Any]) -> dict[str, Any]:
    """The arguments by their names in the manual, each checked. A struct gives its fields."""
    forms = [each.split() for each in API["forms"][API["call"][name]["form"]]]
    fitting = [form for form in forms if len(form) == len(arguments)]
    if not fitting:
        signatures = trc("between choices", " or ").join(f"({', '.join(form)})" for form in forms)
        raise AscendError(
            tr(
                "{name} takes {signatures}, but has {count} arguments.",
                name=name,
                signatures=signatures,
                count=len(arguments),
            )
        )
    form, given = fitting[0 if isinstance(arguments[-1], Number) else -1], dict[str, Any]()
    for role, value in zip(form, arguments, strict=True):
        if role == "src1" and "selMode" in form and isinstance(value, Number):
            given["scalar"] = value
        elif role in (*_ROLES, "sharedTmpBuffer"):
            if not isinstance(value, View):
                raise refused(tr("{role} of {name} must be a tensor.", role=role, name=name), value)
            given[role] = value
        elif role in API["struct"]:
            for field, each in struct(role, value).fields.items():
                _, most, sets = API["struct"][role][field]
                given[sets] = _encoded(core, field, each, most)
        elif role in API["enum"]:
            if not isinstance(value, Word) or value.name not in API["enum"][role].split():
                known = listing(API["enum"][role].split())
                rule = tr(
                    "{role} of {name} must be one of {known}.", role=role, name=name, known=known
                )
                raise refused(rule, value)
            given[role] = value.name
        elif role == "mask":
            given[role] = value
        elif role == "scalar":
            given[role] = number(value, marked("the scalar of {name} must be a number."), name=name)
        else:
            rule = marked("{role} of {name} must be a whole number, 0 or more.")
            given[role] = whole(value, rule, role=role, name=name)
            if value.was is not None:
                core.misuse(
                    role,
                    tr(
                        "{role} was {was}, which does not fit {dtype}, so it wraps to {value}.",
                        role=role,
                        was=value.was,
                        dtype=C_TYPES[value.dtype],
                        value=value.value,
                    ),
                )
            if role.endswith("Stride"):
                most = max_stride(
                    "fill" if role == "dstRepStride" and "scalar" in form else "whole"
                )
                given[role] = _encoded(core, role, given[role], most)
    return given


def _check_dtypes(name: str, given: dict[str, Any], template: list[Any]) -> None:
    row = API["call"][name]
    views = {role: each.dtype for role, each in given.items() if isinstance(each, View)}
    spelt = listing(f"{C_TYPES[dtype]} {role}" for role, dtype in views.items())
    if any(isinstance(each, Type) and each.dtype not in views.values() for each in template):
        raise AscendError(
            tr(
                "the type in the <> of {name} matches none of its tensors: {tensors}.",
                name=name,
                tensors=spelt,
            )
        )
    dst, bits = views.pop("dst"), views.pop("selMask", "u8")
    source = next(iter(views.values()), dst)
    if "roundMode" in given:
        modes = API["cast"].get(source, {}).get(dst, "").replace("ANY", _ROUNDINGS).split()
        old, new = C_TYPES[source], C_TYPES[dst]
        if not modes:
            raise AscendError(
                tr(
                    "Cast from {old} to {new} is not supported. Cast to float or half first.",
                    old=old,
                    new=new,
                )
            )
        if given["roundMode"].removeprefix("CAST_") not in modes:
            raise AscendError(
                tr(
                    "Cast from {old} to {new} takes {modes} on A2 and A3.",
                    old=old,
                    new=new,
                    modes=listing(f"CAST_{m}" for m in modes),
                )
            )
        return
    if source not in (known := row.get("dtypes", source).split()):
        takes = listing(C_TYPES[each] for each in known)
        raise AscendError(
            tr(
                "{name} takes {known} on A2 and A3, but got {tensors}. Cast it first.",
                name=name,
                known=takes,
                tensors=spelt,
            )
        )
    if "cmpMode" in given and source == "i32" and given["cmpMode"] != "EQ":
        raise AscendError(tr("{name} on int32_t takes only EQ on A2 and A3.", name=name))
    allowed = ("u8", "i8") if "cmpMode" in given else (source, *["f32"] * ("widens" in row))
    if dst not in allowed or set(views.values()) - {source} or bits[0] != "u":
        raise AscendError(
            tr("{name} does not take these dtypes together: {tensors}.", name=name, tensors=spelt)
        )


@dataclass
class _Call:
    """``sets_mask`` is the template's isSetMask."""

    core: Core
    name: str
    given: dict[str, Any]
    instruction: Instruction
    sets_mask: bool

    @property
    def dtype(self) -> str:
        return lane_dtype(self.instruction)

    @property
    def lanes(self) -> int:
        return self.core.buffer.typed(self.dtype).lanes

    def emit(self, **changes: Any) -> None:
        self.core.emit(self.instruction._replace(**changes))

    def set_mask(self) -> None:
        core, given = self.core, self.given["mask"]
        if self.sets_mask:
            is_count = core.mask.counts and not isinstance(given, list)
            bits = whole(given, name="mask") if is_count else mask_bits(core, given, self.dtype)
            if bits != ALL_LANES or core.mask.bits != ALL_LANES:
                core.set_mask(bits, self.dtype)

    def repeat(self) -> int:
        return _encoded(self.core, "repeatTime", self.given["repeatTime"], MAX_REPEAT)

    def plain(self) -> None:
        is_counted = "count" in self.given
        if not is_counted:
            self.set_mask()
        elif self.sets_mask:
            self.core.count(self.given["count"], self.dtype)
        self.emit(repeat=0 if self.core.mask.counts else 1 if is_counted else self.repeat())
        if is_counted and self.sets_mask:
            self.core.reset(self.dtype)

    def in_runs(self, instruction: Instruction, repeats: int, most: int, of_dst: int) -> None:
        """More repeats than one instruction takes. A repeat moves dst on by ``of_dst`` bytes."""
        for first in range(0, repeats or 1, most):
            steps = [of_dst, *(each.rep * BLOCK_BYTES for each in instruction.sources)]
            operands = _shifted(instruction, [first * step for step in steps])
            self.core.emit(
                instruction._replace(operands=operands, repeat=min(most, repeats - first))
            )

    def compare(self) -> None:
        core, given = self.core, self.given
        if "count" not in given and core.mask.counts:
            raise AscendError(
                tr("{name} in count mode is not supported. Use its count form.", name=self.name)
            )
        if "count" in given:
            repeats, rest = divmod(given["count"], self.lanes)
            if rest:
                core.misuse(
                    "count",
                    tr(
                        "{name} works on whole repeats of {lanes}, so it leaves out the last "
                        "{rest} of the {count} elements.",
                        name=self.name,
                        lanes=self.lanes,
                        rest=rest,
                        count=given["count"],
                    ),
                )
        else:
            repeats = self.repeat()
            if ~mask_bits(core, given["mask"], self.dtype) % (1 << self.lanes) and self.sets_mask:
                core.remark(
                    "mask", tr("on A2 and A3, the mask of {name} has no effect.", name=self.name)
                )
        core.reset(self.dtype)
        most = _MOST_COMPARED if "count" in given else MAX_REPEAT
        self.in_runs(self.instruction, repeats, most, self.lanes // 8)

    def brcb(self) -> None:
        if self.core.mask.counts:
            raise AscendError(tr("Brcb in count mode is not supported. Call SetMaskNorm() first."))
        if not self.given["dstBlkStride"]:
            self.core.misuse(
                "stride", tr("the manual does not define Brcb with a dstBlkStride of 0.")
            )
        self.core.reset(self.dtype)
        self.emit(repeat=self.repeat())

    def copy(self) -> None:
        """In count mode, Copy alone takes the count for each repeat."""
        self.set_mask()
        if not self.core.mask.counts:
            return self.emit(repeat=self.repeat())
        for turn in range(self.repeat()):
            starts = [turn * each.rep * BLOCK_BYTES for each in self.instruction.operands]
            operands = _shifted(self.instruction, starts)
            self.emit(
                operands=tuple(each.strided(each.blk, BLOCKS * each.blk) for each in operands)
            )
        return None

    def datacopy(self) -> None:
        given, block = self.given, self.lanes // BLOCKS
        if "count" not in given:
            return self.emit(repeat=given["blockCount"], size=given["blockLen"])
        blocks, rest = divmod(given["count"], block)
        if rest:
            self.core.misuse(
                "count",
                tr(
                    "DataCopy moves whole blocks of {block}, so it leaves out the last {rest} of "
                    "the {count} elements.",
                    block=block,
                    rest=rest,
                    count=given["count"],
                ),
            )
        operands = tuple(each.strided(1, 0) for each in self.instruction.operands)
        return self.emit(operands=operands, repeat=1, size=blocks)

    def total(self) -> None:
        if "count" not in self.given:
            return self.extreme()
        dst, source = self.instruction.operands
        self.instruction = self.instruction._replace(
            operands=(dst.strided(1, 0), source), mode=TOTAL
        )
        self.plain()
        return self.core.emit(BARRIER)

    def extreme(self) -> None:
        """A result for each repeat goes to the scratch tensor, and is reduced there to one."""
        core, given, dtype = self.core, self.given, self.dtype
        scratch, width = given["sharedTmpBuffer"], 1 if self.instruction.name == "vcadd" else 2
        size, mode = width * ELEMENTS[dtype].itemsize, PAIRED[0] if width == 2 else ""
        start, source = Operand(scratch.tensor, scratch.offset), self.instruction.operands[1]
        stage = self.instruction._replace(operands=(start.strided(1, 1), source), mode=mode)
        if scratch.offset % BLOCK_BYTES:
            core.misuse(
                "alignment",
                tr(
                    "{start} is misaligned: sharedTmpBuffer must be aligned to 32 bytes.",
                    start=start,
                ),
            )
        if "count" in given:
            left = ceil_div(given["count"], self.lanes)
            core.count(given["count"], dtype)
            core.emit(stage)
            core.reset(dtype)
        elif core.mask.counts:
            raise AscendError(
                tr("{name} in count mode is not supported. Use its count form.", name=self.name)
            )
        else:
            self.set_mask()
            self.in_runs(stage, given["repeatTime"], MAX_REPEAT, size)
            left = given["repeatTime"] if core.mask.bits % (1 << self.lanes) else 0
        if not left:
            return
        index = self._index(scratch, left) if given.get("calIndex") else None
        while left > 1:
            core.emit(BARRIER)
            full, rest = divmod(left * width, self.lanes)
            lanes = _EVEN_LANES if width == 2 else ALL_LANES
            stage = stage._replace(operands=(start.strided(1, 1), start))
            if full:
                core.set_mask(lanes, dtype)
                self.in_runs(stage, full, MAX_REPEAT, size)
            if rest:
                core.set_mask(lanes % (1 << rest), dtype)
                operands = _shifted(stage, [full * size, full * BLOCKS * BLOCK_BYTES])
                core.emit(stage._replace(operands=operands, repeat=1))
            left = full + bool(rest)
        operands = self.instruction.dst, start
        core.emit(Instruction("scalar_move", operands, 1, size=1, dtypes=(dtype, dtype)))
        if index is not None:
            bits = f"u{8 * ELEMENTS[dtype].itemsize}"
            core.store(recast(moved(given["dst"], 1), bits), Number(index, "u64"))

    def _index(self, scratch: View, repeats: int) -> int:
        """The scalar unit works this out from each repeat's value and lane."""
        pairs = self.core.values(scratch)[: 2 * repeats]
        if len(pairs) < 2 * repeats:
            raise AscendError(
                tr("overrun: {name} writes past the end of the unified buffer.", name=self.name)
            )
        turn = int((np.argmax if self.instruction.name == "vcmax" else np.argmin)(pairs[::2]))
        return turn * self.lanes + int(pairs.view(f"u{pairs.itemsize}")[2 * turn + 1])


def _shifted(instruction: Instruction, amounts: list[int]) -> tuple[Operand, ...]:
    pairs = zip(instruction.operands, amounts, strict=True)
    return tuple(each._replace(offset=each.offset + amount) for each, amount in pairs)


def _instruction(name: str, given: dict[str, Any], template: list[Any]) -> Instruction:
    row = API["call"][name]
    chosen = [
        row["by"].get(each.name) for each in template if isinstance(each, Word) and "by" in row
    ]
    if not (intrinsic := row.get("is") or next(iter(chosen), None)):
        raise AscendError(
            tr(
                "{name} needs a ReduceType in its <>: one of {known}.",
                name=name,
                known=listing(row["by"]),
            )
        )
    mode = next((given[role] for role in API["enum"] if role in given), "")
    if row["form"] == "ordered":
        mode = "" if intrinsic == "vcadd" or mode == "ORDER_ONLY_VALUE" else mode or PAIRED[0]
    if "selMode" in given and (mode == WITH_SCALAR) != ("scalar" in given):
        raise AscendError(
            tr(
                "src1 of Select must be a number with {mode}, and a tensor with the other modes.",
                mode=WITH_SCALAR,
            )
        )
    views = {role: given[role] for role in _ROLES if role in given}
    bits = "dst" if KINDS[intrinsic] == "compare" else "selMask"
    views |= {bits: recast(views[bits], "u8")} if bits in views else {}
    dtypes = [each.dtype for each in views.values()]
    dtypes[0] = "u32" if mode == ONLY_INDEX else dtypes[0]
    widest = max(ELEMENTS[each].itemsize for each in dtypes)
    operands = []
    for role, view in views.items():
        dense = BLOCKS if role == bits else BLOCKS * ELEMENTS[view.dtype].itemsize // widest
        strides = given.get(f"{role}BlkStride", 1), given.get(f"{role}RepStride", dense)
        operands.append(Operand(view.tensor, view.offset, *strides))
    scalar = given["scalar"].to(dtypes[len(dtypes) > 1]).value if "scalar" in given else 0
    if DOES[intrinsic] == "multiply_add":
        operands, dtypes = [*operands, operands[0]], [*dtypes, dtypes[0]]
    return Instruction(intrinsic, tuple(operands), 0, scalar, 0, tuple(dtypes), mode)


def vector_call(core: Core, name: str, template: list[Any], arguments: list[Any]) -> None:
    given, row = _bound(core, name, arguments), API["call"][name]
    _check_dtypes(name, given, template)
    sets_mask = all(each.value for each in template if isinstance(each, Number))
    call = _Call(core, name, given, _instruction(name, given, template), sets_mask)
    if "approximate" in row:
        core.remark(
            name, tr("the device's {name} is an approximation. The stepper's is exact.", name=name)
        )
    lowerings = {
        "compare": call.compare,
        "compares": call.compare,
        "brcb": call.brcb,
        "copy": call.copy,
        "datacopy": call.datacopy,
        "total": call.total,
        "extreme": call.extreme,
    }
    lowerings.get(row["form"], call.plain)()
