"""An op_summary CSV to ``tasks``: beside ``pandas.read_csv``, and as it grows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.harness import Context, Usage, interleaved, mebibytes, ratio, seconds, statement


def _ours(file: Path) -> Usage:
    code = f"print(load({str(file)!r}).tasks['duration_us'].sum().round())"
    return statement("from ascend_nb import load", code)


def _pandas(file: Path) -> Usage:
    code = f"print(read_csv({str(file)!r})['Task Duration(us)'].sum().round())"
    return statement("from pandas import read_csv", code)


def run(context: Context) -> Iterator[str]:
    small, large = (inputs.export(context.scratch, tasks) for tasks in (100_000, 1_000_000))
    distinct = inputs.export(context.scratch, 100_000, 100_000)
    jobs = [partial(_ours, file) for file in (small, large, distinct)]
    jobs += [partial(_pandas, file) for file in (large, distinct)]
    few, many, worst, plain, plain_worst = interleaved(context.rounds, *jobs)
    for ours, theirs in ((many, plain), (worst, plain_worst)):
        assert ours[0].output.split()[0] == theirs[0].output.split()[0], "the totals differ"
    yield ratio("1,000,000 rows over pandas, time", seconds(many), seconds(plain), at_most=2)
    yield ratio("The same, peak memory", mebibytes(many), mebibytes(plain), "MiB", at_most=1)
    yield ratio("1,000,000 rows over 100,000, time", seconds(many), seconds(few), at_most=12)
    yield ratio("The same, peak memory", mebibytes(many), mebibytes(few), "MiB", at_most=12)
    label = "100,000 distinct rows over pandas, time"
    yield ratio(label, seconds(worst), seconds(plain_worst), at_most=2.5)
