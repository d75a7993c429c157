"""Tables that carry their notes, and the wording of times, shares and amounts."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ascend_nb._html import page, tagged

MISSING = "–"


class Noted(pd.DataFrame):
    """A DataFrame that shows its ``notes``: what it covers, and what it assumes."""

    _metadata = ["notes"]  # noqa: RUF012 (pandas declares it so)
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join([repr(pd.DataFrame(self)), *self.notes])

    def _repr_html_(self) -> str:
        return page(self.to_html(max_rows=20, na_rep=MISSING), tagged("p", *self.notes))


def noted(table: Any, notes: Iterable[str]) -> Noted:
    result = Noted(table)
    result.notes = list(dict.fromkeys(notes))
    return result


def number_text(value: float) -> str:
    """Three significant digits, and no exponent for a number of ordinary size."""
    if math.isnan(value):
        return MISSING
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value + 0.0:.3g}"


def _scaled(value: float, units: list[str]) -> str:
    if math.isnan(value):
        return MISSING
    power = sum(abs(value) >= 999.5 * 1000**at for at in range(len(units) - 1))
    return f"{number_text(value / 1000**power)} {units[power]}"


def time_text(microseconds: float) -> str:
    return _scaled(round(microseconds, 4), ["µs", "ms", "s"])


def amount_text(value: float, unit: str) -> str:
    return _scaled(value, [prefix + unit for prefix in ("", "k", "M", "G", "T", "P")])


def share_text(share: float) -> str:
    """Never 100% for a part that falls short of the whole."""
    if math.isnan(share):
        return MISSING
    if 0 < share < 0.0001:
        return "<0.01%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-9 else f"{number_text(100 * share)}%"


def kernel_text(kind: Any, shapes: Any) -> str:
    name = kind if isinstance(kind, str) else "(no name)"
    return f"{name} {shapes}" if isinstance(shapes, str) and shapes else name
