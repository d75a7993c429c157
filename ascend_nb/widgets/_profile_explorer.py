"""The profile explorer."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets
import pandas as pd
import traitlets
from markupsafe import Markup

from ascend_nb._files import PathLike
from ascend_nb._spreadsheet import csv_bytes
from ascend_nb.chips import Chip
from ascend_nb.chips.api import catalogue
from ascend_nb.errors import AscendError
from ascend_nb.plot._profile_html import GROUPINGS, Kernel, Manner, Views, as_button
from ascend_nb.profile import Profile, library, load
from ascend_nb.profile.analysis.explain import Explanation
from ascend_nb.samples import sample
from ascend_nb.widgets._base import ChipName, Explorer, render
from ascend_nb.widgets._formula_editor import FormulaEditor
from ascend_nb.widgets._panes import ViewPane

_TABS = ("Hotspots", "Findings", "Roofline", "Compare")
_HINT = '<p class="anb-small">Click a row or a dot to explain that kernel.</p>'


class ProfileExplorer(Explorer):
    """A profile's hotspots, findings, roofline, comparison and formulas, with one selection.

    ``selection`` is a kernel's (type, input_shapes) or None, ``baseline`` is a Profile, a path or
    None, and ``chip`` is an exact SoC name or None. ``profile`` is the profile on show,
    ``explanation`` is that of the selection, ``editor`` is the FormulaEditor below the views, and
    ``error`` is the AscendError on show or None. Without a profile, the synthetic sample opens.
    """

    _styles = ("base.css", "results.css", "profile.css")
    selection = traitlets.Any(None, allow_none=True)
    baseline = traitlets.Any(None, allow_none=True)
    chip = ChipName()

    def __init__(
        self,
        profile: Profile | PathLike | None = None,
        *,
        selection: Kernel | str | None = None,
        baseline: Profile | PathLike | None = None,
        chip: str | Chip | None = None,
    ) -> None:
        self.editor = FormulaEditor(sample() if profile is None else profile, chip=chip)
        self.profile: Profile = self.editor.profile
        super().__init__()
        self.explanation: Explanation | None = None
        self.error: AscendError | None = None
        self._pinned: Explanation | None = None
        self._filter: str | None = None
        self._tab, self._grouping, self._kind = _TABS[0], "Kernel", "compute"
        self._page: int | None = None
        self._drawn: tuple[object, ...] = ()
        self._is_following = False
        self._views = Views(self.profile)
        self.selection, self.baseline, self.chip = selection, baseline, self.profile._chip
        self._build()
        with self._redrawn():
            self._take_baseline()
            self._take_selection()

    def _build(self) -> None:
        self._main, self._detail = ViewPane(), ViewPane()
        for pane in (self._main, self._detail):
            pane.on_msg(self._on_message)
        heading = ipywidgets.HTML('<h4 class="anb-part">Formulas</h4>')
        editor = self.editor.add_class("anb-embedded")
        self.children = [self._stylesheet(), self._main, self._detail, heading, editor]
        self.add_class("anb-profile")
        self.observe(self._on_selection, "selection")
        self.observe(self._on_baseline, "baseline")
        self.observe(self._on_chip, "chip")
        self.editor.observe(self._follow_editor, "profile")

    @contextmanager
    def _redrawn(self) -> Iterator[None]:
        """Make a change. If it is refused, the reason shows beside the last good view."""
        try:
            self.error = None
            yield
        except AscendError as error:
            self.error = error
        self._main.html = self._main_html()
        if self._drawn != (drawn := (self._views, self.explanation, self._pinned)):
            self._detail.html = self._explanation_html(interactive=True) or _HINT
            self._drawn = drawn

    def _on_selection(self, _: object) -> None:
        with self._redrawn():
            self._take_selection()

    def _on_baseline(self, _: object) -> None:
        with self._redrawn():
            self._take_baseline()

    def _on_chip(self, _: object) -> None:
        if not self._is_following:
            self.editor.chip = self._own_chips.get(self.chip or "", self.chip)

    def _follow_editor(self, _: object) -> None:
        """The editor holds the profile: it takes the chip, the block counts and uploads."""
        before, now = self.profile, self.editor.profile
        if now is before:
            return
        with self._redrawn():
            is_another = now._table is not before._table  # which refuses an upload with no tasks
            self.profile = now
            self._views = Views(self.profile, self._views.given_baseline)
            self._is_following = True
            try:
                self.chip = self.profile._chip
            finally:
                self._is_following = False
            if is_another:
                self._pinned = self.selection = None
            elif self._pinned:
                self._pinned = self.profile.explain(*self._pinned._key)
            self._take_selection()

    def _take_baseline(self) -> None:
        given = self.baseline
        if not isinstance(given, Profile | str | os.PathLike | None):
            raise AscendError(f"The baseline is a Profile or a path, not {given!r:.60}.")
        loaded = given if isinstance(given, Profile | None) else load(given)
        self._views, self._page = Views(self.profile, loaded), None

    def _take_selection(self) -> None:
        chosen = self.selection
        self.explanation = None if chosen is None else self.profile.explain(chosen)
        if self.explanation:
            self._page = None
        # A filter that the user has typed is left alone.
        if self.editor.table == "tasks" and self.editor.where in (None, self._filter):
            self._filter = library.kernel_filter(*self._selected) if self._selected else None
            self.editor.where = self._filter

    @property
    def _selected(self) -> Kernel | None:
        """The selection in full, where it gave only a type."""
        return self.explanation._key if self.explanation else None

    def _on_message(self, pane: ViewPane, message: dict[str, Any], _: list[Any]) -> None:
        action, value, view = message["action"], message.get("value"), message.get("view")
        if action == "select":
            kernel = json.loads(value or "null")
            self.selection = kernel and tuple(kernel)
            pane.send({"view": view})  # which scrolls to the explanation
        elif action == "chip":
            self.chip = value or None
        elif action == "baseline":
            before, self.baseline = self.baseline, (value or "").strip().strip("\"'") or None
            if self.baseline == before:  # the path may lead somewhere by now
                self._on_baseline(None)
        elif action == "export":
            pane.download(message, f"{self._tab.lower()}.csv", csv_bytes(self._table()))
        else:
            with self._redrawn():
                self._steer(action, str(value))

    def _steer(self, action: str, value: str) -> None:
        if action in ("pin", "unpin"):
            self._pinned = self.explanation if action == "pin" else None
        elif action == "page":
            self._page = int(value)
        else:
            setattr(self, {"tab": "_tab", "grouping": "_grouping", "kind": "_kind"}[action], value)
            self._page = None

    def _table(self) -> pd.DataFrame:
        if self._tab == "Hotspots":
            return self._views.hotspot_table(GROUPINGS[self._grouping], kind=self._kind)
        if self._tab == "Findings":
            return self._views.finding_table
        views = self._views
        return views.efficiency_table if self._tab == "Roofline" else views.comparison_table

    def _view(self, tab: str, manner: Manner) -> Markup:
        views = self._views
        if tab == "Hotspots":
            return views.hotspots(manner, self._grouping, self._kind)
        shown = {"Findings": views.findings, "Roofline": views.roofline}
        return shown.get(tab, views.comparison)(manner)

    def _main_html(self) -> str:
        rows = 6 if self._tab in ("Findings", "Roofline") else 10
        fitting = [chip.name for chip in self.profile.chips] if self.chip is None else []
        names = dict.fromkeys([*fitting, *self._own_chips, *catalogue()])
        return render(
            "profile_explorer",
            summary=self._views.summary,
            tabs=_TABS,
            tab=self._tab,
            chip=self.chip,
            chips=[(self.profile._default_chip, None), *zip(names, names, strict=True)],
            error=self.error,
            view=self._view(self._tab, Manner(as_button, self._selected, rows, self._page, True)),
        )

    def _explanation_html(self, *, interactive: bool) -> str:
        if self.explanation is None:
            return ""
        return self._views.explanation(self.explanation, self._pinned, interactive=interactive)

    def _static_html(self) -> str:
        manner = Manner(selected=self._selected, rows=8)
        tabs = [tab for tab in _TABS if tab != "Compare" or self._views.baseline]
        return render(
            "profile_static",
            summary=self._views.summary,
            error=self.error,
            views={tab: self._view(tab, manner) for tab in tabs},
            explanation=self._explanation_html(interactive=False),
            editor=Markup(self.editor.snapshot().data),
        )

    def __repr__(self) -> str:
        return f"<ProfileExplorer on {self.profile._title}>"
