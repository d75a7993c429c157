"""What all explorers share: their look, their static form, and the trait for a chip."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import ipywidgets
import traitlets
from IPython.display import HTML

from ascend_nb._html import NO_MATHS
from ascend_nb.chips import Chip
from ascend_nb.chips.api import resolve
from ascend_nb.chips.api import bytes_text
from ascend_nb.plot._templates import environment
from ascend_nb.widgets._lifetime import close_all, close_when_replaced
from ascend_nb.widgets._numbers import digits, percent

_HERE = Path(__file__).parent
_TEMPLATES = environment(_HERE / "templates")
_TEMPLATES.filters.update(digits=digits, percent=percent, bytes=bytes_text)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


@cache
def static(*names: str) -> str:
    return "\n".join((_HERE / "static" / name).read_text(encoding="utf-8") for name in names)


class ChipName(traitlets.TraitType[str | None, str | Chip | None]):
    """An exact SoC name or None. Any spelling that ``chips.get`` takes becomes the exact name."""

    allow_none = True
    default_value = None

    def validate(self, obj: Any, value: Any) -> str:
        if isinstance(value, Chip):
            obj._own_chips[value.name] = value
        return value.name if isinstance(value, Chip) else str(obj._chip_named(value).name)

    def set(self, obj: Any, value: Any) -> None:
        before = self.get(obj)
        super().set(obj, value)
        if isinstance(value, Chip) and value.name == before:  # other figures under the same name
            obj._notify_trait(self.name, before, before)


class Explorer(ipywidgets.VBox):
    """The base of the explorers."""

    _styles: tuple[str, ...] = ("base.css", "results.css", "chips.css")
    _busy = False

    def __init__(self) -> None:
        self._own_chips: dict[str, Chip] = {}
        super().__init__()
        self.add_class("anb")
        close_when_replaced(self)

    def close(self) -> None:
        """Free the widget and all of its parts. Running its cell again does this too."""
        close_all(self)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Controls that the widget sets itself do not count as the user's changes."""
        before, self._busy = self._busy, True
        try:
            yield
        finally:
            self._busy = before

    def _stylesheet(self) -> Any:
        return ipywidgets.HTML(f"<style>{static(*self._styles)}</style>").add_class("anb-style")

    @property
    def _chip(self) -> Chip | None:
        """What the ``chip`` trait names, in an explorer that has one."""
        return None if self.chip is None else self._chip_named(self.chip)

    def _chip_named(self, name: Any) -> Chip:
        """A chip that the user made or changed, or else the catalogue's."""
        return self._own_chips.get(str(name)) or resolve(name)

    def _static_html(self) -> str:
        raise NotImplementedError

    def snapshot(self) -> HTML:
        """The current view as plain HTML, which stays in a saved notebook and needs no kernel."""
        style = static(*self._styles)
        classes = f"anb anb-static {NO_MATHS}"
        return HTML(f'<div class="{classes}"><style>{style}</style>{self._static_html()}</div>')

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), "text/html": self.snapshot().data}
