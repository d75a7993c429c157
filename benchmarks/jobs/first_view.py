"""An op_summary CSV to the profile explorer's first view, beside ``pandas.read_csv``."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.harness import Context, Usage, interleaved, ratio, seconds, statement

_ROWS = 1_000_000


def _ours(file: Path) -> Usage:
    """The live view and the saved one, as a notebook makes them when it shows the explorer."""
    code = f"""
explorer = ProfileExplorer({str(file)!r})
saved = explorer._repr_mimebundle_()["text/html"]
assert explorer.error is None and "Hotspots" in saved
print(explorer.profile.evaluate("n = COUNT()").frame["n"].item())
"""
    return statement("from ascend_nb.widgets import ProfileExplorer", code)


def _pandas(file: Path) -> Usage:
    return statement("from pandas import read_csv", f"print(len(read_csv({str(file)!r})))")


def run(context: Context) -> Iterator[str]:
    file = inputs.export(context.scratch, _ROWS)
    ours, plain = interleaved(context.rounds, partial(_ours, file), partial(_pandas, file))
    assert {float(side[0].output.split()[0]) for side in (ours, plain)} == {_ROWS}, "rows are lost"
    label = f"First view of {_ROWS:,} rows over pandas, time"
    yield ratio(label, seconds(ours), seconds(plain), at_most=2.5)
