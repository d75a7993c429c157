"""The view that a saved notebook keeps.

JupyterLab prefers a widget to the HTML in the same output, even a widget with no kernel. So the
HTML is an output of its own, after the widget's, and style rules show one of the two.
"""

from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display
from markupsafe import Markup

from ascend_nb.views.api import templates
from ascend_nb.widgets.shared.keeper import Keeper
from ascend_nb.widgets.shared.lifetime import parts

render = templates(__package__)
_display: Callable[..., Any] = display


class SavedView:
    def __init__(self, explorer: Any, keeper: Keeper, html: Callable[[], str]) -> None:
        self._explorer, self._keeper, self._html = explorer, keeper, html
        self._id = keeper.explorer
        self._published = ""

    @property
    def hiding_rule(self) -> str:
        """For the live widget's style sheet."""
        saved = f".anb-saved-{self._id}"
        return f"{saved}, .jp-OutputArea-child:has({saved}) {{ display: none !important; }}"

    def display(self, live: dict[str, Any]) -> None:
        # Where no widget can be shown, empty HTML keeps the widget's repr off the page.
        _display({**live, "text/html": "<span></span>"}, raw=True)
        self._publish(update=False)
        if not self._keeper.is_displayed and (shell := get_ipython()):
            shell.events.register("post_run_cell", self._after_a_cell)
        self._keeper.is_displayed = True

    def refresh(self, versions: list[str]) -> None:
        """``versions`` are those of the outputs that the browser can replace by itself."""
        if not versions:
            self._update()
        elif set(versions) != {self._version}:
            self._keeper.send({"output": {"output_type": "display_data", **self._output()}})

    def _after_a_cell(self, _: object) -> None:
        """Code changes explorers too, and a notebook may be run with no browser."""
        if self._keeper.comm:
            self._update()
        elif shell := get_ipython():
            shell.events.unregister("post_run_cell", self._after_a_cell)

    @property
    def _version(self) -> str:
        keepers = (part for part in parts(self._explorer) if isinstance(part, Keeper))
        return ".".join(str(keeper.revision) for keeper in keepers)

    def _update(self) -> None:
        if self._published != self._version:
            self._publish(update=True)

    def _publish(self, *, update: bool) -> None:
        data, metadata = self._output().values()
        _display(data, metadata=metadata, raw=True, display_id=self._id, update=update)

    def _output(self) -> dict[str, Any]:
        html = render("saved_view", explorer=self._id, view=Markup(self._html()))
        self._published = self._version
        return {
            "data": {"text/html": str(html), "text/plain": ""},
            "metadata": {"ascend_nb": {"explorer": self._id, "version": self._published}},
        }
