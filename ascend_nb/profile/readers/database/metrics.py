"""A database's metrics, and the chip that they imply."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_nb import formula
from ascend_nb.chips.api import identify
from ascend_nb.formula.api import Floats
from ascend_nb.locale import tr
from ascend_nb.profile.metrics.layout import Column, Layout
from ascend_nb.profile.metrics.platforms import known_platforms
from ascend_nb.profile.readers.database.tables import Tables
from ascend_nb.profile.readers.export import hardware, headers
from ascend_nb.profile.readers.joins import nth_of, pick
from ascend_nb.profile.table import Hardware, TaskTable

MAX_METRICS = 200


def added(table: TaskTable, tables: Tables, ids: Any, text: Callable[[Any], Any]) -> TaskTable:
    """The table with its metrics and hardware. ``ids`` holds each row's globalTaskId."""
    names = {str(name) for name in tables.read("NPU_INFO", name=str)["name"]}
    versions = tuple(chip.version for chip in known_platforms() if names & {*chip.database_names})
    printed, extras, notes = _metrics(tables, ids, text)
    table = replace(table, printed=printed, extras=extras, notes=(*table.notes, *notes))
    table = hardware.identified(table, versions)
    clocks = tables.read("AICORE_FREQ", freq=int)["freq"]
    found = table.hardware if table.layout else Hardware(versions, inferred=True)
    if not found.clock_mhz and clocks.max(initial=0) > 0:
        found = replace(found, clock_mhz=int(clocks.max()))
    chips = identify(found.platforms, found.ai_cores, found.clock_mhz)
    if len(cores := {(chip.ai_cores, chip.vector_cores) for chip in chips}) == 1:
        ((cubes, vectors),) = cores
        found = replace(found, ai_cores=cubes, vector_cores=vectors)
    table = replace(table, hardware=found)
    return replace(table, printed=_as_exported(table, table.layout)) if table.layout else table


def _metrics(
    tables: Tables, ids: Any, text: Callable[[Any], Any]
) -> tuple[dict[Column, Floats], dict[str, Floats], list[str]]:
    """From a row for each task and metric, to a column for each metric."""
    rows = tables.read("TASK_PMU_INFO", globalTaskId=int, name=int, value=float)
    names = text(rows["name"])
    split, printed, extras = headers.is_split(list(names.categories)), {}, {}
    tasks, matches = ids[:0], np.full(len(ids), -1)
    for code, name in enumerate(names.categories[:MAX_METRICS]):
        own = rows.compress(names.codes == code)
        if not np.array_equal(own["globalTaskId"], tasks):  # most metrics list the same tasks
            tasks = own["globalTaskId"]
            matches = nth_of(tasks, ids)  # a task of a graph runs many times under one id
        values = pick(own["value"], matches, np.nan)
        values[np.isinf(values)] = np.nan
        spelt = name.replace("_extra", "").replace("aiv_total_time", "aiv_time")
        spelt = "aicore_time" if spelt in ("aic_total_time", "total_time") else spelt
        if column := headers.metric_column(spelt, split=split):
            printed[column] = values / 1000 if column.header.endswith("(us)") else values
        else:
            extras[name] = values
    too_many = tr("Only {limit} metrics were read.", limit=MAX_METRICS)
    return printed, extras, [too_many] * (len(names.categories) > MAX_METRICS)


def _as_exported(table: TaskTable, layout: Layout) -> dict[Column, Floats]:
    """Match the CSV export: drop units that a side lacks, and add the whole task's metrics."""
    sides = {side.prefix: side for side in layout.sides}
    own = {
        column: values
        for column, values in table.printed.items()
        if column in layout.columns
        or not (column.prefix and sides[column.prefix].lacks(column.key))
    }
    known: dict[str, Any] = {column.name: values for column, values in own.items()}
    known["duration_us"] = table.columns["duration_us"]
    known["base_freq"] = (table.hardware.clock_mhz or np.nan) * 1e6
    for prefix in sides:
        known[f"{prefix}task_cyc"] = known.get(f"{prefix}total_cycles", np.nan)
        known[f"{prefix}core_num"] = table.hardware.ai_cores or np.nan
    for metric in layout.whole.values():
        if all(node.word in known for node in metric.line.uses):
            values = formula.evaluate(metric.line.source(), known).frame["value"].to_numpy()
            own.setdefault(metric.column, values)
    return {column: own[column] for column in (*layout.columns, *own) if column in own}
