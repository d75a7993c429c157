"""The parts of explorers that run in the browser."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from ascend_nb.views.api import static

DOM = "widgets/shared/dom.js"
"""The helpers that go in front of each pane's own script."""
Message = dict[str, Any]


class Pane(anywidget.AnyWidget):
    def __init__(
        self, on_message: Callable[["Pane", Message, list[Any]], None] | None = None, **traits: Any
    ) -> None:
        super().__init__(**traits)
        if on_message:
            self.on_msg(on_message)

    def download(self, request: Message, name: str, data: bytes) -> None:
        """Hand a file to the one view that asked for it."""
        self.send({"action": "download", "view": request.get("view"), "name": name}, [data])


class ViewPane(Pane):
    """HTML from the kernel, whose buttons, tabs, links, lists and forms report back."""

    _esm = static(DOM, "widgets/shared/view.js")
    html = traitlets.Unicode().tag(sync=True)
