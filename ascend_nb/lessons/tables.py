"""Seeded tables for the exercises. Their columns are named as in a profile or a chip."""

import numpy as np
import pandas as pd
from numpy.random import Generator

COMMUNICATION = "COMMUNICATION"
PIPES = ["aiv_vec_ratio", "aiv_scalar_ratio", "aiv_mte2_ratio", "aiv_mte3_ratio"]
_CORE_TYPES = {
    "MatMulV3": "AI_CORE",
    "BatchMatMulV2": "AI_CORE",
    "FlashAttentionScore": "MIX_AIC",
    "Add": "AI_VECTOR_CORE",
    "Cast": "AI_VECTOR_CORE",
    "Gelu": "AI_VECTOR_CORE",
    "RmsNorm": "AI_VECTOR_CORE",
    "IndexPut": "AI_CPU",
    "hcom_allReduce_": COMMUNICATION,
}
_STEPS, _CLOCK_MHZ, _CORES = 3, 1800, 20


def tasks(random: Generator) -> pd.DataFrame:
    """Three steps on one stream. As in msprof's table, a counter that does not apply is 0."""
    table = pd.DataFrame({"type": list(_CORE_TYPES), "core_type": list(_CORE_TYPES.values())})
    calls = random.permutation([1, 1, 2, 2, 3, 4, 6, 8, 9])
    totals = random.permutation(300 * 1.3 ** np.arange(len(table)))
    totals[-1] = totals.sum() * random.uniform(0.6, 1.6)
    one_step = random.permutation(np.repeat(np.arange(len(table)), calls))
    kinds = np.tile(one_step, _STEPS)
    table, size = table.take(kinds).reset_index(drop=True), len(kinds)
    stretch = random.uniform(0.4, 1.6, size)
    durations = ((totals / calls)[kinds] * stretch).round(1)
    gaps = (random.exponential(25, size) + 600 * (random.random(size) < 0.06)).round(1)
    on_cube = table["core_type"].isin(["AI_CORE", "MIX_AIC"])
    busy = 1 - 0.42 * stretch + random.uniform(-0.1, 0.1, size)
    return table.assign(
        step=np.repeat(np.arange(1, _STEPS + 1), len(one_step)),
        start_us=(np.cumsum(durations + gaps) - durations).round(1),
        duration_us=durations,
        aic_total_cycles=np.rint(durations * _CLOCK_MHZ * _CORES * on_cube).astype(np.int64),
        aic_mac_ratio=(busy * on_cube).round(3),
        aicore_time=durations * on_cube,
        aic_mac_time=durations * (busy * on_cube).round(3),
    )


def pipes(random: Generator) -> pd.DataFrame:
    """Vector tasks. Each pipe is the busiest in some."""
    ratios = random.uniform(0.05, 0.6, (8, len(PIPES)))
    ratios[np.arange(8), random.permutation(8) % len(PIPES)] = random.uniform(0.65, 0.98, 8)
    return pd.DataFrame(ratios.round(3), columns=PIPES)


def chips(random: Generator) -> pd.DataFrame:
    """Chips that nobody makes."""
    return pd.DataFrame(
        {
            "ai_cores": random.permutation([8, 16, 20, 24, 28, 32]),
            "clock_mhz": random.integers(20, 41, 6) * 50,
            "hbm_bw_tb_s": random.uniform(0.6, 2.4, 6).round(2),
        }
    )


def tiles(random: Generator) -> pd.DataFrame:
    """The first tile needs no padding, and the others do."""
    columns = random.integers(1, 12, 6) * 32 + [0, *random.integers(1, 8, 5)]
    return pd.DataFrame(
        {
            "rows": random.integers(16, 129, 6),
            "columns": columns,
            "item_bytes": random.permutation([1, 2, 2, 2, 4, 4]),
            "buffers": random.permutation([1, 1, 1, 2, 2, 2]),
        }
    )


def matmuls(random: Generator) -> pd.DataFrame:
    """From one row of tokens to thousands, so that they lie on both sides of the ridge."""
    m = random.permutation(2 ** np.arange(0, 14, 2)) * random.integers(1, 3, 7)
    k, n = random.integers(2, 17, (2, 7)) * 512
    flops, moved = 2 * m * k * n, 2 * (m * k + k * n + m * n)
    peak, bandwidth = int(random.integers(240, 360)), round(random.uniform(0.8, 1.8), 2)
    least_us = np.maximum(flops / peak, moved / bandwidth) / 1e6
    durations = (least_us / random.uniform(0.25, 0.9, 7)).round(2)
    table = pd.DataFrame({"m": m, "k": k, "n": n, "duration_us": durations})
    return table.assign(intensity=(flops / moved).round(2), peak_tflops=peak, hbm_bw_tb_s=bandwidth)


def ranks(random: Generator) -> pd.DataFrame:
    """Two ranks' kernels. Most are shared; two are on the last rank alone, and one on the first."""
    shared = ["MatMulV3", "FlashAttentionScore", "RmsNorm", "Add"]
    first = np.array([*random.uniform(5e3, 6e4, 4), random.uniform(2e3, 9e3), np.nan, np.nan])
    last = np.array([*first[:4] * random.normal(1, 0.01, 4), np.nan, *random.uniform(2e4, 9e4, 2)])
    types = [*shared, "Embedding", "MatMulV2", "LogSoftmaxV2"]
    return pd.DataFrame({"type": types, "total_us": last.round(), "baseline_us": first.round()})


def launches(random: Generator) -> pd.DataFrame:
    """Half of the tasks are launched while the device is still busy."""
    ends = np.cumsum(random.integers(150, 400, 8))
    launched = ends + random.permutation([1, -1] * 4) * random.integers(20, 140, 8)
    starts = np.maximum(ends, launched) + random.integers(4, 30, 8)
    return pd.DataFrame({"previous_end_us": ends, "launch_us": launched, "start_us": starts})


def collectives(random: Generator) -> pd.DataFrame:
    """Compute ends before a third of them, during a third, and after a third."""
    starts, durations = np.cumsum(random.integers(300, 600, 9)), random.integers(100, 250, 9)
    place = random.permutation([-1, 0, 1] * 3) + random.uniform(0.2, 0.8, 9)
    compute = starts + (place * durations).astype(int)
    return pd.DataFrame(
        {"start_us": starts, "end_us": starts + durations, "compute_end_us": compute}
    )
