"""Where the user is in one explorer's views, or in a page that cannot change."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from markupsafe import Markup

from ascend_nb.views.table import Position, Source, Table
from ascend_nb.views.templates import templates

render = templates(__package__)


@dataclass
class Screen:
    """Views keep no state of their own. They ask this for their tables and their choices.

    A screen that is not ``interactive`` draws no controls. ``anchors`` then gives the place in
    the page that a row's value leads to, and ``rows`` overrides the length of a page.
    """

    interactive: bool = False
    rows: int | None = None
    anchors: Mapping[str, str] = field(default_factory=dict)
    positions: dict[str, Position] = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    """Each table as it was last drawn."""

    def still(self, rows: int | None = None) -> "Screen":
        """The same places, for a view that stays as it is."""
        positions = {name: replace(position) for name, position in self.positions.items()}
        return Screen(rows=rows, positions=positions, choices=dict(self.choices))

    def table(self, name: str, source: Source, *, rows: int | None = 10, **options: Any) -> Table:
        """A table to add columns to. ``name`` keeps its place from one drawing to the next."""
        position = self.positions.setdefault(name, Position())
        page = rows and (self.rows or rows)
        made = Table(name, source, position, self.link, self.interactive, page, **options)
        self.tables[name] = made
        return made

    def link(self, action: str, value: str) -> dict[str, str]:
        """The attributes of an ``<a>`` that sends an action, or that leads to an anchor."""
        if self.interactive:
            return {"role": "button", "tabindex": "0", "data-action": action, "data-value": value}
        return {"href": f"#{self.anchors[value]}"} if value in self.anchors else {}

    def chosen(self, name: str, options: Iterable[str]) -> str:
        """The user's choice, or else the first option."""
        offered = list(options)
        return own if (own := self.choices.get(name, "")) in offered else offered[0]

    def choice(self, name: str, label: str, options: Iterable[str]) -> Markup:
        """A drop-down list, whose choice ``chosen`` then gives.

        ``label`` is translated already. The options are ``marked``: they are shown translated,
        and their values stay in English.
        """
        if not self.interactive:
            return Markup()
        offered = list(options)
        chosen = self.chosen(name, offered)
        return render("choice", name=name, label=label, options=offered, chosen=chosen)

    def choose(self, name: str, value: str) -> None:
        """Other rows are then on show, so each table returns to its first page."""
        self.choices[name] = value
        self.rewind()

    def rewind(self) -> None:
        for position in self.positions.values():
            position.page, position.followed = 0, None


class Tab(Protocol):
    """A module with these two names, and a template of its own name.

    It may also have ``is_offered(subject)``, to show only where there is something to show.
    """

    TITLE: str
    """``marked``. It is shown translated, and is the tab's value in English."""
    html: Callable[..., Markup]
    """From the explorer's subject and the ``Screen``."""


def offered(tabs: Iterable[Tab], subject: Any) -> dict[str, Tab]:
    """The tabs that a subject has, by title."""
    return {tab.TITLE: tab for tab in tabs if getattr(tab, "is_offered", bool)(subject)}
