"""The profile explorer."""

import json
import os
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

import ipywidgets
import traitlets
from markupsafe import Markup

from ascend_nb.chips import Chip
from ascend_nb.common.files import PathLike
from ascend_nb.errors import AscendError
from ascend_nb.formula.api import parse
from ascend_nb.lanes.api import Span
from ascend_nb.locale import language, tr
from ascend_nb.profile import Profile, load
from ascend_nb.profile.api import TASKS, Explanation, Kernel, KernelDetails, ProfileDetails, library
from ascend_nb.samples import sample
from ascend_nb.views.api import (
    PROFILE_TABS,
    Analyses,
    Screen,
    explanation,
    offered,
    summary,
    templates,
    timeline_tab,
)
from ascend_nb.widgets.formulas.editor import FormulaEditor
from ascend_nb.widgets.profile.filters import Filters
from ascend_nb.widgets.shared.chip_trait import ChipName, known_chips
from ascend_nb.widgets.shared.controls import box
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.widgets.timeline.viewer import TimelineViewer, on_show

render = templates(__package__)


class ProfileExplorer(Explorer):
    """A profile's hotspots, findings, roofline, comparison and formulas, with one selection.

    ``selection`` is a kernel's (type, input_shapes) or None, ``baseline`` is a Profile, a path or
    None, and ``chip`` is an exact SoC name or None. ``profile`` is the profile on show,
    ``explanation`` is that of the selection, ``editor`` is the FormulaEditor below the views,
    ``timeline`` is the TimelineViewer, and ``error`` is the AscendError on show or None.
    Without a profile, the synthetic sample opens.
    ``step`` is a step's number, "mean", or None for the whole capture.
    """

    _styles = ("views/profile/profile.css",)
    selection = traitlets.Any(None, allow_none=True)
    baseline = traitlets.Any(None, allow_none=True)
    chip = ChipName()
    step = traitlets.Any(None, allow_none=True)

    def __init__(
        self,
        profile: Profile | PathLike | None = None,
        *,
        selection: Kernel | str | None = None,
        baseline: Profile | PathLike | None = None,
        chip: str | Chip | None = None,
        step: int | str | None = None,
    ) -> None:
        self.editor = FormulaEditor(sample() if profile is None else profile, chip=chip)
        self.profile: Profile = self.editor.profile
        super().__init__()
        self.explanation: Explanation | None = None
        self._shown = Analyses(self.profile)
        self._opened_tabs: set[str] = set()
        """The tabs whose tables ``_shown`` has computed."""
        self._opened: tuple[object, Profile | None] = None, None
        """The baseline as it was given, and as it was read."""
        self._explained: tuple[object, ...] = ()
        self._pinned: Explanation | None = None
        self._filters: defaultdict[str, Filters] = defaultdict(Filters)
        self._viewer: TimelineViewer | None = None
        self._timeline_place = box("anb-timeline-place")
        self._ranged: dict[str, Span | None] = {}
        """The range that each of the editor's tables was last given."""
        self.selection, self.baseline, self.chip = selection, baseline, self._shown.details.chip
        self.step = step
        if baseline is not None and selection is None:
            self._screen.choices["tab"] = "Compare"
        self._top, self._body, self._detail = (
            self._pane(is_result=False),
            self._pane(),
            self._pane(),
        )
        self._range_note = self._pane(is_result=False)
        self.add_class("anb-profile")
        self.editor.observe(self._changed, "table")
        self.editor.observe(self._on_filter_change, "where")
        self.editor.observe(self._share_formulas, "formula")
        self.observe(self._on_chip_change, "chip")
        self.editor.observe(lambda _: self._change(self._follow_editor), "profile")
        self._start(
            self._top,
            self._alert,
            self._timeline_place,
            self._range_note,
            self._body,
            self._detail,
            ipywidgets.HTML(f'<h4 class="anb-part">{tr("Formulas")}</h4>'),
            self.editor.add_class("anb-embedded"),
            inputs=("selection", "baseline", "step"),
        )

    @property
    def timeline(self) -> TimelineViewer:
        """The viewer on the Timeline tab. It is made on first use, as it reads the host's calls."""
        if self._viewer is None:
            self._viewer = TimelineViewer(self.profile, selection=self._selected)
            self._viewer.add_class("anb-embedded")
            self._viewer.observe(self._on_timeline_selection, "selection")
            self._viewer.observe(self._changed, "range")
            self._viewer.observe(self._share_formulas, "colour_by")
        return self._viewer

    def _share_formulas(self, _: object) -> None:
        """The timeline gets the editor's formulas while "Colour by" names one of them."""
        if self._viewer:
            sheet, words = self.editor.formula, re.findall(r"\w+", self._viewer.colour_by or "")
            with suppress(AscendError):  # while a line is being typed, the colours stay
                is_used = any(definition.name in words for definition in parse(sheet))
                self._viewer._sheet = sheet if is_used else ""  # noqa: SLF001

    def _on_timeline_selection(self, change: Any) -> None:
        """A task that does not compute, such as a collective, has no explanation."""
        if self._busy:
            return
        try:
            self.selection = (
                change["new"] and KernelDetails(self.profile.explain(change["new"])).key
            )
        except AscendError:
            self.selection = None
            with self._quietly():
                self.timeline.selection = change["new"]

    def _on_filter_change(self, _: object) -> None:
        self._range_note.html = self._range_html(self._screen)

    def _on_locate(self, name: str) -> None:
        """Show the longest event of a name, or else the selected kernel's longest call."""
        self._screen.choose("tab", timeline_tab.TITLE)
        self.timeline.search, self.timeline.selection = name, self._selected
        self.timeline.zoom_to_longest()
        self._reveal(".anb-timeline-place")

    def _on_whole_run(self, _: str) -> None:
        self.timeline.range = None

    def _on_chip_change(self, _: object) -> None:
        self._change(lambda: self._on_chip(self.chip))

    def _on_chip(self, name: str | None) -> None:
        self.editor.chip = known_chips(self).chosen(name or None)
        self._follow_editor()

    def _follow_editor(self) -> None:
        """The editor holds the profile: it takes the chip, the block counts and uploads."""
        now = ProfileDetails(self.editor.profile)
        if now.recording is not self._shown.details.recording:
            self._pinned = self.selection = self.step = None
        self.profile, self.chip = now.profile, now.chip
        if self._pinned:
            self._pinned = self.profile.explain(*KernelDetails(self._pinned).key)

    def _on_select(self, value: str) -> None:
        kernel = json.loads(value or "null")
        self.selection = kernel and tuple(kernel)
        if self._viewer and kernel:
            self._viewer.search = ""  # its marks would hide those of the kernel
        self._reveal(".anb-explanation .anb-lead")

    def _on_baseline(self, path: str) -> None:
        self.baseline = path.strip().strip("\"'") or None

    def _on_step(self, value: str) -> None:
        self.step = int(value) if value.removeprefix("-").isdecimal() else value or None
        self._screen.rewind()

    def _on_read_host(self, _: str) -> None:
        self._shown.details.read_host()

    def _on_pin(self, _: str) -> None:
        self._pinned = self.explanation

    def _on_unpin(self, _: str) -> None:
        self._pinned = None

    def _update(self) -> None:
        before = self._opened[1]
        with self._trying():
            self._open_baseline()
        state = self._shown.details.has_host_at_hand, language()
        is_behind = (self._shown.had_host, self._shown.language) != state
        if self._shown.profile is not self.profile or self._opened[1] is not before or is_behind:
            self._shown, self._opened_tabs = Analyses(self.profile, self._opened[1]), set()
        with self._trying():
            self._shown.covered(self.step)
            self._shown.step = self.step
        self._shown.selected = self._selected
        with self._trying():
            self._follow_timeline()
        if self._explained != (wanted := (self.profile, self.selection, *state)):
            self._explain()
            self._explained = wanted

    def _follow_timeline(self) -> None:
        """Hotspots and the editor's table are of the rows that start in the dragged range."""
        details, table = self._shown.details, self.editor.table
        if self._viewer and details.has_timeline:
            self._viewer.thing = self.profile
        elif self._viewer:
            self._viewer.range = None
        span = self._viewer and on_show(self._viewer)[2]
        self._shown.within = details.starting_within(*span) if span else None
        if self._ranged.get(table) != span and table in self.profile.tables:
            within = details.starting_within(*span, table) if span else None
            self.editor.where = self._filters[table].with_range(self.editor.where, within)
            self._ranged[table] = span

    def _open_baseline(self) -> None:
        given = self.baseline
        if not isinstance(given, Profile | str | os.PathLike | None):
            raise AscendError(
                tr("The baseline is a Profile or a path, not {given!r:.60}.", given=given)
            )
        if given != self._opened[0]:
            read = given if isinstance(given, Profile | None) else load(given)
            if read:
                for side in (read, self.profile):
                    ProfileDetails(side).scope()  # which refuses one with no tasks
            self._opened = given, read

    @property
    def _selected(self) -> Kernel | None:
        """The selection in full, where it gave only a type."""
        return KernelDetails(self.explanation).key if self.explanation else None

    def _explain(self) -> None:
        chosen = self.selection
        self.explanation = None if chosen is None else self.profile.explain(chosen)
        kernel = self._shown.selected = self._selected
        if self.editor.table == TASKS:
            own = library.kernel_filter(*kernel) if kernel else None
            self.editor.where = self._filters[TASKS].with_kernel(self.editor.where, own)
        if self._viewer and self._shown.details.has_timeline:
            self._viewer.selection = kernel

    def _draw(self) -> None:
        if self._shown.language != language():  # a click on a tab draws with no update
            self._update()
        tabs = offered(PROFILE_TABS, self._shown)
        self._shown.with_findings |= self._screen.choices.get("tab") == "Findings"
        heading = summary.html(self._shown, self._screen, tabs)
        self._opened_tabs.add(title := self._screen.chosen("tab", tabs))
        fitting = [chip.name for chip in self.profile.chips] if self.chip is None else []
        self._top.html = render(
            "top",
            summary=heading,
            tabs=tabs,
            tab=title,
            chip=self.chip,
            chips=known_chips(self).names(*fitting),
            default_chip=self._shown.details.default_chip,
        )
        self._timeline_place.children = [self.timeline] if title == timeline_tab.TITLE else []
        self._range_note.html = self._range_html(self._screen)
        has_kernels = title in ("Hotspots", "Findings", "Timeline", "Roofline")
        hint = render("hint") if has_kernels and self._shown.details.has_tasks else ""
        self._detail.html = self._explanation_html(self._screen) or hint
        self._body.html = render(
            "tab", title=title, view=tabs[title].html(self._shown, self._screen)
        )

    def _range_html(self, screen: Screen) -> str:
        view, _, span = on_show(self._viewer) if self._viewer else (None, None, None)
        if not view or not span:
            return ""
        start, end = (view.length_text(time - view.zero) for time in span)
        return render(
            "range",
            start=start,
            end=end,
            length=view.length_text(span[1] - span[0]),
            screen=screen,
            narrows_hotspots=self._shown.within is not None,
            narrows_editor=self._filters[self.editor.table].is_applied(self.editor.where),
        )

    def _explanation_html(self, screen: Screen) -> str:
        one = self.explanation
        return explanation.html(self._shown, screen, one, self._pinned) if one else ""

    def _static_html(self) -> str:
        return self._tabs_html({tab.TITLE for tab in PROFILE_TABS})

    def _opened_html(self) -> str:
        return self._tabs_html(self._opened_tabs)

    def _tabs_html(self, titles: set[str]) -> str:
        screen, tabs = self._screen.still(rows=8), offered(PROFILE_TABS, self._shown)
        self._shown.with_findings |= "Findings" in titles
        if self._viewer and self._viewer.thing is self.profile:
            self._shown.timeline = on_show(self._viewer)[:2]
        return render(
            "static",
            summary=summary.html(self._shown, screen, tabs),
            alert=Markup(self._alert.html + self._range_html(screen)),
            views={
                title: tabs[title].html(self._shown, screen) for title in tabs if title in titles
            },
            explanation=self._explanation_html(screen),
            editor=Markup(self.editor.snapshot().data),
        )

    def __repr__(self) -> str:
        return f"<ProfileExplorer on {self._shown.details.title}>"
