"""What every editor of formulas offers to complete."""

from ascend_nb.formula.aggregates import AGGREGATES, Aggregate
from ascend_nb.formula.functions import FUNCTIONS, Function
from ascend_nb.locale import tr


def function_completions() -> list[dict[str, str]]:
    known: list[Aggregate | Function] = [*AGGREGATES.values(), *FUNCTIONS.values()]
    return [
        {
            "word": function.usage.partition("(")[0],
            "kind": "function",
            "unit": "",
            "meaning": f"{function.usage}: {tr(function.meaning)}",
        }
        for function in known
        if function.usage
    ]
