"""The class, the FLOPs and the bytes of many calls at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb import dtypes
from ascend_nb.ops import attention, flops
from ascend_nb.ops.kinds import Kind, kinds, places_of
from ascend_nb.ops.remarks import Remark
from ascend_nb.ops.tensors import Floats, Mask, Operand, Positions, Shapes, Tensor, Tensors, Words

_PARTS = ("shapes", "dtypes", "formats")
COLUMNS = ("type", *(f"{way}_{part}" for way in ("input", "output") for part in _PARTS))
CLASSES = ("matmul", "attention", "convolution", "cast", "layout", "communication", "other")
_FIGURES = ("flops", "most_flops", "alignment", "row_fill", "key_length")
_COUNTS: dict[str, Callable[..., flops.Count]] = {
    count.__name__: count
    for count in (
        attention.attention,
        flops.convolution,
        flops.feed_forward,
        flops.grouped_gradient,
        flops.grouped_matmul,
        flops.matmul,
        flops.matmul_by_input,
        flops.matmul_by_output,
    )
}


def _places(types: "pd.Categorical[str]") -> Positions:
    found: Positions = places_of([*types.categories.tolist(), ""])[types.codes]
    return found


def classes_of(types: "pd.Categorical[str]") -> Positions:
    """Places in ``CLASSES``."""
    found: Positions = np.array([CLASSES.index(kind.op_class) for kind in kinds()])[_places(types)]
    return found


class Calls:
    """Ops with their tensors. ``columns`` holds the text of ``COLUMNS``, as a profile spells it.

    Every array has an item for each call, and is worked out when it is first used.
    """

    def __init__(self, columns: Mapping[str, Any] | pd.DataFrame) -> None:
        self._columns = {name: pd.Categorical(columns[name]) for name in COLUMNS}
        self.types = self._columns["type"]
        self.size = len(self.types)

    @classmethod
    def one(cls, kind: str, inputs: Sequence[Operand], outputs: Sequence[Operand]) -> "Calls":
        cells: list[str | None] = [kind]
        for operands in (inputs, outputs):
            shapes, kinds, formats = zip(*operands, strict=True) if operands else ((), (), ())
            texts = [[",".join(map(str, shape)) for shape in shapes], kinds, formats]
            cells += [";".join(each) if operands else None for each in texts]
        return cls(
            {name: pd.array([cell], "string") for name, cell in zip(COLUMNS, cells, strict=True)}
        )

    @cached_property
    def _places(self) -> Positions:
        return _places(self.types)

    def _by_kind(self, meaning: Callable[[Kind], Any]) -> Any:
        return np.array([meaning(kind) for kind in kinds()])[self._places]

    def _kinds(self) -> Iterator[tuple[Kind, Positions]]:
        for place in np.unique(self._places):
            yield kinds()[place], np.flatnonzero(self._places == place)

    @property
    def communicates(self) -> Mask:
        found: Mask = self._by_kind(lambda kind: kind.communicates)
        return found

    @cached_property
    def _tensors(self) -> dict[str, Tensors]:
        found = {}
        for way in ("in", "out"):
            columns = [self._columns[f"{way}put_{part}"] for part in _PARTS]
            shapes, kinds, formats = (column.categories.tolist() for column in columns)
            codes = (column.codes.astype(np.intp) for column in columns)
            found[way] = Tensors(Shapes(shapes), Words(kinds), Words(formats), *codes)
        return found

    def _slot(self, calls: Positions, slot: str) -> Tensor:
        way = slot.rstrip("0123456789")
        return Tensor(self._tensors[way], calls, int(slot.removeprefix(way)))

    def tensor(self, slot: str) -> Tensor:
        """The tensor in a slot such as "in0", of every call."""
        return self._slot(np.arange(self.size), slot)

    def operands(self, way: str, call: int) -> list[Operand] | None:
        """The inputs ("in") or the outputs ("out") of one call, or None if they are unknown."""
        return self._tensors[way].of_call(call)

    @cached_property
    def _counted(self) -> dict[str, Any]:
        found: dict[str, Any] = {name: np.full(self.size, np.nan) for name in _FIGURES}
        found["remark"] = np.full(self.size, Remark.NO_FORMULA, np.int8)
        found["bytes_remark"], found["unread"] = np.zeros(self.size, np.int8), np.zeros(self.size)
        for kind, calls in self._kinds():
            if kind.count:
                count = _COUNTS[kind.count](cache(partial(self._slot, calls)), **kind.options)
                figures = {"flops": count.flops, "most_flops": count.flops} | count.figures
                for name, values in figures.items():
                    found[name][calls] = values
                lacking = np.isnan(figures["most_flops"])
                found["remark"][calls] = np.where(lacking, self._why_unread[calls], count.remark)
                found["bytes_remark"][calls] = count.bytes_remark
                found["unread"][calls] = count.unread_bytes
        return found

    @cached_property
    def _why_unread(self) -> Any:
        """The remark for a call whose figure does not follow from its shapes."""
        inputs, outputs = self._tensors["in"], self._tensors["out"]
        return np.select(
            [inputs.shape_codes < 0, outputs.shape_codes < 0, np.isnan(self.elements())],
            [Remark.NO_SHAPES, Remark.NO_OUTPUTS, Remark.DYNAMIC],
            Remark.DISAGREE,
        )

    def figure(self, name: str) -> Floats:
        """``flops``, with attention dense; ``most_flops``, which also has the bound where there is
        no figure; a matmul's ``alignment`` and ``row_fill``; or an attention's ``key_length``."""
        found: Floats = self._counted[name]
        return found

    @property
    def flops_remarks(self) -> Any:
        return self._counted["remark"]

    def elements(self) -> Floats:
        """Of all the tensors that are recorded."""
        inputs, outputs = self._tensors["in"], self._tensors["out"]
        return inputs.elements() + np.where(outputs.shape_codes < 0, 0, outputs.elements())

    @cached_property
    def _is_partial(self) -> Mask:
        declared = self._by_kind(lambda kind: kind.traffic == "partial")
        found: Mask = declared | (self._counted["bytes_remark"] == Remark.PARTIAL)
        return found

    @cached_property
    def _traffic(self) -> dict[str, Floats]:
        read = self._tensors["in"].bytes() * self._by_kind(lambda kind: kind.traffic != "writes")
        read -= self._counted["unread"]
        return {"in": np.where(self._is_partial, np.nan, read), "out": self._tensors["out"].bytes()}

    def bytes(self, *ways: str) -> Floats:
        """Each input read once ("in") or each output written once ("out"). By default, both."""
        found: Floats = np.sum([self._traffic[way] for way in ways or ("in", "out")], axis=0)
        return found

    @property
    def bytes_remarks(self) -> Any:
        why = self._why_unread
        why = np.where(why == Remark.DISAGREE, Remark.UNKNOWN_DTYPE, why)
        why = np.where(self._is_partial & (why != Remark.NO_SHAPES), Remark.PARTIAL, why)
        return np.where(np.isnan(self.bytes()), why, self._counted["bytes_remark"])

    def unknown_dtypes(self) -> list[str]:
        return sorted({word for each in self._tensors.values() for word in each.unknown_dtypes()})

    def by_dtype(self, meaning: Callable[[str | None], float]) -> Floats:
        """A figure for the dtype that each call computes in, which is None if it is unknown."""

        @cache
        def of_word(word: str) -> float:
            return meaning(dtype.name if (dtype := dtypes.find(word)) else None)

        values = np.full(self.size, np.nan)
        slots = self._by_kind(lambda kind: kind.dtype)
        for slot in {kind.dtype for kind in kinds()}:
            if len(calls := np.flatnonzero(slots == slot)):
                values[calls] = self._slot(calls, slot).by_dtype(of_word)
        return values
