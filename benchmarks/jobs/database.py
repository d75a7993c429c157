"""A profiler database of 500,000 tasks to ``tasks``, beside ``sqlite3`` fetching the same rows."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ascend_nb as anb
from benchmarks import inputs
from benchmarks.harness import Context, interleaved, mebibytes, ratio, seconds, statement

TASKS = 500_000
_STEP_TASKS, _STEP_NS = 5_000, 10**10
_TEXTS = {"name": "Op Name", "taskType": "Task Type", "opType": "OP Type"}
_TEXTS |= {
    way + field: f"{way.title()} {header}"
    for way in ("input", "output")
    for field, header in (("Formats",) * 2, ("DataTypes", "Data Types"), ("Shapes",) * 2)
}
_IDS = {"deviceId": "Device_id", "streamId": "Stream ID", "modelId": "Model ID"}
_KEYS = {"STRING_IDS": "id", "COMPUTE_TASK_INFO": "globalTaskId", "CANN_API": "connectionId"}


def _one_step(scratch: Path, *, pytorch: bool) -> dict[str, dict[str, Any]]:
    """The tables of one step of the synthetic dump, with the profilers' names and types."""
    profile = anb.load(inputs.dump(scratch, _STEP_TASKS))
    summary, starts = profile.op_summary(), profile.tasks["start_ns"].to_numpy()
    ids, strings = np.arange(_STEP_TASKS), dict[str, int]()

    def coded(texts: Any) -> Any:
        return np.array([strings.setdefault(str(text), len(strings)) for text in texts])

    metrics = summary.filter(regex="^ai(c|v|core)_").rename(
        columns={"aicore_time(us)": "aic_time(us)"}
    )
    names = metrics.columns.str.replace(r"^(ai.)_time", r"\1_total_time", regex=True)
    values = metrics.to_numpy(float, na_value=0) * np.where(names.str.endswith("(us)"), 1000, 1)
    ends = starts + np.rint(summary["Task Duration(us)"].to_numpy() * 1000).astype(np.int64)
    tables: dict[str, dict[str, Any]] = {
        "TASK": {"startNs": starts, "endNs": ends, "contextId": np.full(len(ids), 0xFFFFFFFF)}
        | dict.fromkeys(("connectionId", "globalTaskId", "taskId"), ids)
        | {field: summary[header].to_numpy(int) for field, header in _IDS.items()},
        "COMPUTE_TASK_INFO": {field: coded(summary[header]) for field, header in _TEXTS.items()}
        | {"globalTaskId": ids, "blockNum": summary["Block Num"].to_numpy(int)}
        | {"mixBlockNum": summary["Mix Block Num"].to_numpy(int)},
        "TASK_PMU_INFO": {
            "globalTaskId": np.tile(ids, len(names)),
            "name": coded(names.str.removesuffix("(us)")).repeat(len(ids)),
            "value": values.T.ravel(),
        },
    }
    if pytorch:  # a task's step is that of its launch, which is one of about four calls
        tables["STEP_TIME"] = {"id": ids[:1], "startNs": starts[:1] - 1000}
        tables["CANN_API"] = {
            "connectionId": np.arange(4 * len(ids)),
            "startNs": np.tile(starts - 1000, 4),
        }
    return tables | {"STRING_IDS": {"id": np.arange(len(strings)), "value": np.array([*strings])}}


def write(file: Path, scratch: Path, tasks: int = TASKS) -> list[str]:
    """Repeats the step. Gives the tables' names: the reader needs every row and field of them."""
    tables = _one_step(scratch, pytorch="pytorch" in file.name)
    shifts = {"startNs": _STEP_NS, "endNs": _STEP_NS, "id": 1}
    shifts |= {"globalTaskId": _STEP_TASKS, "connectionId": 4 * _STEP_TASKS}
    with closing(sqlite3.connect(file)) as database, database:
        for table, columns in tables.items():
            kinds = {"i": "INTEGER", "f": "NUMERIC", "U": "TEXT"}
            fields = (
                f"{name} {kinds[own.dtype.kind]}{' PRIMARY KEY' * (_KEYS.get(table) == name)}"
                for name, own in columns.items()
            )
            database.execute(f"CREATE TABLE {table} ({', '.join(fields)})")
            rows = zip(*(own.tolist() for own in columns.values()), strict=True)
            database.executemany(
                f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", rows
            )
            (count,) = database.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            shifted = ", ".join(f"{n} + :step * {shifts[n]}" if n in shifts else n for n in columns)
            steps = range(1, tasks // _STEP_TASKS if table != "STRING_IDS" else 0)
            database.executemany(
                f"INSERT INTO {table} SELECT {shifted} FROM {table} WHERE rowid <= {count}",
                [{"step": step} for step in steps],
            )
        database.execute("CREATE TABLE NPU_INFO AS SELECT 0 AS id, 'Ascend910B' AS name")
    return list(tables)


def run(context: Context) -> Iterator[str]:
    for name in ("msprof_0.db", "ascend_pytorch_profiler_0.db"):
        tables = write(file := context.scratch / name, context.scratch)
        load = f"tasks = load({str(file)!r}).tasks\nprint(tasks['aiv_total_cycles'].sum())"
        fetch = (
            f"database = sqlite3.connect({str(file)!r})\n"
            f"rows = [database.execute(f'SELECT * FROM {{t}}').fetchall() for t in {tables}]"
        )
        ours, theirs = interleaved(
            context.rounds,
            partial(statement, "from ascend_nb import load", load),
            partial(statement, "import sqlite3", fetch),
        )
        with closing(sqlite3.connect(file)) as database:
            (cycles,) = database.execute(
                "SELECT sum(value) FROM TASK_PMU_INFO "
                "WHERE name = (SELECT id FROM STRING_IDS WHERE value = 'aiv_total_cycles')"
            ).fetchone()
        assert float(ours[0].output.split()[0]) == cycles, "the cycles differ from the database's"
        file.unlink()
        yield ratio(f"{name}, our time over sqlite3's", seconds(ours), seconds(theirs), at_most=1.5)
        yield ratio(f"{name}, our peak over sqlite3's", mebibytes(ours), mebibytes(theirs), "MiB")
