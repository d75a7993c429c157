"""Numbers, text and start times from cells, as spreadsheets of any locale write them."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats, Ints, Mask
from ascend_nb.locale import tr
from ascend_nb.profile.table import categorical

ABSENT = ["", "N/A", "n/a", "NA", "#N/A", "NaN", "nan", "NULL", "null", "None", "-"]
_NO_TEXT = {"", "N/A", "n/a", "NA", "#N/A"}
NO_START = -1
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,.' \u00a0\u202f\u2019])\d{3}(\1\d{3})*([.,]\d+)?")
_POINTED = re.compile(r"-?\d*([.,])\d+([eE][+-]?\d+)?")
_MEASURED = re.compile(r"(?i)\(\s*([num\u03bc]?s|[kmg]?b(/s)?)\s*\)")
_ALIKE_DIGITS = str.maketrans("23456789", "1" * 8)
_FEW_CELLS = 1_000
START_WIDTH = 40


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    thousands: str | None = None

    @classmethod
    def of(cls, cells: list[str], *, semicolons: bool) -> "Notation":
        """The notation that these cells prove. 1,234 alone proves neither."""
        decimals, separators, doubtful = set(), set(), {}
        # Cells that differ only in digits other than 0 prove the same, so one of them is enough.
        patterns = "\0".join(cells).translate(_ALIKE_DIGITS).split("\0")
        for sample in dict(zip(patterns, cells, strict=False)).values():
            cell = sample.strip().rstrip("%\uff05").rstrip()
            grouped, pointed = _GROUPED.fullmatch(cell), _POINTED.fullmatch(cell)
            if grouped and pointed:
                doubtful[pointed[1]] = cell
            elif grouped:
                separators.add(grouped[1])
            elif pointed:
                decimals.add(pointed[1])
        decimals |= {{",": ".", ".": ","}[mark] for mark in separators & {",", "."}}
        if len(decimals) > 1:
            raise AscendError(
                tr("Some numbers have a decimal point and some a decimal comma. Use one of them.")
            )
        if not decimals and doubtful and ("," in doubtful) != semicolons:
            raise AscendError(
                tr(
                    "The number {number} could be a decimal or have a thousands separator. Save "
                    "the file with decimal points and no thousands separators.",
                    number=next(iter(doubtful.values())),
                )
            )
        decimal = decimals.pop() if decimals else "," if "," in doubtful else "."
        return cls(decimal, min((separators | set(doubtful)) - {decimal}, default=None))

    def plain(self, cell: str) -> str:
        """The number with a decimal point and no thousands separators."""
        return (
            unicodedata.normalize("NFKC", cell.replace(self.thousands or "", ""))
            .strip()
            .replace(self.decimal, ".")
        )

    def numbers(self, column: "pd.Series[Any]", header: str = "") -> tuple[Floats, Mask]:
        """The column as floats, and where it held something that is not a number.

        90% is 90 under a header in percent, 0.9 under one with no unit, and no number under others.
        """
        if column.dtype.kind in "iuf":
            values = column.to_numpy().astype(np.float64, copy=False)
            infinite = np.isinf(values)
            return np.where(infinite, np.nan, values) if infinite.any() else values, infinite
        codes, labels = pd.factorize(column)
        cells = [label if isinstance(label, str) else None for label in labels]
        texts = [
            str(label) if c is None else self.plain(c)
            for c, label in zip(cells, labels, strict=True)
        ]
        power = _power_of_percent(header)
        parsed = np.array([*(_number(text, power) for text in texts), np.nan])
        wrong = np.isnan(parsed) & ~np.array([*(text in ABSENT for text in texts), True])
        return parsed[codes], wrong[codes]

    def start_ns(self, column: "pd.Series[Any]", power: int) -> Ints:
        """Exact nanoseconds from units of 10**power, since float64 keeps 16 of their 19 digits."""
        cells = column.to_numpy(f"S{START_WIDTH}")
        digits = cells.view(np.uint8).reshape(len(cells), START_WIDTH)
        value = np.zeros(len(cells), np.int64)
        decimals, count = np.zeros((2, len(cells)), np.int8)
        after_point, odd = np.zeros((2, len(cells)), bool)
        by_position = np.ascontiguousarray(digits.T)
        for byte in by_position[by_position.any(axis=1)]:
            # Its tab makes the cell text to a spreadsheet, so it may keep its point in any locale.
            digit, is_point = byte - np.uint8(ord("0")), (byte == ord(".")) | (byte == ord(","))
            is_digit = digit < 10
            value *= is_digit * np.uint8(9) + np.uint8(1)
            value += digit * is_digit
            count += is_digit
            decimals += is_digit & after_point
            odd |= ~(is_digit | is_point | (byte <= ord(" "))) | (is_point & after_point)
            after_point |= is_point
        starts: Ints = value * 10 ** np.clip(power - decimals, 0, power).astype(np.int64)
        odd |= (decimals > power) | (count <= 6) | (count - decimals > 19 - power) | (starts < 0)
        codes, unusual = pd.factorize(cells[odd].astype(object))
        exact = [_nanoseconds(self.plain(cell.decode(errors="replace")), power) for cell in unusual]
        starts[odd] = np.array(exact, np.int64)[codes]
        return starts


def text(cells: list[str], codes: Any) -> "pd.Categorical[str]":
    """A column from cells that may repeat, and codes into them with -1 for missing."""
    numbered = _kept_texts if len(cells) <= _FEW_CELLS else _texts
    return numbered(tuple(cells)).take(codes, allow_fill=True)


def _texts(cells: tuple[str, ...]) -> "pd.Categorical[str]":
    labels = [*map(str.strip, cells)]
    if "'" in "".join(labels):
        from ascend_nb.common.spreadsheet import unguarded  # it imports the writers' libraries

        labels = [*map(unguarded, labels)]
    known = [None if label in _NO_TEXT else label for label in labels]
    return categorical(known, np.arange(len(cells)))


_kept_texts = lru_cache(64)(_texts)  # the ranks of a job mostly have the same texts


def factorized(column: Any) -> tuple[list[str], Any]:
    """The cells of a column, with few repeats, and each row's code. A missing cell is empty."""
    if isinstance(column, pd.Categorical):
        cells = [*column.categories.tolist(), ""]
        return cells, column.codes.astype(np.int32) % len(cells)
    # pandas' parser makes one object of equal cells, and addresses are quicker to hash than text.
    objects = np.asarray(column, object)
    codes, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
    distinct = np.empty(len(addresses), object)
    distinct[codes] = objects
    distinct[pd.isna(distinct)] = ""
    return distinct.tolist(), codes


def _power_of_percent(header: str) -> int | None:
    """The power of ten that turns a percentage into the header's unit, if any does."""
    header = unicodedata.normalize("NFKC", header)
    return 0 if "%" in header else None if _MEASURED.search(header) else -2


def _number(text: str, power_of_percent: int | None) -> float:
    try:
        if power_of_percent is not None and text.endswith("%"):
            number = float(Decimal(text[:-1]).scaleb(power_of_percent))
        else:
            number = float(text)
    except (ValueError, ArithmeticError):
        return np.nan
    return number if abs(number) < np.inf else np.nan


def _nanoseconds(text: str, power: int) -> int:
    try:
        time = Decimal(text)
        return round(time * 10**power) if 0 <= time < 9 * 10 ** (18 - power) else NO_START
    except InvalidOperation:
        return NO_START
