"""Tables that give times but no counters: MindSpore's ops, and the simulator's instructions."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ascend_nb.errors import AscendError, counted, listing
from ascend_nb.profile.readers.export import cells, small
from ascend_nb.profile.table import TaskTable

INSTRUCTIONS_FILE = re.compile(r".*instr_exe.*\.(csv|xlsx)", re.IGNORECASE)
MINDSPORE_FILE = re.compile(r"aicore_intermediate_\d+_detail.*\.(csv|xlsx)", re.IGNORECASE)

_OP_NAMES = {"fullopname", "fullkernelname", "fullkerneltime"}
_OP = dict.fromkeys(_OP_NAMES, "name") | dict.fromkeys(("optype", "kerneltype"), "type")
_TIMES = {"executiontime": "duration_us", "executionfrequency": "execution_frequency"}
_GRAPH = _OP | {"taskid": "task", "streamid": "stream", "blockdim": "blocks", "opinfo": "tensors"}
_INSTRUCTION = {"instr": "name", "runningtime(us)": "duration_us", "callcount": "call_count"}
_INSTRUCTION |= {name: name for name in ("addr", "pipe", "cycles", "detail")}
_SIMULATED = {"cubecore": "AI_CORE", "veccore": "AI_VECTOR_CORE"}

INSTRUCTIONS = small.Form(
    lambda row: {"instr", "runningtime(us)"} <= row,
    texts={"instr", "addr", "pipe", "detail"},
    what="the simulator's table, with 'instr' and 'running_time(us)'",
)
MINDSPORE = small.Form(
    lambda row: "executiontime" in row and bool(row & _OP_NAMES),
    texts=set(_OP),
    what="MindSpore's table, with 'full_op_name' and 'execution_time'",
)
_FRAMEWORK = small.Form(
    lambda row: "opinfo" in row and bool(row & _OP_NAMES),
    texts={*_OP, "opinfo", "opname", "kernelname", "subgraph"},
    what="MindSpore's table of ops, with 'op_info'",
)


def _timed(frame: pd.DataFrame, file: Path, notes: list[str]) -> pd.DataFrame:
    if untimed := frame.index[~(frame["duration_us"] >= 0)].tolist():
        what = counted(len(untimed), "row")
        notes.append(f"Left out {what} of {file.name} with no time: line {listing(untimed)}.")
    timed = frame[frame["duration_us"] >= 0]
    if cells.ends_in_a_total(timed["name"].to_numpy(), timed["duration_us"].to_numpy()):
        notes.append(f"Left out the total on line {timed.index[-1]} of {file.name}.")
        return timed.iloc[:-1]
    return timed


def read_instructions(files: list[Path]) -> TaskTable:
    """A file for each simulated core, with a row for each instruction of the program."""
    notes: list[str] = []
    parts = []
    for number, file in enumerate(files):
        frame = small.renamed(small.read(file, INSTRUCTIONS, notes), _INSTRUCTION)
        core = re.sub(r"(?i)_?instr_exe.*", "", file.name) or None
        kind = next((k for word, k in _SIMULATED.items() if word in file.name), None)
        parts.append(_timed(frame, file, notes).assign(core_id=number, core=core, core_type=kind))
    table = small.table(pd.concat(parts))
    notes.append(
        "These times are modelled by the vendor's simulator. A row is all calls of one instruction "
        "on one core; pipes overlap, so the times add up to more than the kernel's. A short time "
        "can be printed as 0: cycles is exact."
    )
    what = f"Read {counted(table.size, 'instruction')} of {counted(len(files), 'simulated core')}."
    return replace(table, simulated=True, provenance=what, notes=(*notes,), sources=(*files,))


def read_mindspore(files: list[Path]) -> TaskTable:
    (file,) = files
    notes = [
        "MindSpore states no unit, and its times are taken as milliseconds. A row is one op of the "
        "graph, with its mean time. There are no start times."
    ]
    ops = _timed(small.renamed(small.read(file, MINDSPORE, notes), _OP | _TIMES), file, notes)
    ops = ops.assign(duration_us=ops["duration_us"] * 1000)
    if "type" not in ops:
        ops["type"] = ops["name"].astype(object).str.extract(r"([^/]+)-op\d+$", expand=False)
    graph = file.with_name(
        re.sub(r"aicore_intermediate(_\d+).*", r"framework_raw\1.csv", file.name)
    )
    if graph != file and graph.is_file():
        try:
            ops, files = _described(ops, small.read(graph, _FRAMEWORK, notes)), [file, graph]
        except AscendError as error:
            notes.append(str(error))
    what = f"Read {counted(len(ops), 'task')} from MindSpore's {listing(f.name for f in files)}."
    return replace(small.table(ops), provenance=what, notes=(*notes,), sources=(*files,))


def _described(ops: pd.DataFrame, graph: pd.DataFrame) -> pd.DataFrame:
    """The ops, with the ids, blocks and tensors that the framework's table gives them."""
    graph = small.renamed(graph, _GRAPH).drop_duplicates("name")
    tensors = pd.DataFrame([_tensors(text) for text in graph["tensors"]], index=graph.index)
    about = pd.concat([graph.filter(["name", "task", "stream", "blocks"]), tensors], axis=1)
    return ops.join(about.set_index("name").drop(columns=ops.columns, errors="ignore"), on="name")


def _tensors(text: Any) -> dict[str, str]:
    try:
        tensors = json.loads(text).items()
        return {
            f"{way}_{ours}": ";".join(
                str(each[theirs]).removeprefix("NUMBER_TYPE_")
                for name, each in tensors
                if name.startswith(way)
            )
            for way in ("input", "output")
            for ours, theirs in (
                ("shapes", "shape"),
                ("dtypes", "data_type"),
                ("formats", "format"),
            )
        }
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return {}
