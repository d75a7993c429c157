"""Formulas over 1,000,000 tasks: beside SQLite, which is msprof's engine, pandas and NumPy.

A first call is made on a profile as ``load`` returns it: no names, groups or counters are kept.
SQLite and pandas regroup on every call too. A later call finds those kept, as in the editor.
"""

import copy
import sqlite3
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import ascend_nb as anb
from benchmarks import inputs
from benchmarks.harness import Context, interleaved, ratio, timed

_FIRST_CALLS = 9


def run(context: Context) -> Iterator[str]:
    profile = anb.load(inputs.dump(context.scratch, 1_000_000))
    table = profile.evaluate("kind = type\nbusy = rc\ncycles = task_cyc").per_task
    busy, cycles = table["busy"].to_numpy(), table["cycles"].to_numpy()
    codes, _ = pd.factorize(table["kind"], sort=True)
    database = sqlite3.connect(":memory:")
    table.to_sql("tasks", database, dtype={"busy": "INTEGER", "cycles": "INTEGER"}, index=False)

    def quotient(top: Any, bottom: Any) -> Any:
        with np.errstate(all="ignore"):
            result = top / bottom
        result[bottom == 0] = np.nan
        return result

    def sums() -> Any:
        known = np.where(np.isnan(busy) | np.isnan(cycles), codes.max() + 1, codes)
        size = codes.max() + 2
        return quotient(*(np.bincount(known, column, size)[:-1] for column in (busy, cycles)))

    def by_type(loaded: anb.Profile = profile) -> Any:
        return loaded.evaluate("SUM(rc) / SUM(task_cyc)", by="type").frame["value"]

    def first_call() -> float:
        fresh = copy.copy(profile)  # it shares only what was read from the files
        return timed(lambda: by_type(fresh))()

    def with_pandas() -> Any:
        totals = table.groupby("kind")[["busy", "cycles"]].sum()
        return totals["busy"] / totals["cycles"]

    def sql(query: str) -> Callable[[], list[Any]]:
        return lambda: database.execute(query).fetchall()

    grouped = sql("SELECT 1.0 * SUM(busy) / SUM(cycles) FROM tasks GROUP BY kind ORDER BY kind")
    np.testing.assert_allclose(by_type(copy.copy(profile)), with_pandas(), rtol=1e-9)
    mine, sqlite, pandas = interleaved(
        context.rounds,
        lambda: statistics.mean(first_call() for _ in range(_FIRST_CALLS)),
        timed(grouped),
        timed(with_pandas, _FIRST_CALLS),
    )
    yield ratio("By type, first call, SQLite's time over ours", sqlite, mine, at_least=30)
    yield ratio("By type, first call, our time over pandas'", mine, pandas, at_most=1)

    cases: dict[str, tuple[Callable[[], Any], Callable[[], Any], Callable[[], Any]]] = {
        "Per task": (
            lambda: profile.evaluate("rc / task_cyc").frame["value"],
            sql("SELECT 1.0 * busy / cycles FROM tasks"),
            lambda: quotient(busy, cycles),
        ),
        "By type": (by_type, grouped, sums),
    }
    for label, (ours, query, by_hand) in cases.items():
        np.testing.assert_allclose(ours(), np.array(query(), float)[:, 0], rtol=1e-9)
        np.testing.assert_allclose(ours(), by_hand(), rtol=1e-9)
        jobs = timed(ours, 200), timed(query), timed(by_hand, 200)
        mine, sqlite, plain = interleaved(context.rounds, *jobs)
        yield ratio(f"{label}, later calls, SQLite's time over ours", sqlite, mine, at_least=30)
        yield ratio(f"{label}, later calls, our time over NumPy's", mine, plain, at_most=1.5)
