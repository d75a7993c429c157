"""What an expression evaluates to, and conversions from and to columns."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

NOT_INTEGER = np.iinfo(np.int64).min
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


class Level(IntEnum):
    CONSTANT = 0
    GROUP = 1
    TASK = 2


@dataclass(frozen=True, slots=True)
class Value:
    """Finite numbers, with NaN for missing.

    Text is held as positions in its sorted ``labels``, so that it compares and selects as numbers
    do. In the msprof dialect ``ints`` holds the exact value wherever SQLite would have an integer,
    and ``NOT_INTEGER`` elsewhere.
    """

    data: Floats
    level: Level = Level.CONSTANT
    labels: NDArray[Any] | None = None
    ints: Ints | None = None

    def take(self, positions: NDArray[np.integer[Any]]) -> "Value":
        """One value for each task, picked by position."""
        if self.level is Level.CONSTANT:
            return self
        ints = None if self.ints is None else self.ints[positions]
        return Value(self.data[positions], Level.TASK, self.labels, ints)

    def by_label(self, table: NDArray[Any]) -> Floats:
        """For text: the item of ``table`` that stands for each label."""
        positions = np.where(np.isnan(self.data), -1, self.data).astype(np.intp)
        return np.asarray(np.append(table, np.nan)[positions], dtype=np.float64)

    def as_integers(self) -> "Value":
        whole = np.abs(self.data) < 2.0**63
        ints = np.where(whole, self.data, NOT_INTEGER).astype(np.int64)
        return replace(self, ints=ints)

    def column(self, size: int) -> Any:
        """An array for a DataFrame. It is a copy unless this value owns its memory."""
        data = self.data
        if data.shape != (size,) or not data.flags.writeable:
            data = np.broadcast_to(data, size).copy()
        if self.labels is None:
            return data
        codes = np.where(np.isnan(data), -1, data).astype(np.intp)
        return pd.Index(self.labels).array.take(codes, allow_fill=True)


def text_value(labels: Any, codes: Any, level: Level) -> Value:
    """Text from labels in any order, and codes into them with -1 for missing."""
    order, distinct = pd.factorize(np.array([str(label) for label in labels], object), sort=True)
    return Value(np.asarray(np.append(order, np.nan)[codes]), level, np.asarray(distinct))


def share_labels(values: list[Value]) -> list[Value]:
    """The same texts, numbered from one list of labels."""
    parts = [value.labels for value in values if value.labels is not None]
    labels = np.unique(np.concatenate(parts))
    return [
        Value(value.by_label(np.searchsorted(labels, own)), value.level, labels)
        for value, own in zip(values, parts, strict=True)
    ]


def from_column(column: Any, *, integers: bool) -> Value:
    """A scalar or a column as a read-only value, keeping exact integers if asked to.

    A Value is taken as it is, which saves checking a column that is known to be finite.
    """
    if isinstance(column, Value):
        return column
    level = Level.TASK if np.ndim(column) else Level.CONSTANT
    if isinstance(column, float) or (type(column) is np.ndarray and column.dtype == np.float64):
        return Value(_finite(np.asarray(column)), level)
    series = pd.Series(column if level is Level.TASK else [column], copy=False)
    pick: Any = slice(None) if level is Level.TASK else 0
    if series.dtype.kind in "cmM":
        raise AscendError(
            tr("It holds {dtype} values, which are neither numbers nor text.", dtype=series.dtype)
        )
    if series.dtype.kind not in "biuf":
        try:
            codes, labels = pd.factorize(series)
        except TypeError:
            raise AscendError(tr("It holds values that are neither numbers nor text.")) from None
        is_text = isinstance(series.dtype, pd.StringDtype | pd.CategoricalDtype) and not len(labels)
        if is_text or pd.api.types.infer_dtype(list(labels)) not in _NUMERIC:
            return text_value(labels, codes[pick], level)
        series = pd.Series(pd.array([*labels] or [np.nan]).take(codes, allow_fill=True))
    plain = isinstance(series.dtype, np.dtype)
    data = np.asarray(series, np.float64) if plain else series.to_numpy(float, na_value=np.nan)
    ints = None
    if integers and series.dtype.kind in "biu":
        exact = series.to_numpy(np.int64, na_value=0)
        ints = np.where(np.abs(data) < 2.0**63, exact, NOT_INTEGER)[pick]
    return Value(_finite(np.asarray(data[pick])), level, ints=ints)


def _finite(data: Floats) -> Floats:
    """A read-only view, with missing in place of infinities."""
    infinite = np.isinf(data)
    view = np.where(infinite, np.nan, data) if infinite.any() else data.view()
    view.flags.writeable = False
    return view
