"""Values as numbered colours: 0 is neutral, the kinds follow, and then the shades of a scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.numbers import number_text
from ascend_nb.locale import marked, tr

KINDS, SHADES = 10, 6


@dataclass(frozen=True)
class Colours:
    codes: NDArray[np.uint8]
    legend: dict[int, str]


def by_kind(values: "pd.Series[Any]", durations: NDArray[np.int64]) -> Colours:
    """The kinds that take the most time get a colour each."""
    codes, kinds = pd.factorize(values)
    totals = np.bincount(codes + 1, durations, len(kinds) + 1)[1:]
    top = np.argsort(-totals, kind="stable")[:KINDS]
    table = np.zeros(len(kinds) + 1, np.uint8)
    table[top] = np.arange(1, len(top) + 1)
    legend = {colour: str(kinds[kind]) for colour, kind in enumerate(top, 1)}
    rest = {0: marked("other") if len(kinds) > KINDS else marked("missing")}
    return Colours(table[codes], legend | (rest if (table[codes] == 0).any() else {}))


def by_value(values: "pd.Series[Any]", durations: NDArray[np.int64]) -> Colours:
    """Numbers get shades in even steps from the least to the greatest, and text gets kinds."""
    if values.dtype.kind not in "biuf":
        return by_kind(values, durations)
    numbers = values.to_numpy(float, na_value=np.nan)
    is_known = np.isfinite(numbers)
    steps = np.unique(numbers[is_known])
    texts = [*map(number_text, steps[:SHADES])]
    shades = np.linspace(0, SHADES - 1, min(len(steps), SHADES)).round().astype(int) + KINDS + 1
    if len(steps) > SHADES:
        bounds = np.linspace(steps[0], steps[-1], SHADES + 1)
        steps = bounds[:-1]
        texts = [
            tr("{low} to {high}", low=number_text(a), high=number_text(b))
            for a, b in zip(steps, bounds[1:], strict=True)
        ]
    codes = np.zeros(len(numbers), np.uint8)
    codes[is_known] = shades[np.searchsorted(steps, numbers[is_known], "right") - 1]
    legend = dict(zip(shades.tolist(), texts, strict=True))
    return Colours(codes, legend | ({} if is_known.all() else {0: "missing"}))
