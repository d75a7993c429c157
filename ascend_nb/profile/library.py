"""What an editor offers for a profile: names to complete, metrics to insert, and a first sheet."""

import numpy as np

from ascend_nb.formula.api import Plan, Scope, function_completions, parse, parse_line
from ascend_nb.locale import tr
from ascend_nb.profile.metrics.layout import family_sheet
from ascend_nb.profile.names import Name
from ascend_nb.profile.recording import Recording
from ascend_nb.profile.scope import ProfileScope

_SAME = 1e-6
_MANY_TASKS, _SAMPLE = 50_000, 5_000
_STARTERS = [
    "total [ms] = SUM(duration_us) / 1000",
    "share [%] = 100 * duration_us / SUM(duration_us)",
    "loading [%] = 100 * mte2_busy_cycles / task_cyc",
]


def first_sheet(scope: ProfileScope) -> str:
    plan = Plan([], scope)
    usable = (
        line for line in _STARTERS if not any(plan.problem(n.word) for n in parse_line(line).uses)
    )
    return "\n".join(usable)


def chip_lines(scope: ProfileScope) -> list[str]:
    """The definitions that put the chosen chip's cores and clock in place of the dump's."""
    cores = ["core_num = chip.ai_cores"]
    if "aiv_core_num" in scope.built_in.known:
        cores = ["aic_core_num = chip.ai_cores", "aiv_core_num = chip.vector_cores"]
    return [*cores, "freq = chip.clock_mhz * 1e6"]


def kernel_filter(type: str | None, input_shapes: str | None) -> str | None:
    """The condition that picks one kernel's tasks, unless its text cannot be quoted."""
    tests = []
    for name, text in (("type", type), ("input_shapes", input_shapes)):
        quote = next((mark for mark in "\"'" if mark not in (text or "")), None)
        if quote is None or not (text or "").isprintable():
            return None
        tests.append(f"missing({name})" if text is None else f"{name} == {quote}{text}{quote}")
    return " and ".join(tests)


def completions(scope: ProfileScope) -> list[dict[str, str]]:
    """Every name that has values here, and every function."""
    known = scope.known
    spellings = {name.label: key for key, name in known.items()}
    spellings |= {alias: key for alias, key in scope.built_in.aliases.items() if alias not in known}
    offered = []
    for spelling, key in spellings.items():
        if scope.is_there(key):
            name = known[key]
            word = spelling if spelling.replace(".", "_").isidentifier() else f"`{spelling}`"
            meaning = ("" if spelling == name.label else f"{name.label}: ") + name.described
            offered.append({"word": word, "kind": name.kind, "unit": name.unit, "meaning": meaning})
    return offered + function_completions()


def metrics(scope: ProfileScope) -> list[dict[str, str]]:
    """The metrics: first those with a ``line`` to insert, then those with a ``problem``."""
    plan, scopes = Plan([], scope), _sample_first(scope)
    usable, unusable = [], []
    listed = {key: name for key, name in scope.known.items() if name.kind == "metric"}
    for key, name in listed.items():
        is_bare = any(prefix + key in listed for prefix in ("aic_", "aiv_"))
        about = {"word": name.label, "unit": name.unit, "meaning": name.described}
        if scope.is_there(key) and not is_bare:
            usable.append(about | {"line": _line(scopes, name)})
        elif not scope.is_there(key) and not key.startswith(("aic_", "aiv_")):
            unusable.append(about | {"problem": plan.missing_input(key)})
    layout = scope.cleaned.table.layout
    for key, line in family_sheet(layout.platform.family if layout else "DEFAULT").items():
        if key not in listed:
            about = {"word": line.name, "unit": line.unit, "meaning": tr(line.comment)}
            unusable.append(about | {"problem": plan.problem(key) or ""})
    printed = {scope.key(column.name) for column in layout.columns} if layout else set()
    usable.sort(key=lambda about: about["word"].casefold() not in printed)
    return usable + unusable


def of_table(formulas: str, scope: Scope) -> list[dict[str, str]]:
    """A named table's useful formulas, in the form of ``metrics``."""
    plan, offered = Plan([], scope), []
    for line in parse(formulas) if formulas else ():
        about = {"word": line.name, "unit": line.unit, "meaning": tr(line.comment)}
        problem = next(filter(None, (plan.problem(node.word) for node in line.uses)), None)
        text = f"{line.name}{f' [{line.unit}]' if line.unit else ''} = {line.source()}"
        offered.append(about | ({"problem": problem} if problem else {"line": text}))
    return offered


def _sample_first(scope: ProfileScope) -> list[ProfileScope]:
    """Most formulas differ from a file's rounded values, and a few tasks are enough to see that."""
    if scope.size <= _MANY_TASKS:
        return [scope]
    sample = scope.cleaned.take(slice(_SAMPLE))
    return [ProfileScope(sample, scope.chips, scope.given, Recording(sample.table)), scope]


def _line(scopes: list[ProfileScope], name: Name) -> str:
    """The metric's definition. Where that would not give the file's values, a copy of them."""
    unit, formula = f" [{name.unit}]" if name.unit else "", name.entry.formula
    copy = f"my_{name.label}{unit} = {name.label}  # " + tr("The value is read from the file.")
    if not formula:
        return copy
    if name.entry.load is None or all(
        np.allclose(each.numbers(formula), each.numbers(name.label), _SAME, 0, equal_nan=True)
        for each in scopes
    ):
        return f"{name.label}{unit} = {formula}"
    return f"{copy} " + tr("msprof computes it as {formula}", formula=formula)
