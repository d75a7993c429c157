"""How long the library's kernel for a call takes on a whole chip."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ascend_nb.common.files import package_data
from ascend_nb.ops.calls import CLASSES, Calls, classes_of
from ascend_nb.ops.kinds import by_stem, stem_of
from ascend_nb.ops.tensors import Floats, Positions

BOUNDS = ("launch", "memory", "vector", "cube")
REGIMES = ("few_cores", "within_l2", "beyond_l2", "arithmetic", "large_matmul", "other_matmul")
"""The kinds of call that have a range of their own."""
_ON_CUBE = ("matmul", "attention", "convolution")
_LANES = 64
_BLOCK_BYTES = 32
_BLOCK_FLOPS = 2 * 16**3


def facts() -> dict[str, Any]:
    return package_data("ops/data/durations.toml")


def fitted() -> dict[str, Any]:
    return package_data("ops/data/fitted.toml")


class Device(NamedTuple):
    """The figures of a chip that an estimate needs."""

    cube_cores: float
    vector_cores: float
    clock_mhz: float
    memory_tb_s: float
    l2_bytes: float

    @classmethod
    def of(cls, chip: Any, cores: float | None = None, mhz: float | None = None) -> "Device | None":
        """None if the measurements do not cover the chip. A dump may give its cores and clock."""
        figures = chip.ai_cores, chip.vector_cores, chip.hbm_bw_tb_s, chip.l2_bytes
        if chip.cost_model_arch != facts()["arch"] or not all([*figures, mhz or chip.clock_mhz]):
            return None
        cubes = cores or chip.ai_cores
        vectors = cubes * chip.vector_cores / chip.ai_cores
        return cls(cubes, vectors, mhz or chip.clock_mhz, memory_tb_s(chip), chip.l2_bytes)


def memory_tb_s(chip: Any) -> float:
    """The nominal bandwidth, of which kernels get a share."""
    return float(min(chip.hbm_bw_tb_s or np.inf, facts()["most_memory_tb_s"]))


def core_bytes_per_cycle(chip: Any, cores: int, clock_mhz: float) -> float:
    """One core's share of what the memory gives kernels that read and write."""
    share: float = fitted()["constants"]["both_share"]
    return 1e6 * memory_tb_s(chip) * share / cores / clock_mhz


def cube_block_cycles(dtype: str | None) -> float:
    """The measured cycles of the cube for 16x16x16 elements, or NaN."""
    return float(facts()["cube_cycles"].get(dtype, np.nan))


@cache
def families() -> list[dict[str, Any]]:
    """The declared families, and last that of the ops with no estimate."""
    declared: list[dict[str, Any]] = [*facts()["family"], {"names": [], "dtypes": []}]
    return [facts()["usual"] | each for each in declared]


@cache
def _places() -> dict[str, int]:
    return {stem_of(name): at for at, each in enumerate(families()) for name in each["names"]}


def _place(label: str) -> int:
    custom = re.fullmatch(facts()["custom_name"], stem := stem_of(label))
    return _places().get(custom[1].replace("_", "") if custom else stem, len(families()) - 1)


def family_of(label: str) -> dict[str, Any]:
    return families()[_place(label)]


@dataclass(frozen=True)
class Load:
    """The work of some calls. ``bytes`` is missing for a call that gets no estimate."""

    family: Positions
    bytes: Floats
    elements: Floats
    widest_bytes: Floats
    unaligned_rows: Floats
    flops: Floats
    block_cycles: Floats
    tiles: Floats

    @classmethod
    def of(cls, calls: Calls, *, rough: bool = False) -> "Load":
        """With ``rough``, any other call counts as a matmul if it uses the cube, or else as an add.

        That is no estimate, but it is a start for a fit to correct.
        """
        family = by_stem([*calls.types.categories.tolist(), ""], _place)[calls.types.codes]
        first, second, result = map(calls.tensor, ("in0", "in1", "out0"))
        is_covered = np.zeros(calls.size, bool)
        for at in np.unique(family):
            known = families()[at]["dtypes"]
            is_covered |= (family == at) & (calls.by_dtype(known.__contains__) == 1)
        if rough:
            on_cube = np.isin(classes_of(calls.types), [CLASSES.index(name) for name in _ON_CUBE])
            family = np.where(
                is_covered, family, np.where(on_cube, _place("MatMul"), _place("Add"))
            )
        elements = np.fmax.reduce([first.count, second.count, result.count])
        is_spread = np.logical_or.reduce(
            [(each.count > 1) & (each.dim(-1) == 1) for each in (first, second)]
        ) & (result.dim(-1) > 1)
        # A profile records no shape for an output that is a scalar.
        reduces = np.array([each["output"] == "scalar" for each in families()])[family]
        along_rows = np.array(["rows" in each for each in families()])[family]
        along_rows |= reduces & (result.count > 1) & (first.dim(-1) > 1)
        width = np.where(along_rows, first.dim(-1), np.where(is_spread, result.dim(-1), np.inf))
        # Rows of whole data blocks are handled many at a time, and any others one by one.
        is_aligned = (
            np.fmod(np.nan_to_num(width, posinf=0) * first.element_bytes, _BLOCK_BYTES) == 0
        )
        widths = [
            each.count * np.fmax(each.element_bytes, facts()["least_element_bytes"])
            for each in (first, second, result)
        ]
        written = np.where(reduces, np.nan_to_num(calls.bytes("out")), calls.bytes("out"))
        return cls(
            family,
            np.where(is_covered | rough, calls.bytes("in") + written, np.nan),
            np.fmax(elements, 1),
            np.fmax(np.fmax.reduce(widths), 1),
            np.where(is_aligned, 0, np.nan_to_num(elements / np.fmax(width, 1))),
            calls.figure("flops"),
            calls.by_dtype(cube_block_cycles),
            np.fmax(result.count, 1) / facts()["tile_elements"],
        )


class Durations:
    """Modelled microseconds for each call, missing where there is no estimate."""

    def __init__(
        self, load: Load, device: Device, constants: Mapping[str, float] | None = None
    ) -> None:
        self._load, self._device = load, device
        self._constants = known = constants or fitted()["constants"]
        self._is_matmul = np.array([each["group"] == "matmul" for each in families()])[load.family]
        wanted = np.ceil(np.fmax(load.widest_bytes, load.bytes / 4) / facts()["bytes_per_core"])
        self._cores = cores = np.minimum(wanted, device.vector_cores)
        hertz = cores * device.clock_mhz

        share = self._own("memory", "share")
        in_memory = load.bytes / (1e6 * device.memory_tb_s * share)
        fills = load.bytes / (known["l2_turnover"] * device.l2_bytes)
        misses = np.minimum(fills ** known["miss_power"], 1)
        copies = np.maximum(in_memory * misses, load.bytes / known["core_bytes_per_cycle"] / hertz)
        self._memory = np.where(self._is_matmul, in_memory, copies)

        passes = load.elements / _LANES * self._own("cycles", "cycles")
        vector = (passes + load.unaligned_rows * known["row_cycles"]) / hertz
        fill = load.tiles / (np.ceil(load.tiles / device.cube_cores) * device.cube_cores)
        cubes = device.cube_cores * np.maximum(fill, facts()["least_fill"]) * known["cube_share"]
        on_one_cube = load.flops / _BLOCK_FLOPS * load.block_cycles / device.clock_mhz
        self._compute = np.where(self._is_matmul, on_one_cube / cubes, vector)
        beyond_l2 = (load.bytes - device.l2_bytes) / (1e6 * device.memory_tb_s * share.clip(min=1))
        self._at_peak = np.fmax(self._is_matmul * on_one_cube / device.cube_cores, beyond_l2)

        self._launch = self._own("start", "start_us") + ~self._is_matmul * cores * known["core_us"]
        exposed = self._is_matmul * known["exposed_share"] * np.minimum(self._memory, self._compute)
        self.us: Floats = self._launch + np.maximum(self._memory, self._compute) + exposed

    def _own(self, field: str, constant: str) -> Floats:
        """The constant that each call's family names in a field, or 0 if it names none."""
        values = [
            self._constants[f"{f[field]}_{constant}"] if field in f else 0 for f in families()
        ]
        found: Floats = np.array(values)[self._load.family]
        return found

    @property
    def bounds(self) -> Positions:
        """Places in ``BOUNDS``, of the largest part of each duration."""
        largest: Positions = np.argmax([self._launch, self._memory, self._compute], axis=0)
        on_cube = self._is_matmul & (largest == BOUNDS.index("vector"))
        return np.where(on_cube, BOUNDS.index("cube"), largest)

    @property
    def regimes(self) -> Positions:
        """Places in ``REGIMES``."""
        load, computes = self._load, self._compute > self._memory
        is_large = computes & (load.flops >= facts()["large_flops"]) & (load.block_cycles == 1)
        cases = {
            "large_matmul": self._is_matmul & is_large,
            "other_matmul": self._is_matmul,
            "few_cores": self._cores < self._device.vector_cores,
            "arithmetic": computes,
            "beyond_l2": load.bytes > 2 * self._device.l2_bytes,
        }
        places = [REGIMES.index(name) for name in cases]
        return np.select(list(cases.values()), places, REGIMES.index("within_l2"))

    def limit(self, side: str, ranges: Mapping[str, float] | None = None) -> Floats:
        """The "low" or the "high" end of the range that holds about 8 in 10 measured kernels.

        The low end is never faster than the chip's peak rates allow.
        """
        factors = np.array([(ranges or fitted()["range"])[name] for name in REGIMES])[self.regimes]
        if side == "high":
            return np.asarray(self.us * factors)
        return np.asarray(np.maximum(self.us / factors, self._at_peak))
