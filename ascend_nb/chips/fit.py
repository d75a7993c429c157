"""Whether tiles fit a core's buffers, after padding and alignment, and what size would."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import pandas as pd

from ascend_nb import dtypes
from ascend_nb.chips.figures import facts
from ascend_nb.common.html import page, tagged
from ascend_nb.common.keyboard import split_shape
from ascend_nb.common.numbers import bytes_text
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr

BLOCK_BITS = 256
MAX_EXTENT = 2**40
MAX_DIMENSIONS = 8


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _is_count(number: object, least: int = 1) -> bool:
    return isinstance(number, Integral) and least <= int(number) <= MAX_EXTENT


def _space(name: object) -> str:
    if (space := str(name).strip().upper()) not in facts("space"):
        raise AscendError(
            tr(
                "Unknown buffer {name!r}. Use one of {names}.",
                name=name,
                names=listing(facts("space")),
            )
        )
    return space


@dataclass(frozen=True, init=False)
class Tile:
    """A tile in UB, L1, L0A (m × k), L0B (k × n) or L0C (m × n), held ``buffers`` times.

    The shape is a sequence of whole numbers, one number, or text such as "128x64".
    """

    space: str
    shape: tuple[int, ...]
    dtype: str
    buffers: int

    def __init__(
        self, space: str, shape: Sequence[int] | int | str, dtype: object, buffers: int = 1
    ) -> None:
        extents: list[object] = list(shape) if isinstance(shape, Iterable) else [shape]
        if isinstance(shape, str):
            extents = [*split_shape(shape)]
        if not 0 < len(extents) <= MAX_DIMENSIONS or not all(map(_is_count, extents)):
            raise AscendError(
                tr(
                    "A tile's shape must be up to {max_dimensions} whole numbers from 1 to 2**40, "
                    "such as 128x64, but this one is {shape!r:.60}.",
                    max_dimensions=MAX_DIMENSIONS,
                    shape=shape,
                )
            )
        if not _is_count(buffers):
            raise AscendError(
                tr(
                    "buffers must be a whole number, 1 or more, but is {buffers!r}.",
                    buffers=buffers,
                )
            )
        vars(self).update(
            space=_space(space),
            shape=tuple(int(str(extent)) for extent in extents),
            dtype=dtypes.parse(dtype).name,
            buffers=int(buffers),
        )

    @property
    def padded_shape(self) -> tuple[int, ...]:
        """The shape as it is stored: in whole 32-byte blocks, or in whole fractals."""
        rule = facts("space")[self.space]
        is_matrix = len(self.shape) == 1 and "most" in rule
        shape = (1, *self.shape) if is_matrix else self.shape
        padded = map(_round_up, shape[-2:], self._multiples[-len(shape[-2:]) :])
        return (*shape[:-2], *padded)

    @property
    def total_bytes(self) -> int:
        """The bytes of all its buffers. Each starts at an aligned address."""
        one = math.prod(self.padded_shape) * self._bits // 8
        return self.buffers * _round_up(one, facts("space")[self.space]["align"])

    @property
    def _bits(self) -> int:
        least: int = facts("space")[self.space].get("least_bits", 0)
        return max(dtypes.parse(self.dtype).bits, least)

    @property
    def _multiples(self) -> list[int]:
        pads = facts("space")[self.space]["pad"]
        return [BLOCK_BITS // self._bits if pad == "block" else pad for pad in pads]

    def _capped(self, axis: str, most: int) -> "Tile":
        """This tile, cut down along a named axis to a size that needs no padding."""
        shape, axes = list(self.shape), facts("space")[self.space]["axes"]
        if axis not in axes:
            return self
        is_last = axes.index(axis) == 1
        for at in [len(shape) - 1] if is_last else range(len(shape) - 1):
            multiple = self._multiples[at - len(shape)] if at >= len(shape) - 2 else 1
            if shape[at] > most:
                shape[at] = min(shape[at], max(most // multiple, 1) * multiple)
        return replace(self, shape=tuple(shape))

    def __str__(self) -> str:
        tile = f"{self.space} {'×'.join(map(str, self.shape))} {self.dtype}"
        return tr("{tile} × {n} buffers", tile=tile, n=self.buffers) if self.buffers > 1 else tile


@dataclass(frozen=True, repr=False)
class Fit:
    """Tiles against one core's buffers. Made by ``Chip.fit``; sizes are derived, not measured.

    ``used_bytes`` includes the reserve. ``problems`` is empty exactly when the tiles fit.
    """

    chip: str
    tiles: tuple[Tile, ...]
    capacity_bytes: dict[str, int | None]
    reserve_bytes: dict[str, int]

    @property
    def used_bytes(self) -> dict[str, int]:
        """For each space, what its tiles take with padding and alignment."""
        used = {space: self.reserve_bytes.get(space, 0) for space in self.capacity_bytes}
        for tile in self.tiles:
            used[tile.space] += tile.total_bytes
        return used

    @property
    def ok(self) -> bool:
        """Whether there are no problems."""
        return not self.problems

    @property
    def problems(self) -> list[str]:
        """In words, each reason why the tiles do not fit."""
        return [text for space in self.capacity_bytes for text in self._problems(space)]

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each buffer in use, in bytes and in bits (the unit of compilers' errors)."""
        rows = []
        for space, used in self.used_bytes.items():
            if used:
                room = self.capacity_bytes[space]
                share, fits = used / room if room else None, not self._problems(space)
                rows.append((space, used, room, used * 8, room and room * 8, share, fits))
        sizes = ["used_bytes", "capacity_bytes", "used_bits", "capacity_bits"]
        return pd.DataFrame(rows, columns=["space", *sizes, "share", "ok"])

    @property
    def suggestion(self) -> tuple[Tile, ...] | None:
        """The same tiles cut down until they fit. None if they fit already, or if no size does."""
        smaller = self
        for space, rule in facts("space").items():
            for axis in rule["shrink"]:
                if smaller._problems(space):
                    cut = smaller._largest(space, rule["axes"][axis])
                    # Where this axis is not enough, see first whether the other one is, alone.
                    other = smaller._largest(space, rule["axes"][1 - axis])
                    smaller = other if cut._problems(space) and not other._problems(space) else cut
        return smaller.tiles if smaller.ok and not self.ok else None

    def _largest(self, space: str, axis: str) -> "Fit":
        def capped(most: int) -> Fit:
            return replace(self, tiles=tuple(tile._capped(axis, most) for tile in self.tiles))

        sizes = range(1, MAX_EXTENT + 1)
        fitting = bisect_left(sizes, True, key=lambda most: bool(capped(most)._problems(space)))
        return capped(max(fitting, 1))

    def _problems(self, space: str) -> list[str]:
        found = self._rule_problems(space)
        used, room = self.used_bytes[space], self.capacity_bytes[space]
        if room is not None and used > room:
            found.append(
                tr(
                    "{space} needs {used} ({used_bytes} bytes, {used_bits} bits), and {chip} has "
                    "{room} ({room_bytes} bytes, {room_bits} bits).",
                    space=space,
                    chip=self.chip,
                    used=bytes_text(used),
                    used_bytes=used,
                    used_bits=used * 8,
                    room=bytes_text(room),
                    room_bytes=room,
                    room_bits=room * 8,
                )
            )
        return found

    def _rule_problems(self, space: str) -> list[str]:
        """The problems that ``frame`` does not show."""
        most = facts("space")[space].get("most", math.inf)
        found = [
            tr("{tile}: one matrix multiply takes m, k and n up to {most}.", tile=tile, most=most)
            for tile in self.tiles
            if tile.space == space and max(tile.shape) > most
        ]
        if self.used_bytes[space] and self.capacity_bytes[space] is None:
            found.append(
                tr("The size of {space} on {chip} is unknown.", space=space, chip=self.chip)
            )
        return found

    def _verdict(self) -> list[str]:
        if self.ok:
            return [tr("Fits {chip}.", chip=self.chip)]
        tiles = "; ".join(map(str, self.suggestion or ()))
        offer = [tr("This fits: {tiles}.", tiles=tiles)] if tiles else []
        return [tr("Does not fit {chip}.", chip=self.chip), *self.problems, *offer]

    def __repr__(self) -> str:
        return "\n".join([*self._verdict(), self.frame.to_string(index=False)])

    def _repr_html_(self) -> str:
        return page(tagged("p", *self._verdict()), self.frame.to_html(index=False))


def problems_besides_size(fit: Fit) -> list[str]:
    """For a view that already shows how full each buffer is."""
    return [text for space in fit.capacity_bytes for text in fit._rule_problems(space)]


def fit_tiles(
    chip: str,
    capacity: dict[str, int | None],
    tiles: Iterable[Tile],
    reserve: Mapping[str, int] | None,
) -> Fit:
    listed = tuple(tiles) if isinstance(tiles, Iterable) else (tiles,)
    if not all(isinstance(tile, Tile) for tile in listed):
        raise AscendError(tr('Give a list of tiles, such as [Tile("UB", (128, 128), "f16")].'))
    reserve = reserve or {}
    if not isinstance(reserve, Mapping) or not all(_is_count(n, 0) for n in reserve.values()):
        raise AscendError(
            tr('reserve must give the bytes to set aside in each buffer, such as {"UB": 8192}.')
        )
    return Fit(chip, listed, capacity, {_space(name): int(size) for name, size in reserve.items()})
