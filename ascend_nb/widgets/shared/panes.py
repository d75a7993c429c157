"""The parts of explorers that run in the browser."""

import uuid
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from ascend_nb.views.api import static

DOM = "widgets/shared/dom.js"
"""The helpers that go in front of each pane's own script."""
Message = dict[str, Any]


class Pane(anywidget.AnyWidget):
    """A subclass's ``_esm`` is a script that ends in ``export default { render }``."""

    _pane_id = traitlets.Unicode().tag(sync=True)

    def __init_subclass__(cls, **options: Any) -> None:
        if isinstance(script := vars(cls).get("_esm"), str):  # anywidget subclasses it for a trait
            own = "return".join(script.rsplit("export default", 1))
            cls._esm = f"const own = (() => {{\n{own}\n}})();\n{static('widgets/shared/pane.js')}"
        super().__init_subclass__(**options)

    def __init__(
        self, on_message: Callable[["Pane", Message, list[Any]], None] | None = None, **traits: Any
    ) -> None:
        own_id = uuid.uuid4().hex
        super().__init__(model_id=own_id, _pane_id=own_id, **traits)
        if on_message:
            self.on_msg(on_message)

    def download(self, request: Message, name: str, data: bytes) -> None:
        """Hand a file to the one view that asked for it."""
        self.send({"action": "download", "view": request.get("view"), "name": name}, [data])


class ViewPane(Pane):
    """HTML from the kernel, whose buttons, tabs, links, lists and forms report back."""

    _esm = static(DOM, "widgets/shared/view.js")
    html = traitlets.Unicode().tag(sync=True)
