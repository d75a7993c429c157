"""The chip selector."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import ipywidgets
import pandas as pd
from markupsafe import Markup

from ascend_nb.chips import Chip, Fit, Tile
from ascend_nb.chips.api import (
    about,
    figure_text,
    numbers_of,
    problems_besides_size,
    provenance,
    search,
)
from ascend_nb.errors import listing
from ascend_nb.locale import language, tr
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.chips.budget import Budget
from ascend_nb.widgets.shared.chip_trait import ChipName, known_chips
from ascend_nb.widgets.shared.controls import box, offer
from ascend_nb.widgets.shared.explorer import Explorer

render = templates(__package__)


class ChipSelector(Explorer):
    """Pick a chip, see its core and its figures beside another's, and check that tiles fit.

    ``value`` and ``other`` are exact SoC names or None. ``chip`` is the picked Chip, and ``fit``
    is the Fit of the budget's tiles on it. ``tiles`` fills the budget to begin with.
    ``error`` says why the budget has no verdict, or is None.
    """

    _styles = ("widgets/chips/chips.css",)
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
        self._search = ipywidgets.Text(description=tr("Search"), placeholder="910B, A3, 950...")
        self._list = ipywidgets.Select(description=tr("Chips"), rows=7)
        self._other = ipywidgets.Dropdown(description=tr("Compare with"))
        self._figures, self._budget = self._pane(is_result=False), Budget(tiles, self._changed)
        self._fits: list[Fit] = []
        self._verdict = self._pane()
        self._search.observe(lambda _: self._redraw(), "value")
        self._search.on_msg(self._on_search_key)
        self._list.observe(partial(self._take, "value"), "value")
        self._other.observe(partial(self._take, "other"), "value")
        picker = box("anb-picker", box("anb-stack", self._search, self._other), self._list)
        parts = picker, self._figures, self._budget, self._alert, self._verdict
        self._start(*parts, inputs=("value", "other"))

    @property
    def chip(self) -> Chip | None:
        """The picked chip."""
        return known_chips(self).chosen(self.value)

    @property
    def fit(self) -> Fit | None:
        """The budget's last valid tiles on the picked chip."""
        return self._fits[0] if self.chip and self._fits else None

    @property
    def _shown(self) -> list[Chip]:
        chips = self.chip, known_chips(self).chosen(self.other)
        return list({chip.name: chip for chip in chips if chip}.values())

    @property
    def _found(self) -> list[Chip]:
        known = known_chips(self)
        text = self._search.value
        return search(text) if text.strip() else [known.named(name) for name in known.names()]

    def _take(self, trait: str, change: Any) -> None:
        if not self._busy:
            setattr(self, trait, change["new"])

    def _on_search_key(self, _: object, message: dict[str, Any], __: object) -> None:
        """Enter picks the only match, or the exact one."""
        found, typed = self._found, self._search.value.strip().casefold()
        exact = [chip for chip in found if chip.name.casefold().endswith(typed)]
        if message.get("event") == "submit" and len(found := exact or found) == 1:
            self.value = found[0].name

    def _update(self) -> None:
        with self._trying():
            self._budget.read()
        self._fits = self._budget.fits_on(self._shown)

    def _draw(self) -> None:
        lines: list[Any] = [(_summary(chip), chip.name) for chip in self._found]
        others = [(name, name) for name in known_chips(self).names()]
        offer(self._list, lines or [(tr("No chip matches"), self.value)], self.value)
        offer(self._other, [(tr("no other chip"), None), *others], self.other)
        self._figures.html = self._figures_html(self._screen)
        self._verdict.html = self._verdict_html()
        self._budget.show(self._fits, is_valid=self._refusal is None)

    def _verdict_html(self) -> str:
        """A verdict on other tiles than those in the form would mislead, so there is none."""
        if self._refusal or not self._fits:
            return ""
        return render("budget", fits=self._fits, problems_of=problems_besides_size)

    def _figures_html(self, screen: Screen) -> str:
        chips, sources, rows = self._shown, dict[str, int](), []
        numbers = [numbers_of(chip) for chip in chips]
        for name in dict.fromkeys(name for own in numbers for name in own if about(name)["label"]):
            values = [own.get(name) for own in numbers]
            if "." in name and not any(values):
                continue
            row: dict[str, Any] = about(name) | {
                "figure": name,
                "differs": len(set(values)) > 1,
                "cells": {},
            }
            for chip, value in zip(chips, values, strict=True):
                source, disputed = provenance(chip, name)
                mark = source and sources.setdefault(source, len(sources) + 1)
                row["cells"][chip.name] = figure_text(name, value), mark, disputed
                row[chip.name] = float("nan") if value is None else value
            rows.append(row)
        table = screen.table("figures", pd.DataFrame(rows), rows=None, label=tr("Chip figures"))
        diagrams = [Markup(_diagram(chip, language())) for chip in chips]
        return render(
            "chips",
            chips=chips,
            diagrams=diagrams,
            table=table,
            sources=sources,
            others=_other_values,
        )

    def _static_html(self) -> str:
        verdict = self._verdict_html()
        title = render("budget_title") if verdict else ""
        return f"{self._figures_html(self._screen.still())}{title}{verdict}{self._alert.html}"

    def __repr__(self) -> str:
        return f"<ChipSelector on {self.value}>" if self.value else "<ChipSelector>"


def _summary(chip: Chip) -> str:
    clock = figure_text("clock_mhz", chip.clock_mhz)
    return f"{chip.name}  ·  {chip.family}, {chip.ai_cores} × {clock}"


def _other_values(chip: Chip, figure: str) -> str:
    conflicts = (each for each in chip.conflicts if each["field"] == figure)
    return listing(figure_text(figure, each["value"]) for each in conflicts)


@lru_cache(maxsize=128)
def _diagram(chip: Chip, _language: str) -> str:
    from ascend_nb.plot.api import core_diagram, inline_svg

    draw = partial(core_diagram.core, chip)
    return inline_svg(draw, core_diagram.INCHES, tr("The core of {chip}", chip=chip.name))
