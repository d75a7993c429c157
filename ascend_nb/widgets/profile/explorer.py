"""The profile explorer."""

import json
import os

import ipywidgets
import traitlets
from markupsafe import Markup

from ascend_nb.chips import Chip
from ascend_nb.common.files import PathLike
from ascend_nb.errors import AscendError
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
)
from ascend_nb.widgets.formulas.editor import FormulaEditor
from ascend_nb.widgets.shared.chip_trait import ChipName, known_chips
from ascend_nb.widgets.shared.explorer import Explorer

render = templates(__package__)
_HINT = '<p class="anb-small">Click a row or a dot to explain that kernel.</p>'


class ProfileExplorer(Explorer):
    """A profile's hotspots, findings, roofline, comparison and formulas, with one selection.

    ``selection`` is a kernel's (type, input_shapes) or None, ``baseline`` is a Profile, a path or
    None, and ``chip`` is an exact SoC name or None. ``profile`` is the profile on show,
    ``explanation`` is that of the selection, ``editor`` is the FormulaEditor below the views, and
    ``error`` is the AscendError on show or None. Without a profile, the synthetic sample opens.
    """

    _styles = ("views/profile/profile.css",)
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
        self._shown = Analyses(self.profile)
        self._opened: tuple[object, Profile | None] = None, None
        """The baseline as it was given, and as it was read."""
        self._explained: tuple[object, ...] = ()
        self._pinned: Explanation | None = None
        self._filter: str | None = None
        self.selection, self.baseline, self.chip = selection, baseline, self._shown.details.chip
        if baseline is not None and selection is None:
            self._screen.choices["tab"] = "Compare"
        self._top, self._body, self._detail = (
            self._pane(is_result=False),
            self._pane(),
            self._pane(),
        )
        self.add_class("anb-profile")
        self.observe(self._on_chip_change, "chip")
        self.editor.observe(lambda _: self._change(self._follow_editor), "profile")
        self._start(
            self._top,
            self._alert,
            self._body,
            self._detail,
            ipywidgets.HTML('<h4 class="anb-part">Formulas</h4>'),
            self.editor.add_class("anb-embedded"),
            inputs=("selection", "baseline"),
        )

    def _on_chip_change(self, _: object) -> None:
        self._change(lambda: self._on_chip(self.chip))

    def _on_chip(self, name: str | None) -> None:
        self.editor.chip = known_chips(self).chosen(name or None)
        self._follow_editor()

    def _follow_editor(self) -> None:
        """The editor holds the profile: it takes the chip, the block counts and uploads."""
        now = ProfileDetails(self.editor.profile)
        now.scope()  # which refuses an upload with no tasks
        if now.recording is not self._shown.details.recording:
            self._pinned = self.selection = None
        self.profile, self.chip = now.profile, now.chip
        if self._pinned:
            self._pinned = self.profile.explain(*KernelDetails(self._pinned).key)

    def _on_select(self, value: str) -> None:
        kernel = json.loads(value or "null")
        self.selection = kernel and tuple(kernel)
        self._reveal(".anb-explanation .anb-lead")

    def _on_baseline(self, path: str) -> None:
        self.baseline = path.strip().strip("\"'") or None

    def _on_pin(self, _: str) -> None:
        self._pinned = self.explanation

    def _on_unpin(self, _: str) -> None:
        self._pinned = None

    def _update(self) -> None:
        before = self._opened[1]
        with self._trying():
            self._open_baseline()
        if self._shown.profile is not self.profile or self._opened[1] is not before:
            self._shown = Analyses(self.profile, self._opened[1])
        self._shown.selected = self._selected
        if self._explained != (wanted := (self.profile, self.selection)):
            self._explain()
            self._explained = wanted

    def _open_baseline(self) -> None:
        given = self.baseline
        if not isinstance(given, Profile | str | os.PathLike | None):
            raise AscendError(f"The baseline is a Profile or a path, not {given!r:.60}.")
        if given != self._opened[0]:
            read = given if isinstance(given, Profile | None) else load(given)
            if read:
                ProfileDetails(read).scope()  # which refuses one with no tasks
            self._opened = given, read

    @property
    def _selected(self) -> Kernel | None:
        """The selection in full, where it gave only a type."""
        return KernelDetails(self.explanation).key if self.explanation else None

    def _explain(self) -> None:
        chosen = self.selection
        self.explanation = None if chosen is None else self.profile.explain(chosen)
        kernel = self._shown.selected = self._selected
        # A filter that the user has typed is left alone.
        if self.editor.table == TASKS and self.editor.where in (None, self._filter):
            self.editor.where = self._filter = library.kernel_filter(*kernel) if kernel else None

    def _draw(self) -> None:
        tabs = offered(PROFILE_TABS, self._shown)
        title = self._screen.chosen("tab", tabs)
        fitting = [chip.name for chip in self.profile.chips] if self.chip is None else []
        self._top.html = render(
            "top",
            summary=summary.html(self._shown),
            tabs=tabs,
            tab=title,
            chip=self.chip,
            chips=known_chips(self).names(*fitting),
            default_chip=self._shown.details.default_chip,
        )
        self._detail.html = self._explanation_html(self._screen) or _HINT
        self._body.html = render(
            "tab", title=title, view=tabs[title].html(self._shown, self._screen)
        )

    def _explanation_html(self, screen: Screen) -> str:
        one = self.explanation
        return explanation.html(self._shown, screen, one, self._pinned) if one else ""

    def _static_html(self) -> str:
        screen, tabs = self._screen.still(rows=8), offered(PROFILE_TABS, self._shown)
        return render(
            "static",
            summary=summary.html(self._shown),
            alert=Markup(self._alert.html),
            views={title: tab.html(self._shown, screen) for title, tab in tabs.items()},
            explanation=self._explanation_html(screen),
            editor=Markup(self.editor.snapshot().data),
        )

    def __repr__(self) -> str:
        return f"<ProfileExplorer on {self._shown.details.title}>"
