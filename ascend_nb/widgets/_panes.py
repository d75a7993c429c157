"""The explorers' parts that run in the browser."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from ascend_nb.widgets._base import static


class _Pane(anywidget.AnyWidget):
    def __init__(
        self, on_message: Callable[[dict[str, Any], list[Any]], None] | None = None, **traits: Any
    ) -> None:
        super().__init__(**traits)
        if on_message:
            self.on_msg(lambda _, message, buffers: on_message(message, buffers))

    def download(self, request: dict[str, Any], name: str, data: bytes) -> None:
        """Hand a file to the one view that asked for it."""
        self.send({"action": "download", "view": request.get("view"), "name": name}, [data])


class SheetPane(_Pane):
    """The text box, with its completions, its error and the library of metrics."""

    _esm = static("dom.js", "tokens.js", "library.js", "sheet.js")
    _css = static("base.css", "sheet.css", "results.css")
    text = traitlets.Unicode().tag(sync=True)
    fault = traitlets.Any(None).tag(sync=True)
    names = traitlets.Any([]).tag(sync=True)
    metrics = traitlets.Any([]).tag(sync=True)


class ViewPane(_Pane):
    """HTML from the kernel, whose buttons, tabs, links, lists and forms report back."""

    _esm = static("dom.js", "views.js")
    html = traitlets.Unicode().tag(sync=True)


class FilesPane(_Pane):
    """Saving, loading, uploading and copying."""

    _esm = static("dom.js", "files.js")
    python = traitlets.Unicode().tag(sync=True)
    takes_dumps = traitlets.Bool().tag(sync=True)
