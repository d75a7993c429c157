"""Columns that are filled in place. Chunks kept and joined would take their memory twice."""

from typing import Any

import numpy as np

from ascend_nb.profile.readers.export.cells import factorized, text


class Numbers:
    """Room for the ``expected`` rows is set aside at once. It takes memory only as it is filled."""

    def __init__(self, dtype: type, expected: int) -> None:
        self._room: Any = np.empty(expected, dtype)
        self._size = 0

    def add(self, chunk: Any) -> None:
        end = self._size + len(chunk)
        if end > len(self._room):
            held, self._room = self.whole(), np.empty(2 * end, self._room.dtype)
            self._room[: self._size] = held
        self._room[self._size : end], self._size = chunk, end

    def whole(self) -> Any:
        return self._room[: self._size]


class Texts:
    """Each chunk's distinct cells, end to end, and for each row its place among them."""

    def __init__(self, expected: int) -> None:
        self._cells, self._places = list[Any](), Numbers(np.int32, expected)

    def add(self, chunk: Any) -> None:
        cells, codes = factorized(chunk)
        self._places.add(codes + len(self._cells))
        self._cells += cells

    def whole(self) -> Any:
        cells, places = np.array(self._cells, object), self._places.whole()
        is_used = np.zeros(len(cells), bool)  # a row that was left out leaves its cells behind
        is_used[places] = True
        cells[~is_used] = ""
        return text(cells.tolist(), places)
