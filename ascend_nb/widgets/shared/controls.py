"""Making and setting ipywidgets' controls."""

from collections.abc import Sequence
from typing import Any

import ipywidgets


def box(css_class: str, *children: Any) -> Any:
    return ipywidgets.Box(children).add_class(css_class)


def reveal(control: Any, is_shown: object) -> None:
    control.layout.display = None if is_shown else "none"


def offer(control: Any, options: Sequence[tuple[str, Any]], chosen: object) -> None:
    """Give a list its options and its choice, in one message to the browser."""
    values = [value for _, value in options]
    with control.hold_sync():
        if list(control.options) != list(options):
            control.options = options
        # A change of the value to None blanks the list, even where None is an option.
        control.value = chosen if chosen in values else None
        control.index = values.index(chosen) if chosen in values else None
