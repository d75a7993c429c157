"""msprof's op_summary table, with its zeros and its rounding."""

from typing import Any

import numpy as np
import pandas as pd

from ascend_nb import formula
from ascend_nb.errors import AscendError
from ascend_nb.formula._rounding import round_away
from ascend_nb.formula._values import Floats
from ascend_nb.profile.metrics.layout import Column, Layout, Side
from ascend_nb.profile.table import TaskTable, fixed_columns, for_users

START_HEADER = "Task Start Time(us)"


def op_summary(table: TaskTable) -> pd.DataFrame:
    columns = {}
    for name, about in fixed_columns().items():
        if name in table.columns and about.get("msprof", True):
            column = table.columns[name]
            if about["kind"] == "start":
                column = pd.Index(
                    [f"{ns // 1000}.{ns % 1000:03d}" for ns in column.tolist()], dtype=str
                ).array
            columns[about["headers"][0]] = for_users(column, integer=about["kind"] == "integer")
    metrics = _computed(table, table.layout) if table.layout and table.counts else table.printed
    for metric, values in metrics.items():
        columns[metric.header] = for_users(values, integer=metric.key == "total_cycles")
    frame = pd.DataFrame(columns, copy=False)
    if "Device_id" in frame and not frame["Device_id"].is_monotonic_increasing:
        return frame.sort_values("Device_id", kind="stable", ignore_index=True)
    return frame


def _inputs(table: TaskTable, side: Side) -> dict[str, Any]:
    counts, hardware = table.counts, table.hardware
    is_main = counts["on_cube"] == (side.prefix != "aiv_")
    blocks = np.where(is_main, table.columns["blocks"], table.columns["mix_blocks"])
    unread = ~is_main & (blocks == 0)
    return {
        **{n: np.where(unread, 0, counts[side.prefix + n]) for n in ("task_cyc", *side.counters)},
        "block_num": blocks,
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


def core_summary(table: TaskTable, side: str) -> pd.DataFrame:
    raise AscendError("This profile has no samples by core. Capture with --aic-mode=sample-based.")
