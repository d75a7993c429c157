"""The buffer budget: a form of tiles, and whether they fit."""

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets

from ascend_nb import dtypes
from ascend_nb.chips import Chip, Fit, Tile
from ascend_nb.chips.api import facts
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr, trc
from ascend_nb.views.api import templates
from ascend_nb.widgets.shared.controls import box, reveal
from ascend_nb.widgets.shared.lifetime import close_all

render = templates(__package__)
_FIRST_TILES = [Tile("UB", (128, 128), "f16", buffers=2)] * 2


class _Row(ipywidgets.Box):
    def __init__(
        self, tile: Tile, on_change: Callable[[object], None], on_remove: Callable[[Any], None]
    ) -> None:
        self._fields = [
            ipywidgets.Dropdown(
                description=tr("Buffer"), options=list(facts("space")), value=tile.space
            ),
            ipywidgets.Text("x".join(map(str, tile.shape)), description=tr("Shape")),
            ipywidgets.Dropdown(description=tr("Dtype"), options=dtypes.NAMES, value=tile.dtype),
            ipywidgets.BoundedIntText(
                tile.buffers,
                description=trc("of a tile", "Copies"),
                min=1,
                max=max(64, tile.buffers),
            ),
        ]
        for each in self._fields:
            each.observe(on_change, "value")
        remove = ipywidgets.Button(description=tr("Remove"))
        remove.on_click(lambda _: on_remove(self))
        super().__init__([*self._fields, remove])
        self.add_class("anb-tile")

    def tile(self) -> Tile:
        """A row that is refused is marked."""
        try:
            tile = Tile(*(each.value for each in self._fields))
        except AscendError:
            self.add_class("anb-invalid")
            raise
        self.remove_class("anb-invalid")
        return tile


class Budget(ipywidgets.VBox):
    """The form. ``on_change`` is called after every edit."""

    def __init__(self, tiles: Iterable[Tile] | None, on_change: Callable[[object], None]) -> None:
        self._tiles = _FIRST_TILES if tiles is None else list(tiles)
        self._suggestion: Iterable[Tile] = ()
        self._on_change, self._rows = on_change, ipywidgets.VBox()
        self._reserve = ipywidgets.BoundedIntText(
            description=tr("UB reserve"), max=2**30, step=1024, tooltip=tr("Bytes to set aside")
        )
        add, self._adopt = (
            ipywidgets.Button(description=text)
            for text in (tr("Add a tile"), tr("Use the size that fits"))
        )
        add.on_click(lambda _: self._keep(self._rows.children, (self._tiles or _FIRST_TILES)[-1:]))
        self._adopt.on_click(lambda _: self._keep([], self._suggestion))
        self._reserve.observe(on_change, "value")
        title = ipywidgets.HTML(render("budget_title"))
        super().__init__([title, self._rows, box("anb-actions", add, self._reserve, self._adopt)])
        self._keep([], self._tiles)

    def read(self) -> None:
        """Take the tiles from the form, unless one is refused."""
        tiles, faults = [], []
        for number, row in enumerate(self._rows.children, 1):
            try:
                tiles.append(row.tile())
            except AscendError as error:
                faults.append(tr("Tile {number}: {error}", number=number, error=error))
        if faults:
            raise AscendError(faults[0])
        self._tiles = tiles

    def fits_on(self, chips: list[Chip]) -> list[Fit]:
        return [chip.fit(self._tiles, {"UB": self._reserve.value}) for chip in chips]

    def show(self, fits: list[Fit], *, is_valid: bool) -> None:
        self._suggestion = (is_valid and fits and fits[0].suggestion) or ()
        reveal(self, fits)
        reveal(self._adopt, self._suggestion)

    def _remove(self, row: _Row) -> None:
        self._keep([each for each in self._rows.children if each is not row], [])

    def _keep(self, rows: Iterable[_Row], added: Iterable[Tile]) -> None:
        before = self._rows.children
        self._rows.children = [
            *rows,
            *(_Row(tile, self._on_change, self._remove) for tile in added),
        ]
        for row in set(before) - set(self._rows.children):
            close_all(row)
        self._on_change(None)
