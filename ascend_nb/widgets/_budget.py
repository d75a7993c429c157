"""The buffer budget: a form of tiles, and whether they fit."""

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets

from ascend_nb import dtypes
from ascend_nb.chips import Chip, Fit, Tile
from ascend_nb.chips.api import facts
from ascend_nb.errors import AscendError
from ascend_nb.widgets._base import render
from ascend_nb.widgets._controls import box
from ascend_nb.widgets._lifetime import close_all

_FIRST_TILES = [Tile("UB", (128, 128), "f16", buffers=2)] * 2


class _Row(ipywidgets.Box):
    def __init__(
        self, tile: Tile, on_change: Callable[[object], None], on_remove: Callable[[Any], None]
    ) -> None:
        self._fields = [
            ipywidgets.Dropdown(
                description="Buffer", options=list(facts("space")), value=tile.space
            ),
            ipywidgets.Text("x".join(map(str, tile.shape)), description="Shape"),
            ipywidgets.Dropdown(description="Dtype", options=dtypes.NAMES, value=tile.dtype),
            ipywidgets.BoundedIntText(
                tile.buffers, description="Copies", min=1, max=max(64, tile.buffers)
            ),
        ]
        for each in self._fields:
            each.observe(on_change, "value")
        remove = ipywidgets.Button(description="Remove")
        remove.on_click(lambda _: on_remove(self))
        super().__init__([*self._fields, remove])
        self.add_class("anb-tile")

    def tile(self) -> Tile:
        return Tile(*(each.value for each in self._fields))


class Budget(ipywidgets.VBox):
    def __init__(self, tiles: Iterable[Tile] | None) -> None:
        self.fits: list[Fit] = []
        self._chips: list[Chip] = []
        self._tiles = _FIRST_TILES if tiles is None else list(tiles)
        self._rows = ipywidgets.VBox()
        self._reserve = ipywidgets.BoundedIntText(
            description="UB reserve", max=2**30, step=1024, tooltip="Bytes to set aside"
        )
        self._verdict = ipywidgets.HTML()
        add, self._adopt = (
            ipywidgets.Button(description=text) for text in ("Add a tile", "Use the size that fits")
        )
        add.on_click(lambda _: self._fill([*self._tiles, *(self._tiles or _FIRST_TILES)[-1:]]))
        self._adopt.on_click(lambda _: self._fill(self.fits[0].suggestion or self._tiles))
        self._reserve.observe(self._update, "value")
        title = ipywidgets.HTML(render("budget_title"))
        super().__init__(
            [title, self._rows, box("anb-actions", add, self._reserve, self._adopt), self._verdict]
        )
        self._fill(self._tiles)

    def check_on(self, chips: list[Chip]) -> None:
        self._chips = chips
        self.layout.display = None if chips else "none"
        self._update()

    def static_html(self) -> str:
        return (
            render("budget_title") + render("budget", fits=self.fits, error=None)
            if self.fits
            else ""
        )

    def _fill(self, tiles: Iterable[Tile]) -> None:
        old, self._rows.children = (
            self._rows.children,
            [_Row(t, self._update, self._remove) for t in tiles],
        )
        for row in old:
            close_all(row)
        self._update()

    def _remove(self, row: _Row) -> None:
        self._rows.children = [each for each in self._rows.children if each is not row]
        close_all(row)
        self._update()

    def _update(self, _: object = None) -> None:
        error = None
        try:
            self._tiles = [row.tile() for row in self._rows.children]
        except AscendError as fault:
            error = fault
        self.fits = [chip.fit(self._tiles, {"UB": self._reserve.value}) for chip in self._chips]
        self._verdict.value = render("budget", fits=self.fits, error=error)
        self._adopt.layout.display = None if self.fits and self.fits[0].suggestion else "none"
