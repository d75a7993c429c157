"""The tensors that a table's text describes, parsed in bulk so that a million shapes are quick."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ascend_nb import dtypes
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats, Mask, Positions

_MAX_DIGITS = 15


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
        self._words = [word.strip().upper() for words in split for word in words]

    def each(self, meaning: Callable[[str], Any]) -> Any:
        """An array with the meaning of every item."""
        meanings = {word: meaning(word) for word in set(self._words)}
        return np.array([meanings[word] for word in self._words])


class Shapes(Lists):
    """Lists of shapes. A dimension that is not a whole number, such as -1, is missing."""

    def __init__(self, labels: Sequence[str]) -> None:
        text = "\0".join([*labels, "", ""]).replace(" ", "")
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


def dtype_of(word: str) -> dtypes.DType | None:
    with suppress(AscendError):
        return dtypes.parse(word)
    return None


def _element_bytes(word: str) -> float:
    dtype = dtype_of(word)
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

    def bytes(self) -> Floats:
        """The size of all tensors of each call. Scalars and absent tensors count for nothing."""
        lengths = self.shapes.lengths[self.shape_codes]
        calls = np.repeat(np.arange(len(lengths)), lengths)
        slots = np.arange(len(calls)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        tensors = Tensor(self, calls, slots)
        sizes = np.where(tensors.rank > 0, tensors.count * tensors.element_bytes, 0)
        return np.where(self.shape_codes < 0, np.nan, np.bincount(calls, sizes, len(lengths)))


@dataclass(frozen=True)
class Tensor:
    """One slot of the inputs or outputs, on some of the calls."""

    among: Tensors
    calls: Positions
    slot: int | Positions

    @cached_property
    def _at(self) -> Positions:
        return self.among.shapes.item(self.among.shape_codes[self.calls], self.slot)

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
        found: Mask = self.by_format(lambda word: "NZ" in word) & (self.rank >= 4)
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
