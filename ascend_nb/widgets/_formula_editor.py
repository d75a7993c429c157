"""The formula editor."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets
import traitlets

from ascend_nb._files import PathLike
from ascend_nb.chips import Chip
from ascend_nb.chips._catalogue import catalogue
from ascend_nb.errors import AscendError
from ascend_nb.formula import Result, Sheet
from ascend_nb.formula._evaluate import ClauseError, Keys
from ascend_nb.profile import Profile, library, load, notes
from ascend_nb.profile.truth import Blocks
from ascend_nb.widgets._base import ChipName, Explorer, box, render
from ascend_nb.widgets._chip_selector import ChipSelector
from ascend_nb.widgets._panes import FilesPane, ResultsPane, SheetPane
from ascend_nb.widgets._results import ResultsView
from ascend_nb.widgets._uploads import Upload

_GROUPINGS = ["type", "name", "type, input_shapes", "core_type", "stream", "step", "device"]


class FormulaEditor(Explorer):
    """Formulas over a profile, recomputed as they are typed.

    ``formula``, ``by`` and ``where`` are the arguments of ``Profile.evaluate``; ``chip`` and
    ``blocks`` are those of ``load``. ``result`` is the last good Result, ``error`` is the
    AscendError on show or None, and ``profile`` is the profile with that chip and those blocks.
    """

    formula = traitlets.Unicode()
    by = traitlets.Any(None, allow_none=True)
    where = traitlets.Unicode(None, allow_none=True)
    chip = ChipName()
    blocks = traitlets.Any(None, allow_none=True)

    def __init__(
        self,
        profile: Profile | PathLike,
        *,
        formula: str | Sheet | None = None,
        by: Keys = None,
        where: str | None = None,
        chip: str | Chip | None = None,
        blocks: Blocks = None,
    ) -> None:
        self.profile = self._loaded = profile if isinstance(profile, Profile) else load(profile)
        super().__init__()
        self.result: Result | None = None
        self.error: AscendError | None = None
        self._view: ResultsView | None = None
        self._upload, self._paused = Upload(), False
        if formula is None:
            formula = library.first_sheet(self.profile._scope)
        self.formula = (formula if isinstance(formula, Sheet) else Sheet(formula)).text
        self.by, self.where = by, where
        self.chip = self.profile._chip if chip is None else chip
        self.blocks = self.profile._blocks if blocks is None else blocks
        self._build()
        self._introduce()
        self.observe(self._update, ["formula", "by", "where", "chip", "blocks"])
        self._update()

    def _build(self) -> None:
        self._heading = ipywidgets.HTML()
        self._sheet = SheetPane()
        self._results = ResultsPane(self._on_results_message)
        self._files = FilesPane(self._on_files_message)
        self._by = ipywidgets.Combobox(
            description="Group by", options=_GROUPINGS, placeholder="type"
        )
        self._where = ipywidgets.Text(description="Filter", placeholder="duration_us > 100")
        self._blocks = ipywidgets.Text(description="Blocks", placeholder="not recorded")
        self._picker = ipywidgets.Dropdown(description="Chip")
        self._what_if = ipywidgets.Checkbox(description="Use its cores and clock", indent=False)
        self._details = ipywidgets.Accordion(
            [ipywidgets.HTML()], titles=["Chip details and buffer budget"]
        )
        traitlets.link((self, "formula"), (self._sheet, "text"))
        self._bind("by", self._by, _by_text, lambda text: text.strip() or None)
        self._bind("where", self._where, lambda where: where or "", lambda text: text or None)
        self._bind("blocks", self._blocks, _blocks_text, _blocks_value)
        self._picker.observe(self._on_pick, "value")
        self._what_if.observe(self._on_what_if, "value")
        self._details.observe(self._open_details, "selected_index")
        controls = [
            self._by,
            self._where,
            self._blocks,
            box("anb-chip-choice", self._picker, self._what_if),
        ]
        self.children = [
            box("anb-top", self._heading),
            self._files,
            self._sheet,
            box("anb-controls", *controls),
            self._results,
            self._details,
        ]

    def _bind(self, name: str, control: Any, to_text: Any, from_text: Any) -> None:
        """Tie a trait to a text box, leaving alone what the user typed while it means the same."""

        def show(_: object = None) -> None:
            if from_text(control.value) != getattr(self, name):
                with self._pause():
                    control.value = to_text(getattr(self, name))

        def take(_: object) -> None:
            if not self._paused:
                setattr(self, name, from_text(control.value))

        show()
        self.observe(show, name)
        control.observe(take, "value")

    @contextmanager
    def _pause(self) -> Iterator[None]:
        """Set controls from the traits, without their answering back."""
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before

    def _introduce(self) -> None:
        """Show what belongs to the dump, whatever the chip and the blocks."""
        scope = self._loaded._scope
        with self._sheet.hold_sync():
            self._sheet.names, self._sheet.metrics = (
                library.completions(scope),
                library.metrics(scope),
            )
        self._blocks.layout.display = None if self._loaded._truth.lacks_blocks else "none"
        self._described: Profile | None = None

    def _describe(self) -> None:
        profile = self._described = self.profile
        self._heading.value = self._heading_html()
        fitting = [chip.name for chip in profile._with(None, self.blocks).chips]
        names = dict.fromkeys([*fitting, *self._own_chips, *catalogue()])
        unpicked = f"Assume {fitting[0]}" if fitting else "Unknown"
        options = [(f"{name} (fits)" if name in fitting else name, name) for name in names]
        with self._pause(), self._picker.hold_sync():
            if list(self._picker.options) != [(unpicked, None), *options]:
                self._picker.options = [(unpicked, None), *options]
            self._picker.index = [None, *names].index(self.chip)

    def _heading_html(self) -> str:
        profile = self.profile
        facts = list(notes.facts(profile._truth, profile.chips))
        return render(
            "heading", title=profile._title, facts=facts, cautions=profile.notes[len(facts) :]
        )

    def _update(self, _: object = None) -> None:
        try:
            chip = None if self.chip is None else self._chip_named(self.chip)
            self.profile = self.profile._with(chip, self.blocks)
            result = self.profile.evaluate(self.formula, self.by, self.where)
        except AscendError as error:
            self._show_error(error, in_sheet=not isinstance(error, ClauseError))
        else:
            self.result = result
            self._view = ResultsView(
                self.profile, result, self._view.positions if self._view else {}
            )
            self._results.html = self._view.html()
            self._files.python = self._python()
            self._show_error(None)
        if self._described is not self.profile:
            self._describe()
        lines = {line.strip() for line in self.formula.splitlines()}
        with self._pause():
            self._what_if.value = lines.issuperset(library.chip_lines(self.profile._scope))

    def _show_error(self, error: AscendError | None, *, in_sheet: bool = False) -> None:
        self.error = error
        self._sheet.fault = error and {
            "message": str(error),
            "span": error.span if in_sheet else None,
            "text": self.formula,
            "stale": self.result is not None,
        }

    def _on_pick(self, _: object) -> None:
        if not self._paused:
            self.chip = self._picker.value

    def _on_what_if(self, _: object) -> None:
        if not self._paused:
            lines = library.chip_lines(self.profile._scope)
            kept = [line for line in self.formula.splitlines() if line.strip() not in lines]
            self.formula = "\n".join([*lines, *kept] if self._what_if.value else kept)

    def _open_details(self, _: object) -> None:
        """The chip selector draws with matplotlib, so it is made only when it is first opened."""
        if not isinstance(self._details.children[0], ChipSelector):
            selector = ChipSelector()
            selector._own_chips = self._own_chips
            traitlets.link((self, "chip"), (selector, "value"))
            self._details.children = [selector]

    def _on_results_message(self, message: dict[str, Any], _: list[Any]) -> None:
        if self._view is None:
            return
        table = message["table"]
        if message["action"] == "export":
            self._results.download(message, f"per_{table}.csv", self._view.csv(table))
            return
        if message["action"] == "sort":
            self._view.sort_by(table, message["column"], is_text=message.get("kind") == "text")
        else:
            self._view.position(table).page = int(message["page"])
        self._results.html = self._view.html()

    def _on_files_message(self, message: dict[str, Any], buffers: list[Any]) -> None:
        is_ok = False
        try:
            if message["action"] == "save":
                self._files.download(message, "formulas.sheet", Sheet(self.formula)._to_bytes())
                return
            with self._upload.receiving(message, bytes(buffers[0]) if buffers else b"") as file:
                if file and message["action"] == "sheet":
                    self.formula = Sheet.load(file).text
                    self._update()
                elif file:
                    self._open(load(file))
            is_ok = True
        except AscendError as error:
            self._show_error(error)
        finally:
            self._files.send({"action": "received", "view": message.get("view"), "ok": is_ok})

    def _open(self, profile: Profile) -> None:
        """Turn to an uploaded profile. The user's own formulas stay."""
        is_untouched = self.formula == library.first_sheet(self._loaded._scope)
        profile._path = profile._path.relative_to(profile._path.parent)
        self.profile = self._loaded = profile
        self.result, self._view, self._results.html = None, None, ""
        self._introduce()
        with self.hold_trait_notifications():
            self.chip, self.blocks = None, None
            self.formula = library.first_sheet(profile._scope) if is_untouched else self.formula
        self._update()

    def _python(self) -> str:
        """Code that gives the result on show, without the widget."""
        chip = repr(self.chip)
        if self.chip == "Ascend910B":
            chip = 'anb.chips.get("Ascend910B", family="910A")'
        loading = [repr(str(self.profile._path))]
        loading += [f"chip={chip}"] * (self.chip is not None)
        loading += [f"blocks={self.blocks!r}"] * (self.blocks is not None)
        text = self.formula.replace("\\", "\\\\").replace('"""', '\\"""').replace("\r", "\\r")
        options = "".join(
            f", {name}={value!r}" for name in ("by", "where") if (value := getattr(self, name))
        )
        return (
            f"import ascend_nb as anb\n\nprofile = anb.load({', '.join(loading)})\n"
            f'result = profile.evaluate("""\n{text}\n"""{options})\nresult.frame\n'
        )

    def _static_html(self) -> str:
        results = self._view.html(interactive=False) if self._view else ""
        sheet = render(
            "static_sheet",
            formula=self.formula,
            by=_by_text(self.by),
            where=self.where,
            error=self.error,
        )
        return self._heading_html() + sheet + results

    def __repr__(self) -> str:
        return f"<FormulaEditor on {self.profile._title}>"


def _by_text(by: Any) -> str:
    return ", ".join(map(str, by)) if isinstance(by, list | tuple) else str(by or "")


def _blocks_text(blocks: Any) -> str:
    return "by op name" if isinstance(blocks, dict) else str("" if blocks is None else blocks)


def _blocks_value(text: str) -> int | str | None:
    """What is not a number stays text, which the profile refuses with the reason."""
    return int(text) if text.strip().isdecimal() and len(text) < 20 else text.strip() or None
