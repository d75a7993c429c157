"""The tensors that a table's text describes, parsed in bulk so that a million shapes are quick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ascend_nb import dtypes

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
_MAX_DIGITS = 15
_ABSENT = ("DT_UNDEFINED", "UNDEFINED")


class Operand(NamedTuple):
    """One tensor of one call. Its dtype and its format are spelt as in the profile."""

    shape: tuple[int, ...]
    dtype: str = ""
    format: str = ""

    @property
    def elements(self) -> int:
        return prod(self.shape)

    @property
    def is_present(self) -> bool:
        return self.dtype not in _ABSENT


class Lists:
    """Labels such as ``a;b;c``, end to end: each label's first item and its number of items.

    A last label with one empty item stands for missing text, whose code is -1.
    """

    def __init__(self, lengths: Positions) -> None:
        self.lengths = lengths
        self.firsts = np.cumsum(lengths) - lengths

    def item(self, codes: Positions, slot: int | Positions) -> Positions:
        """Where an item of each label lies, or -1, the empty item, if the label is too short."""
        return np.where(slot < self.lengths[codes], self.firsts[codes] + slot, -1)


class Words(Lists):
    """Lists of dtypes or formats."""

    def __init__(self, labels: Sequence[str]) -> None:
        split = [label.split(";") for label in [*labels, ""]]
        super().__init__(np.array([len(words) for words in split]))
        self.words = [
            word.strip().upper().removeprefix("FORMAT_") for words in split for word in words
        ]

    def each(self, meaning: Callable[[str], Any]) -> Any:
        """An array with the meaning of every item."""
        meanings = {word: meaning(word) for word in set(self.words)}
        return np.array([meanings[word] for word in self.words])


class Shapes(Lists):
    """Lists of shapes. A dimension that is not a whole number, such as -1, is missing."""

    def __init__(self, labels: Sequence[str]) -> None:
        text = "\0".join([*labels, "", ""]).replace(" ", "").replace('"', "")
        data = np.frombuffer(text.encode(errors="replace"), np.uint8)
        ends = np.flatnonzero((data == ord(",")) | (data == ord(";")) | (data == 0))
        widths = np.diff(ends, prepend=-1) - 1
        self.dims = _numbers(data, ends - widths, widths)
        last_dims = np.flatnonzero(data[ends] != ord(","))
        self.ranks = np.diff(last_dims, prepend=-1)
        self.starts = last_dims - self.ranks + 1
        with np.errstate(over="ignore", invalid="ignore"):
            counts = np.multiply.reduceat(self.dims, self.starts)
        self.counts = np.where(counts < 1e18, counts, np.nan)
        self.ranks[(self.ranks == 1) & (widths[last_dims] == 0)] = 0
        super().__init__(np.diff(np.flatnonzero(data[ends[last_dims]] == 0), prepend=-1))


def _numbers(data: Any, starts: Positions, widths: Positions) -> Floats:
    numbers = np.where((widths > 0) & (widths <= _MAX_DIGITS), 0.0, np.nan)
    going = np.flatnonzero(numbers == 0)
    digits = np.full(256, np.nan)
    digits[ord("0") : ord("9") + 1] = range(10)
    for place in range(_MAX_DIGITS):
        numbers[going] = numbers[going] * 10 + digits[data[starts[going] + place]]
        going = going[widths[going] > place + 1]
    return numbers


def _element_bytes(word: str) -> float:
    dtype = dtypes.find(word)
    return dtype.bits / 8 if dtype else np.nan


@dataclass(frozen=True)
class Tensors:
    """The inputs, or the outputs, of some calls: the parsed labels, and each call's codes."""

    shapes: Shapes
    dtypes: Words
    formats: Words
    shape_codes: Positions
    dtype_codes: Positions
    format_codes: Positions

    @cached_property
    def _all(self) -> "Tensor":
        lengths = self.shapes.lengths[self.shape_codes]
        calls = np.repeat(np.arange(len(lengths)), lengths)
        slots = np.arange(len(calls)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return Tensor(self, calls, slots)

    def _total(self, sizes: Floats) -> Floats:
        """Scalars and absent tensors count for nothing."""
        sizes = np.where(self._all.rank > 0, sizes, 0)
        total = np.bincount(self._all.calls, sizes, len(self.shape_codes))
        return np.where(self.shape_codes < 0, np.nan, total)

    def elements(self) -> Floats:
        return self._total(self._all.count)

    def bytes(self) -> Floats:
        return self._total(self._all.count * self._all.element_bytes)

    def unknown_dtypes(self) -> list[str]:
        """The dtypes that leave some tensor without a size."""
        unsized = np.isnan(self._all.element_bytes) & (self._all.count > 0)
        places = self.dtypes.item(self.dtype_codes[self._all.calls], self._all.slot)[unsized]
        return sorted({self.dtypes.words[at] for at in np.unique(places)} - {""})

    def of_call(self, call: int) -> list[Operand] | None:
        """Every slot of one call, or None if its shapes are missing or dynamic."""
        if (code := self.shape_codes[call]) < 0:
            return None
        found, shapes = [], self.shapes
        for slot in range(shapes.lengths[code]):
            at = shapes.firsts[code] + slot
            dims = shapes.dims[shapes.starts[at] :][: shapes.ranks[at]]
            dtype = self.dtypes.words[self.dtypes.item(self.dtype_codes[call], slot)]
            layout = self.formats.words[self.formats.item(self.format_codes[call], slot)]
            if np.isnan(dims).any() and dtype not in _ABSENT:
                return None
            shape = () if dtype in _ABSENT else tuple(map(int, dims))
            found.append(Operand(shape, dtype, layout))
        return found


@dataclass(frozen=True)
class Tensor:
    """One slot of the inputs or outputs, on some of the calls."""

    among: Tensors
    calls: Positions
    slot: int | Positions

    @cached_property
    def _at(self) -> Positions:
        return self.among.shapes.item(self.among.shape_codes[self.calls], self.slot)

    @property
    def is_listed(self) -> Mask:
        """A profile may leave out the last absent inputs, or list them as empty."""
        return self._at >= 0

    @cached_property
    def rank(self) -> Positions:
        return self.among.shapes.ranks[self._at]

    @property
    def count(self) -> Floats:
        return self.among.shapes.counts[self._at]

    @property
    def element_bytes(self) -> Floats:
        sizes: Floats = self.by_dtype(_element_bytes)
        return sizes

    @cached_property
    def is_tiled(self) -> Mask:
        found: Mask = self.by_format(lambda word: word.startswith(("FRACTAL_NZ", "NZ"))) & (
            self.rank >= 4
        )
        return found

    def dim(self, axis: int | Positions) -> Floats:
        """The length of an axis, which counts from the end if it is negative."""
        at = np.where(np.less(axis, 0), self.rank + axis, axis)
        there = (at >= 0) & (at < self.rank)
        shapes = self.among.shapes
        return shapes.dims[np.where(there, shapes.starts[self._at] + at, -1)]

    def by_dtype(self, meaning: Callable[[str], Any]) -> Any:
        words = self.among.dtypes
        return words.each(meaning)[words.item(self.among.dtype_codes[self.calls], self.slot)]

    def by_format(self, meaning: Callable[[str], Any]) -> Any:
        words = self.among.formats
        return words.each(meaning)[words.item(self.among.format_codes[self.calls], self.slot)]
