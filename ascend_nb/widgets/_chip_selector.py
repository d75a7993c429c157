"""The chip selector."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import ipywidgets
from markupsafe import Markup

from ascend_nb.chips import Chip, Fit, Tile
from ascend_nb.chips.api import about, catalogue, figure_text, numbers_of, provenance, search
from ascend_nb.widgets._base import ChipName, Explorer, render
from ascend_nb.widgets._budget import Budget
from ascend_nb.widgets._controls import box, offer


class ChipSelector(Explorer):
    """Pick a chip, see its core and its figures beside another's, and check that tiles fit.

    ``value`` and ``other`` are exact SoC names or None. ``chip`` is the picked Chip, and ``fit``
    is the Fit of the budget's tiles on it. ``tiles`` fills the budget to begin with.
    """

    value = ChipName()
    other = ChipName()

    def __init__(
        self,
        value: str | Chip | None = None,
        *,
        other: str | Chip | None = None,
        tiles: Iterable[Tile] | None = None,
    ) -> None:
        super().__init__()
        self.value, self.other = value, other
        self._search = ipywidgets.Text(description="Search", placeholder="910B, A3, 950...")
        self._list = ipywidgets.Select(description="Chips", rows=7)
        self._other = ipywidgets.Dropdown(description="Compare")
        self._figures = ipywidgets.HTML()
        self._budget = Budget(tiles)
        self._search.observe(self._list_chips, "value")
        self._list.observe(partial(self._take, "value"), "value")
        self._other.observe(partial(self._take, "other"), "value")
        self.observe(self._update, ["value", "other"])
        picker = box("anb-picker", box("anb-stack", self._search, self._other), self._list)
        self.children = [self._stylesheet(), picker, self._figures, self._budget]
        self._update()

    @property
    def chip(self) -> Chip | None:
        """The picked chip."""
        return None if self.value is None else self._chip_named(self.value)

    @property
    def fit(self) -> Fit | None:
        """The budget's last valid tiles on the picked chip."""
        return self._budget.fits[0] if self.chip and self._budget.fits else None

    @property
    def _shown(self) -> list[Chip]:
        names = dict.fromkeys(name for name in (self.value, self.other) if name)
        return [self._chip_named(name) for name in names]

    def _take(self, trait: str, change: Any) -> None:
        if not self._busy:
            setattr(self, trait, change["new"])

    def _list_chips(self, _: object = None) -> None:
        known = catalogue() | self._own_chips
        found = search(self._search.value) if self._search.value.strip() else known.values()
        lines: list[Any] = [(_summary(chip), chip.name) for chip in found] or [
            ("No chip matches", self.value)
        ]
        others = [("with no other chip", None), *((name, name) for name in known)]
        with self._quietly():
            offer(self._list, lines, self.value)
            offer(self._other, others, self.other)

    def _update(self, _: object = None) -> None:
        self._list_chips()
        self._figures.value = self._figures_html()
        self._budget.check_on(self._shown)

    def _figures_html(self) -> str:
        chips, sources, rows = self._shown, dict[str, int](), []
        numbers = [numbers_of(chip) for chip in chips]
        for name in dict.fromkeys(name for own in numbers for name in own if about(name)["label"]):
            values = [own.get(name) for own in numbers]
            if "." in name and not any(values):
                continue
            cells = []
            for chip, value in zip(chips, values, strict=True):
                source, disputed = provenance(chip, name)
                mark = source and sources.setdefault(source, len(sources) + 1)
                cells.append(
                    {"text": figure_text(name, value), "source": mark, "disputed": disputed}
                )
            rows.append(about(name) | {"cells": cells, "differs": len(set(values)) > 1})
        diagrams = [Markup(_diagram(chip)) for chip in chips]
        return render("chips", chips=chips, diagrams=diagrams, rows=rows, sources=sources)

    def _static_html(self) -> str:
        return self._figures_html() + self._budget.static_html()

    def __repr__(self) -> str:
        return f"<ChipSelector on {self.value or 'no chip'}>"


def _summary(chip: Chip) -> str:
    clock = figure_text("clock_mhz", chip.clock_mhz)
    return f"{chip.name}  ·  {chip.family}, {chip.ai_cores} × {clock}"


@lru_cache(maxsize=128)
def _diagram(chip: Chip) -> str:
    from ascend_nb.plot import _core, _theme

    return _theme.inline_svg(partial(_core.core, chip), _core.INCHES, f"The core of {chip.name}")
