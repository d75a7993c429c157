"""What every editor of formulas offers to complete."""

from ascend_nb.formula.aggregates import AGGREGATES, Aggregate
from ascend_nb.formula.functions import FUNCTIONS, Function


def function_completions() -> list[dict[str, str]]:
    known: list[Aggregate | Function] = [*AGGREGATES.values(), *FUNCTIONS.values()]
    return [
        {
            "word": function.usage.partition("(")[0],
            "kind": "function",
            "unit": "",
            "meaning": f"{function.usage}: {function.meaning}",
        }
        for function in known
        if function.usage
    ]
