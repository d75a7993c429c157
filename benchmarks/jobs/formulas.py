"""Formulas over 1,000,000 tasks: beside SQLite, which is msprof's engine, and beside NumPy."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import ascend_nb as anb
from benchmarks import inputs
from benchmarks.harness import Context, interleaved, ratio, timed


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

    cases: dict[str, tuple[Callable[[], Any], str, Callable[[], Any]]] = {
        "Per task": (
            lambda: profile.evaluate("rc / task_cyc").frame["value"],
            "SELECT 1.0 * busy / cycles FROM tasks",
            lambda: quotient(busy, cycles),
        ),
        "By type": (
            lambda: profile.evaluate("SUM(rc) / SUM(task_cyc)", by="type").frame["value"],
            "SELECT 1.0 * SUM(busy) / SUM(cycles) FROM tasks GROUP BY kind ORDER BY kind",
            sums,
        ),
    }
    for label, (ours, query, by_hand) in cases.items():

        def sql(query: str = query) -> list[Any]:
            return database.execute(query).fetchall()

        np.testing.assert_allclose(ours(), np.array(sql(), float)[:, 0], rtol=1e-9)
        np.testing.assert_allclose(ours(), by_hand(), rtol=1e-9)
        jobs = timed(ours, 200), timed(sql), timed(by_hand, 200)
        mine, sqlite, plain = interleaved(context.rounds, *jobs)
        yield ratio(f"{label}, SQLite's time over ours", sqlite, mine, at_least=30)
        yield ratio(f"{label}, our time over NumPy's", mine, plain, at_most=1.5)
