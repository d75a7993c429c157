"""An op_summary as a workbook, written and read, beside pandas with openpyxl."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from benchmarks.harness import Context, Usage, interleaved, ratio, seconds, statement

ROWS = 10_000


def _write(table: Path, file: Path, *, ours: bool) -> Usage:
    setup = f"import pandas, pathlib\ntable = pandas.read_csv({str(table)!r})"
    if not ours:
        return statement(setup, f"table.to_excel({str(file)!r}, index=False, engine='openpyxl')")
    setup += "\nfrom ascend_nb.common.spreadsheet import write_table"
    return statement(setup, f"write_table(table, pathlib.Path({str(file)!r}), sheet='tasks')")


def _read(file: Path, *, ours: bool) -> Usage:
    if ours:
        code = f"load({str(file)!r}).tasks['duration_us']"
    else:
        code = f"read_excel({str(file)!r}, engine='openpyxl')['Task Duration(us)']"
    setup = "from ascend_nb import load" if ours else "from pandas import read_excel"
    return statement(setup, f"print({code}.sum().round())")


def run(context: Context) -> Iterator[str]:
    rounds, table = min(context.rounds, 3), inputs.export(context.scratch, ROWS)
    own, peer = (context.scratch / f"{name}.xlsx" for name in ("ours", "pandas"))
    writing = partial(_write, table, own, ours=True), partial(_write, table, peer, ours=False)
    ours, theirs = interleaved(rounds, *writing)
    written = (pd.read_excel(file, engine="openpyxl") for file in (own, peer))
    pd.testing.assert_frame_equal(
        *written, check_dtype=False, rtol=1e-15
    )  # pandas writes 16 digits
    yield f"{ROWS:,} rows of an op_summary. Each time is of the first call in a fresh process."
    yield ratio("Writing, pandas over ours", seconds(theirs), seconds(ours), at_least=5)
    ours, theirs = interleaved(rounds, *(partial(_read, peer, ours=side) for side in (True, False)))
    assert ours[0].output.split()[0] == theirs[0].output.split()[0], "the totals differ"
    yield ratio("Reading, pandas over ours", seconds(theirs), seconds(ours), at_least=5)
