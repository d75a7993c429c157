"""Tables that carry their notes, and wording that several analyses share."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ascend_nb.common.html import page, tagged
from ascend_nb.common.numbers import MISSING
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr, trc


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


def checked_tolerance(tolerance: object) -> None:
    if not isinstance(tolerance, int | float) or not tolerance >= 0:
        raise AscendError(
            tr("tolerance is a fraction, such as 0.05, not {given!r:.60}.", given=tolerance)
        )


def long_listing(items: Iterable[str]) -> str:
    """Items that may hold commas."""
    return trc("between long items of a list", "; ").join(items)


def kernel_text(kind: Any, shapes: Any) -> str:
    name = kind if isinstance(kind, str) else tr("(no name)")
    return f"{name} {shapes}" if isinstance(shapes, str) and shapes else name
