"""A raw 910B dump to ``tasks``: compared with msprof, and for ten times the tasks."""

import shutil
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import ascend_nb as anb
from benchmarks import inputs
from benchmarks.harness import (
    Context,
    Usage,
    interleaved,
    mebibytes,
    process,
    ratio,
    seconds,
    statement,
)

_LOADS = 5


def _loads(dump: Path) -> Usage:
    """The mean time and the highest peak of several loads, each in a fresh process.

    One load is short, and its time depends on how much memory the job before it has just freed.
    """
    code = f"load({str(dump)!r}).tasks"
    loads = [statement("from ascend_nb import load", code) for _ in range(_LOADS)]
    return Usage(statistics.mean(seconds(loads)), max(load.peak_bytes for load in loads), "")


def _msprof(checkout: Path, dump: Path) -> Usage:
    copy = dump.parent / "copy" / dump.name  # msprof writes into the dump
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(dump, copy)
    script = checkout / "analysis/msprof/msprof.py"
    usage = process(sys.executable, script, "export", "summary", "-dir", copy)
    theirs = pd.concat(map(pd.read_csv, sorted(copy.rglob("op_summary*.csv"))))
    ours = anb.load(dump).op_summary()
    for header in ours.filter(regex=r"Duration|_ratio|_cycles|_time|Block Num"):
        # Its Python engine rounds core times to 0.01 µs before it uses them.
        slack = 0.011 if "_time" in header else 0.0011
        mine = ours[header].to_numpy(float, na_value=np.nan)
        np.testing.assert_allclose(mine, theirs[header], rtol=0, atol=slack, err_msg=header)
    np.testing.assert_array_equal(ours["Input Shapes"], theirs["Input Shapes"])
    return usage


def run(context: Context) -> Iterator[str]:
    small, large = (inputs.dump(context.scratch, tasks) for tasks in (100_000, 1_000_000))
    few, many = interleaved(context.rounds, partial(_loads, small), partial(_loads, large))
    yield ratio("1,000,000 tasks over 100,000, time", seconds(many), seconds(few), at_most=12)
    size = sum(file.stat().st_size for file in large.rglob("*") if file.is_file()) / 2**20
    sizes = [size] * context.rounds
    yield ratio("1,000,000 tasks, peak over the dump", mebibytes(many), sizes, "MiB", at_most=3)
    if context.msprof is None:
        yield "Beside msprof: not run. Give --msprof."
        return
    for kernels, target in ((inputs.KERNELS, 120), (100_000, 80)):
        dump = inputs.dump(context.scratch, 100_000, kernels)
        jobs = partial(_msprof, context.msprof, dump), partial(_loads, dump)
        theirs, ours = interleaved(min(context.rounds, 3), *jobs)
        label = f"100,000 tasks of {kernels:,} kernels, msprof's time over ours"
        yield ratio(label, seconds(theirs), seconds(ours), at_least=target)
