"""The tabs of the latency explorer."""

from typing import Protocol

from ascend_nb.views.api import Tab
from ascend_nb.widgets.latency.tabs import accuracy, fit, ops, sweep, timeline


class LatencyTab(Tab, Protocol):
    INPUTS: tuple[str, ...]
    """What it depends on. Their controls show with it, and their refusal makes it out of date."""


_TABS: list[LatencyTab] = [timeline, sweep, ops, fit, accuracy]
TABS = {tab.TITLE.lower(): tab for tab in _TABS}
