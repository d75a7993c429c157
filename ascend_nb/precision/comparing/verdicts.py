"""The verdict on each row of a pair, and the comparison's frame."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.locale import tr
from ascend_nb.precision import frames
from ascend_nb.precision.comparing.pair import Pair
from ascend_nb.precision.comparing.search import Search
from ascend_nb.precision.trace import NAN, Mask

VERDICTS = ("pass", "fail", "undefined", "unmatched")
CAUSES = ("source", "spread", "rounding", "other")


def pair_frame(search: Search, tainted_from: int) -> pd.DataFrame:
    """``tainted_from`` is the first entry that a fault, here or elsewhere, can have reached."""
    pair = search.pair
    has_nan = np.bitwise_and(*pair.both("specials")) & NAN > 0
    is_unread = np.isin(np.arange(len(pair.t)), pair.unreadable)
    is_beyond = pair.error > pair.rounding
    is_tainted = pair.owners >= tainted_from
    is_source = _is_blamed(search) & (is_beyond | pair.checksums_differ | ~pair.is_matched)
    is_hard = np.isinf(pair.error) | pair.shapes_differ | (is_beyond & (pair.roundoff == 0))
    fails = is_hard | (is_beyond & is_tainted) | pair.checksums_differ
    fails &= ~pair.is_unwritten
    is_undefined = np.isnan(pair.error) | has_nan | is_unread
    verdicts = np.select([~pair.is_matched, fails, is_undefined], [3, 1, 2], 0)
    causes = np.select(
        [is_source, fails & is_tainted & pair.is_tensor, fails & is_hard, fails], [0, 1, 3, 2], -1
    )
    slots, roles = (np.where(pair.t >= 0, *pair.fields(name)) for name in ("slot", "role"))
    entries = [(pair.trace_of(at), entry) for at, entry in enumerate(pair.entries)]
    partners = [pair.bench.entries[b].name if b >= 0 else None for _, b in pair.links]
    placed = pair.target if pair.target.entries else pair.bench
    columns: dict[str, Any] = frames.naming_columns(placed, entries, pair.owners, slots, roles) | {
        "verdict": pd.Categorical.from_codes(verdicts, pd.Index(VERDICTS)),
        "cause": pd.Categorical.from_codes(causes, pd.Index(CAUSES)),
        "error": pair.error,
        "allowed": np.where(
            pair.is_matched & pair.is_result & pair.is_tensor, search.allowed, np.nan
        ),
        **frames.value_columns(pair.overflows[0], pair.t),
        "bench_entry": frames.texts(partners).take(pair.owners),
        **frames.value_columns(pair.overflows[1], pair.b, "bench_"),
    }
    if pair.target.mode == "tensor":
        for name, measure in (("cosine", "cosine"), ("max_abs_error", "max_abs")):
            columns[name] = np.full(len(pair.t), np.nan)
            known = {at: each for at, each in pair.differences.items() if not each.misplaced}
            columns[name][list(known)] = [getattr(each, measure) for each in known.values()]
    columns["note"] = frames.texts(_notes(pair, has_nan, is_beyond & ~fails))
    return pd.DataFrame(columns)


def _is_blamed(search: Search) -> Mask:
    """The rows on the side of each source where its fault shows: its inputs, or its results."""
    pair = search.pair
    blamed = np.zeros(len(pair.t), bool)
    for entry, (kind, at) in search.sources.items():
        rows = slice(pair.starts[entry], pair.starts[entry + 1])
        blamed[rows] = kind == "extra" or pair.is_result[rows] == pair.is_result[at]
    return blamed


def _notes(pair: Pair, has_nan: Mask, has_drifted: Mask) -> NDArray[np.object_]:
    """For each row, the last of these notes that applies."""
    notes = np.full(len(pair.t), None, object)
    for rows, note in (
        (np.isnan(pair.error), tr("There are no finite values to compare.")),
        (has_drifted, tr("Rounding error has built up during the run.")),
        (pair.checksums_differ, tr("The checksums differ.")),
        (np.isinf(pair.error), tr("The values differ, and no relative error can be computed.")),
        (has_nan, tr("Both runs hold NaN.")),
        (pair.specials_differ, tr("The runs differ in NaN or infinity.")),
        (pair.is_unwritten, tr("This buffer has not been written yet.")),
        (pair.b < 0, tr("Only the target has it.")),
        (pair.t < 0, tr("Only the bench has it.")),
    ):
        notes[rows] = note
    notes[list(pair.remarks)] = list(pair.remarks.values())
    return notes
