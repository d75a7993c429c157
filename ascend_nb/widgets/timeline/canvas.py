"""The timeline's canvas. It gets the list of lines once, and asks for the boxes that are in view.

Times in its messages count from the axis's zero, so that JavaScript's numbers hold them exactly.
"""

from typing import Any

import traitlets

from ascend_nb.common.numbers import bytes_text
from ascend_nb.lanes.api import Curve, Event, Group, Line, Span, View, fact_label
from ascend_nb.locale import tr
from ascend_nb.views.api import static, timeline
from ascend_nb.widgets.shared.panes import DOM, Message, Pane

_MOST_PIXELS, _MOST_LINES = 8_000, 120


class Canvas(Pane):
    _esm = static(DOM, "widgets/timeline/paint.js", "widgets/timeline/canvas.js")
    lines = traitlets.List().tag(sync=True)  # type: ignore[var-annotated]
    overview = traitlets.List().tag(sync=True)  # type: ignore[var-annotated]
    state = traitlets.Dict().tag(sync=True)

    window: Span | None = None
    _drawings = _reveals = 0
    _moves = 0
    """How often the kernel has moved the window. A request from before a move cannot undo it."""
    _view: View | None = None

    def show(
        self, view: View, window: Span | None, span: Span | None, picked: Event | None
    ) -> None:
        self._moves += window != self.window or view is not self._view
        self._drawings += 1
        self.window, self._view = window, view

        def place(event: Event) -> dict[str, Any]:
            return {"line": view.line_of(event), "span": _relative(view, event.span)}

        arrows = view.arrows(picked) if picked else ()
        with self.hold_sync():
            self.lines = [_described(line) for line in view.lines]
            self.overview = view.overview
            self.state = {
                "drawing": self._drawings,
                "moves": self._moves,
                "reveals": self._reveals,
                "window": _relative(view, window or view.scene.extent),
                "extent": _relative(view, view.scene.extent),
                "range": span and _relative(view, span),
                "unit": view.scene.unit,
                "origin": tr(view.scene.origin),
                "palette": timeline.PALETTE,
                "hasMarks": view.marked_count > 0,
                "picked": picked and place(picked),
                "arrows": [
                    [place(cause), place(effect), ends] for _, cause, effect, ends in arrows
                ],
            }

    def reveal(self) -> None:
        """At the next drawing, scroll to the picked event's line."""
        self._reveals += 1

    def is_current(self, request: Message) -> bool:
        return bool(request["moves"] == self._moves)

    def send_picture(self, view: View, request: Message) -> None:
        """A view that has just appeared, or that missed a move, takes the window from this."""
        window, first = self.window or view.scene.extent, request["first"]
        lines = view.lines[first : first + min(request["count"], _MOST_LINES)]
        pixels = min(max(request["pixels"], 1), _MOST_PIXELS)
        drawn, names = view.picture(window, pixels, lines)
        picture = {
            "window": _relative(view, window),
            "moves": self._moves,
            "pixels": pixels,
            "first": first,
            "sizes": [own.nbytes for own in drawn],
            "curves": [isinstance(line.content, Curve) for line in lines],
            "names": names,
        }
        data = b"".join(own.tobytes() for own in drawn)
        self.send({"view": request.get("view"), "picture": picture}, [data])

    def send_facts(self, view: View, request: Message) -> None:
        line, time = request["line"], view.zero + request["time"]
        facts = view.facts_at(line, time, request["reach"]) if line < len(view.lines) else {}
        labelled = [(fact_label(name), text) for name, text in facts.items()]
        self.send({"view": request.get("view"), "facts": labelled})


def _relative(view: View, span: Span) -> list[int]:
    return [time - view.zero for time in span]


def _described(line: Line) -> dict[str, Any]:
    return {
        "label": line.label,
        "height": timeline.height_of(line),
        "isGroup": isinstance(line.owner, Group),
        "isOpen": line.is_open if line.owner else None,
        "top": bytes_text(line.content.top) if isinstance(line.content, Curve) else None,
    }
