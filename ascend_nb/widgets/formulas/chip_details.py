"""The chip selector inside the formula editor."""

import traitlets

from ascend_nb.chips import Chip
from ascend_nb.common.html import tagged
from ascend_nb.locale import tr
from ascend_nb.views.api import Screen
from ascend_nb.widgets.chips.selector import ChipSelector


class ChipDetails(ChipSelector):
    """While no chip is picked, it shows ``assumed``, which is the one that the profile uses."""

    assumed = traitlets.Instance(Chip, allow_none=True)

    def __init__(self) -> None:
        super().__init__()
        self.observe(self._changed, "assumed")

    @property
    def chip(self) -> Chip | None:
        return super().chip or self.assumed

    def _figures_html(self, screen: Screen) -> str:
        figures = super()._figures_html(screen)
        if self.value or not self.assumed:
            return figures
        note = tr(
            "No chip is picked, so this is {chip}, which fits the dump.", chip=self.assumed.name
        )
        return tagged("p", note) + figures
