"""``load_many`` on 32 and 320 ranks: a first and a second question, and the client's memory."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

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
    timed,
)

TASKS, FEW, MANY, WORKERS = 5_000, 32, 320, 2


def _executor(way: str, stack: ExitStack) -> Any:
    if way == "processes":
        return stack.enter_context(ProcessPoolExecutor(WORKERS, get_context("spawn")))
    if way == "Dask":
        dask: Any = import_module("distributed")
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        cluster = dask.LocalCluster(n_workers=WORKERS, scheduler_kwargs=quiet, **options)
        return stack.enter_context(dask.Client(stack.enter_context(cluster)))
    return None


def _opened(way: str, paths: list[Path], executor: Any) -> Any:
    return pd.concat(map(pd.read_csv, paths)) if way == "pandas" else anb.load_many(paths, executor)


def _totals(ranks: Any, key: str = "type") -> "pd.Series[float]":
    if isinstance(ranks, pd.DataFrame):
        return ranks.groupby({"type": "OP Type", "name": "Op Name"}[key])["Task Duration(us)"].sum()
    return ranks.hotspots(key).set_index(key)["total_us"]


def _links(file: Path, ranks: int) -> list[Path]:
    """A path for each rank, so that none is answered from another's parsed copy."""
    paths = [file.with_name(f"{file.stem}_rank{rank}.csv") for rank in range(ranks)]
    for path in paths:
        if not path.exists():
            path.hardlink_to(file)
    return paths


def _client(way: str, file: str, ranks: str) -> None:
    """In a process of its own: the seconds once the workers are up, its peak, and the answer."""
    paths = _links(Path(file), int(ranks))
    with ExitStack() as stack:
        executor = _executor(way, stack)
        _totals(_opened(way, paths[: WORKERS * 2], executor))
        began = time.perf_counter()
        totals = _totals(opened := _opened(way, paths, executor))
        took = time.perf_counter() - began
        again = timed(partial(_totals, opened, "name"))() if way == "serial" else None
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(json.dumps([took, peak, totals.to_dict(), again]))


def _measured(way: str, file: Path, ranks: int) -> Usage:
    """Its ``output`` is the seconds of a second question."""
    output = process(sys.executable, "-m", __name__, way, file, ranks).output
    took, peak, totals, again = json.loads(output.splitlines()[-1])
    one = _totals(pd.read_csv(file))
    pd.testing.assert_series_equal(
        pd.Series(totals), one * ranks, check_names=False, check_like=True
    )
    return Usage(took, peak, str(again))


def run(context: Context) -> Iterator[str]:
    rounds, file = min(context.rounds, 3), inputs.export(context.scratch, TASKS)
    ways = ("serial", "processes", "Dask")
    cases = [*((way, ranks) for way in ways for ranks in (FEW, MANY)), ("pandas", MANY)]
    jobs = (partial(_measured, way, file, ranks) for way, ranks in cases)
    found = dict(zip(cases, interleaved(rounds, *jobs), strict=True))
    yield f"Hotspots. Each rank is one export of {TASKS:,} tasks. Pools have {WORKERS} workers."
    for way in ways:
        few, many, label = found[way, FEW], found[way, MANY], f"{MANY} ranks over {FEW}, {way}"
        yield ratio(f"{label}, time", seconds(many), seconds(few), at_most=12)
        yield ratio(f"{label}, client's peak", mebibytes(many), mebibytes(few), "MiB", at_most=1.2)
    theirs, ours = found["pandas", MANY], found["serial", MANY]
    label = f"{MANY} ranks, serial over read_csv and concat"
    yield ratio(f"{label}, time", seconds(ours), seconds(theirs), at_most=1.5)
    yield ratio(f"{label}, peak", mebibytes(ours), mebibytes(theirs), "MiB")
    second = [float(each.output) for each in ours]
    yield ratio(f"{MANY} ranks, serial, a second question over the first", second, seconds(ours))
    larger = inputs.export(context.scratch, 10 * TASKS)
    jobs = (partial(_measured, "processes", each, FEW) for each in (larger, file))
    large, small = map(mebibytes, interleaved(rounds, *jobs))
    yield ratio("Ten times the tasks, processes, client's peak", large, small, "MiB", at_most=1.2)


if __name__ == "__main__":
    _client(*sys.argv[1:])
