"""What the frames of a dump and of a comparison have in common."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb.common.files import PathLike
from ascend_nb.common.html import bullets, page, tagged
from ascend_nb.common.spreadsheet import table_file, write_table
from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import tr
from ascend_nb.precision.formats import short_name
from ascend_nb.precision.origin import Origin
from ascend_nb.precision.overflow import MEANT, UNWRITTEN, Overflows
from ascend_nb.precision.trace import MINUS, PLUS, Entry, Mask, Positions, Trace, mapped

STATISTICS = ("max", "min", "mean", "norm")


def naming_columns(
    trace: Trace, entries: list[tuple[Trace, Entry]], owners: Positions, slots: Any, roles: Any
) -> dict[str, Any]:
    """The columns that say which tensor a row is. Each entry comes with the run that made it."""

    def spread(texts: list[str | None]) -> Any:
        return pd.array(texts, dtype="string").take(owners)

    modules = [run.module(entry) for run, entry in entries]
    return {
        "step": pd.array([trace.step], dtype="Int64").repeat(len(owners)),
        "rank": pd.array([trace.rank], dtype="Int64").repeat(len(owners)),
        "position": owners,
        "entry": spread([entry.name for _, entry in entries]),
        "slot": texts(slots),
        "role": texts(roles),
        "op": spread([entry.op for _, entry in entries]),
        "direction": spread([entry.direction for _, entry in entries]),
        "module": spread([(module.path or None) if module else None for module in modules]),
    }


def value_columns(run: Overflows, picks: Positions, prefix: str = "") -> dict[str, Any]:
    """``headroom`` is how many times the largest element could grow before it overflows."""
    trace = run.trace
    with np.errstate(all="ignore"):
        headroom = np.where(trace.peaks > 0, trace.formats[:, 0] / trace.peaks, np.nan)
    headroom[(trace.specials & (PLUS | MINUS) > 0) & (run.states != MEANT)] = 0
    headroom[run.states == UNWRITTEN] = np.nan
    dtypes, shapes = trace.column("dtype")[picks], trace.column("shape")[picks]
    columns = {
        "dtype": texts(mapped(lambda dtype: short_name(dtype) or None, dtypes, object)),
        "shape": texts(mapped(_shape_text, shapes, object)),
        **dict(zip(STATISTICS, trace.numbers[picks].T, strict=True)),
        "headroom": np.where(trace.is_tensor, headroom, np.nan)[picks],
    }
    return {prefix + name: column for name, column in columns.items()}


def _shape_text(shape: tuple[int, ...] | None) -> str | None:
    return None if shape is None else ",".join(map(str, shape))


def texts(values: Any) -> Any:
    return pd.array(values, dtype="string")


def chosen(traces: list[Trace], step: int | None, rank: int | None) -> int:
    """The position of the one trace that a step and a rank pick."""
    found = [
        at
        for at, trace in enumerate(traces)
        if (step is None or step == trace.step) and (rank is None or rank == trace.rank)
    ]
    if len(found) != 1:
        known = listing(f"({trace.label})" for trace in traces)
        if found:
            raise AscendError(tr("Name the step and the rank. Choose from: {known}.", known=known))
        raise AscendError(tr("There is no such step and rank. Choose from: {known}.", known=known))
    return found[0]


def nan_columns(parts: list[Mask], prefix: str = "") -> dict[str, Mask]:
    """The rows of each column of statistics whose NaN is a recorded value, not a missing one."""
    return dict(zip((prefix + name for name in STATISTICS), np.concatenate(parts).T, strict=True))


def export(frame: pd.DataFrame, recorded_nans: dict[str, Mask], path: PathLike) -> None:
    write_table(frame, table_file(path), sheet="precision", nan_at=recorded_nans)


def summary_html(title: str, origin: Origin | None, otherwise: str, notes: list[str]) -> str:
    found = origin._repr_html_() if origin else tagged("p", otherwise)
    return page(tagged("p", title), found, bullets(notes))
