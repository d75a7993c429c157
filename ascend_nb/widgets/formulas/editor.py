"""The formula editor."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import ipywidgets
import traitlets

from ascend_nb.chips import Chip
from ascend_nb.chips.api import described
from ascend_nb.common.files import PathLike
from ascend_nb.errors import AscendError
from ascend_nb.formula import Result, Sheet
from ascend_nb.formula.api import Keys
from ascend_nb.locale import tr
from ascend_nb.profile import Profile, load
from ascend_nb.profile.api import TASKS, Blocks, ProfileDetails, library
from ascend_nb.views.api import Subject, templates
from ascend_nb.widgets.formulas.chip_details import ChipDetails
from ascend_nb.widgets.formulas.table_on_show import TableOnShow
from ascend_nb.widgets.formulas.what_if import has_lines, with_lines, without_lines
from ascend_nb.widgets.shared.chip_trait import ChipName, known_chips
from ascend_nb.widgets.shared.controls import box, offer, reveal
from ascend_nb.widgets.shared.panes import Message
from ascend_nb.widgets.sheet.editor import SheetEditor

render = templates(__package__)


class FormulaEditor(SheetEditor):
    """Formulas over a profile, recomputed as they are typed.

    ``formula``, ``by`` and ``where`` are the arguments of ``Profile.evaluate``; ``chip`` and
    ``blocks`` are those of ``load``. ``result`` is the last good Result, ``error`` is the
    AscendError on show or None, and ``profile`` is the profile with that chip and those blocks.
    Observe ``profile`` to follow uploads. ``table`` is one of the profile's tables, and starts as
    its first.
    """

    _groupings = ("type", "name", "type, input_shapes", "core_type", "stream", "step", "device")
    _example_filter = "duration_us > 100"
    _takes_dumps = True

    profile = traitlets.Instance(Profile, read_only=True)
    table = traitlets.Unicode(TASKS)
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
        table: str | None = None,
    ) -> None:
        self._loaded = profile if isinstance(profile, Profile) else load(profile)
        table = next(iter(self._loaded.tables)) if table is None else table
        first = TableOnShow(self._loaded, table).first_sheet() if formula is None else formula
        super().__init__(first, by, where)
        self.table = table
        self._drafts: dict[str, tuple[Any, ...]] = {}
        self.set_trait("profile", self._loaded)
        self.chip = self._about.chip if chip is None else chip
        self.blocks = self._about.blocks if blocks is None else blocks
        self._uploaded = ""
        self._introduced: str | None = None
        self._described: Profile | None = None
        self._build()

    @property
    def _about(self) -> ProfileDetails:
        return ProfileDetails(self.profile)

    @property
    def _chip(self) -> Chip | None:
        return known_chips(self).chosen(self.chip)

    def _build(self) -> None:
        self._heading = ipywidgets.HTML()
        self._blocks = ipywidgets.Text(description=tr("Blocks"), placeholder=tr("not recorded"))
        self._tables = ipywidgets.Dropdown(description=tr("Table"))
        self._tables.observe(self._on_table_pick, "value")
        self._picker = ipywidgets.Dropdown(description=tr("Chip"))
        self._what_if = ipywidgets.Checkbox(description=tr("Use its cores and clock"), indent=False)
        self._details = ipywidgets.Accordion(
            [ipywidgets.HTML()], titles=[tr("Chip details and buffer budget")]
        )
        self._bind("blocks", self._blocks, _blocks_text, _blocks_value)
        self._picker.observe(self._on_pick, "value")
        self._what_if.observe(self._on_what_if, "value")
        self._details.observe(self._open_details, "selected_index")
        self._chip_choice = box("anb-chip-choice", self._picker, self._what_if)
        controls = self._tables, self._by, self._where, self._blocks, self._chip_choice
        self._start(
            box("anb-top", self._heading),
            self._files,
            self._sheet,
            box("anb-controls", *controls),
            self._results,
            self._details,
            inputs=("formula", "by", "where", "chip", "blocks", "table"),
            boxes=self._text_boxes,
        )

    def _introduce(self) -> None:
        """Show what belongs to the dump and the table, whatever the chip and the blocks."""
        shown, names = TableOnShow(self._loaded, self.table), list(self._loaded.tables)
        with self._sheet.hold_sync():
            self._sheet.names, self._sheet.metrics = shown.completions(), shown.metrics()
        offer(self._tables, [(name, name) for name in names], self.table)
        self._by.options = shown.groupings() or self._groupings
        self._by.placeholder = self._by.options[0]
        self._where.placeholder = self._example_filter if shown.is_tasks else ""
        reveal(self._tables, len(names) > 1)
        reveal(self._blocks, shown.lacks_blocks)
        for control in (self._chip_choice, self._details):
            reveal(control, shown.is_tasks)
        self._introduced = self.table

    def _describe(self) -> None:
        self._described, about = self.profile, self._about
        self._heading.value = self._heading_html()
        fitting = [chip.name for chip in about.under(None, about.blocks).chips]
        names = known_chips(self).names(*fitting)
        options = [
            (tr("{chip} (fits)", chip=name) if name in fitting else name, name) for name in names
        ]
        offer(self._picker, [(about.default_chip, None), *options], self.chip)

    def _heading_html(self) -> str:
        about = self._about
        return render("heading", title=about.title, facts=about.facts, cautions=about.cautions)

    def _evaluate(self) -> Result:
        self.set_trait("profile", self._about.under(self._chip, self.blocks))
        scope = self._about.scope(self.table)
        if self._introduced != self.table:
            self._introduce()
        return self._evaluate_in(scope)

    def _subject(self) -> Subject:
        return TableOnShow(self.profile, self.table).subject()

    def _draw(self) -> None:
        super()._draw()
        if self._described is not self.profile:
            self._describe()
        self._what_if.value = has_lines(self.formula, self._chip_lines)

    @property
    def _chip_lines(self) -> list[str]:
        has_chip = self.table == TASKS and TASKS in self.profile.tables
        return library.chip_lines(self._about.task_scope) if has_chip else []

    def _draft_context(self) -> Message:
        return {"table": self.table, "others": dict(self._drafts)}

    def _take_draft(self, texts: dict[str, str], context: Message) -> None:
        self._drafts |= {name: tuple(draft) for name, draft in context["others"].items()}
        if context["table"] in self._loaded.tables and context["table"] != self.table:
            self._drafts[self.table] = self.formula, self.by, self.where
            self.table = context["table"]
        super()._take_draft(texts, context)

    def _on_table_pick(self, _: object) -> None:
        """Each table keeps what was typed for it."""
        if self._busy:
            return
        self._drafts[self.table] = self.formula, self.by, self.where
        with self.hold_trait_notifications():
            self.table = self._tables.value
            with suppress(AscendError):  # it shows when the table is evaluated
                first = TableOnShow(self._loaded, self.table).first_sheet(), None, None
                self.formula, self.by, self.where = self._drafts.get(self.table, first)

    def _on_pick(self, _: object) -> None:
        if not self._busy:
            self.chip = self._picker.value

    def _on_what_if(self, _: object) -> None:
        if not self._busy:
            change = with_lines if self._what_if.value else without_lines
            self.formula = change(self.formula, self._chip_lines)

    def _open_details(self, _: object) -> None:
        """The chip selector draws with matplotlib, so it is made only when it is first opened."""
        if not isinstance(self._details.children[0], ChipDetails):
            selector = ChipDetails()
            known_chips(selector).update(known_chips(self))
            traitlets.link((self, "chip"), (selector, "value"))
            traitlets.dlink((self, "profile"), (selector, "assumed"), _assumed_chip)
            self._details.children = [selector]

    def _open(self, file: Path) -> None:
        """Open an uploaded profile. The user's own formulas stay."""
        profile = load(file)
        ProfileDetails(profile).detach()
        before = self._introduced and TableOnShow(self._loaded, self._introduced)
        is_what_if = has_lines(self.formula, self._chip_lines)
        own = without_lines(self.formula, self._chip_lines) if is_what_if else self.formula
        is_untouched = before and own == before.first_sheet()
        name = self.table if self.table in profile.tables else next(iter(profile.tables))
        first = TableOnShow(profile, name).first_sheet()
        self._loaded = profile
        self.result, self._view = None, None
        self._introduced = None
        with self.hold_trait_notifications():
            self.set_trait("profile", profile)
            self.chip, self.blocks, self.table = None, None, name
            self.formula = first if is_untouched else own
            if is_what_if and self._chip_lines:
                self.formula = with_lines(self.formula, self._chip_lines)
        self._uploaded = file.name
        self._files.caution = tr(
            "The upload was not kept. Put the path of {file} in the code.", file=file.name
        )

    def _python(self) -> str:
        chip = repr(self._chip and described(self._chip))
        table = f", table={self.table!r}" * (self.table != TASKS)
        loading = [repr(self._uploaded or str(self._about.path))]
        note = "# " + tr("The upload was not kept. Give its path on the kernel's machine.") + "\n"
        loading += [f"chip={chip}"] * (self.chip is not None)
        loading += [f"blocks={self.blocks!r}"] * (self.blocks is not None)
        return (
            f"import ascend_nb as anb\n\n{note * bool(self._uploaded)}"
            f"profile = anb.load({', '.join(loading)})\n"
            f"result = profile.evaluate({self._arguments()}{table})\nresult.frame\n"
        )

    def __repr__(self) -> str:
        return f"<FormulaEditor on {self._about.title}>"


def _assumed_chip(profile: Profile) -> Chip | None:
    return next(iter(profile.chips), None) if TASKS in profile.tables else None


def _blocks_text(blocks: Any) -> str:
    return tr("by op name") if isinstance(blocks, dict) else str("" if blocks is None else blocks)


def _blocks_value(text: str) -> int | str | None:
    """What is not a number stays text, which the profile refuses with the reason."""
    return int(text) if text.strip().isdecimal() and len(text) < 20 else text.strip() or None
