"""A model of kernels on a 910B3: pipe times that follow from shapes, peaks and the clock."""

import math
from dataclasses import dataclass, field

from ascend_nb import chips, dtypes

CHIP = chips.get("Ascend910B3")
CLOCK_MHZ = CHIP.clock_mhz or 0
CORES = {"aic_": CHIP.ai_cores or 0, "aiv_": CHIP.vector_cores or 0}
START_UP_US = 1.6
_MEMORY_BYTES_PER_US = 0.7 * (CHIP.hbm_bw_tb_s or 0) * 1e6
_CORE_BYTES_PER_US = (CHIP.path_bw_gb_s_per_core or {})["GM_TO_UB"] * 2**30 / 1e6
_CUBE_FLOPS_PER_US = (CHIP.peak_cube_tops["bf16"] or 0) * 1e6
_VECTOR_BYTES_PER_CYCLE = 256


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str = "DT_BF16"
    format: str = "ND"

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * dtypes.parse(self.dtype).bits // 8


@dataclass(frozen=True)
class Kernel:
    """``busy_us`` gives, for each side that runs, how long each counter counts on each block."""

    name: str
    type: str
    core_type: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    core_us: float
    busy_us: dict[str, dict[str, float]] = field(default_factory=dict)
    blocks: int = 0
    mix_ratio: int = 0
    wait_us: float = 1.5


def _with_fetches(busy: dict[str, float]) -> dict[str, float]:
    """Add instruction fetches, which follow the scalar unit, and a few cold misses."""
    return busy | {"r54": busy["r9"] / 4, "r55": min(busy["r9"] / 40, 0.02)}


def _cube_side(flops: float, peak_share: float, loading: float) -> tuple[float, dict[str, float]]:
    mac_us = flops / _CUBE_FLOPS_PER_US
    core_us = mac_us / peak_share + START_UP_US
    busy = {"r416": mac_us, "r9": 0.3 * core_us, "r302": 0.72 * mac_us, "r303": 0.09 * mac_us}
    return core_us, _with_fetches(busy | {"rc": loading * core_us})


def matmul(m: int, k: int, n: int, peak_share: float = 0.86, kind: str = "MatMulV3") -> Kernel:
    """The time that it loses against the peak shows as MTE2 time."""
    core_us, busy = _cube_side(2 * m * k * n, peak_share, loading=min(1.5 - peak_share, 0.98))
    inputs, outputs = (Tensor((m, k)), Tensor((k, n))), (Tensor((m, n)),)
    name = f"aclnnMatmul_{kind}"
    return Kernel(name, kind, "AI_CORE", inputs, outputs, core_us, {"aic_": busy}, CORES["aic_"])


def attention(tokens: int, hidden: int, *, backward: bool, peak_share: float) -> Kernel:
    """Dense attention over one sequence, with the cube and the vector cores both at work."""
    flops = 4 * tokens * tokens * hidden * (2.5 if backward else 1)
    core_us, cube = _cube_side(flops, peak_share, loading=0.7)
    shares = {"r8": 1.35 * peak_share, "r9": 0.3, "rc": 0.4, "rd": 0.25}
    vector = _with_fetches({counter: share * core_us for counter, share in shares.items()})
    kind, tensor = "FlashAttentionScore" + "Grad" * backward, Tensor((tokens, 1, hidden))
    inputs, outputs = (tensor,) * (4 if backward else 3), (tensor,) * (3 if backward else 1)
    busy = {"aic_": cube, "aiv_": vector}
    return Kernel(f"aclnn{kind}", kind, "MIX_AIC", inputs, outputs, core_us, busy, CORES["aic_"], 2)


def vector(
    kind: str,
    inputs: list[Tensor],
    outputs: list[Tensor],
    passes: float = 1,
    blocks: int = CORES["aiv_"],
    scalar_cycles: float = 0.4,
) -> Kernel:
    """Each 256 bytes of the largest tensor cost ``passes`` and ``scalar_cycles``."""
    read, written = (sum(tensor.bytes for tensor in tensors) for tensors in (inputs, outputs))
    rate = min(_MEMORY_BYTES_PER_US, blocks * _CORE_BYTES_PER_US)
    largest = max(tensor.bytes for tensor in [*inputs, *outputs])
    repeat_us = largest / _VECTOR_BYTES_PER_CYCLE / blocks / CLOCK_MHZ
    moving_us = (read + written) / rate
    busy = {"r8": passes * repeat_us, "r9": scalar_cycles * repeat_us + 0.5}
    busy |= {"rc": 0.95 * moving_us, "rd": written / rate}
    core_us = max(*busy.values(), moving_us) * 1.04 + START_UP_US
    sides = {"aiv_": _with_fetches(busy)}
    return Kernel(
        f"aclnn{kind}", kind, "AI_VECTOR_CORE", (*inputs,), (*outputs,), core_us, sides, blocks
    )
