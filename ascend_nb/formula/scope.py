"""The names that a sheet can use: a table's columns, and any built-in definitions over them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

Table = pd.DataFrame | Mapping[str, Any]
Defined = Mapping[str, frozenset[str]]
"""The key of each name that the user's sheet defines, with the keys that its definition uses."""


@dataclass(frozen=True)
class Entry:
    """A built-in name.

    ``load`` gives its stored values, as a column, a scalar or a Value. ``formula`` computes it
    where nothing is stored, or where the user has redefined something that the formula uses.
    ``note`` goes with every result that depends on the stored values, and is a function where it
    is slow to make. ``volatile`` values may change between evaluations.
    """

    load: Callable[[], Any] | None = None
    formula: str | None = None
    integer: bool = False
    note: str | Callable[[], str] = ""
    volatile: bool = False


class Scope(ABC):
    """Names over ``size`` tasks. ``cache`` keeps what no sheet can change, between evaluations."""

    def __init__(self, size: int, notes: Iterable[str] = ()) -> None:
        self.size = size
        self.notes = tuple(notes)
        self.cache: dict[object, Any] = {}

    def key(self, name: str) -> str:
        """What all spellings of one name have in common."""
        return name.casefold()

    @abstractmethod
    def entry(self, key: str, defined: Defined) -> Entry | None: ...

    @abstractmethod
    def names(self) -> Iterable[str]:
        """Names to offer in place of a misspelt one."""

    def why_absent(self, key: str) -> str | None:
        """For a valid name that has no entry here: the reason, and what to do."""
        return None


class TableScope(Scope):
    """The columns of a DataFrame, or the arrays and scalars of a dict."""

    def __init__(self, table: Table) -> None:
        if not isinstance(table, pd.DataFrame | Mapping):
            raise AscendError(
                tr(
                    "The table must be a DataFrame or a dict of arrays, not {type}.",
                    type=type(table).__name__,
                )
            )
        columns = [(str(name), column) for name, column in table.items()]
        shapes = {name: _shape(name, column) for name, column in columns}
        sizes = {shape[0] for shape in shapes.values() if shape}
        if len(sizes) > 1:
            raise AscendError(
                tr("The table's columns differ in length: {sizes}.", sizes=sorted(sizes))
            )
        super().__init__(len(table) if isinstance(table, pd.DataFrame) else max(sizes, default=1))
        self._spellings = Counter(name.casefold() for name, _ in columns)
        repeats = Counter(name for name, _ in columns)
        self._names = list(repeats)
        self._columns = {self.key(name): column for name, column in columns if repeats[name] == 1}

    def key(self, name: str) -> str:
        return name if self._spellings[name.casefold()] > 1 else name.casefold()

    def entry(self, key: str, defined: Defined) -> Entry | None:
        return Entry(lambda: self._columns[key]) if key in self._columns else None

    def names(self) -> Iterable[str]:
        return self._names

    def why_absent(self, key: str) -> str | None:
        if self._spellings[key.casefold()] > 1:
            return tr(
                "Several columns are called {name}. Spell one exactly, or rename them.", name=key
            )
        return None


def _shape(name: str, column: Any) -> tuple[int, ...]:
    shape = (len(column),) if isinstance(column, list | tuple) else np.shape(column)
    if len(shape) > 1:
        raise AscendError(
            tr("Column {name} has {n} dimensions. A column must have one.", name=name, n=len(shape))
        )
    return shape
