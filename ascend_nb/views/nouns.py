"""Counts of rows, by the word for a row."""

from collections.abc import Callable

from ascend_nb.locale import trn

_COUNTS: dict[str, Callable[[int], str]] = {
    "allocation": lambda n: trn("{n:,} allocation", "{n:,} allocations", n),
    "call": lambda n: trn("{n:,} call", "{n:,} calls", n),
    "collective": lambda n: trn("{n:,} collective", "{n:,} collectives", n),
    "component": lambda n: trn("{n:,} component", "{n:,} components", n),
    "core": lambda n: trn("{n:,} core", "{n:,} cores", n),
    "execution": lambda n: trn("{n:,} execution", "{n:,} executions", n),
    "gap": lambda n: trn("{n:,} gap", "{n:,} gaps", n),
    "group": lambda n: trn("{n:,} group", "{n:,} groups", n),
    "holder": lambda n: trn("{n:,} holder", "{n:,} holders", n),
    "kernel": lambda n: trn("{n:,} kernel", "{n:,} kernels", n),
    "link": lambda n: trn("{n:,} link", "{n:,} links", n),
    "module": lambda n: trn("{n:,} module", "{n:,} modules", n),
    "op type": lambda n: trn("{n:,} op type", "{n:,} op types", n),
    "row": lambda n: trn("{n:,} row", "{n:,} rows", n),
    "sample": lambda n: trn("{n:,} sample", "{n:,} samples", n),
    "source line": lambda n: trn("{n:,} source line", "{n:,} source lines", n),
    "step": lambda n: trn("{n:,} step", "{n:,} steps", n),
    "task": lambda n: trn("{n:,} task", "{n:,} tasks", n),
}


def count_of(n: int, noun: str) -> str:
    """A label such as "2,000 tasks". A noun that is not listed here counts as rows."""
    return _COUNTS.get(noun, _COUNTS["row"])(n)
