"""What each task had to do, by its type and its tensors, and what the user says of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb import dtypes
from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.formula.api import Floats, Groups, Mask
from ascend_nb.locale import tr
from ascend_nb.ops.api import CLASSES, COLUMNS, Calls, Device, Remark, classes_of
from ascend_nb.profile.cleaned import CleanedTasks
from ascend_nb.profile.roles import COMPUTE
from ascend_nb.profile.table import Hardware, categorical

ByKernel = Mapping[Any, float]
_CORE_TYPES = ("AI_CORE", "AI_VECTOR_CORE", "MIX_AIC", "MIX_AIV")


@dataclass(frozen=True)
class Assumptions:
    """What the user supplied: see ``Profile.assuming``."""

    flops: ByKernel = field(default_factory=dict)
    bytes: ByKernel = field(default_factory=dict)
    peak_tflops: ByKernel = field(default_factory=dict)

    def updated(self, **changes: Any) -> "Assumptions":
        merged = dict(vars(self))
        for name, given in changes.items():
            if name == "peak_tflops" and isinstance(given, Real):
                given = {None: given}
            if not isinstance(given, Mapping | None):
                raise AscendError(
                    tr(
                        "{name} is a dict, such as {example}, not {given!r:.60}.",
                        name=name,
                        example='{"MyOp": 2e9}',
                        given=given,
                    )
                )
            for key, amount in (given or {}).items():
                if not isinstance(amount, Real) or not 0 < float(amount) < inf:
                    raise AscendError(
                        tr("{name} of {key!r:.80} must be a number above zero.", name=name, key=key)
                    )
                if name == "peak_tflops" and key is not None:
                    key = dtypes.parse(key).name
                merged[name] = {**merged[name], key: float(amount)}
        return Assumptions(**merged)


def device_of(chips: tuple[Chip, ...], hardware: Hardware) -> Device | None:
    """The first chip that estimates cover, with the dump's own cores and clock."""
    devices = (Device.of(chip, hardware.ai_cores, hardware.clock_mhz) for chip in chips)
    return next(filter(None, devices), None)


def kernel_rows(cleaned: CleanedTasks, kernel: Any) -> Mask:
    """The tasks of a type or an op name, or of a (type, input_shapes) pair."""
    is_pair = isinstance(kernel, tuple | list) and len(kernel) == 2
    kind, shapes = kernel if is_pair else (kernel, None)
    if not all(isinstance(part, str) or pd.isna([part]).all() for part in (kind, shapes)):
        raise AscendError(
            tr("A kernel is a type, or (type, input_shapes), not {given!r:.80}.", given=kernel)
        )
    rows = _having(cleaned, "type", kind)
    if isinstance(kind, str) and not rows.any():
        rows = _having(cleaned, "name", kind)
    if not rows.any() and not isinstance(kind, str):
        raise AscendError(
            tr(
                "Give a kernel's type. A finding with no type is about the idle time between "
                "kernels, and its evidence names the kernels that waited."
            )
        )
    if not rows.any():
        close = near_matches(str(kind), cleaned.column("type").categories[:5_000])
        raise AscendError(tr("No kernel here has the type {type!r:.200}.", type=kind) + close)
    if not isinstance(shapes, str):
        shapeless = rows & _having(cleaned, "input_shapes", None)
        return shapeless if shapeless.any() and is_pair else rows
    for spelling in (shapes, re.sub(r'[\s"]', "", shapes)):
        if (found := rows & _having(cleaned, "input_shapes", spelling)).any():
            return found
    known = pd.Series(cleaned.column("input_shapes")[rows][:5_000]).dropna().unique()
    close = near_matches(shapes, known) or " " + tr("hotspots() lists the kernels.")
    raise AscendError(
        tr("No {type} here has the input shapes {shapes!r:.200}.", type=kind, shapes=shapes) + close
    )


def _having(cleaned: CleanedTasks, name: str, label: Any) -> Mask:
    column = cleaned.column(name)
    found: Mask = np.asarray(column == label if isinstance(label, str) else column.codes < 0)
    return found


class TaskWork:
    """Columns for each task. They are worked out once for each distinct call, when first used."""

    def __init__(self, cleaned: CleanedTasks) -> None:
        self._cleaned = cleaned

    @cached_property
    def op_class(self) -> "pd.Categorical[str]":
        codes = classes_of(self._cleaned.column("type"))
        codes[_having(self._cleaned, "core_type", "COMMUNICATION")] = CLASSES.index("communication")
        return categorical([*CLASSES], codes)

    @cached_property
    def is_compute(self) -> Mask:
        computes = self._cleaned.table.roles == COMPUTE
        return np.asarray(computes & (self.op_class != "communication"))

    def on_cores(self) -> Mask:
        """A task with no core type counts too, unless other tasks have counters and it has none."""
        cleaned = self._cleaned
        kinds = pd.Series(cleaned.column("core_type"))
        presumed = kinds.isna().to_numpy() & (cleaned.table.layout is None)
        return (kinds.isin(_CORE_TYPES).to_numpy() | cleaned.counted | presumed) & self.is_compute

    @cached_property
    def _distinct(self) -> Groups:
        codes = {name: self._cleaned.column(name).codes for name in COLUMNS}
        return Groups.of(codes, self._cleaned.table.size)

    @cached_property
    def calls(self) -> Calls:
        """The distinct calls."""
        dtypes = {name: self._cleaned.column(name).dtype for name in COLUMNS}
        keys = self._distinct.keys.items()
        return Calls({n: pd.Categorical.from_codes(codes, dtype=dtypes[n]) for n, codes in keys})

    def each_task(self, of_calls: Callable[[Calls], Any]) -> Any:
        return of_calls(self.calls)[self._distinct.codes]

    def figure(self, name: str) -> Floats:
        found: Floats = self.each_task(lambda calls: calls.figure(name))
        return found

    def traffic(self, *ways: str) -> Floats:
        """The bytes of the inputs ("in"), of the outputs ("out") or of both."""
        total = self.each_task(lambda calls: calls.bytes(*ways))
        return np.where(total > 0, total, np.nan)

    def flops_remarks(self) -> Any:
        return self.each_task(lambda calls: calls.flops_remarks)

    def bytes_remarks(self) -> Any:
        return self.each_task(lambda calls: calls.bytes_remarks)

    def is_bound(self, remarks: Callable[[], Any]) -> Mask:
        found: Mask = np.array([remark.is_bound for remark in Remark])[remarks()]
        return found

    def by_dtype(self, meaning: Callable[[str | None], float]) -> Floats:
        """A figure for the dtype that each task computes in, which is None if it is unknown."""
        found: Floats = self.each_task(lambda calls: calls.by_dtype(meaning))
        return found

    def given(self, amounts: ByKernel) -> Floats | float:
        """The user's figures. One for a kernel wins over one for its whole type."""
        if not amounts:
            return np.nan
        values = np.full(self._cleaned.table.size, np.nan)
        for kernel in sorted(amounts, key=lambda kernel: isinstance(kernel, tuple)):
            values[kernel_rows(self._cleaned, kernel)] = amounts[kernel]
        return values
