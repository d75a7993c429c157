"""Large synthetic dumps and exports."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ascend_nb.cli import main
from ascend_nb.samples import transformer
from ascend_nb.samples.kernels import Kernel
from ascend_nb.samples.writer import write_dump

KERNELS = 300


def _variant(kernel: Kernel, number: int) -> Kernel:
    first, *rest = kernel.inputs
    return replace(
        kernel,
        name=f"{kernel.name}_{number}",
        inputs=(replace(first, shape=(first.shape[0] + number, *first.shape[1:])), *rest),
    )


@cache
def dump(scratch: Path, tasks: int, kernels: int = KERNELS) -> Path:
    """A raw 910B dump: the sample's mix of ops, as that many kernels that run over and over."""
    step, _ = transformer.step(slow=False)
    picks = np.random.default_rng(0).integers(len(step), size=kernels).tolist()
    distinct = [_variant(step[pick], number) for number, pick in enumerate(picks)]
    folder = scratch / f"{tasks}-{kernels}" / "PROF_000001_20260101000000000_SYNTHETIC"
    write_dump(folder, distinct, np.arange(tasks) % kernels)
    return folder


@cache
def export(scratch: Path, tasks: int, kernels: int = KERNELS) -> Path:
    file = scratch / f"op_summary_{tasks}_{kernels}.csv"
    if main(["export", str(dump(scratch, tasks, kernels)), "-o", str(file)]):
        raise SystemExit("The export failed.")
    return file
