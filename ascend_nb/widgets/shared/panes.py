"""The parts of explorers that run in the browser."""

import io
import json
import uuid
from collections.abc import Callable
from functools import cache
from typing import Any

import anywidget
import traitlets

from ascend_nb.locale import catalogue, language
from ascend_nb.views.api import html_language, static

DOM = "widgets/shared/dom.js"
"""The helpers that go in front of each pane's own script."""
Message = dict[str, Any]


@cache
def _translations(script: str, language: str) -> list[tuple[str, str]]:
    """The messages that a script uses, each with its translation."""
    if language == "en":
        return []
    from babel.messages.extract import extract

    calls: Any = {"tr": (1,), "trn": (1, 2), "trc": ((1, "c"), 2), "marked": (1,)}
    file, texts, found = io.BytesIO(script.encode()), catalogue(language), {}
    options = {"parse_template_string": True}
    for _, message, _, context in extract("javascript", file, calls, options=options):
        if not isinstance(message, str):
            found[message[1]] = texts.ngettext(message[0], message[1], 2)
        elif context:
            found[f"{context}|{message}"] = texts.pgettext(context, message)
        else:
            found[message] = texts.gettext(message)
    return list(found.items())


class Pane(anywidget.AnyWidget):
    """A subclass's ``_esm`` is a script that ends in ``export default { render }``.

    It can call ``tr``, ``trn``, ``trc`` and ``marked``, in the language that the pane was made in.
    """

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
        table = json.dumps(_translations(self._esm, language()), ensure_ascii=False)
        helpers = static("widgets/shared/language.js")
        constants = f'const TRANSLATIONS = new Map({table}), LANGUAGE = "{html_language()}";'
        script = f"{constants}\n{helpers}\n{self._esm}"
        super().__init__(model_id=own_id, _pane_id=own_id, _esm=script, **traits)
        if on_message:
            self.on_msg(on_message)

    def download(self, request: Message, name: str, data: bytes) -> None:
        """Hand a file to the one view that asked for it."""
        self.send({"action": "download", "view": request.get("view"), "name": name}, [data])


class ViewPane(Pane):
    """HTML from the kernel, whose buttons, tabs, links, lists and forms report back."""

    _esm = static(DOM, "widgets/shared/view.js")
    html = traitlets.Unicode().tag(sync=True)
