"""From a real profile's path to its steps and its gaps by cause, as a whole process.

The peer is ``msprof-analyze cluster -m free_analysis``, which explains the ten longest gaps.
"""

import io
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Context, Usage, interleaved, mebibytes, ratio, seconds
from benchmarks.jobs.findings import compiled, copy_of

_OURS = """
import sys, ascend_nb as anb
profile = anb.load(sys.argv[1])
print(profile.steps().to_csv(), file=sys.stderr)
by_cause = profile.evaluate("SUM(duration_us)", by="cause", table="gaps")
print(by_cause.frame.to_csv(), file=sys.stderr)
print(profile.tables["gaps"].nlargest(10, "duration_us").to_csv())
"""


def _peer(scratch: Path, command: Path, job: Path) -> Usage:
    shutil.rmtree(output := scratch / "free_time", ignore_errors=True)
    options = "-d", job, "-o", output, "--export_type", "text"
    return compiled(scratch, command, "cluster", "-m", "free_analysis", *options)


def _check_agreement(scratch: Path, theirs: Usage, ours: Usage) -> None:
    # The peer also ends well when it has read nothing.
    if not (table := next((scratch / "free_time").rglob("free_analysis.csv"), None)):
        raise SystemExit(f"The peer found no gaps:\n{theirs.output[-2000:]}")
    expected, found = pd.read_csv(table)["Duration(us)"], pd.read_csv(io.StringIO(ours.output))
    if not np.allclose(found["duration_us"], expected, rtol=0, atol=1):
        raise SystemExit(f"The longest gaps differ:\n{expected}\n{found['duration_us']}")
    if (found["cause"] == "unknown").all():
        raise SystemExit("No gap has a cause.")


def run(context: Context) -> Iterator[str]:
    if context.advisor is None or context.profile is None:
        yield "Not run. Give --advisor and --profile."
        return
    if not any(context.profile.rglob("ascend_pytorch_profiler*.db")):
        yield "Not run. The peer reads only databases, so give a --profile that has one."
        return
    copy = copy_of(context.profile, context.scratch / "gaps")
    jobs = (
        partial(_peer, context.scratch, context.advisor, copy.parent),
        partial(compiled, context.scratch, sys.executable, "-c", _OURS, copy),
    )
    _check_agreement(context.scratch, *(job() for job in jobs))  # which also compiles
    bare = partial(compiled, context.scratch, sys.executable, "-c", "import pandas")
    theirs, ours, floor = interleaved(context.rounds, *jobs, bare)
    yield "The ten longest gaps agree within 1 µs."
    yield ratio("free_analysis's time over ours", seconds(theirs), seconds(ours), at_least=5)
    yield ratio("Its time over Python's that only imports pandas", seconds(theirs), seconds(floor))
    yield ratio("Its peak memory over ours", mebibytes(theirs), mebibytes(ours), "MiB")
