"""Closing widgets. ipywidgets keeps each one, in the kernel and in the page, until it is closed."""

import gc
import re
from collections import deque
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import ipywidgets
from IPython.core.getipython import get_ipython

_HISTORY = re.compile(r"_{1,3}|_\d+")
_MOST_SEARCHED = 200_000


def _with_items(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield value
        if type(value) in (list, tuple, dict):
            yield from value.values() if isinstance(value, dict) else value


def parts(widget: Any) -> list[Any]:
    """A widget and all that it holds: children, layouts, styles, and those not on show."""
    found = {id(widget): widget}
    waiting = [widget]
    while waiting:
        own = vars(waiting.pop())
        for value in _with_items([*own.values(), *own.get("_trait_values", {}).values()]):
            if isinstance(value, ipywidgets.Widget) and id(value) not in found:
                found[id(value)] = value
                waiting.append(value)
    return list(found.values())


def close_all(widget: Any) -> None:
    for part in parts(widget):
        ipywidgets.Widget.close(part)


def close_when_replaced(widget: Any) -> None:
    """Close a widget once the cell that made it has run again, unless a variable still holds it."""
    shell: Any = get_ipython()
    made_in: list[str] = []

    def after_a_cell(result: Any) -> None:
        cell = result and result.info.cell_id
        if made_in and cell != made_in[0]:
            return
        if cell and (not made_in or _is_held(widget, shell)):
            made_in[:] = [cell]
            return
        shell.events.unregister("post_run_cell", after_a_cell)
        if cell:
            widget.close()

    if shell:
        shell.events.register("post_run_cell", after_a_cell)


def _is_held(widget: Any, shell: Any) -> bool:
    """Whether a variable leads to it. IPython's own record of past outputs does not count."""
    variables = shell.user_ns
    waiting = deque(value for name, value in variables.items() if not _HISTORY.fullmatch(name))
    seen = {id(shell), id(variables), id(variables.get("Out"))}
    while waiting and len(seen) < _MOST_SEARCHED:
        if id(value := waiting.popleft()) in seen:
            continue
        seen.add(id(value))
        if issubclass(type(value), ipywidgets.Widget):
            if any(part is widget for part in parts(value)):
                return True
        elif not _is_code(value):
            waiting.extend(filter(gc.is_tracked, gc.get_referents(value)))
    return False


def _is_code(value: Any) -> bool:
    """Code leads to everything in the kernel. A class made in the notebook may hold widgets."""
    if issubclass(type(value), type):
        return bool(value.__module__ != "__main__")
    return type(value) in (ModuleType, FunctionType, MethodType, BuiltinFunctionType, FrameType)
