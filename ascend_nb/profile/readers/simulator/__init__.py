"""The vendor's simulator: sums for each instruction of the program, and every execution."""

import re
from pathlib import Path
from typing import Any

from ascend_nb.locale import marked
from ascend_nb.profile.readers.locate import in_order, launch_folder
from ascend_nb.profile.readers.reader import Reader, Table, commented
from ascend_nb.profile.readers.simulator import executions, logs, source_lines, sums

_CAPTURE = marked("Run msprof op simulator, and keep its dump folder or its trace.json files.")


def _run_folder(file: Path, top: Path) -> Path:
    """A renamed OPPROF folder still holds dump and simulator. Logs elsewhere are their own run."""
    root = launch_folder(file, top) or (file.parent if logs.LOG.fullmatch(file.name) else top)
    return root.parent if top in root.parents and root.name in ("dump", "simulator") else root


def _reader(files: str, **fields: Any) -> Reader:
    return Reader(
        files=re.compile(files, re.IGNORECASE),
        group=lambda found: [sorted(found, key=in_order)],
        run_folder=_run_folder,
        **fields,
    )


INSTRUCTIONS = Table(
    name="instructions",
    row=marked("execution"),
    capture=_CAPTURE,
    keys=("core",),
    is_simulated=True,
    read=executions.read,
    is_in=executions.is_in,
    meanings={
        "core": marked("The simulated core, such as core0.veccore0"),
        "pipe": marked("The pipe that ran it"),
        "name": marked("The instruction"),
        "address": marked("Its address in the program"),
        "start_cycle": marked("When it left its queue"),
        "end_cycle": marked("When it retired. Durations overlap, so add busy_cycles instead"),
        "is_wait": marked("1 for a flag or a barrier"),
        "busy_cycles": marked(
            "Cycles of work that do not overlap an earlier instruction of its pipe"
        ),
        "wait_cycles": marked("Cycles of waiting in which its pipe did no work"),
        "waits_for": marked(
            "For a wait: the pipe that released it, and that pipe's last instruction"
        ),
        "released_by": marked("For a wait: the row of the SET_FLAG that released it"),
        "lane_use": marked("For vector arithmetic: the share of the lanes that its mask enables"),
        "clock_mhz": marked("The simulated clock, where a trace.json implies it"),
        "source": marked("Its line of source, where the kernel has debug information"),
        "detail": marked("Its operands, as the simulator prints them"),
    },
    formulas=commented(
        {
            "busy [cycles] = SUM(busy_cycles)": marked("The time in which the pipes worked"),
            "waiting [cycles] = SUM(wait_cycles)": marked(
                "The time at flags and barriers in which the pipe did no work"
            ),
            "span [cycles] = MAX(end_cycle) - MIN(start_cycle)": marked(
                "From the first start to the last end"
            ),
        }
    ),
)
SOURCE_LINES = Table(
    name="source_lines",
    row=marked("source line"),
    capture=marked("Compile the kernel with -g, and run msprof op simulator."),
    keys=("source",),
    is_simulated=True,
    read=source_lines.read,
    is_in=source_lines.is_in,
    meanings={
        "cycles": marked(
            "The cycles of the line's instructions over all calls, including inlined calls"
        )
    },
)
READERS = [
    _reader(r".*instr_exe.*\.(csv|xlsx)", read_tasks=sums.read),
    _reader(rf"{logs.LOG.pattern}|trace\.json", tables=(INSTRUCTIONS,), beside=executions.beside),
    _reader(r".*code_exe.*\.csv", tables=(SOURCE_LINES,)),
]
