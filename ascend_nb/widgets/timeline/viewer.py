"""The timeline viewer."""

import os
from contextlib import suppress
from typing import Any

import ipywidgets
import traitlets

from ascend_nb.common.files import PathLike
from ascend_nb.errors import AscendError
from ascend_nb.lanes.api import Event, Scene, Span, View, fact_label
from ascend_nb.latency import Timeline
from ascend_nb.latency.api import TimelineDetails
from ascend_nb.locale import tr
from ascend_nb.profile import Profile, load
from ascend_nb.profile.api import ProfileDetails, Ranks, scene_of_ranks
from ascend_nb.samples import sample
from ascend_nb.views.api import templates, timeline
from ascend_nb.widgets.shared.controls import box
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.widgets.shared.panes import Message, Pane
from ascend_nb.widgets.timeline.canvas import Canvas

render = templates(__package__)
Thing = Profile | Ranks | Timeline | PathLike


class TimelineViewer(Explorer):
    """Lanes against time, for a profile, many ranks, simulator output or a latency Timeline.

    ``window`` is the start and end on show, or None for everything, and ``range`` is the dragged
    range or None. Both are in the unit of the tables: that of ``start_ns``, or cycles.
    ``selection`` is a kernel's (type, input_shapes), a name or None, and its calls are marked.
    ``search`` marks the names that hold a text, and ``colour_by`` is a formula or None.

    ``event`` is the clicked event as a dict, or None, and ``error`` is the AscendError on show.
    Assign to ``thing`` to show another. Without one, the synthetic sample opens.
    """

    _styles = ("widgets/timeline/timeline.css",)
    window = traitlets.Any(None, allow_none=True)
    range = traitlets.Any(None, allow_none=True)
    selection = traitlets.Any(None, allow_none=True)
    search = traitlets.Unicode()
    colour_by = traitlets.Unicode(None, allow_none=True)
    thing = traitlets.Any()
    _sheet = traitlets.Unicode()
    """Formulas whose names ``colour_by`` may use."""

    def __init__(
        self,
        thing: Thing | None = None,
        *,
        window: tuple[int, int] | None = None,
        selection: Any = None,
        colour_by: str | None = None,
    ) -> None:
        given = sample() if thing is None else thing
        self._view, self._opened = View(_scene(given)), given
        super().__init__()
        self.thing, self.window, self.selection, self.colour_by = (
            given,
            window,
            selection,
            colour_by,
        )
        self._window: Span | None = None
        self._range: Span | None = None
        self._picked: Event | None = None
        self._marked: object = None
        self._coloured: tuple[str | None, str] | None = None
        self._canvas = Canvas(self._on_message)
        self._buttons, self._matches, self._below = (self._pane(is_result=False) for _ in "abc")
        self._search = ipywidgets.Text(description=tr("Search"), placeholder=tr("part of a name"))
        self._colour = ipywidgets.Text(description=tr("Colour by"), placeholder=tr("a formula"))
        for control, name in ((self._search, "search"), (self._colour, "colour_by")):
            control.continuous_update = False
            control.observe(lambda change, name=name: self._on_typed(name, change["new"]), "value")
        tools = box("anb-field-row", self._buttons, self._colour, self._search, self._matches)
        self.add_class("anb-timeline")
        inputs = ("thing", "window", "range", "selection", "search", "colour_by", "_sheet")
        self._start(tools, self._alert, self._canvas, self._below, inputs=inputs)

    @property
    def event(self) -> dict[str, Any] | None:
        """The clicked event: its table, start and end, and the other columns of its row."""
        if not (picked := self._picked):
            return None
        start, end = picked.span
        return picked.record | {"table": picked.events.table, "start": start, "end": end}

    @property
    def extent(self) -> Span:
        """The start of the first event and the end of the last."""
        return self._view.scene.extent

    @property
    def lanes(self) -> list[str]:
        """The titles of the groups and lanes that are not folded away, from the top."""
        return [line.label for line in self._view.lines if line.label]

    def zoom_to_longest(self) -> None:
        """Zoom to the longest of the marked events."""
        self._change(lambda: self._on_longest(""))

    def _on_typed(self, name: str, text: str) -> None:
        if not self._busy:
            setattr(self, name, text.strip() or ("" if name == "search" else None))
            if name == "search" and self.search:
                self._change(lambda: self._on_match("1"))

    def _on_zoom(self, factor: str) -> None:
        self.window = self._view.zoomed(self._window, float(factor)) if factor else None

    def _on_range(self, ends: Any) -> None:
        self.range = tuple(self._view.zero + int(end) for end in ends) if ends else None

    def _on_range_of_window(self, _: str) -> None:
        self.range = self._window or self._view.scene.extent

    def _on_fold(self, line: int) -> None:
        self._view.fold(line)

    def _on_click(self, place: Message) -> None:
        time = self._view.zero + place["time"]
        self._pick(self._view.at(place["line"], time, place["reach"]))

    def _on_step(self, way: list[int]) -> None:
        view, (start, end) = self._view, self._window or self._view.scene.extent
        if self._picked:
            self._show(view.beside(self._picked, *way))
            return
        lines = (
            at
            for at, line in enumerate(view.lines)
            if getattr(line.content, "events", None) is view.scene.main
        )
        self._show(view.at(next(lines, 0), (start + end) // 2))

    def _on_fit(self, _: str) -> None:
        if self._picked:
            self.window = self._view.around(self._picked)

    def _on_clear(self, _: str) -> None:
        self._picked = self.range = self.selection = None

    def _on_match(self, step: str) -> None:
        view = self._view
        if count := view.marked_count:
            now = view.number_of(self._picked) if self._picked else None
            first = 0 if int(step) > 0 else -1
            self._show(view.marked((first if now is None else now + int(step)) % count))
            self._on_fit("")

    def _on_longest(self, _: str) -> None:
        self._show(self._view.longest())
        self._on_fit("")

    def _pick(self, event: Event | None) -> None:
        self._picked, main = event, self._view.scene.main
        if event and event.events is main:
            record = event.record
            key = tuple(record[name] for name in main.key)
            self.selection = key if len(key) > 1 else key[0]

    def _show(self, event: Event | None) -> None:
        """Pick an event, open its lane, and move the window to it if it is outside."""
        if event is None:
            return
        self._pick(event)
        self._view.line_of(event, unfold=True)
        self._canvas.reveal()
        (start, end), window = event.span, self._window
        if window and not (start <= window[1] and end >= window[0]):
            half = (window[1] - window[0]) // 2
            self.window = self._view.fitted(start - half, start - half + window[1] - window[0])

    def _act(self, pane: Pane, message: Message) -> None:
        """Panning and hovering change no result, so nothing else is drawn again."""
        if message["action"] == "picture":
            if self._canvas.is_current(message):
                ends = (self._view.zero + end for end in message["window"])
                self._window = self._canvas.window = self._view.fitted(*ends)
            self._canvas.send_picture(self._view, message)
            if self.window != self._window and self._canvas.is_current(message):
                with self._quietly():
                    self.window = self._window
                self._keeper.revision += 1  # so that the saved view follows, once the moves pause
        elif message["action"] == "point":
            self._canvas.send_facts(self._view, message)
        else:
            super()._act(pane, message)

    def _update(self) -> None:
        if self.thing is not self._opened:
            before = self._view.scene.extent
            self._view, self._opened = View(_scene(self.thing)), self.thing
            self._picked = self._marked = self._coloured = None
            if self._view.scene.extent != before:
                self.window = self.range = self.selection = None
        view = self._view
        with self._trying():
            self._window = view.span(self.window, "window")
        with self._trying():
            self._range = view.span(self.range, "range")
        with self._trying():
            if self._coloured != (colouring := (self.colour_by, self._sheet)):
                view.colour_by(*colouring)
                self._coloured = colouring
        if self._marked != (wanted := (repr(self.selection), self.search)):
            view.mark(self.selection, self.search)
            self._marked = wanted

    def _draw(self) -> None:
        view, picked = self._view, self._picked
        self._search.value, self._colour.value = self.search, self.colour_by or ""
        self._buttons.html = render("buttons")
        self._matches.html = render(
            "matches",
            count=view.marked_count,
            number=view.number_of(picked) if picked else None,
            is_wanted=bool(self.search) or self.selection is not None,
        )
        self._canvas.show(view, self._window, self._range, picked)
        self._below.html = render(
            "below",
            legend=timeline.legend(view),
            facts=view.facts(picked) if picked else {},
            links=[
                (tr(title), view.facts(cause)["name"])
                for title, cause, effect, _ in (view.arrows(picked) if picked else ())
                if effect == picked
            ],
            length=self._range and view.length_text(self._range[1] - self._range[0]),
            fact_label=fact_label,
            origin=view.scene.origin,
            scene_notes=view.notes,
        )

    def _static_html(self) -> str:
        return f"{self._alert.html}{timeline.still(self._view, self._window)}"

    def __repr__(self) -> str:
        return f"<TimelineViewer on {self._view.scene.title}>"


def on_show(viewer: TimelineViewer) -> tuple[View, Span | None, Span | None]:
    """For an explorer that holds a viewer: its view, and its last good window and range."""
    view, window, span = viewer._view, viewer._window, viewer._range  # noqa: SLF001
    with suppress(AscendError):  # its observers run before the viewer has taken a new range
        span = view.span(viewer.range, "range")
    return view, window, span


def _scene(thing: object) -> Scene:
    if isinstance(thing, str | os.PathLike):
        thing = load(thing)
    if isinstance(thing, Profile):
        return ProfileDetails(thing).scene()
    if isinstance(thing, Ranks):
        return scene_of_ranks(thing)
    if isinstance(thing, Timeline):
        return TimelineDetails(thing).scene()
    raise AscendError(
        tr(
            "A timeline shows a Profile or its path, the Ranks of load_many, or a latency "
            "Timeline. It cannot show this {type}.",
            type=type(thing).__name__,
        )
    )
