"""A scene as someone looks at it: what is folded, coloured and marked, and what lies where."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ascend_nb.common.numbers import bytes_text, exact_time_text
from ascend_nb.errors import AscendError
from ascend_nb.lanes import binning, colours
from ascend_nb.lanes.scene import NO_NAME, Curve, Events, Group, Lane, Row, Scene
from ascend_nb.locale import marked, tr

Span = tuple[int, int]
_OPEN_ROWS = 8
"""A lane with more rows than this starts folded."""
_OVERVIEW_PIXELS = 800
_NAMED_PIXELS, _NAME_LETTERS, _FACT_LETTERS = 24, 80, 200


def fact_label(name: str) -> str:
    """The label of one of an event's facts. Most are column names, which are not translated."""
    return tr(name) if name in (marked("duration"), marked("start")) else name


def _shown(events: Events, name: str) -> str:
    return tr(name) if events.has_labels or name == NO_NAME else name


class Event(NamedTuple):
    events: Events
    position: int

    @property
    def span(self) -> Span:
        return int(self.events.starts[self.position]), int(self.events.ends[self.position])

    @property
    def record(self) -> dict[str, Any]:
        """Its row of the table, with None for what is missing."""
        cells = {str(name): own.iloc[self.position] for name, own in self.events.frame.items()}
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in cells.items()}
        return {name: None if pd.isna(cell) else cell for name, cell in plain.items()}


@dataclass(frozen=True)
class Line:
    """One line of the picture. ``owner`` is the group or the lane that its label folds."""

    label: str
    content: Row | Curve | None
    owner: Group | Lane | None = None
    is_open: bool = True


class View:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._is_open: dict[Group | Lane, bool] = {}
        self._colours: dict[Events, colours.Colours] = {}
        self._marks: dict[Events, NDArray[np.bool_]] = {}
        self._marked: dict[Row, NDArray[np.intp]] = {}
        self._formula: tuple[str, pd.Series[Any]] | None = None
        self.lines = list(self._lines())
        self.mark()

    def _lines(self) -> Iterator[Line]:
        for group in self.scene.groups:
            is_open = self._is_open.setdefault(group, not group.starts_folded)
            yield Line(tr(group.title), None if is_open else group.summary, group, is_open)
            for lane in group.lanes if is_open else ():
                if isinstance(lane, Curve):
                    yield Line(tr(lane.title), lane)
                    continue
                first, *deeper = lane.rows
                is_open = self._is_open.setdefault(lane, len(deeper) < _OPEN_ROWS)
                yield Line(tr(lane.title), first, lane if deeper else None, is_open)
                yield from (Line("", row) for row in deeper if is_open)

    def fold(self, line: int) -> None:
        """Fold the line's group or lane, or open it."""
        if owner := self.lines[line].owner:
            self._is_open[owner] = not self._is_open[owner]
            self.lines = list(self._lines())

    def line_of(self, event: Event, *, unfold: bool = False) -> int | None:
        """The line that shows an event. If it is folded away, that of its lane or its group."""
        for group in self.scene.groups:
            for lane in group.lanes:
                if not isinstance(lane, Lane) or lane.events is not event.events:
                    continue
                if event.position not in lane.positions:
                    continue
                row = next(row for row in lane.rows if event.position in row.positions)
                if unfold:
                    self._is_open[group] = True
                    self._is_open[lane] = self._is_open.get(lane, False) or row is not lane.rows[0]
                    self.lines = list(self._lines())
                shown = [
                    at
                    for at, line in enumerate(self.lines)
                    if line.content is row or line.owner in (lane, group)
                ]
                return shown[-1]
        return None

    def span(self, given: Any, name: str) -> Span | None:
        """A user's start and end as whole numbers."""
        if given is None:
            return None
        is_pair = isinstance(given, tuple | list | np.ndarray) and len(given) == 2
        if is_pair and all(isinstance(n, Real) and abs(float(n)) < 2**62 for n in given):
            start, end = (int(n) for n in given)
            if start < end:
                return start, end
        raise AscendError(
            tr(
                "{name} is a start and a later end in {unit}, such as {example}, or None. "
                "It cannot be {given!r:.60}.",
                name=name,
                unit=self.scene.unit,
                example=self.scene.extent,
                given=given,
            )
        )

    def fitted(self, start: int, end: int) -> Span | None:
        """A window moved into the scene, or None if it holds all of it."""
        first, last = self.scene.extent
        if (length := max(end - start, 1)) >= last - first:
            return None
        start = min(max(start, first), last - length)
        return start, start + length

    def zoomed(self, window: Span | None, factor: float) -> Span | None:
        start, end = window or self.scene.extent
        length = max(round((end - start) / factor), 2)
        start += (end - start - length) // 2
        return self.fitted(start, start + length)

    def around(self, event: Event) -> Span | None:
        start, end = event.span
        margin = max(end - start, 4)
        return self.fitted(start - margin, end + margin)

    def colour_by(self, formula: str | None, sheet: str = "") -> None:
        """Colour the main events by a formula, which may use a sheet's names, or by their kind."""
        main = self.scene.main
        if not formula:
            self._formula = None
            self._colours.pop(main, None)
            return
        if self.scene.evaluate is None:
            raise AscendError(tr("This timeline cannot be coloured by a formula."))
        self._formula = formula, self.scene.evaluate(f"{sheet}\n{formula}".strip())
        self._colours[main] = colours.by_value(self._formula[1], main.ends - main.starts)

    @property
    def colour_source(self) -> str:
        """The formula or the column that gives the main events their colours."""
        return self._formula[0] if self._formula else self.scene.main.kind

    def colours_of(self, events: Events) -> colours.Colours:
        """Only the main events are in the legend. The others get a colour from their text."""
        if events not in self._colours:
            kinds = events.frame[events.kind]
            if events is self.scene.main:
                self._colours[events] = colours.by_kind(kinds, events.ends - events.starts)
            else:
                codes, texts = pd.factorize(kinds)
                table = [zlib.crc32(str(text).encode()) % colours.KINDS + 1 for text in texts]
                table = table if len(table) > 1 else [0]
                self._colours[events] = colours.Colours(np.array([*table, 0], np.uint8)[codes], {})
        return self._colours[events]

    def calls(self, selection: Any) -> NDArray[np.bool_]:
        """Which of the main events have a key, or have a text as their name or their kind."""
        main = self.scene.main
        if isinstance(selection, str):
            wanted = [{"name": selection}, {main.kind: selection}]
        elif isinstance(selection, tuple | list) and len(selection) in (len(main.key), 2):
            wanted = [dict(zip(main.key, selection, strict=False))]
        else:
            raise AscendError(
                tr(
                    "selection is a name, a tuple ({keys}) or None. It cannot be {given!r:.60}.",
                    keys=", ".join(main.key),
                    given=selection,
                )
            )
        found = np.zeros(len(main.starts), bool)
        for cells in wanted:
            tests = (
                main.frame[name].isna() if cell is None else main.frame[name].isin([cell])
                for name, cell in cells.items()
            )
            found |= np.all([test.to_numpy(bool) for test in tests], axis=0)
        if not found.any():
            raise AscendError(tr("Nothing in this timeline is {given!r:.200}.", given=selection))
        return found

    def mark(self, selection: Any = None, search: str = "") -> None:
        """Mark the events whose name contains a text in any case, or else the selection's calls."""
        marks = {} if selection is None else {self.scene.main: self.calls(selection)}
        if search:
            marks, wanted = {}, search.casefold()
            for events in dict.fromkeys(lane.events for lane in self.scene.lanes):
                codes, names = events.names
                holds = np.array(
                    [wanted in f"{name}\n{_shown(events, name)}".casefold() for name in names]
                )
                marks[events] = holds[codes] & events.is_searched
        self._marks, self._marked = marks, {}
        starts = [events.starts[mask] for events, mask in marks.items()]
        self._found = [(events, np.flatnonzero(mask)) for events, mask in marks.items()]
        self._order = np.argsort(np.concatenate([np.zeros(0, np.int64), *starts]), kind="stable")

    @property
    def marked_count(self) -> int:
        return len(self._order)

    def marked(self, number: int) -> Event:
        """One of the marked events, which are numbered in order of their starts."""
        at = int(self._order[number])
        for events, positions in self._found:
            if at < len(positions):
                return Event(events, int(positions[at]))
            at -= len(positions)
        raise IndexError(number)

    def number_of(self, event: Event) -> int | None:
        """An event's number among the marked ones."""
        before = 0
        for events, positions in self._found:
            if events is event.events and self._marks[events][event.position]:
                at = before + np.searchsorted(positions, event.position)
                return int(np.flatnonzero(self._order == at)[0])
            before += len(positions)
        return None

    def longest(self) -> Event | None:
        """The longest of the marked events."""
        each = [
            Event(events, int(own[np.argmax(events.ends[own] - events.starts[own])]))
            for events, own in self._found
            if len(own)
        ]
        return max(each, key=lambda event: event.span[1] - event.span[0], default=None)

    def picture(
        self, window: Span, pixels: int, lines: list[Line]
    ) -> tuple[list[NDArray[Any]], list[str]]:
        """For each line, its boxes or its curve's heights; and the names that boxes refer to."""
        edges, names = binning.edges_of(*window, pixels), {"": 0}
        drawn: list[NDArray[Any]] = []
        for row in (line.content for line in lines):
            if not isinstance(row, Row):
                drawn.append(binning.heights(row, edges) if row else np.zeros(0, binning.BOX))
                continue
            if row.events in self._marks and row not in self._marked:
                self._marked[row] = np.flatnonzero(self._marks[row.events][row.positions])
            boxes, shown = binning.boxes(row, edges, pixels, self._marked.get(row))
            boxes["colour"] = self.colours_of(row.events).codes[shown]
            wide = np.flatnonzero(boxes["right"] - boxes["left"] >= _NAMED_PIXELS)
            codes, texts = row.events.names
            boxes["name"][wide] = [
                names.setdefault(_shown(row.events, texts[code])[:_NAME_LETTERS], len(names))
                for code in codes[shown[wide]].tolist()
            ]
            drawn.append(boxes)
        return drawn, list(names)

    @cached_property
    def overview(self) -> list[float]:
        """For each part of the whole run: how busy the main events keep it, next to the busiest."""
        main, edges = self.scene.main, binning.edges_of(*self.scene.extent, _OVERVIEW_PIXELS)
        busy = np.zeros(len(edges))
        for times, sign in ((main.starts, 1), (main.ends, -1)):
            times = np.sort(times) - edges[0]
            past = np.searchsorted(times, edges - edges[0])
            sums = np.append(0, np.cumsum(times, dtype=float))[past]
            busy += sign * (past * (edges - edges[0]).astype(float) - sums)
        shares = np.diff(busy) / np.maximum(np.diff(edges), 1)
        return (np.ceil(shares / (shares.max() or 1) * 100 - 1e-4).clip(0) / 100).tolist()  # type: ignore[no-any-return]

    def at(self, line: int, time: int, reach: float = np.inf) -> Event | None:
        """The event of a line that is nearest to a time, if it is within reach."""
        if not isinstance(row := self.lines[line].content, Row) or not len(row.starts):
            return None
        after = int(np.searchsorted(row.starts, time, "right"))
        distance, at = min(
            (max(int(row.starts[at]) - time, time - int(row.ends[at]), 0), at)
            for at in {max(after - 1, 0), min(after, len(row.starts) - 1)}
        )
        return Event(row.events, int(row.positions[at])) if distance <= reach else None

    def beside(self, event: Event, across: int, down: int) -> Event:
        """The next event along the line, or the nearest one in the next line that has events."""
        line = self.line_of(event, unfold=True)
        if line is not None and across and isinstance(row := self.lines[line].content, Row):
            at = int(np.flatnonzero(row.positions == event.position)[0]) + across
            return Event(row.events, int(row.positions.take(at, mode="clip")))
        stop = len(self.lines) if down > 0 else -1
        others = range((line or 0) + down, stop, down or 1)
        lanes = (at for at in others if not isinstance(self.lines[at].owner, Group))
        return next(filter(None, (self.at(at, sum(event.span) // 2) for at in lanes)), event)

    def arrows(self, event: Event) -> Iterator[tuple[str, Event, Event, bool]]:
        """The links from an event's cause and to its first effects."""
        for link in self.scene.links:
            if link.effects is event.events and (cause := link.positions[event.position]) >= 0:
                yield link.title, Event(link.causes, int(cause)), event, link.at_ends
            if link.causes is event.events:
                for effect in np.flatnonzero(link.positions == event.position)[:20]:
                    yield link.title, event, Event(link.effects, int(effect)), link.at_ends

    def length_text(self, length: int) -> str:
        if self.scene.unit == "ns":
            return exact_time_text(length)
        return tr("{length} cycles", length=f"{length:,}")

    @property
    def notes(self) -> list[str]:
        return [tr(note) for note in self.scene.notes]

    @property
    def zero(self) -> int:
        """The time that the axis calls 0. Cycles are shown as they are."""
        return self.scene.extent[0] if self.scene.unit == "ns" else 0

    def facts(self, event: Event) -> dict[str, str]:
        """The facts about an event, with its name first."""
        (start, end), record = event.span, event.record
        facts = {
            "name": _shown(event.events, record.pop("name") or NO_NAME),
            "duration": self.length_text(end - start),
            "start": self.length_text(start - self.zero),
        }
        if self._formula and event.events is self.scene.main:
            value = self._formula[1].iloc[event.position]
            record = {self._formula[0]: tr("missing") if pd.isna(value) else value} | record
        for name, cell in record.items():
            if cell is not None:
                facts[name] = f"{cell:.6g}" if isinstance(cell, float) and cell % 1 else str(cell)
        return {name: str(text)[:_FACT_LETTERS] for name, text in facts.items()}

    def facts_at(self, line: int, time: int, reach: float) -> dict[str, str]:
        """The facts about the event or the curve at a place."""
        if isinstance(curve := self.lines[line].content, Curve):
            at = np.searchsorted(curve.times, time, "right") - 1
            return (
                {"name": tr(curve.title), "bytes": bytes_text(curve.values[at])} if at >= 0 else {}
            )
        event = self.at(line, time, reach)
        return self.facts(event) if event else {}
