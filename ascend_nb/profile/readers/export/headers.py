"""What an export's headers mean: which are metrics, and of which chip and counter group."""

import re
import unicodedata
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from ascend_nb.formula.api import Floats
from ascend_nb.profile.metrics.layout import Column, Layout, Side, family_sheet, side, whole_metrics
from ascend_nb.profile.metrics.platforms import COUNTER, Platform, known_platforms
from ascend_nb.profile.table import names_by_header, plain_header

_START = re.compile(r"(?:task)?starttime(?:\(us\))?")
_TIME_UNIT = re.compile(r"(?i)\s*[(\[]\s*(ns|us|\u03bcs|ms|s)\s*[)\]]\s*$")
_KEPT_HEADERS = 1_024  # all ranks of a job have the same headers
_POWERS = {"ns": -3, "ms": 3, "s": 6}


@lru_cache(_KEPT_HEADERS)
def in_microseconds(header: str) -> tuple[str, int]:
    """The header as it would be in µs, and the power of ten that turns its values into those."""
    text = unicodedata.normalize("NFKC", header)
    if not (unit := _TIME_UNIT.search(text)):
        return header, 0
    return f"{text[: unit.start()]}(us)", _POWERS.get(unit[1].lower(), 0)


def scaled(values: Floats, power: int) -> Floats:
    """Times in µs, less the error that multiplying a decimal fraction leaves."""
    if not power:
        return values
    with np.errstate(over="ignore"):
        found: Floats = np.round(values * 10.0**power, 9)
    return np.where(np.isinf(found), np.nan, found)


@lru_cache(_KEPT_HEADERS)
def fixed_name(header: str) -> str | None:
    """The fixed column under a header."""
    plain = plain_header(in_microseconds(header)[0])
    return "start_ns" if _START.fullmatch(plain) else names_by_header().get(plain)


def start_unit(header: str) -> str | None:
    """The unit that the header of the start times states. Older releases state none."""
    unit = _TIME_UNIT.search(unicodedata.normalize("NFKC", header))
    return plain_header(unit[1]) if unit else None


def _sides(chip: Platform, prefix: str) -> list[Side]:
    modes = [mode for mode in ("task", "fallback") if mode in chip.engines]
    # A group that stands in for another's option is what that option really records.
    groups = sorted(chip.groups, key=lambda group: "option" not in chip.groups[group])
    return [side(chip, prefix, g, chip.default_counters(g), mode) for mode in modes for g in groups]


@cache
def _known_metrics() -> dict[str, Column]:
    known: dict[str, Column] = {}
    for chip in known_platforms():
        for prefix in chip.prefixes:
            for column in map(side(chip, prefix, "", (), "task").column, family_sheet(chip.family)):
                known |= {plain_header(column.header): column, plain_header(column.name): column}
    for column in (metric.column for metric in whole_metrics()):
        known |= {plain_header(column.header): column, plain_header(column.name): column}
    return known


@lru_cache(_KEPT_HEADERS)
def metric_column(header: str, *, split: bool) -> Column | None:
    """The metric under a header. On split chips the cube's core time is headed without a prefix."""
    column = _known_metrics().get(plain_header(in_microseconds(header)[0]))
    if column and column.name == "aicore_time":
        return replace(column, prefix="aic_" if split else "")
    if column:
        return column
    prefix, key = re.split(r"(?<=^ai[cv]_)|^(?!ai[cv]_)", header.strip().lower(), maxsplit=1)
    is_counter = COUNTER.fullmatch(key) and (prefix or re.search(r"\d", key))
    return Column(prefix + key, prefix + key, prefix, key) if is_counter else None


def is_split(headers: list[str]) -> bool:
    return any(re.match(r"(?i)\s*ai[cv][_ ]", header) for header in headers)


@lru_cache(16)
def layouts(
    printed: frozenset[Column], *, split: bool, has_contexts: bool, versions: tuple[int, ...]
) -> tuple[Layout, ...]:
    """The layouts that explain these columns best, the likeliest first.

    ``versions`` are the platforms that the file names, if it does.
    """
    ranked = []
    for chip in known_platforms():
        if chip.split == split:
            sides = tuple(_best_side(chip, prefix, printed) for prefix in chip.prefixes)
            covered, absent = map(sum, zip(*(_match(each, printed) for each in sides), strict=True))
            # Only chips with the newer task scheduler print a Context ID.
            fits = split or has_contexts == (chip.records == "stars")
            ranked.append(
                (
                    (
                        chip.version in versions,
                        covered,
                        fits,
                        absent == 0,
                        chip.records != "ts_track",
                    ),
                    Layout(chip, sides),
                )
            )
    best = max(score for score, _ in ranked)
    return tuple(layout for score, layout in ranked if score == best)


def _match(candidate: Side, printed: frozenset[Column]) -> tuple[int, int]:
    """How many of a side's columns are there, and minus how many are not."""
    there = len(printed.intersection(candidate.columns))
    return there, there - len(candidate.columns)


def _best_side(chip: Platform, prefix: str, printed: frozenset[Column]) -> Side:
    own = sorted(column.key for column in printed if column.prefix == prefix)
    custom = side(chip, prefix, "Custom", tuple(filter(COUNTER.fullmatch, own)), "task")
    return max([custom, *_sides(chip, prefix)], key=lambda candidate: _match(candidate, printed))
