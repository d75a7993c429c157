"""The task table that every reader returns: what the files record, before any interpretation."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsInt

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.files import package_data
from ascend_nb.formula.api import Floats, Mask
from ascend_nb.locale import marked, trn
from ascend_nb.profile.metrics.layout import Column, Layout
from ascend_nb.profile.roles import having, roles_of

if TYPE_CHECKING:
    from ascend_nb.profile.host_record import HostRecord

COUNTERS = "counters"
"""In ``TaskTable.lost``: all the counters and metrics."""
ORIGIN_HEADER = "Time Origin"
"""In an export of the simulator's rows: the column that says so."""
CORE_TYPES = {"aic": "AI_CORE", "aiv": "AI_VECTOR_CORE"}


@dataclass(frozen=True)
class Hardware:
    """What a profile records about its chip. ``platforms`` holds every version that it could be."""

    platforms: tuple[int, ...] = ()
    ai_cores: int | None = None
    vector_cores: int | None = None
    clock_mhz: float | None = None
    inferred: bool = False
    soc: str | None = None


@dataclass(frozen=True)
class TaskTable:
    """Columns of equal length, in start order.

    ``columns`` holds those of ``columns.toml`` as msprof prints them: text as categoricals,
    ``start_ns`` as integers, and other numbers as floats with NaN for N/A.

    A raw dump fills ``counts``: each side's ``task_cyc`` and counters (``aic_r8``), ``on_cube``,
    each task's clock as msprof takes it (``freq``) and as all logs give it (``logged_freq``), and
    ``spare_blocks``, the per-block records that msprof leaves unread. An export fills ``printed``
    instead, and ``extras`` with any columns that are neither fixed nor metrics.

    ``columns`` may also hold what only some formats record: the masks ``is_helper`` and
    ``is_wait``, and ``calls`` where a row stands for several. ``lost`` gives the cause for each
    column that the file has, but that cannot be used. Where rows are missing, ``start_ns`` is in
    both: the tasks keep their places, but the gaps between them mean nothing.

    Where a row is one core, ``timed`` holds the tasks that ran on those cores. ``spellings``
    maps a file's headers to the names that they were given here.
    """

    columns: dict[str, Any]
    hardware: Hardware = field(default_factory=Hardware)
    layout: Layout | None = None
    counts: dict[str, Any] = field(default_factory=dict)
    printed: dict[Column, Floats] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    provenance: str = ""
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    synthetic: bool = False
    timed: "TaskTable | None" = None
    simulated: bool = False
    unrounded: bool = False
    spellings: dict[str, str] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)
    assumed: tuple[str, ...] = ()
    """Notes on these tasks' counters or times, which every analysis repeats."""
    host: "HostRecord | None" = None
    """What came with the tasks, from a file that is too large to read twice."""

    @property
    def is_by_block(self) -> bool:
        """Whether a row is one block on one core, as msprof op records it."""
        return bool(self.timed and self.printed)

    @property
    def row(self) -> str:
        if self.timed:
            return marked("block record") if self.is_by_block else marked("core")
        return marked("instruction") if self.simulated else marked("task")

    @property
    def origin(self) -> str:
        if self.synthetic:
            return marked("synthetic")
        return marked("simulated") if self.simulated else marked("measured")

    @property
    def size(self) -> int:
        return len(self.columns["duration_us"])

    @cached_property
    def roles(self) -> NDArray[np.int8]:
        return roles_of(self.columns)

    @property
    def calls(self) -> Floats:
        """How many executions each row stands for."""
        calls: Floats = self.columns.get("calls", np.broadcast_to(1.0, self.size))
        return calls

    def in_start_order(self) -> "TaskTable":
        starts = self.columns.get("start_ns")
        if starts is None or (starts[1:] >= starts[:-1]).all():
            return self
        return self.take(np.argsort(starts, kind="stable"))

    def take(self, rows: Any) -> "TaskTable":
        parts: dict[str, Any] = {
            part: {name: column[rows] for name, column in getattr(self, part).items()}
            for part in ("columns", "counts", "printed", "extras")
        }
        return replace(self, **parts)


def count_text(count: SupportsInt, row: str = "task") -> str:
    return {
        "task": trn("{n:,} task", "{n:,} tasks", count),
        "core": trn("{n:,} core", "{n:,} cores", count),
        "instruction": trn("{n:,} instruction", "{n:,} instructions", count),
        "block record": trn("{n:,} block record", "{n:,} block records", count),
    }[row]


def cube_is_main(table: TaskTable) -> Floats:
    """1 where a task's main side is the cube, 0 where it is the vector side, and else missing."""
    if "on_cube" in table.counts:
        recorded: Floats = table.counts["on_cube"]
        return recorded
    if table.layout is None or not table.layout.platform.split:
        return np.ones(table.size)
    cube, vector = (side_is_active(table, prefix) for prefix in table.layout.platform.prefixes)
    return np.where(cube | vector, cube & ~(vector & leads_vector(table)), np.nan)


def leads_vector(table: TaskTable) -> Mask:
    """Where the recorded core type says that the vector cores lead."""
    return having(table.columns, "core_type", lambda kind: kind in ("AI_VECTOR_CORE", "MIX_AIV"))


def side_is_active(table: TaskTable, prefix: str) -> Mask:
    """In an export: where a side ran. msprof prints zeros for one that did not."""
    own = {
        column.key: values for column, values in table.printed.items() if column.prefix == prefix
    }
    telling = [own["total_cycles"]] if "total_cycles" in own else own.values()
    active: Mask = np.logical_or.reduce(
        [np.zeros(table.size, bool), *(np.abs(v) > 0 for v in telling)]
    )
    return active


def waits_us(start_ns: Any, duration_us: Any) -> Floats:
    """For one device's tasks in start order: the gap after the task before."""
    gaps_ns = np.diff(start_ns) - np.rint(duration_us[:-1] * 1000)
    waits: Floats = np.append(0.0, np.maximum(gaps_ns, 0) / 1000)[: len(start_ns)]
    return waits


def fixed_columns() -> dict[str, dict[str, Any]]:
    return package_data("profile/columns.toml")


@lru_cache(maxsize=4096)
def plain_header(text: str) -> str:
    """What all spellings of a header have in common."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u03bc", "u")
    return re.sub(r"[\s_\ufeff]", "", folded)


@cache
def names_by_header() -> dict[str, str]:
    columns = fixed_columns().items()
    return {plain_header(header): name for name, about in columns for header in about["headers"]}


def categorical(labels: list[str | None], codes: NDArray[Any]) -> "pd.Categorical[str]":
    """Text from labels that may repeat or be None, and codes into them with -1 for missing."""
    texts = np.array(labels, object)
    # Python sorts text several times as fast as NumPy and pandas do.
    present = np.flatnonzero(pd.notna(texts)).tolist()
    order = np.array(sorted(present, key=texts.tolist().__getitem__), np.intp)
    ordered = texts[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    places = np.full(len(texts) + 1, -1, np.min_scalar_type(-1 - int(is_first.sum())))
    places[order] = np.cumsum(is_first) - 1
    distinct = pd.Index(ordered[is_first], dtype=str)
    return pd.Categorical.from_codes(places[codes], distinct, validate=False)


def labels_of(column: "pd.Categorical[str]") -> list[str]:
    """The categories. Their own ``tolist`` is slow, as it looks for missing values first."""
    labels: list[str] = np.asarray(column.categories).tolist()
    return labels


def no_text(size: int) -> "pd.Categorical[str]":
    return categorical([], np.full(size, -1))


def joined(parts: list[Any]) -> Any:
    """One column from its parts, end to end."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], pd.Categorical):
        firsts = np.cumsum([0, *(len(part.categories) for part in parts[:-1])])
        codes = [
            np.where(p.codes < 0, -1, p.codes + at) for p, at in zip(parts, firsts, strict=True)
        ]
        return categorical(
            [label for p in parts for label in p.categories.tolist()], np.concatenate(codes)
        )
    return np.concatenate(parts)


def for_users(column: Any, *, integer: bool = False) -> Any:
    """A fresh array of an ordinary pandas type."""
    if isinstance(column, pd.Categorical):
        return column.categories.array.take(column.codes, allow_fill=True)
    if integer and column.dtype.kind == "f":
        unknown = np.isnan(column)
        whole = np.where(unknown, 0, column)
        if (
            np.abs(whole).max(initial=0) < 2.0**63
            and ((ints := whole.astype(np.int64)) == whole).all()
        ):
            return pd.arrays.IntegerArray(ints, unknown) if unknown.any() else ints
    return column.copy()
