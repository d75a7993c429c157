"""Two dumps of 22,000 entries to the origin and a table as CSV, beside ``msprobe compare``."""

import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd

from ascend_nb.samples.overflow import Model
from ascend_nb.samples.precision_writer import Recorder
from benchmarks.harness import Context, Usage, interleaved, mebibytes, process, ratio, seconds

ENTRIES = 22_000
_CASE = Path(__file__).resolve().parents[3] / "shared/precision/reference/cases/stat_mix_scale"
_OURS = """
import sys
sys.dont_write_bytecode = False
import ascend_nb as anb
comparison = anb.precision.compare(sys.argv[1], sys.argv[2])
print(comparison.origin.name)
"""
_TABLE = "comparison.msprobe_table()"
_TABLE_AS_CSV = f"{_TABLE}.to_csv(sys.argv[3], index=False)"
_EXPORT = "comparison.export(sys.argv[3])"


def _step(scratch: Path, side: str) -> dict:
    """A step that msprobe recorded, if the reference folder is there, or else a synthetic one."""
    folder = _CASE / side / "step0" / "rank0"
    if not _CASE.is_dir():
        recorder = Recorder(folder := scratch / f"precision-step-{side}")
        Model(recorder, "float32", {"blocks.1.fc2": 2} if side == "target" else {}).run(seed=0)
        recorder.save()
    return json.loads((folder / "dump.json").read_text(encoding="utf-8"))


def _repeated(scratch: Path, side: str, step: dict, entries: int) -> Path:
    """The step over and over, with 1000 more on each call number every time."""
    data = {}
    for turn in range(-(-entries // len(step["data"]))):
        for name, entry in step["data"].items():
            start, number, end = re.fullmatch(r"(.*\.)(\d+)(\.\w+ward|)", name).groups()
            data[f"{start}{int(number) + 1000 * turn}{end}"] = entry
    file = scratch / f"precision-{entries}-{side}" / "dump.json"
    file.parent.mkdir()
    file.write_text(json.dumps(step | {"data": data}, indent=1), encoding="utf-8")
    return file


def _ours(cache: Path, last_line: str, *paths: Path) -> Usage:
    """The paths are the target, the bench, and perhaps a CSV file to write.

    pip compiles what it installs, the peer included. ``cache`` does that for a checkout.
    """
    return process(sys.executable, "-X", f"pycache_prefix={cache}", "-c", _OURS + last_line, *paths)


def run(context: Context) -> Iterator[str]:
    steps = {side: _step(context.scratch, side) for side in ("target", "bench")}
    small, (target, bench) = (
        [_repeated(context.scratch, side, step, entries) for side, step in steps.items()]
        for entries in (ENTRIES // 10, ENTRIES)
    )
    outputs = (context.scratch / f"msprobe-{number}" for number in count())
    table, export = target.with_name("table.csv"), target.with_name("export.csv")
    timed = partial(_ours, context.scratch / "bytecode")
    timed(f"{_TABLE_AS_CSV}; {_EXPORT}", *small, table)
    jobs = [
        partial(timed, _TABLE, *small),
        partial(timed, _TABLE, target, bench),
        partial(timed, _TABLE_AS_CSV, target, bench, table),
        partial(timed, _EXPORT, target, bench, export),
    ]
    if context.msprobe:
        command = (context.msprobe, "compare", "-tp", target, "-gp", bench, "-o")
        jobs.append(lambda: process(*command, next(outputs)))
    few, ours, writing, exporting, *peer = interleaved(context.rounds, *jobs)
    yield f"The repeated step is {'recorded by msprobe' if _CASE.is_dir() else 'synthetic'}."
    yield ratio("22,000 entries over 2,200, time", seconds(ours), seconds(few), at_most=12)
    if not peer:
        yield "Not run beside msprobe: give --msprobe."
        return
    files = (table, *context.scratch.glob("msprobe-0/*.csv"))
    mine, theirs = (pd.read_csv(file, usecols=["NPU Name", "Result"]) for file in files)
    assert mine.equals(theirs), "the rows or the verdicts differ"
    assert len(pd.read_csv(export, usecols=["verdict"])) == len(theirs), "the exported rows differ"
    for label, runs, least in (
        ("origin and table", ours, 10),
        ("with msprobe's table written as CSV by pandas", writing, 15),
        ("with our own table written as CSV by export", exporting, 15),
    ):
        yield ratio(f"msprobe over ours, {label}", seconds(peer[0]), seconds(runs), at_least=least)
    yield ratio(
        "Ours over msprobe, peak memory", mebibytes(writing), mebibytes(peer[0]), "MiB", at_most=1
    )
