"""``stragglers`` on generated jobs of 128 and 1,024 ranks, of which one is late."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Context, Usage, interleaved, mebibytes, ratio, seconds, statement
from tests.analysis import jobs

FEW, MANY, COLLECTIVES, LATE = 128, 1_024, 200, 77


def _measured(job: Path) -> Usage:
    code = (
        f"table = anb.load_many({str(job)!r}).stragglers()\n"
        f"assert table['rank'][table['verdict'] == 'late'].tolist() == [{LATE}]"
    )
    return statement("import ascend_nb as anb\nanb.load_many", code)


def run(context: Context) -> Iterator[str]:
    write: Any = partial(jobs.write_job, rounds=COLLECTIVES, idle={LATE: 300})
    runs = (partial(_measured, write(context.scratch / f"job{n}", n)) for n in (FEW, MANY))
    few, many = interleaved(min(context.rounds, 3), *runs)
    yield f"Serially. Each rank has {COLLECTIVES} collectives, and the late rank must be found."
    label = f"{MANY:,} ranks over {FEW}"
    yield ratio(f"{label}, time", seconds(many), seconds(few), at_most=10)
    yield ratio(f"{label}, peak", mebibytes(many), mebibytes(few), "MiB")
