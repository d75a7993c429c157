"""The precision explorer."""

import json
import tempfile
from pathlib import Path
from typing import Any

import ipywidgets
import traitlets

from ascend_nb._files import PathLike
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.precision import Comparison, Dump, load
from ascend_nb.precision.api import STATUSES, RankStep, origin_place, parts_of, summary_of
from ascend_nb.widgets.precision import views as views
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.views.api import templates
from ascend_nb.widgets.shared.controls import box
from ascend_nb.widgets.shared.panes import ViewPane
from ascend_nb.widgets.precision.formulas import StatisticsEditor
from ascend_nb.views.results import PAGE_ROWS, Position

render = templates(__package__)


class PrecisionExplorer(Explorer):
    """Walk through a comparison, starting where the runs part.

    Given one Dump or its path instead, it starts at the first overflow, and ``comparison`` is None.
    ``selection`` is the name of the entry on show, ``dump`` is the run under test, and ``editor``
    holds the formulas over the statistics.
    """

    _styles = ("base.css", "sheet.css", "results.css", "precision.css")

    selection = traitlets.Unicode(None, allow_none=True)

    def __init__(
        self, comparison: Comparison | Dump | PathLike, *, selection: str | None = None
    ) -> None:
        result = comparison if isinstance(comparison, Comparison | Dump) else load(comparison)
        self.comparison = result if isinstance(result, Comparison) else None
        self.dump = result.target if isinstance(result, Comparison) else result
        self._result, self._parts = result, parts_of(result)
        self._about = summary_of(result)
        filled = [at for at, part in enumerate(self._parts) if part.entries]
        if not filled:
            raise AscendError(
                f"Nothing was recorded in {self._about.paths[0]}. "
                "Check step, rank, scope and list in config.json."
            )
        super().__init__()
        self._at, self._position = filled[0], 0
        self._drawn: int | None = None
        self._charts: dict[int, views.Charts] = {}
        self._opened: set[views.Branch] = set()
        self._place = Position()
        self._editor: StatisticsEditor | None = None
        self._build(filled)
        self._go(*self._start())
        self.observe(self._on_selection, "selection")
        self.selection = selection or self.selection

    @property
    def editor(self) -> StatisticsEditor:
        """The formula editor, with ``formula``, ``by``, ``where``, ``result`` and ``error``."""
        if self._editor is None:
            self._editor = StatisticsEditor(self._result)
            self._formulas.children = [self._editor]
        return self._editor

    @property
    def _part(self) -> RankStep:
        return self._parts[self._at]

    def _start(self) -> tuple[int, int]:
        return origin_place(self._result, self._parts) or (self._at, 0)

    def _build(self, filled: list[int]) -> None:
        panes = [ViewPane(self._on_message) for _ in range(5)]
        self._summary, self._chart, self._tree, self._entry, self._table = panes
        self._summary.html = self._summary_html(interactive=True)
        self._picker = ipywidgets.Dropdown(
            description="Step and rank",
            options=[
                (f"{self._parts[at].trace.label}: {STATUSES[self._parts[at].statuses.min()]}", at)
                for at in filled
            ],
            layout={"display": None if len(filled) > 1 else "none"},
        )
        self._search = ipywidgets.Text(
            description="Find", placeholder="words of a name or a module"
        )
        present = {status for part in self._parts for status in part.frame["status"].unique()}
        self._status = ipywidgets.Dropdown(
            description="Show",
            options=[("all rows", ""), *((s, s) for s in STATUSES if s in present)],
        )
        self._alert = ipywidgets.HTML()
        self._formulas = ipywidgets.Accordion(
            [ipywidgets.HTML()], titles=["Formulas over the statistics"]
        )
        self._picker.observe(self._on_pick, "value")
        self._search.observe(self._on_filter, "value")
        self._status.observe(self._on_filter, "value")
        self._formulas.observe(lambda _: self.editor, "selected_index")
        self.children = [
            self._stylesheet(),
            self._summary,
            box("anb-controls", self._picker).add_class("anb-which"),
            self._chart,
            box("anb-walk", self._tree, self._entry),
            box("anb-controls", self._search, self._status),
            self._table,
            self._alert,
            self._formulas,
        ]

    @traitlets.validate("selection")
    def _known_entry(self, proposal: Any) -> str | None:
        name: str | None = proposal["value"]
        if name is not None and self._locate(name) is None:
            hint = near_matches(name, (entry.name for entry in self._part.entries))
            raise AscendError(f"There is no entry called {name!r:.200}.{hint}")
        return name

    def _locate(self, name: str) -> tuple[int, int] | None:
        """In the step and rank on show, if they have it."""
        found = ((at, self._parts[at].find(name)) for at in (self._at, *range(len(self._parts))))
        return next(((at, position) for at, position in found if position is not None), None)

    def _on_selection(self, _: object) -> None:
        if self.selection != self._part.entries[self._position].name:
            self._go(*(self.selection and self._locate(self.selection)) or self._start())

    def _on_pick(self, _: object) -> None:
        """The same entry in another step or rank, so that it can be followed through them."""
        if (at := self._picker.value) != self._at:
            self._go(at, self._parts[at].find(self.selection or "") or 0)

    def _on_filter(self, _: object) -> None:
        self._place.page = 0
        self._draw_table()

    def _go(self, at: int, position: int) -> None:
        self._at, part = at, self._parts[at]
        self._position, self._drawn = min(max(position, 0), len(part.entries) - 1), None
        self._picker.value, self.selection = at, part.entries[self._position].name
        branch = part.branch(self._position)
        self._opened |= {tuple(branch[:depth]) for depth in range(len(branch))}
        if at not in self._charts:
            self._charts[at] = views.Charts(part)
        self._chart.html = self._charts[at].html(self._position)
        self._tree.html = views.tree_html(part, self._opened, self._position)
        self._entry.html = views.entry_html(part, self._position, None)
        self._draw_table(follows=True)

    def _draw_table(self, *, follows: bool = False) -> None:
        """An unsorted table can follow the selection to its page."""
        rows = self._part.matching(self._search.value, self._status.value)
        if follows and self._place.sort is None:
            start, stop = rows["position"].searchsorted([self._position, self._position + 1])
            if not start // PAGE_ROWS <= self._place.page <= (stop - 1) // PAGE_ROWS:
                self._place.page = int(start) // PAGE_ROWS
        self._table.html = views.table_html(self._part, rows, self._place, self._position)

    def _on_message(self, message: dict[str, Any], _: list[Any]) -> None:
        match message["action"]:
            case "origin":
                self._go(*self._start())
            case "select":
                self._go(self._at, int(message["value"]))
            case "point":
                self._go(self._at, self._charts[self._at].position_at(float(message["across"])))
            case "fold":
                self._opened ^= {tuple(json.loads(message["value"]))}
                self._tree.html = views.tree_html(self._part, self._opened, self._position)
            case "draw":
                self._drawn = int(message["value"])
                self._entry.html = views.entry_html(self._part, self._position, self._drawn)
            case "sort":
                self._place = self._place.sorted_by(
                    message["value"], is_text=message["value"] in ("entry", "headroom")
                )
                self._draw_table()
            case "page":
                self._place.page = int(message["value"])
                self._draw_table()
            case "export":
                self._export(
                    message, "precision.xlsx" if message["value"] == "xlsx" else "precision.csv"
                )

    def _export(self, request: dict[str, Any], name: str) -> None:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                self._result.export(file := Path(scratch) / name)
                self._table.download(request, name, file.read_bytes())
            self._alert.value = ""
        except AscendError as error:
            self._alert.value = render("alert", error=error)

    def _summary_html(self, *, interactive: bool) -> str:
        comparison, about = self.comparison, self._about
        paths = about.paths
        facts = [f"Target: {paths[0]}", f"Bench: {paths[1]}"] if comparison else paths
        return render(
            "summary",
            title=f"Precision {'comparison' if comparison else 'dump'}: {about.title}",
            facts=facts,
            cautions=self._result.notes,
            origin=about.origin,
            finding="The runs part"
            if comparison and comparison.origin
            else "The first overflow is",
            otherwise=about.otherwise,
            interactive=interactive,
        )

    def _static_html(self) -> str:
        entry = views.entry_html(self._part, self._position, self._drawn, interactive=False)
        return f"{self._summary_html(interactive=False)}{self._chart.html}{entry}"

    def __repr__(self) -> str:
        return f"<PrecisionExplorer at {self.selection}>"
