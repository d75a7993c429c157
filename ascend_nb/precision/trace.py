"""What one rank recorded in one step: entries in order of completion, each with its rows."""

import gc
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.archive import Place
from ascend_nb.common.files import package_data
from ascend_nb.errors import listing
from ascend_nb.locale import tr
from ascend_nb.precision.formats import NumberFormat, format_of

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

TENSOR, SCALAR, OTHER = "tensor", "scalar", "other"
NO_STATISTICS = (None, None, None, None)
PLUS, MINUS, NAN = 1, 2, 4
"""The bits of ``Trace.specials``: +inf, -inf and NaN."""

_MODULE = re.compile(r"((?:Module|Cell)\..+)\.(forward|backward|parameters_grad)(?:\.(\d+))?")
_API = re.compile(r"(.+)\.(\d+)\.(forward|backward)")
_VARIABLE = re.compile(r"(.+)\.(\d+)\.debug")
_DEVICE = re.compile(r"(npu|cpu|cuda|ascend|gpu)(:\d+)?", re.IGNORECASE)
_NUMBERS = {float, int, bool}


class TensorFile(NamedTuple):
    """Where a tensor's elements are. ``member`` picks one of the tensors of a kernel's file."""

    folder: Path
    name: str
    member: str | None = None


class Row(NamedTuple):
    """One argument or result. ``statistics`` are its max, min, mean and L2 norm, as recorded."""

    slot: str
    role: str
    kind: str
    dtype: str
    shape: tuple[int, ...] | None
    statistics: tuple[Any, ...]
    requires_grad: bool | None = None
    checksum: str | None = None
    stored: TensorFile | None = None
    special_counts: int = 0
    """The ``specials`` bits that a kernel's counts of NaN and infinities give."""


ABSENT = Row("", "", OTHER, "", None, NO_STATISTICS)


class Entry(NamedTuple):
    """One call. ``op`` is its name without the call's number and direction."""

    name: str
    op: str
    direction: str = "forward"
    call: str = ""

    @classmethod
    @lru_cache(maxsize=2**16)  # other steps, ranks and runs have the same names
    def named(cls, name: str) -> "Entry":
        if match := _MODULE.fullmatch(name):
            return cls(name, match[1], match[2], match[3] or "")
        if match := _API.fullmatch(name):
            return cls(name, match[1], match[3], match[2])
        if match := _VARIABLE.fullmatch(name):
            return cls(
                name, match[1], "backward" if match[1].endswith("_grad") else "forward", match[2]
            )
        return cls(name, name)

    @property
    def is_module(self) -> bool:
        return self.op.startswith(("Module.", "Cell."))

    @property
    def path(self) -> str:
        """A module's place in the model: 'blocks.0.fc1'. The model itself has none."""
        return self.op.partition(".")[2].rpartition(".")[0]

    @property
    def forward_name(self) -> str:
        return (
            f"{self.op}.forward.{self.call}" if self.is_module else f"{self.op}.{self.call}.forward"
        )


@lru_cache(maxsize=2**16)
def does(op: str, what: str) -> bool:
    """Whether an op is of one of the kinds in ops.toml."""
    return bool(re.fullmatch(package_data("precision/data/ops.toml")[what], op, re.IGNORECASE))


def is_device(value: object) -> bool:
    return isinstance(value, str) and bool(_DEVICE.fullmatch(value))


@dataclass(eq=False)
class Trace:
    """The rows of entry ``n`` are ``rows[starts[n]:starts[n + 1]]``.

    Every array over the rows has one more, unknown, element at its end, so that the position -1
    stands for a row that this run does not have.
    """

    path: Path
    task: str = "statistics"
    level: str = ""
    run: str = ""
    step: int | None = None
    rank: int | None = None
    synthetic: bool = False
    entries: list[Entry] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])
    stacks: dict[str, list[str]] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    source: Place = field(default_factory=lambda: Place(Path(), Path()))
    """What was opened. It keeps an archive unpacked for as long as tensors may be read."""
    _columns: dict[str, NDArray[Any]] = field(default_factory=dict)

    def add(self, entry: Entry, rows: list[Row]) -> None:
        self.entries.append(entry)
        self.rows += rows
        self.starts.append(len(self.rows))

    def span(self, entry: int) -> range:
        return range(self.starts[entry], self.starts[entry + 1]) if entry >= 0 else range(0)

    def row(self, at: int) -> Row:
        return self.rows[at] if at >= 0 else ABSENT

    def column(self, name: str) -> NDArray[Any]:
        """One field of every row, as an array of objects."""
        if name not in self._columns:
            values = map(attrgetter(name), chain(self.rows, [ABSENT]))
            self._columns[name] = np.fromiter(values, object, len(self.rows) + 1)
        return self._columns[name]

    def stack(self, entry: Entry) -> list[str]:
        """A backward entry has no stack of its own, and takes that of its forward call."""
        return self.stacks.get(entry.name) or self.stacks.get(entry.forward_name, [])

    def module(self, entry: Entry) -> Entry | None:
        """The entry itself if it is a module's, or else the module that called it."""
        if entry.is_module:
            return entry
        parent = self.parents.get(entry.forward_name) or self.parents.get(entry.name)
        return Entry.named(parent) if parent else None

    def fingerprint(self, at: int) -> tuple[float, bytes]:
        """Identifies a tensor where it is next used, even after a reshape."""
        return self.sizes[at], (self.numbers[at, :2] + 0.0).tobytes()

    @property
    def label(self) -> str:
        return place(self.step, self.rank, self.run)

    @cached_property
    def mode(self) -> str:
        if self.task != "statistics":
            return self.task
        return "md5" if any(self.column("checksum")) else "statistics"

    @cached_property
    def owners(self) -> Positions:
        """The entry of each row, with no extra element."""
        return np.repeat(np.arange(len(self.entries)), np.diff(self.starts))

    @cached_property
    def numbers(self) -> Floats:
        """Max, min, mean and norm. An unknown value is NaN."""
        values = chain.from_iterable(self.column("statistics"))
        known = [value if type(value) in _NUMBERS else math.nan for value in values]
        return np.fromiter(known, float, len(known)).reshape(-1, 4)

    @cached_property
    def specials(self) -> NDArray[np.int64]:
        """Which non-finite values a row holds. A norm or a mean can overflow on its own."""
        high, low = self.numbers[:, 0], self.numbers[:, 1]
        by_count = self.column("special_counts").astype(np.int64)
        bits: NDArray[np.int64] = PLUS * (high == np.inf) | MINUS * (low == -np.inf) | by_count
        return np.where(self.recorded_nans[:, 0], NAN, bits)

    @cached_property
    def recorded_nans(self) -> Mask:
        """Which of ``numbers`` were recorded as NaN. The others that are NaN were not recorded."""
        is_nan = np.isnan(self.numbers)
        rows = is_nan.any(axis=1)
        values = np.fromiter(chain.from_iterable(self.column("statistics")[rows]), object)
        is_nan[rows] = (values != values).reshape(-1, 4)
        return is_nan

    @cached_property
    def sizes(self) -> Floats:
        return mapped(lambda shape: float(math.prod(shape or ())), self.column("shape"), float)

    @cached_property
    def formats(self) -> Floats:
        """The columns of ``NumberFormat``, for tensors."""
        picks, dtypes = pd.factorize(np.where(self.is_tensor, self.column("dtype"), ""))
        table: Floats = np.array([format_of(each) if each else NumberFormat() for each in dtypes])
        return table.take(picks, axis=0)

    @cached_property
    def peaks(self) -> Floats:
        """The largest magnitude among a row's finite extremes."""
        extremes = np.abs(self.numbers[:, :2])
        extremes[np.isinf(extremes)] = np.nan
        return np.fmax(extremes[:, 0], extremes[:, 1])

    @cached_property
    def is_tensor(self) -> Mask:
        return np.asarray(self.column("kind") == TENSOR)

    @cached_property
    def is_result(self) -> Mask:
        return np.asarray((self.column("role") == "output") | (self.column("role") == "gradient"))


def mapped(function: Callable[[Any], Any], values: NDArray[Any], dtype: type) -> NDArray[Any]:
    """The function is called once for each distinct value."""
    return np.fromiter(map(cache(function), values), dtype, len(values))


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the garbage collector. Rows have no cycles, and it would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def place(step: int | None, rank: int | None, run: str = "") -> str:
    """'step 0, rank 1', without the parts that are unknown."""
    parts = [
        run,
        step is not None and tr("step {step}", step=step),
        rank is not None and tr("rank {rank}", rank=rank),
    ]
    return listing(filter(None, parts))
