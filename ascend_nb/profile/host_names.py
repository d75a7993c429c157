"""Telling what a call or an event is from its name, by the patterns of ``host.toml``."""

import re
from functools import cache

import numpy as np
import pandas as pd

from ascend_nb.common.files import package_data
from ascend_nb.formula.api import Mask
from ascend_nb.profile.table import categorical


@cache
def pattern(kind: str) -> re.Pattern[str]:
    """``kind`` is a section and a key, as in "calls.step"."""
    section, key = kind.split(".")
    return re.compile("|".join(package_data("profile/host.toml")[section][key]), re.DOTALL)


def named(names: "pd.Categorical[str]", kind: str) -> Mask:
    fits = [bool(pattern(kind).fullmatch(name)) for name in names.categories.tolist()]
    found: Mask = np.array([*fits, False])[names.codes]
    return found


def captured(names: "pd.Categorical[str]", kind: str) -> "pd.Categorical[str]":
    """The part of each name in the pattern's brackets, or missing."""
    matches = map(pattern(kind).fullmatch, names.categories.tolist())
    return categorical([match[1] if match else None for match in matches], names.codes)
