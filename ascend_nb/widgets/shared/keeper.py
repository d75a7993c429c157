"""The part of each explorer that keeps the user's work safe."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import traitlets
from IPython.core.getipython import get_ipython

from ascend_nb.locale import tr
from ascend_nb.views.api import static
from ascend_nb.widgets.shared.panes import DOM, Pane

Boxes = Mapping[str, tuple[Any, str]]
"""Text boxes by ``marked`` label, the main one first. Each is a widget and its synced trait."""
_made: Counter[tuple[object, str]] = Counter()


class Keeper(Pane):
    """Says when the kernel is gone, keeps drafts, and asks for the saved view after changes.

    ``explorer`` is its explorer's model id. A draft is the text of ``boxes`` with ``context``,
    and is stored under ``place``. ``html`` is the offer to undo, and ``progress`` tells of a long
    update.
    """

    _esm = static(
        DOM, *(f"widgets/shared/{name}.js" for name in ("typed", "saved_view", "drafts", "keeper"))
    )
    explorer = traitlets.Unicode().tag(sync=True)
    is_displayed = traitlets.Bool().tag(sync=True)
    revision = traitlets.Int().tag(sync=True)
    place = traitlets.Unicode().tag(sync=True)
    boxes = traitlets.Dict().tag(sync=True)
    context = traitlets.Dict().tag(sync=True)
    html = traitlets.Unicode().tag(sync=True)
    progress = traitlets.Unicode().tag(sync=True)


def references(boxes: Boxes) -> dict[str, Any]:
    """The boxes as ``textBoxes`` in typed.js takes them."""
    return {name: [widget.model_id, trait, tr(name)] for name, (widget, trait) in boxes.items()}


def next_place(kind: str) -> str:
    """A name for a new explorer, which is the same whenever its cell runs."""
    request = getattr(get_ipython(), "parent_header", None) or {}
    run = request.get("header", {}).get("msg_id"), kind
    _made[run] += 1
    return f"{request.get('metadata', {}).get('cellId', '')} {kind} {_made[run]}"
