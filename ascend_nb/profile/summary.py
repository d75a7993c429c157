"""msprof's op_summary table, with its zeros and its rounding."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb import formula
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import Floats, round_away, round_even
from ascend_nb.locale import tr
from ascend_nb.profile.metrics.layout import Column, Layout, Side
from ascend_nb.profile.table import CORE_TYPES, ORIGIN_HEADER, TaskTable, fixed_columns, for_users

START_HEADER = "Task Start Time(us)"


def op_summary(table: TaskTable) -> pd.DataFrame:
    columns = {}
    for name, about in fixed_columns().items():
        if name in table.columns and (about.get("msprof", True) or table.simulated):
            column = table.columns[name]
            if about["kind"] == "start":
                column = pd.Index(
                    [f"{ns // 1000}.{ns % 1000:03d}" for ns in column.tolist()], dtype=str
                ).array
            columns[about["headers"][0]] = for_users(column, integer=about["kind"] == "integer")
    metrics = _computed(table, table.layout) if table.layout and table.counts else table.printed
    for metric, values in metrics.items():
        values = round_away(values, 3) if table.unrounded else values
        columns[metric.header] = for_users(values, integer=metric.key == "total_cycles")
    if table.simulated:  # msprof has no such table, and its columns alone would pass for tasks
        columns |= {name: for_users(own, integer=True) for name, own in table.extras.items()}
        columns[ORIGIN_HEADER] = pd.array([table.origin] * table.size, dtype=str)
    frame = pd.DataFrame(columns, copy=False)
    if "Device_id" in frame and not frame["Device_id"].is_monotonic_increasing:
        return frame.sort_values("Device_id", kind="stable", ignore_index=True)
    return frame


def _inputs(table: TaskTable, side: Side) -> dict[str, Any]:
    counts, hardware = table.counts, table.hardware
    is_main = counts["on_cube"] == (side.prefix != "aiv_")
    unread = ~is_main & (counts.get("spare_blocks", 0) > 0)
    names = [n for n in ("task_cyc", "record_time", *side.counters) if side.prefix + n in counts]
    return {
        **{name: np.where(unread, 0, counts[side.prefix + name]) for name in names},
        "block_num": np.where(is_main, table.columns["blocks"], table.columns.get("mix_blocks", 0)),
        "core_num": (hardware.vector_cores if side.prefix == "aiv_" else hardware.ai_cores) or 0,
        "freq": counts["freq"],
        "base_freq": (hardware.clock_mhz or 0) * 1e6,
    }


def _computed(table: TaskTable, layout: Layout) -> dict[Column, Floats]:
    absent = np.isnan(table.counts["on_cube"]) | table.counts.get("msprof_drops", False)
    known: dict[str, Any] = {"duration_us": table.columns["duration_us"]}
    known["duration_ns"] = table.counts["duration_ns"]
    printed = {}
    for side in layout.sides:
        inputs = _inputs(table, side)
        sheet = side.msprof_sheet(column.key for column in side.columns)
        values = {**inputs, **formula.evaluate(sheet, inputs).per_task}
        known |= {side.prefix + name: column for name, column in values.items()}
        for column in side.columns:
            blank = absent | (column.key in layout.platform.blank)
            printed[column] = np.where(blank, np.nan, round_away(values[column.key], 3))
    for metric in layout.whole.values():
        result = formula.evaluate(
            metric.msprof[layout.platform.writer], known | {"base_freq": inputs["base_freq"]}
        )
        printed[metric.column] = np.where(absent, np.nan, result.frame["value"])
    return printed


def core_summary(table: TaskTable, kind: str) -> pd.DataFrame:
    if not isinstance(kind, str) or (kind := kind.lower()) not in CORE_TYPES:
        raise AscendError(tr('side is "aic" or "aiv", but {given!r:.40} was given.', given=kind))
    if table.layout is None or not table.layout.sampled:
        raise AscendError(
            tr("This profile has no samples by core. Capture with --aic-mode=sample-based.")
        )
    rows = np.asarray(table.columns["core_type"] == CORE_TYPES[kind])
    if not rows.any():
        raise AscendError(
            tr("No {core_type} was sampled. Ask for the other side.", core_type=CORE_TYPES[kind])
        )
    side, prefix = dict(table.layout.sampled)[kind], f"{kind}_" * table.layout.platform.split
    inputs = {name: table.counts[prefix + name][rows] for name in ("task_cyc", *side.counters)}
    inputs |= {name: table.counts[name][rows] for name in ("freq", "base_freq")}
    last = side.platform.groups.get(side.group, {}).get("sampled_last", ())
    columns = [c for c in side.columns if c.key != "total_cycles" and "(us)" not in c.header]
    columns.sort(key=lambda column: column.key in last)
    sheet = side.msprof_sheet(["core_time", *(column.key for column in columns)])
    values = {**inputs, **formula.evaluate(sheet, inputs).per_task}
    cores = pd.DataFrame({"Device_id": table.columns["device"][rows].astype(np.int64)})
    cores["Core ID"] = for_users(table.columns["name"][rows])
    for column in columns:
        cores[column.header.replace(column.name, column.key)] = round_even(values[column.key], 3)
    frame = pd.concat(
        [_with_average(own) for _, own in cores.groupby("Device_id")], ignore_index=True
    )
    for metric in Layout(side.platform, (side,), per_core=True).whole.values():
        frame[metric.column.header] = formula.evaluate(metric.msprof["python"], frame).frame[
            "value"
        ]
    frame[[column.header for column in columns if column.key in side.platform.blank]] = np.nan
    return frame


def _with_average(cores: pd.DataFrame) -> pd.DataFrame:
    means = round_even(np.cumsum(cores.iloc[:, 2:].to_numpy(), axis=0)[-1] / len(cores), 3)
    average = pd.DataFrame([[cores.iloc[0, 0], "Average", *means]], columns=cores.columns)
    return pd.concat([cores, average])
