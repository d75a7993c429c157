"""Tables that a profiler has added up already: by op type, by step, and by core in sample mode."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ascend_nb.common.files import is_database
from ascend_nb.locale import marked, tr
from ascend_nb.profile.readers.database import tables as sqlite
from ascend_nb.profile.readers.export import headers, small
from ascend_nb.profile.readers.reader import Reader, Table
from ascend_nb.profile.table import CORE_TYPES, plain_header

_BY_TYPE = {"deviceid": "device", "modelname": "model", "optype": "type", "coretype": "core_type"}
_BY_TYPE |= {"count": "calls", "totaltime(us)": "total_us", "mintime(us)": "min_us"}
_BY_TYPE |= {"avgtime(us)": "mean_us", "maxtime(us)": "max_us", "ratio(%)": "share"}
_TYPES_FORM = small.Form(
    lambda row: {"optype", "coretype", "count", "totaltime(us)"} <= row,
    texts={"modelname", "optype", "coretype"},
    what=marked(
        "It is not an op_statistic table, with 'OP Type', 'Core Type', 'Count' and "
        "'Total Time(us)'."
    ),
)
_CORES_FORM = small.Form(
    lambda row: "coreid" in row and any(headers.metric_column(cell, split=False) for cell in row),
    texts={"coreid"},
    what=marked("It is not an ai_core_utilization table, with 'Core ID' and metrics."),
)
_BY_STEP = {"deviceid": "device", "step": "step", "computing": "compute_us", "free": "idle_us"}
_BY_STEP |= {"communication(notoverlapped)": "communication_us", "overlapped": "overlapped_us"}
_BY_STEP |= {"preparing": "preparing_us"}
_STEP_TABLE = "STEPTRACETIME"
_STEP_FIELDS = {"deviceId": "device", "communication_not_overlapped": "communication_us"}
_STEP_FIELDS |= {
    field: name for field, name in _BY_STEP.items() if name not in _STEP_FIELDS.values()
}
_STEPS_FORM = small.Form(
    lambda row: {"step", "computing", "communication(notoverlapped)", "free"} <= row,
    texts=set(),
    what=marked("It is not a step_trace_time table, with 'Step', 'Computing' and 'Free'."),
)
_CORES_FILE = re.compile(r"ai_(vector_)?core_utilization.*\.(csv|xlsx)", re.IGNORECASE)


def _read_types(files: list[Path], notes: list[str]) -> pd.DataFrame:
    (file,) = files
    types = small.renamed(small.read(file, _TYPES_FORM, notes), _BY_TYPE)
    types = small.timed(types, "total_us", file, notes)
    if "share" in types:
        types = types.assign(share=types["share"] / 100)
    return small.for_users(types, integers=("device", "calls"))


def _read_cores(files: list[Path], notes: list[str]) -> pd.DataFrame:
    parts = []
    for file in files:
        cores = small.read(file, _CORES_FORM, notes)
        names = {
            plain_header(header): header.partition("(")[0].lower().strip()
            for header in cores.columns
        }
        cores = small.renamed(cores, names | {"deviceid": "device", "coreid": "core_id"})
        ids = cores["core_id"].astype(str).str.extract(r"(?i)^(?:core)?\s*(\d+)$", expand=False)
        cores = cores.assign(core_id=ids.astype(float)).dropna(subset="core_id")  # drops 'Average'
        named = _CORES_FILE.fullmatch(file.name)
        kind = CORE_TYPES["aiv" if named[1] else "aic"] if named else np.nan
        parts.append(cores.assign(core_type=pd.Series(kind, cores.index, object)))
    notes.append(tr("msprof rounds these figures. Each is for one core, over the whole capture."))
    return small.for_users(pd.concat(parts), integers=("device", "core_id"))


def _read_steps(files: list[Path], notes: list[str]) -> pd.DataFrame:
    steps = small.renamed(small.read(files[0], _STEPS_FORM, notes), _BY_STEP)
    return _with_spans(steps, files[0], notes)


def _with_steps(files: list[Path]) -> list[Path]:
    return [file for file in files if is_database(file) and sqlite.has_rows(file, _STEP_TABLE)]


def _read_stored_steps(files: list[Path], notes: list[str]) -> pd.DataFrame:
    file = _with_steps(files)[0]
    with sqlite.opened(file) as tables:
        steps = pd.DataFrame(tables.read(_STEP_TABLE, **dict.fromkeys(_STEP_FIELDS, str)))
    return _with_spans(steps.rename(columns=_STEP_FIELDS), file, notes)


def _with_spans(steps: pd.DataFrame, file: Path, notes: list[str]) -> pd.DataFrame:
    steps = steps.reindex(columns=[*_BY_STEP.values()]).apply(pd.to_numeric, errors="coerce")
    steps = small.timed(steps.astype(float), "compute_us", file, notes)
    steps["span_us"] = steps["compute_us"] + steps["communication_us"] + steps["idle_us"]
    return small.for_users(steps, integers=("device", "step"))


def _newest_of_each_side(files: list[Path]) -> list[list[Path]]:
    by_name = sorted(files, key=lambda file: (-len(file.name), file.name))  # copies come first
    return [sorted({"vector" in file.name.lower(): file for file in by_name}.values())]


OP_STATISTIC = Reader(
    files=re.compile(r"op_statistic.*\.(csv|xlsx)", re.IGNORECASE),
    tables=(
        Table(
            name="op_statistic",
            row=marked("op type"),
            capture=marked(
                "Capture with msprof --task-time=l1, or PyTorch's ProfilerLevel.Level1."
            ),
            keys=("type",),
            time="kernel",
            read=_read_types,
            meanings={
                "calls": marked("The number of tasks of this type on this core type"),
                "total_us": marked("The total duration of those tasks"),
                "share": marked("This type's fraction of the total duration"),
            },
        ),
    ),
)
STEP_TOTALS = Reader(
    files=re.compile(r"step_trace_time.*\.(csv|xlsx)", re.IGNORECASE),
    tables=(
        Table(
            name="step_trace_time",
            row=marked("step"),
            capture=marked("Capture from PyTorch with ProfilerActivity.NPU."),
            keys=("device", "step"),
            read=_read_steps,
        ),
    ),
)
STEPS_IN_A_DATABASE = replace(
    STEP_TOTALS.tables[0], read=_read_stored_steps, is_in=lambda files: bool(_with_steps(files))
)
CORE_UTILIZATION = Reader(
    files=_CORES_FILE,
    group=_newest_of_each_side,
    tables=(
        Table(
            name="core_utilization",
            row=marked("core"),
            capture=marked(
                "Capture with msprof --ai-core=on --aic-mode=sample-based, and export it."
            ),
            keys=("core_type", "core_id"),
            read=_read_cores,
        ),
    ),
)
