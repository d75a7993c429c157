"""Editing formulas, whatever they are evaluated over."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import ipywidgets
import traitlets

from ascend_nb.errors import AscendError
from ascend_nb.formula import Result, Sheet
from ascend_nb.formula.api import (
    ClauseError,
    Keys,
    Scope,
    evaluate_in,
    parse,
    sheet_bytes,
    sheet_parts,
)
from ascend_nb.locale import marked, tr
from ascend_nb.views.api import ResultsView, Subject, templates
from ascend_nb.widgets.shared.explorer import Explorer
from ascend_nb.widgets.shared.keeper import references
from ascend_nb.widgets.shared.lifetime import close_all
from ascend_nb.widgets.shared.panes import Message, Pane
from ascend_nb.widgets.sheet.panes import FilesPane, SheetPane
from ascend_nb.widgets.sheet.uploads import Upload

render = templates(__package__)


class SheetEditor(Explorer):
    """The text box, the grouping, the filter and the results. A subclass lays them out."""

    _styles = ("widgets/sheet/sheet.css",)
    _groupings: tuple[str, ...]
    _example_filter: str
    _takes_dumps = False

    formula = traitlets.Unicode()
    by = traitlets.Any(None, allow_none=True)
    where = traitlets.Unicode(None, allow_none=True)

    def __init__(self, formula: str | Sheet, by: Keys = None, where: str | None = None) -> None:
        super().__init__()
        self.result: Result | None = None
        self._view: ResultsView | None = None
        self._rows: tuple[object, ...] = ()
        self._fault: AscendError | None = None
        self._upload = Upload()
        self.formula, self.by, self.where = sheet_parts(formula, by, where)
        close_all(self._alert)  # The text box shows the error in its place.
        self._sheet = self._alert = SheetPane()
        self._results = self._pane()
        self._by = ipywidgets.Combobox(
            description=tr("Group by"), options=self._groupings, placeholder=self._groupings[0]
        )
        self._where = ipywidgets.Text(description=tr("Filter"), placeholder=self._example_filter)
        self._text_boxes = {
            marked("Formulas"): (self._sheet, "text"),
            marked("Group by"): (self._by, "value"),
            marked("Filter"): (self._where, "value"),
        }
        self._files = FilesPane(
            self._on_files_message,
            takes_dumps=self._takes_dumps,
            boxes=references(self._text_boxes),
        )
        traitlets.link((self, "formula"), (self._sheet, "text"))
        self._bind("by", self._by, _by_text, lambda text: text.strip() or None)
        self._bind("where", self._where, lambda where: where or "", lambda text: text or None)

    def _evaluate(self) -> Result:
        raise NotImplementedError

    def _evaluate_in(self, scope: Scope) -> Result:
        return evaluate_in(scope, self.formula, self.by, self.where, earlier=self.result)

    def _subject(self) -> Subject:
        raise NotImplementedError

    def _python(self) -> str:
        """Code that evaluates the sheet on show, without the widget."""
        raise NotImplementedError

    def _open(self, file: Path) -> None:
        """Open an uploaded dump, in an editor that offers that."""
        raise NotImplementedError

    def _heading_html(self) -> str:
        return ""

    def _bind(self, name: str, control: Any, to_text: Any, from_text: Any) -> None:
        """Tie a trait to a text box, leaving alone what the user typed while it means the same."""

        def show(_: object = None) -> None:
            if from_text(control.value) != getattr(self, name):
                with self._quietly():
                    control.value = to_text(getattr(self, name))

        def take(_: object) -> None:
            if not self._busy:
                setattr(self, name, from_text(control.value))

        show()
        self.observe(show, name)
        control.observe(take, "value")

    def _update(self) -> None:
        try:
            self.result = self._evaluate()
        except AscendError as error:
            self._fault = error
            raise
        self._view = ResultsView(self._subject(), self.result)
        if self._rows != (rows := (self.by, self.where)):
            self._rows = rows
            self._screen.rewind()

    def _take_draft(self, texts: dict[str, str], context: Message) -> None:
        self._take(Sheet(texts["Formulas"], texts["Group by"].strip(), texts["Filter"]))

    def _take(self, sheet: Sheet) -> None:
        self.formula, self.by, self.where = sheet.text, sheet.by or None, sheet.where or None

    def _draw(self) -> None:
        self._files.python = self._python()
        self._results.html = self._view.html(self._screen) if self._view else ""

    def _report(self, error: AscendError | None) -> None:
        """An error in the sheet itself is underlined."""
        is_in_sheet = error is self._fault and not isinstance(error, ClauseError)
        with self._sheet.hold_sync():
            super()._report(error)
            self._sheet.fault = error and {
                "span": error.span if is_in_sheet else None,
                "text": self.formula,
            }

    def _on_files_message(self, pane: Pane, message: Message, buffers: list[Any]) -> None:
        if message["action"] == "save":
            sheet = Sheet(self.formula, self.by, self.where)
            return pane.download(message, "formulas.sheet", sheet_bytes(sheet))
        is_ok = False

        def receive() -> None:
            nonlocal is_ok
            with self._upload.receiving(message, bytes(buffers[0]) if buffers else b"") as file:
                if file and message["action"] == "sheet":
                    with self._replacing(
                        tr("The formulas were replaced by {file}.", file=file.name)
                    ):
                        self._take(_sheet_in(file))
                elif file:
                    self._open(file)
            is_ok = True

        try:
            return self._change(receive)
        finally:
            pane.send({"action": "received", "view": message.get("view"), "ok": is_ok})

    def _arguments(self, *after_text: str) -> str:
        """The formula, the grouping and the filter, as Python."""
        text = self.formula.replace("\\", "\\\\").replace('"""', '\\"""').replace("\r", "\\r")
        options = (
            f"{name}={value!r}" for name in ("by", "where") if (value := getattr(self, name))
        )
        return ", ".join([f'"""\n{text}\n"""', *after_text, *options])

    def _static_html(self) -> str:
        results = self._view.html(self._screen.still()) if self._view else ""
        sheet = render(
            "static",
            formula=self.formula,
            by=_by_text(self.by),
            where=self.where,
            error=self.error,
        )
        return f"{self._heading_html()}{sheet}{results}"


def _sheet_in(file: Path) -> Sheet:
    """A saved sheet may be unfinished. Any other file must hold at least one formula."""
    sheet = Sheet.load(file)
    if file.suffix == ".sheet" and sheet.text.strip():
        return sheet
    for line in sheet.text.splitlines()[:100]:
        with suppress(AscendError):
            if parse(line):
                return sheet
    raise AscendError(
        tr(
            "{file} holds no formulas, so yours were kept. Choose a file that Save sheet made.",
            file=file.name,
        )
    )


def _by_text(by: Any) -> str:
    return ", ".join(map(str, by)) if isinstance(by, list | tuple) else str(by or "")
