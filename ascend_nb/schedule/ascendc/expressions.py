"""Names, and the expressions over them."""

import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.locale import marked, tr
from ascend_nb.schedule.ascendc.calls import mask_bits, vector_call
from ascend_nb.schedule.ascendc.core import Core, moved, recast
from ascend_nb.schedule.ascendc.export import API
from ascend_nb.schedule.ascendc.queues import Queues
from ascend_nb.schedule.ascendc.tree import Node
from ascend_nb.schedule.ascendc.values import (
    BUILT_IN,
    SCALARS,
    Number,
    Struct,
    Type,
    Unset,
    View,
    Word,
    binary,
    field_value,
    literal,
    number,
    refused,
    rounded,
    struct,
    unary,
    whole,
)
from ascend_nb.schedule.isa import ALL_LANES, BARRIER, COUNT_MODE, NORMAL_MODE, ceil_div
from ascend_nb.schedule.job import ELEMENTS

MAX_WORK = 200_000  # statements and parts of expressions, besides one pass over the text
_NAMING = ("DeQue", "AllocTensor", "Get", "GetWithOffset")
_BOOKKEEPING = ("InitBuffer", "FetchEventID", "AllocEventID", "ReleaseEventID")
_TENSOR_CALLS = {"ReinterpretCast": 0, "GetSize": 0, "SetSize": 1, "GetValue": 1, "SetValue": 2}
"""The number of arguments of each."""
_STATE = {"SetMaskCount": COUNT_MODE, "SetMaskNorm": NORMAL_MODE}
_SAME = re.compile(r"(?:\w+::)*(?:IsSameType|is_same|is_same_v)<\s*(\w+),\s*(\w+)\s*>(?:::value)?")
_MASK_CALLS = ("ResetMask", "SetVectorMask")
_CASTS = ("static_cast", "ToFloat")
_WITHOUT_EFFECT = ("SetFlag", "WaitFlag", "ASSERT", "ASCENDC_ASSERT")
_LIMIT = re.compile(r"(?:std::)?numeric_limits<\s*(\w+)\s*>::(max|lowest|infinity)")
_INDEX = marked("an index must be a whole number, 0 or more.")
_OFFSET = marked("an offset must be a whole number, 0 or more.")
_ARGUMENTS = marked("each argument of {call} must be a whole number, 0 or more.")
_OF_ONE = ("sqrt", "sqrtf", "abs", "likely", "unlikely")
_OF_TWO: dict[str, Callable[[Any, Any], Any]] = {
    "min": min,
    "max": max,
    "ceil_div": ceil_div,
    "align_up": lambda size, unit: ceil_div(size, unit) * unit,
}


def bare(text: str) -> str:
    """A name without its namespaces, its template arguments, its const and its this->."""
    words = re.sub(r"\bconst\b|^this\s*->", "", text.partition("<")[0]).rpartition("::")[2]
    return " ".join(words.split())


def template_of(node: Node) -> list[Node]:
    while node.type in ("qualified_identifier", "dependent_name", "type_descriptor"):
        node = node.children[-1]
    is_template = node.type.startswith("template_") and "arguments" in node.fields
    return node["arguments"].children if is_template else []


def assigned(old: object, new: object) -> Any:
    """A value as a variable that holds ``old`` would hold it."""
    if isinstance(old, Number | Unset):
        return number(new).to(old.dtype)
    if isinstance(old, Struct):
        return struct(old.name, new)
    if not isinstance(old, View | None):
        raise refused(tr("the left side must be a number, a tensor or a struct."), old)
    if not isinstance(new, View):
        raise refused(tr("the right side must be a tensor."), new)
    return new


class Expressions:
    def __init__(self, core: Core, constants: dict[str, Number | Type], allowance: int) -> None:
        self.core, self._work = core, MAX_WORK + allowance
        self.tensors = {each.name: View(each.name, 0, each.dtype) for each in core.buffer.tensors}
        self.names = ChainMap[str, Any]({}, {**BUILT_IN, **constants, **self.tensors})
        self.constants, self._queues = constants, Queues(core, self.tensors)
        self._holders: dict[str, str] = {}

    def work(self) -> None:
        self._work -= 1
        if self._work < 0:
            raise AscendError(
                tr(
                    "the loops exceed the limit of {most:,} operations. Check that they end.",
                    most=MAX_WORK,
                )
            )

    def lookup(self, name: str) -> Any:
        if name in self.names:
            return self.names[name]
        dtypes = {each.dtype for each in self.tensors.values()}
        if (name == "T" or name.startswith("DTYPE_")) and len(dtypes) == 1:
            return Type(*dtypes)
        if re.search("gm|global", name, re.IGNORECASE):
            raise AscendError(
                tr(
                    "{name!r:.60} is unknown. The stepper has no global memory: remove the copies "
                    "to and from it, and give the local tensors their values.",
                    name=name,
                )
            )
        own = [each for each in self.names if each not in BUILT_IN]
        words = tr("{name!r:.60} is unknown.", name=name) + near_matches(name, own)
        advice = tr(
            "Declare it, or pass it as a tensor or a constant. The tensors are {tensors}.",
            tensors=listing(self.tensors),
        )
        raise AscendError(f"{words} {advice}")

    def dtype(self, node: Node) -> str:
        if not isinstance(found := self.lookup(bare(node.text)), Type):
            raise AscendError(
                tr("{text!r:.60} is not a type that the stepper knows.", text=node.text)
            )
        return found.dtype

    def is_true(self, node: Node) -> bool:
        return bool(number(self.value(node), marked("a condition must be a number.")).value)

    def value(self, node: Node, target: str = "") -> Any:
        """``target`` is the variable that will get it, which may name a queue's tensor."""
        self.work()
        match node.type:
            case "identifier":
                return self.lookup(node.text)
            case "number_literal":
                return literal(node.text)
            case "preproc_defined":
                return Number(int(node.children[0].text in self.names), "bool")
            case "true" | "false":
                return Number(int(node.type == "true"), "bool")
            case "qualified_identifier" | "template_function" if same := _SAME.fullmatch(node.text):
                return Number(int(self.lookup(same[1]) == self.lookup(same[2])), "bool")
            case "qualified_identifier" | "type_descriptor" | "primitive_type":
                return self.lookup(bare(node.text))
            case "parenthesized_expression" | "condition_clause" | "subscript_argument_list":
                if len(node.children) != 1:
                    raise node.unsupported()
                return self.value(node.children[0], target)
            case "comma_expression":
                return [self.value(each) for each in node.children][-1]
            case "initializer_list" | "argument_list":
                return [self.value(each) for each in node.children]
            case "binary_expression":
                return self._binary(node)
            case "unary_expression":
                return unary(node["operator"].text, number(self.value(node["argument"])))
            case "conditional_expression":
                taken = "consequence" if self.is_true(node["condition"]) else "alternative"
                return self.value(node[taken], target)
            case "cast_expression" | "compound_literal_expression":
                return self.made(bare(node["type"].text), self.value(node["value"]))
            case "sizeof_expression":
                inner = self.value(node.children[0])
                if not isinstance(inner, Type | Number):
                    raise node.unsupported()
                return Number(SCALARS[inner.dtype].itemsize, "u64")
            case "subscript_expression" | "field_expression":
                return self._part(node)
            case "assignment_expression" | "update_expression":
                return self._assign(node)
            case "call_expression":
                return self._call(node, target)
        raise node.unsupported()

    def made(self, kind: str, given: Any) -> Number | Struct | Word:
        """A number or a struct of the named type, from a value or from those in brackets."""
        if kind in API["struct"]:
            return struct(kind, given)
        if isinstance(given, Word) and kind not in self.names:  # a variable of an enum's type
            return given
        if not isinstance(found := self.lookup(kind), Type):
            raise AscendError(
                tr("{kind!r:.60} is not a type or a call that the stepper knows.", kind=kind)
            )
        if isinstance(given, list) and len(given) < 2:
            given = given[0] if given else Number(0, "i32")
        return number(given).to(found.dtype)

    def _binary(self, node: Node) -> Number:
        sign = node["operator"].text
        if sign in ("&&", "||"):
            first = self.is_true(node["left"])
            return Number(
                int(first if first == (sign == "||") else self.is_true(node["right"])), "bool"
            )
        left, right = self.value(node["left"]), self.value(node["right"])
        if isinstance(left, View):
            raise AscendError(
                tr("{sign} on whole tensors is not supported. Use a call, such as Add.", sign=sign)
            )
        result = binary(sign, number(left), number(right))
        if sign == "/" and node["left"].text == "1" and not (result.is_float or result.value):
            words = tr(
                "{text} is an integer division, so it gives 0. If the divisor is a float in your "
                "kernel, pass it as a float, such as {value}.0, or paste its declaration.",
                text=node.text,
                value=right.value,
            )
            self.core.remark("division", words)
        return result

    def _slot(self, node: Node) -> tuple[Any, Any]:
        """The container and the key of something that can be assigned to."""
        if node.type == "subscript_expression":
            array, index = self.value(node["argument"]), self._index(node)
            if not isinstance(array, list):
                raise AscendError(
                    tr("{text!r:.60} cannot be assigned to. Use SetValue.", text=node.text)
                )
            if index >= len(array):
                raise AscendError(
                    tr(
                        "index {index} is out of range for an array of length {length}.",
                        index=index,
                        length=len(array),
                    )
                )
            return array, index
        if node.type not in ("identifier", "field_expression"):
            raise node.unsupported()
        name = re.sub(r"\s", "", bare(node.text)).replace("->", ".")
        holder = self.names.get(name.rpartition(".")[0])
        if isinstance(holder, Struct):
            return holder, holder.field(node["field"].text)
        outermost, (owner, _, field) = self.names.maps[-1], name.rpartition(".")
        if not holder and name not in self.names and field in self.names:
            name = self._member(owner, field)
        if node.type == "field_expression" and name in outermost:  # no local hides a member
            return outermost, name
        found = self.lookup(name)
        return next((each for each in self.names.maps if name in each), {name: found}), name

    def _member(self, owner: str, field: str) -> str:
        """The name under which a field of the tiling data is kept, if it was given on its own."""
        if field not in self.constants:
            return field
        if (first := self._holders.setdefault(field, owner)) != owner:
            raise AscendError(
                tr(
                    "{first}.{field} and {owner}.{field} may differ, but there is only the "
                    "constant {field}. Pass the constants '{first}.{field}' and "
                    "'{owner}.{field}'.",
                    first=first,
                    field=field,
                    owner=owner,
                )
            )
        self.names.maps[-1][f"{owner}.{field}"] = self.constants[field]
        return f"{owner}.{field}"

    def _index(self, node: Node) -> int:
        return whole(self.value(node["indices"]), _INDEX)

    def _part(self, node: Node) -> Any:
        if node.type == "subscript_expression":
            whole_of = self.value(node["argument"])
            if isinstance(whole_of, View):
                return moved(whole_of, self._index(node))
            if not isinstance(whole_of, list):
                raise refused(tr("the value before [] must be a tensor or an array."), whole_of)
        holder, key = self._slot(node)
        return Number(holder.fields[key], "i64") if isinstance(holder, Struct) else holder[key]

    def _assign(self, node: Node) -> Any:
        is_update, sign = node.type == "update_expression", node["operator"].text
        holder, key = self._slot(node["argument" if is_update else "left"])
        old = Number(holder.fields[key], "i64") if isinstance(holder, Struct) else holder[key]
        new = Number(1, "i32") if is_update else self.value(node["right"], str(key))
        if sign != "=":
            new = binary(sign[:-1], number(old), number(new))
        if isinstance(holder, Struct):
            holder.fields[key] = field_value(holder.name, key, new)
        else:
            holder[key] = new = assigned(old, new)
        return old if is_update and node.text.endswith(sign) else new

    def _template(self, node: Node) -> list[Any]:
        """A type that the text never defined is ignored, since the tensors have their dtypes."""
        known = (each for each in template_of(node) if not self.is_free_type(each))
        return [self.value(each) for each in known]

    def is_free_type(self, node: Node) -> bool:
        is_plain = node.type == "type_descriptor" and node.text.isidentifier()
        return is_plain and node.text not in self.names and not node.text.endswith("_t")

    def _call(self, node: Node, target: str) -> Any:
        function, given, core = node["function"], node["arguments"], self.core
        if function.type == "field_expression" and function["argument"].type == "this":
            function = function["field"]
        elif function.type == "field_expression":
            return self._method(function, given, target)
        name = bare(function.text.strip("() "))
        if name in _WITHOUT_EFFECT:
            return None
        if limit := _LIMIT.fullmatch(function.text):
            return _limit(self.made(limit[1], []), limit[2])
        if name in _OF_ONE and name not in self.names:
            return _of_one(name, self.value(given))
        if name in ("PipeBarrier", "pipe_barrier"):
            if re.search(r"\bPIPE_(V|ALL)\b", node.text):
                core.emit(BARRIER)
            elif not re.search(r"\bPIPE_(S|M|MTE[123]|FIX)\b", node.text):
                raise AscendError(tr("name the pipe, as in PipeBarrier<PIPE_V>()."))
            return None
        if name in _CASTS and re.search(r"\bevent_t\b", function.text):
            return self.value(given)
        if name in API["system_call"]:
            return self._system_value(name)
        known = (*API["call"], *API["scalar_call"], *API["struct"], *_STATE, *_CASTS, *_MASK_CALLS)
        if name not in known and name not in self.names and name != "T":
            words = tr("the call {name!r:.60} is not supported.", name=name)
            raise AscendError(words + near_matches(name, known))
        arguments = self.value(given)
        on_tensors = name in API["call"] and any(isinstance(each, View) for each in arguments)
        if name in API["scalar_call"] and not on_tensors:
            return _of_two(name, self._template(function), arguments)
        if name in API["call"]:
            vector_call(core, name, self._template(function), arguments)
        elif name == "SetVectorMask":
            self._set_mask(self._template(function), arguments)
        elif name in (*_STATE, "ResetMask"):
            if arguments:
                raise AscendError(tr("{name} takes no arguments.", name=name))
            core.emit(_STATE[name]) if name in _STATE else core.set_mask(ALL_LANES)
        elif isinstance(self.names.get(name), View):
            return core.load(moved(self.names[name], whole((arguments or [None])[0], _INDEX)))
        elif name in _CASTS:
            return self.made(
                next((bare(e.text) for e in template_of(function)), "float"), arguments
            )
        else:
            return self.made(name, arguments)
        core.settle()
        return None

    def _system_value(self, name: str) -> Number:
        if name not in self.constants:
            raise AscendError(
                tr(
                    "{name}() depends on the launch, so give it a value. Pass "
                    "constants={{'{name}': ...}} to from_ascendc. For %%ascend_c, set the "
                    "variable {name} in an earlier cell.",
                    name=name,
                )
            )
        return Number(whole(self.constants[name], name=name), "u64").to(API["system_call"][name])

    def _set_mask(self, template: list[Any], arguments: list[Any]) -> None:
        core, types = self.core, [each.dtype for each in template if isinstance(each, Type)]
        dtype = types[0] if types and types[0] in ELEMENTS else core.buffer.dtype
        if len(arguments) not in (1, 2):
            raise AscendError(tr("SetVectorMask takes (len) or (maskHigh, maskLow)."))
        if len(arguments) == 2:
            bits = mask_bits(core, arguments[::-1], dtype)
        elif Word("COUNTER") in template:
            bits = whole(arguments[0], name="len")
        elif core.mask.counts:
            raise AscendError(
                tr(
                    "in count mode, a length needs SetVectorMask<T, MaskMode::COUNTER>. Without "
                    "that it sets one bit for each lane, and those bits are then taken as the "
                    "count."
                )
            )
        else:
            bits = mask_bits(core, arguments[0], dtype)
        core.set_mask(bits, dtype)

    def _method(self, function: Node, given: Node, target: str) -> Any:
        name = bare(re.sub(r"^template\s", "", function["field"].text))
        owner, types = bare(function["argument"].text), template_of(function["field"])
        if name in _BOOKKEEPING:
            return None
        if name in _NAMING:
            return self._named(owner, name, types, self.value(given), target)
        if name == "FreeTensor":
            return self._queues.free(self.names.get(bare(given.text.strip("() "))))
        if name == "EnQue" and isinstance(queued := (self.value(given) or [None])[0], View):
            return self._queues.put(owner, queued)
        takes = _TENSOR_CALLS.get(name)
        if takes is None:
            raise AscendError(tr("the call {name!r:.60} is not supported.", name=name))
        view, arguments = self.value(function["argument"]), self.value(given)
        if not isinstance(view, View) or len(arguments) != takes:
            raise AscendError(
                tr(
                    "{name} must be called on a tensor, and its number of arguments must be "
                    "{count}.",
                    name=name,
                    count=takes,
                )
            )
        if name == "GetSize":
            return Number(self.core.size(view), "u32")
        if name == "SetSize":
            holder, key = self._slot(function["argument"])
            size = whole(arguments[0], _ARGUMENTS, call=name)
            holder[key] = replace(view, end=moved(view, size).offset)
            return None
        if name == "ReinterpretCast":
            return recast(view, self.dtype(types[0] if types else function))
        element = moved(view, whole(arguments[0], _INDEX))
        if name == "GetValue":
            return self.core.load(element)
        return self.core.store(element, number(arguments[1]))

    def _named(
        self, owner: str, call: str, types: list[Node], arguments: list[Any], target: str
    ) -> View:
        own = (
            None if call == "GetWithOffset" and owner in self.tensors else self.tensors.get(target)
        )
        view = self._queues.take(owner, call, target, own)
        if view is not own and call == "GetWithOffset" and arguments:
            view = moved(recast(view, "u8"), whole(arguments[-1], _OFFSET))
        if not types or self.is_free_type(types[-1]):
            return recast(view, self.tensors[view.tensor].dtype)
        return (
            self.declared(view, types[-1]) if view is own else recast(view, self.dtype(types[-1]))
        )

    def declared(self, view: View, kind: Node) -> View:
        """A view whose dtype is the one that the text gives it."""
        if self.is_free_type(kind):
            self.names.maps[-1][kind.text] = Type(view.dtype)
        if self.dtype(kind) != view.dtype:
            raise AscendError(
                tr(
                    "the text takes {tensor} as {declared}, but it is {dtype}. Change one of the "
                    "two, or use ReinterpretCast.",
                    tensor=view.tensor,
                    declared=kind.text,
                    dtype=view.dtype,
                )
            )
        return view


def _limit(kind: object, which: str) -> Number:
    dtype = number(kind).dtype
    if dtype not in ELEMENTS or dtype == "bf16" or (which == "infinity" and "f" not in dtype):
        raise AscendError(tr("numeric_limits::{which} of this type is not supported.", which=which))
    if "f" not in dtype:
        whole_range = np.iinfo(ELEMENTS[dtype])
        return Number(whole_range.max if which == "max" else whole_range.min, dtype)
    most = np.inf if which == "infinity" else float(np.finfo(ELEMENTS[dtype]).max)
    return Number(-most if which == "lowest" else most, dtype)


def _of_one(name: str, arguments: list[Any]) -> Number:
    if len(arguments) != 1:
        raise AscendError(tr("{name} takes one number.", name=name))
    given = number(arguments[0])
    if name.startswith("sqrt"):
        root = given.value**0.5 if given.value >= 0 else np.nan
        return rounded(root, "f32" if name == "sqrtf" or given.dtype == "f32" else "f64")
    return unary("-", given) if name == "abs" and given.value < 0 else given


def _of_two(name: str, template: list[Any], arguments: list[Any]) -> Number:
    if any(isinstance(each, View) for each in arguments):
        raise AscendError(tr("{name} on tensors is not supported.", name=name))
    if len(arguments) != 2:
        raise AscendError(tr("{name} takes two numbers.", name=name))
    (first, second), does = map(number, arguments), API["scalar_call"][name]
    if does not in ("min", "max"):
        _, divisor = (whole(each, _ARGUMENTS, call=name) for each in arguments)
        if not divisor:
            raise AscendError(tr("this divides by zero."))
    stated = (each.dtype for each in template if isinstance(each, Type))
    dtype = next(stated, binary("+", first, second).dtype)
    return Number(_OF_TWO[does](first.to(dtype).value, second.to(dtype).value), dtype)
