"""The control for one key of a dump's config.json."""

import json
import re
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets

from ascend_nb.locale import tr
from ascend_nb.precision.api import Key, shown
from ascend_nb.widgets.shared.controls import box

_LISTS = ("texts", "ranges", "choices")


class Field:
    """None stands for a key that is absent. A wrong value is passed on, for the check to name."""

    def __init__(self, path: tuple[str, ...], key: Key, on_edit: Callable[[Any], None]) -> None:
        name, self.draft_name = path[-1], ".".join(path)
        self.key, self._on_edit, self._is_showing = key, on_edit, False
        self._is_menu = key["kind"] in ("choice", "flag") and "or_list_of" not in key
        default = self._text(key.get("default"))
        words = ", ".join(key.get("values", []) + key.get("or_list_of", []))
        about = tr(key["about"])
        if words and not self._is_menu:
            about = tr("{about}. Choose from: {values}", about=about, values=words)
        if self._is_menu:
            values = key.get("values", [True, False])
            unset = tr("default ({value})", value=default) if default else tr("not set")
            self._menu: list[Any] = [(unset, "")]
            self._menu += [(self._text(value), json.dumps(value)) for value in values]
            self.control = ipywidgets.Dropdown(description=name, options=self._menu)
        else:
            self.control = ipywidgets.Text(description=name, placeholder=default)
            self.control.add_class(f"anb-typed-{self.draft_name}")
        self.control.observe(self._take, "value")
        self.widget = box(
            "anb-field",
            self.control,
            ipywidgets.HTML(f'<span class="anb-small">{escape(about)}</span>'),
        )

    def show(self, value: Any) -> None:
        """What the user typed is left alone while it means the same."""
        if json.dumps(self._value()) == json.dumps(value):
            return
        self._is_showing = True
        try:
            if self._is_menu:
                code = "" if value is None else json.dumps(value)
                is_listed = any(code == each for _, each in self._menu)
                self.control.options = self._menu + [(shown(value), code)] * (not is_listed)
                self.control.index = [each for _, each in self.control.options].index(code)
            else:
                self.control.value = self._text(value)
        finally:
            self._is_showing = False

    def _take(self, _: object) -> None:
        if not self._is_showing:
            self._on_edit(self._value())

    def _text(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, list) and self.key["kind"] in _LISTS:
            plain = ", ".join(map(str, value))
            if self._parsed(plain) == (value or None):
                return plain
        return json.dumps(value, ensure_ascii=False)

    def _value(self) -> Any:
        text = self.control.value
        return json.loads(text or "null") if self._is_menu else self._parsed(text.strip())

    def _parsed(self, text: str) -> Any:
        kind = self.key["kind"]
        if (
            not text
            or kind in ("text", "path")
            or text in (self.key["values"] if kind == "choice" else ())
        ):
            return text or None
        if kind in (*_LISTS, "choice") and not text.startswith("["):
            items = [item for part in re.split("[,\uff0c]", text) if (item := part.strip())]
            return [
                int(i) if kind == "ranges" and re.fullmatch(r"\d{1,18}", i) else i for i in items
            ]
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text
