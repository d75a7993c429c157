"""MindSpore's table of ops, which gives mean times but no counters."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import marked, tr, trn
from ascend_nb.profile.readers.export import small
from ascend_nb.profile.readers.reader import Reader
from ascend_nb.profile.table import TaskTable

_OP_NAMES = {"fullopname", "fullkernelname", "fullkerneltime"}
_OP = dict.fromkeys(_OP_NAMES, "name") | dict.fromkeys(("optype", "kerneltype"), "type")
_TIMES = {"executiontime": "duration_us", "executionfrequency": "execution_frequency"}
_GRAPH = _OP | {"taskid": "task", "streamid": "stream", "blockdim": "blocks", "opinfo": "tensors"}

_TIMES_FORM = small.Form(
    lambda row: "executiontime" in row and bool(row & _OP_NAMES),
    texts=set(_OP),
    what=marked("It is not MindSpore's table, with 'full_op_name' and 'execution_time'."),
)
_FRAMEWORK = small.Form(
    lambda row: "opinfo" in row and bool(row & _OP_NAMES),
    texts={*_OP, "opinfo", "opname", "kernelname", "subgraph"},
    what=marked("It is not MindSpore's table of ops, with 'op_info'."),
)


def read(files: list[Path]) -> TaskTable:
    (file,) = files
    notes = [
        tr(
            "MindSpore states no unit, so its times are read as milliseconds. A row is one op of "
            "the graph, with its mean time. There are no start times."
        )
    ]
    ops = small.renamed(small.read(file, _TIMES_FORM, notes), _OP | _TIMES)
    ops = small.timed(ops, "duration_us", file, notes)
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
    what = trn(
        "Read {n:,} task from MindSpore's {files}.",
        "Read {n:,} tasks from MindSpore's {files}.",
        len(ops),
        files=listing(f.name for f in files),
    )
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


READER = Reader(
    files=re.compile(r"aicore_intermediate_\d+_detail.*\.(csv|xlsx)", re.IGNORECASE),
    read_tasks=read,
)
