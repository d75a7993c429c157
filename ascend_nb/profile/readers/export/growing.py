"""Columns that grow in place. Chunks that are kept and joined would take their memory twice."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.profile.readers.export.cells import text


class Numbers:
    def __init__(self, dtype: type) -> None:
        self._bytes, self._dtype = bytearray(), dtype

    def add(self, chunk: Any) -> None:
        self._bytes += np.ascontiguousarray(chunk, self._dtype).data

    def whole(self) -> Any:
        return np.frombuffer(self._bytes, self._dtype)


class Texts:
    """Each chunk's distinct cells, end to end, and for each row its place among them."""

    def __init__(self) -> None:
        self._cells, self._places = list[Any](), Numbers(np.int32)

    def add(self, chunk: "pd.Categorical[str]") -> None:
        codes = chunk.codes.astype(np.int32)
        self._places.add(np.where(codes < 0, -1, codes + len(self._cells)))
        self._cells += chunk.categories.tolist()

    def whole(self) -> Any:
        cells, places = np.array([*self._cells, None], object), self._places.whole()
        is_used = np.zeros(len(cells), bool)  # a row that was left out leaves its cells behind
        is_used[places] = True
        return text(np.where(is_used, cells, cells[-1]))[places]
