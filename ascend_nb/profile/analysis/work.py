"""What each task had to do, by its type and its tensors, and what the user says of it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ascend_nb import dtypes
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.formula.api import Floats, Groups, Mask, Positions
from ascend_nb.profile.analysis import flops
from ascend_nb.profile.analysis.shapes import Shapes, Tensor, Tensors, Words, dtype_of
from ascend_nb.profile.roles import COMPUTE
from ascend_nb.profile.table import categorical
from ascend_nb.profile.truth import Truth

ByKernel = Mapping[Any, float]
_CORE_TYPES = ("AI_CORE", "AI_VECTOR_CORE", "MIX_AIC", "MIX_AIV")
_PARTS = ("shapes", "dtypes", "formats")
_STATISTICS_SLOTS = ("out0", *(f"in{slot}" for slot in range(4, 12)))


@dataclass(frozen=True)
class Given:
    """What the user supplied: see ``Profile.assuming``."""

    flops: ByKernel = field(default_factory=dict)
    bytes: ByKernel = field(default_factory=dict)
    peak_tflops: ByKernel = field(default_factory=dict)

    def updated(self, **changes: Any) -> "Given":
        merged = dict(vars(self))
        for name, given in changes.items():
            if name == "peak_tflops" and isinstance(given, Real):
                given = {None: given}
            if not isinstance(given, Mapping | None):
                raise AscendError(f'{name} is a dict, such as {{"MyOp": 2e9}}, not {given!r:.60}.')
            for key, amount in (given or {}).items():
                if not isinstance(amount, Real) or not 0 < float(amount) < inf:
                    raise AscendError(f"{name} of {key!r:.80} must be a number above zero.")
                if name == "peak_tflops" and key is not None:
                    key = dtypes.parse(key).name
                merged[name] = {**merged[name], key: float(amount)}
        return Given(**merged)


def kernel_rows(truth: Truth, kernel: Any) -> Mask:
    """The tasks of a type or an op name, or of a (type, input_shapes) pair."""
    is_pair = isinstance(kernel, tuple | list) and len(kernel) == 2
    kind, shapes = kernel if is_pair else (kernel, None)
    if not all(isinstance(part, str) or pd.isna([part]).all() for part in (kind, shapes)):
        raise AscendError(f"A kernel is a type, or (type, input_shapes), not {kernel!r:.80}.")
    rows = _having(truth, "type", kind)
    if isinstance(kind, str) and not rows.any():
        rows = _having(truth, "name", kind)
    if not rows.any() and not isinstance(kind, str):
        raise AscendError(
            "Give a kernel's type. A finding with no type is about the idle time between kernels, "
            "and its evidence names the kernels that waited."
        )
    if not rows.any():
        close = near_matches(str(kind), truth.column("type").categories[:5_000])
        raise AscendError(f"No kernel here has the type {kind!r:.200}.{close}")
    if not isinstance(shapes, str):
        shapeless = rows & _having(truth, "input_shapes", None)
        return shapeless if shapeless.any() and is_pair else rows
    for spelling in (shapes, re.sub(r'[\s"]', "", shapes)):
        if (found := rows & _having(truth, "input_shapes", spelling)).any():
            return found
    known = pd.Series(truth.column("input_shapes")[rows][:5_000]).dropna().unique()
    close = near_matches(shapes, known) or " hotspots() lists the kernels."
    raise AscendError(f"No {kind} here has the input shapes {shapes!r:.200}.{close}")


def _having(truth: Truth, name: str, label: Any) -> Mask:
    column = truth.column(name)
    found: Mask = np.asarray(column == label if isinstance(label, str) else column.codes < 0)
    return found


class Work:
    """Columns for each task. They are worked out once for each distinct call, when first used."""

    def __init__(self, truth: Truth) -> None:
        self._truth = truth

    @cached_property
    def _kind_of_type(self) -> Positions:
        """For each type, and last for none: its place among the kinds of ops.toml, or -1."""
        patterns = [re.compile(kind["pattern"], re.IGNORECASE) for kind in flops.facts("kind")]
        # Op names that stand in for types can be a million, which differ only in a last number.
        stems, distinct = pd.factorize(self._truth.column("type").categories.map(_stem))
        found = [next((n for n, p in enumerate(patterns) if p.search(s)), -1) for s in distinct]
        return np.append(np.array(found, np.intp)[stems], -1)

    @cached_property
    def op_class(self) -> "pd.Categorical[str]":
        classes = [*(kind["class"] for kind in flops.facts("kind")), "other", "communication"]
        kinds = self._kind_of_type[self._truth.column("type").codes]
        codes = np.where(kinds < 0, len(classes) - 2, kinds)
        codes[_having(self._truth, "core_type", "COMMUNICATION")] = len(classes) - 1
        return categorical(classes, codes)

    @cached_property
    def is_compute(self) -> Mask:
        return np.asarray(self.op_class != "communication") & (self._truth.table.roles == COMPUTE)

    def on_cores(self) -> Mask:
        """A task of no recorded core type did, unless other tasks have counters and it has none."""
        truth = self._truth
        kinds = pd.Series(truth.column("core_type"))
        presumed = kinds.isna().to_numpy() & (truth.table.layout is None)
        return (kinds.isin(_CORE_TYPES).to_numpy() | truth.counted | presumed) & self.is_compute

    @cached_property
    def _calls(self) -> Groups:
        names = ["type", *(f"{way}_{part}" for way in ("input", "output") for part in _PARTS)]
        codes = {name: self._truth.column(name).codes for name in names}
        return Groups.of(codes, self._truth.table.size)

    @cached_property
    def _tensors(self) -> dict[str, Tensors]:
        found = {}
        for way in ("in", "out"):
            names = [f"{way}put_{part}" for part in _PARTS]
            shapes, kinds, formats = (self._truth.column(n).categories.tolist() for n in names)
            codes = (self._calls.keys[name] for name in names)
            found[way] = Tensors(Shapes(shapes), Words(kinds), Words(formats), *codes)
        return found

    def _operand(self, slot: str, calls: Positions) -> Tensor:
        way = slot.rstrip("0123456789")
        return Tensor(self._tensors[way], calls, int(slot.removeprefix(way)))

    def _kinds(self) -> Iterator[tuple[dict[str, Any], Positions]]:
        """Each kind whose FLOPs follow from shapes, with its calls."""
        numbers = self._kind_of_type[self._calls.keys["type"]]
        for number, kind in enumerate(flops.facts("kind")):
            if "count" in kind and len(calls := np.flatnonzero(numbers == number)):
                yield kind, calls

    @cached_property
    def _arithmetic(self) -> dict[str, Floats]:
        total, aligned, fill, keys = np.full((4, self._calls.count), np.nan)
        for kind, calls in self._kinds():
            first, second, *rest = (self._operand(slot, calls) for slot in kind["operands"])
            if kind["count"] == "matmul":
                total[calls] = flops.matmul(first, second, rest[0])
                aligned[calls] = flops.alignment(first, second)
                fill[calls] = flops.row_fill(first, second)
            elif kind["count"] == "attention":
                others = [self._operand(slot, calls) for slot in _STATISTICS_SLOTS]
                keys[calls] = flops.key_length(first, second, others)
                total[calls] = flops.attention(first, second, rest[0], keys[calls])
            else:
                total[calls] = flops.convolution(first, second)
            total[calls] *= kind.get("times", 1)
        return {"shape_flops": total, "alignment": aligned, "row_fill": fill, "key_length": keys}

    def arithmetic(self, name: str) -> Floats:
        return self._arithmetic[name][self._calls.codes]

    @cached_property
    def _traffic(self) -> dict[str, Floats]:
        used, types = np.unique(self._calls.keys["type"], return_inverse=True)
        read, written = (self._tensors[way].bytes() for way in ("in", "out"))
        if np.isnan(read).all():
            return {"in": read, "out": written}
        labels = pd.Series([*self._truth.column("type").categories, ""], dtype=object).iloc[used]
        partial, writes_only = (
            labels.map(re.compile(flops.facts("traffic")[key], re.IGNORECASE).search)
            .notna()
            .to_numpy()[types]
            for key in ("partial", "writes_only")
        )
        return {"in": np.where(partial, np.nan, read * ~writes_only), "out": written}

    def traffic(self, *ways: str) -> Floats:
        """The bytes of the inputs ("in"), of the outputs ("out") or of both."""
        total = np.sum([self._traffic[way] for way in ways], axis=0)
        return np.where(total > 0, total, np.nan)[self._calls.codes]

    def by_dtype(self, meaning: Callable[[str | None], float]) -> Floats:
        """A figure for the dtype that each task computes in, which is None if it is unknown."""

        def of_word(word: str) -> float:
            return meaning(dtype.name if (dtype := dtype_of(word)) else None)

        values: Floats = self._operand("in0", np.arange(self._calls.count)).by_dtype(of_word)
        for kind, calls in self._kinds():
            slot = kind.get("dtype", kind["operands"][0])
            values[calls] = self._operand(slot, calls).by_dtype(of_word)
        return values[self._calls.codes]

    def given(self, amounts: ByKernel) -> Floats | float:
        """The user's figures. One for a kernel wins over one for its whole type."""
        if not amounts:
            return np.nan
        values = np.full(self._truth.table.size, np.nan)
        for kernel in sorted(amounts, key=lambda kernel: isinstance(kernel, tuple)):
            values[kernel_rows(self._truth, kernel)] = amounts[kernel]
        return values


def _stem(label: str) -> str:
    return label.rstrip("0123456789_") + "0" * label[-1:].isdigit()
