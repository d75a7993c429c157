"""Telling a type with dynamic shapes, which is judged as a whole, from one with several shapes."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ascend_nb.formula.api import Mask, Positions

MANY_SHAPES = 32
MANY_LENGTHS = 6


def dynamic_kernels(types: Positions, shapes: Positions, labels: pd.Index) -> Mask:
    """From each kernel's codes: whether its type has many shapes, or many lengths in one shape."""
    types = types.astype(np.intp) + 1
    counts = np.bincount(types)
    is_dynamic = counts > MANY_SHAPES
    doubtful = np.flatnonzero(~is_dynamic[types] & (counts[types] >= MANY_LENGTHS) & (shapes >= 0))
    for _, own in pd.Series(shapes[doubtful], doubtful).groupby(types[doubtful]):
        is_dynamic[types[own.index[0]]] = _most_lengths(labels[own.to_numpy()]) >= MANY_LENGTHS
    found: Mask = is_dynamic[types]
    return found


def _most_lengths(shapes: Iterable[str]) -> int:
    """The most shapes that differ in one length alone. Flat tensors do not count."""
    patterns = Counter[tuple[str, ...]]()
    for shape in shapes:
        parts = re.split(r"(\d+)", shape[:300])
        if len(lengths := set(parts[1::2]) - {"1"}) > 1:
            patterns.update(tuple("" if part == n else part for part in parts) for n in lengths)
    return max(patterns.values(), default=0)
