"""Finding what is declared of an op type."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from ascend_nb.common.files import package_data
from ascend_nb.ops.tensors import Positions

_LONGEST_NAME = 1000
_VERSION_OR_NUMBER = re.compile(r"(?:v\d)?[\d_]*$")


@dataclass(frozen=True)
class Kind:
    """One entry of kinds.toml, which explains the fields."""

    op_class: str = "other"
    count: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    traffic: str = "whole"
    dtype: str = "in0"
    communicates: bool = False


def facts(part: str) -> Any:
    return package_data("ops/data/kinds.toml")[part]


@cache
def kinds() -> list[Kind]:
    """The declared kinds, and last that of every other op."""
    declared = [
        Kind(
            **{
                "op_class" if key == "class" else key: v
                for key, v in each.items()
                if key != "names"
            }
        )
        for each in facts("kind")
    ]
    return [*declared, Kind()]


def _stem(name: str) -> str:
    return _VERSION_OR_NUMBER.sub("", name.strip().casefold(), count=1)


@cache
def _places() -> dict[str, int]:
    return {_stem(name): at for at, each in enumerate(facts("kind")) for name in each["names"]}


@cache
def _name_forms() -> re.Pattern[str]:
    return re.compile("|".join(facts("name_forms")))


def stem_of(label: str) -> str:
    """The op type that a type or a name holds, in lower case and without its version."""
    form = _name_forms().fullmatch(label[:_LONGEST_NAME])
    return _stem(form[form.lastindex or 0] if form else label[:_LONGEST_NAME])


def _place(label: str) -> int:
    return _places().get(stem_of(label), -1)


def by_stem(labels: Iterable[str], place: Callable[[str], int]) -> Positions:
    """Names can be a million that differ only in a last number, so each stem is looked up once."""
    stems = (label.rstrip("0123456789") + "0" * label[-1:].isdigit() for label in labels)
    return np.fromiter(map(cache(place), stems), np.intp)


def places_of(labels: Iterable[str]) -> Positions:
    """For each type, or name that stands in for one: its place in ``kinds()``."""
    return by_stem(labels, _place) % len(kinds())


def class_of(label: str) -> str:
    return kinds()[_place(label)].op_class
