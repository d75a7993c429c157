"""``%load_ext ascend_nb`` beside ``import pandas``, each in a fresh IPython shell."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Context, interleaved, ratio, seconds, statement

_SHELL = "from IPython import InteractiveShell\nshell = InteractiveShell.instance()"


def run(context: Context) -> Iterator[str]:
    cells = ("shell.run_line_magic('load_ext', 'ascend_nb')", "import pandas")
    jobs = (partial(statement, _SHELL, cell) for cell in cells)
    ours, theirs = map(seconds, interleaved(context.rounds, *jobs))
    yield ratio("%load_ext over import pandas", ours, theirs, at_most=0.1)
