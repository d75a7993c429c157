"""One SoC and its figures."""

import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

from ascend_nb.chips.figures import about, facts, figure_text
from ascend_nb.chips.fit import Fit, Tile, fit_tiles
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.locale import marked, tr

_BY_USER = marked("set by the user")


@dataclass(frozen=True, kw_only=True, repr=False)
class Chip:
    """A SoC. Every figure is read from the vendor's sources or derived, and None if unknown.

    Buffers are per core; L2, HBM and their bandwidths are per device. ``figures()`` explains each
    field and names its source.
    """

    name: str
    family: str | None = None
    short_soc: str | None = None
    npu_arch: int | None = None
    platform_version: int | None = None
    msprof_chip_model: str | None = None
    cost_model_arch: str | None = None
    ai_cores: int | None = None
    vector_cores: int | None = None
    ai_cpus: int | None = None
    has_sub_blocks: bool | None = None
    l0a_bytes: int | None = None
    l0b_bytes: int | None = None
    l0c_bytes: int | None = None
    l1_bytes: int | None = None
    ub_bytes: int | None = None
    ub_block_bytes: int | None = None
    bias_table_bytes: int | None = None
    l2_bytes: int | None = None
    hbm_bytes: int | None = None
    private_bytes: int | None = None
    clock_mhz: float | None = None
    vector_clock_mhz: float | None = None
    vector_fp16_lanes: int | None = None
    supports_bf16: bool | None = None
    hbm_bw_tb_s: float | None = None
    l2_bw_tb_s: float | None = None
    hbm_bw_tb_s_vendor_cj: float | None = None
    l2_bw_tb_s_vendor_cj: float | None = None
    bw_scope: str | None = None
    path_bw_table: str | None = None
    path_bw_table_vendor_cj: str | None = None
    ini_path: str | None = None
    cube_mkn: dict[str, list[int]] | None = None
    cube_block_cycles: dict[str, int] | None = None
    ini_rates: dict[str, int] | None = None
    ini_vector_rates: dict[str, int] | None = None
    path_bw_gb_s_per_core: dict[str, float] | None = None
    onchip_bytes_per_cycle: dict[str, int] | None = None
    simt_ops_per_cycle: dict[str, int] | None = None
    vector_ops_per_instruction: dict[str, int] | None = None
    source_overrides: dict[str, str] = field(default_factory=dict)
    conflicts: list[dict[str, Any]] = field(default_factory=list)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def cube_ops_per_cycle(self) -> dict[str, int | None]:
        """Multiplies and adds of one cube core in one cycle, by dtype."""
        return {dtype: cube_rate(self, dtype) for dtype in facts("cube_dtype")}

    @property
    def peak_cube_tops(self) -> dict[str, float | None]:
        """The peak of all cube cores at ``clock_mhz``, in 10^12 operations a second, by dtype."""
        cycles = (self.ai_cores or 0) * (self.clock_mhz or 0)
        return {
            dtype: round(ops * cycles / 1e6, 3) if ops and cycles else None
            for dtype, ops in self.cube_ops_per_cycle.items()
        }

    def replace(self, **changes: Any) -> "Chip":
        """A copy with some fields changed. Derived figures follow."""
        kinds = {each.name: each.type for each in dataclasses.fields(self)}
        for name, value in changes.items():
            if name not in kinds:
                raise AscendError(
                    tr("A chip has no field {name} to set.", name=name) + near_matches(name, kinds)
                )
            is_amount = isinstance(value, numbers.Real) and 0 <= float(value) < math.inf
            if kinds[name] in (int | None, float | None) and not (is_amount or value is None):
                raise AscendError(
                    tr(
                        "{name} must be a number, zero or more, but is {value!r}.",
                        name=name,
                        value=value,
                    )
                )
        updated: dict[str, Any] = {
            "source_overrides": self.source_overrides | dict.fromkeys(changes, _BY_USER),
            "conflicts": [each for each in self.conflicts if each["field"] not in changes],
        }
        return dataclasses.replace(self, **(updated | changes))

    def fit(self, tiles: Iterable[Tile], reserve: Mapping[str, int] | None = None) -> Fit:
        """Whether tiles that are live together fit one core's buffers.

        ``reserve`` sets bytes aside in each space, such as ``{"UB": 8192}`` for scratch space.
        """
        capacity = {space: getattr(self, rule["field"]) for space, rule in facts("space").items()}
        return fit_tiles(self.name, capacity, tiles, reserve)

    def figures(self) -> pd.DataFrame:
        """A row for each number: its value, unit, meaning and source, and what others give."""
        rows = [
            (name, value, about(name)["unit"], about(name)["meaning"], *provenance(self, name))
            for name, value in numbers_of(self).items()
        ]
        return pd.DataFrame(
            rows, columns=["figure", "value", "unit", "meaning", "source", "disputed"]
        )

    def __repr__(self) -> str:
        clock, buffer = (
            figure_text(name, getattr(self, name)) for name in ("clock_mhz", "ub_bytes")
        )
        figures = tr(
            "{cubes} cube and {vectors} vector cores, clock {clock}, UB {size}",
            cubes=self.ai_cores,
            vectors=self.vector_cores,
            clock=clock,
            size=buffer,
        )
        return f"<Chip {self.name} ({self.family}): {figures}>"

    def _repr_html_(self) -> str:
        rows = {
            about(name)["label"]: (figure_text(name, value), *provenance(self, name))
            for name, value in numbers_of(self).items()
            if about(name)["label"]
        }
        frame = pd.DataFrame(rows, index=[self.name, tr("Source"), tr("Other sources give")]).T
        return frame.fillna("").to_html()


_NUMBER = (int, float, numbers.Real)  # the first two are much quicker to test


def numbers_of(chip: Chip) -> dict[str, float | None]:
    """Every numeric figure, with those of nested tables named as 'peak_cube_tops.fp16'."""
    found: dict[str, Any] = {}
    for name in facts("figure"):
        value = getattr(chip, name)
        parts = value if isinstance(value, dict) else {"": value}
        for part, each in parts.items():
            key = f"{name}.{part}" if part else name
            if _is_scalar(key) if each is None else isinstance(each, _NUMBER):
                found[key] = each
    return found


def provenance(chip: Chip, name: str) -> tuple[str | None, str | None]:
    """A figure's source, and the value that another source gives instead."""
    own, _, part = name.partition(".")
    value = getattr(chip, own)
    if (value[part] if part else value) is None:
        return None, None
    source = tr(chip.source_overrides.get(own) or facts("source")[about(name)["source"]])
    others = [
        tr("{value} in {source}", value=figure_text(name, each["value"]), source=tr(each["source"]))
        for each in chip.conflicts
        if each["field"] == name
    ]
    return source.replace("{ini_path}", chip.ini_path or ""), "; ".join(others) or None


def cube_rate(chip: Chip, dtype: str, *, hf32: bool = False) -> int | None:
    """Operations of one cube in one cycle. In HF32 mode, an FP32 block takes a single cycle."""
    rule = facts("cube_dtype").get(dtype, {})
    block = (chip.cube_mkn or {}).get(rule.get("block", ""))
    if not block or ("needs" in rule and not getattr(chip, rule["needs"])):
        return None
    cycles = 1 if hf32 else (chip.cube_block_cycles or {}).get(dtype, 1)
    return 2 * math.prod(block) // cycles


@cache
def _is_scalar(name: str) -> bool:
    """Whether a figure is one number, and so worth listing even where it is unknown."""
    return "." in name or Chip.__annotations__[name] in (int | None, float | None, bool | None)
