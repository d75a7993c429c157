"""Columns that are filled in place. Chunks kept and joined would take their memory twice."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.readers.export.cells import text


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

    def add(self, chunk: "pd.Categorical[str]") -> None:
        codes = chunk.codes.astype(np.int32)
        self._places.add(np.where(codes < 0, -1, codes + len(self._cells)))
        self._cells += chunk.categories.tolist()

    def whole(self) -> Any:
        cells, places = np.array([*self._cells, None], object), self._places.whole()
        is_used = np.zeros(len(cells), bool)  # a row that was left out leaves its cells behind
        is_used[places] = True
        return text(np.where(is_used, cells, cells[-1]))[places]
