"""The formula editor."""

from pathlib import Path
from typing import Any

import ipywidgets
import traitlets

from ascend_nb._files import PathLike
from ascend_nb.chips import Chip
from ascend_nb.chips.api import catalogue
from ascend_nb.formula import Result, Sheet
from ascend_nb.formula.api import Keys
from ascend_nb.profile import Profile, advice, library, load
from ascend_nb.profile.table import for_users
from ascend_nb.profile.truth import Blocks
from ascend_nb.widgets._base import ChipName, render
from ascend_nb.widgets._chip_selector import ChipSelector
from ascend_nb.widgets._controls import box, offer, reveal
from ascend_nb.widgets._results import Subject, labelling
from ascend_nb.widgets._sheet_editor import SheetEditor

_EXPORTED = ("name", "type", "input_shapes", "stream", "task", "duration_us")


class FormulaEditor(SheetEditor):
    """Formulas over a profile, recomputed as they are typed.

    ``formula``, ``by`` and ``where`` are the arguments of ``Profile.evaluate``; ``chip`` and
    ``blocks`` are those of ``load``. ``result`` is the last good Result, ``error`` is the
    AscendError on show or None, and ``profile`` is the profile with that chip and those blocks.
    Observe ``profile`` to follow uploads.
    """

    _groupings = ("type", "name", "type, input_shapes", "core_type", "stream", "step", "device")
    _example_filter = "duration_us > 100"
    _takes_dumps = True

    profile = traitlets.Instance(Profile, read_only=True)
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
        self._loaded = profile if isinstance(profile, Profile) else load(profile)
        first = library.first_sheet(self._loaded._scope) if formula is None else formula
        super().__init__(first, by, where)
        self.set_trait("profile", self._loaded)
        self.chip = self.profile._chip if chip is None else chip
        self.blocks = self.profile._blocks if blocks is None else blocks
        self._build()
        self._introduce()
        self.observe(self._update, ["formula", "by", "where", "chip", "blocks"])
        self._update()

    def _build(self) -> None:
        self._heading = ipywidgets.HTML()
        self._blocks = ipywidgets.Text(description="Blocks", placeholder="not recorded")
        self._picker = ipywidgets.Dropdown(description="Chip")
        self._what_if = ipywidgets.Checkbox(description="Use its cores and clock", indent=False)
        self._details = ipywidgets.Accordion(
            [ipywidgets.HTML()], titles=["Chip details and buffer budget"]
        )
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

    def _introduce(self) -> None:
        """Show what belongs to the dump, whatever the chip and the blocks."""
        scope = self._loaded._scope
        with self._sheet.hold_sync():
            self._sheet.names, self._sheet.metrics = (
                library.completions(scope),
                library.metrics(scope),
            )
        reveal(self._blocks, self._loaded._truth.lacks_blocks)
        self._described: Profile | None = None

    def _describe(self) -> None:
        profile = self._described = self.profile
        self._heading.value = self._heading_html()
        fitting = [chip.name for chip in profile._with(None, self.blocks).chips]
        names = dict.fromkeys([*fitting, *self._own_chips, *catalogue()])
        options = [(f"{name} (fits)" if name in fitting else name, name) for name in names]
        with self._quietly():
            offer(self._picker, [(profile._default_chip, None), *options], self.chip)

    def _heading_html(self) -> str:
        profile = self.profile
        facts = profile._facts
        return render(
            "heading", title=profile._title, facts=facts, cautions=profile.notes[len(facts) :]
        )

    def _evaluate(self) -> Result:
        self.set_trait("profile", self.profile._with(self._chip, self.blocks))
        return self._evaluate_in(self.profile._scope)

    def _subject(self) -> Subject:
        truth = self.profile._truth
        detail = "core_type" if truth.table.row == "core" else "input_shapes"
        return Subject(
            noun=truth.table.row,
            table="profile.tasks",
            origin=f"{self.profile._table.origin} data",
            shown={name: truth.column(name) for name in ("name", detail, "duration_us")},
            exported=lambda rows: {
                name: for_users(column[rows], integer=name != "duration_us")
                for name, column in labelling({n: truth.column(n) for n in _EXPORTED}).items()
            },
            said=(advice.SYNTHETIC,),
        )

    def _update(self, _: object = None) -> None:
        super()._update()
        if self._described is not self.profile:
            self._describe()
        lines = {line.strip() for line in self.formula.splitlines()}
        with self._quietly():
            self._what_if.value = lines.issuperset(library.chip_lines(self.profile._scope))

    def _on_pick(self, _: object) -> None:
        if not self._busy:
            self.chip = self._picker.value

    def _on_what_if(self, _: object) -> None:
        if not self._busy:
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

    def _open(self, file: Path) -> None:
        """Turn to an uploaded profile. The user's own formulas stay."""
        profile = load(file)
        is_untouched = self.formula == library.first_sheet(self._loaded._scope)
        profile._path = profile._path.relative_to(profile._path.parent)
        self._loaded = profile
        self.result, self._view, self._results.html = None, None, ""
        self._introduce()
        with self.hold_trait_notifications():
            self.set_trait("profile", profile)
            self.chip, self.blocks = None, None
            self.formula = library.first_sheet(profile._scope) if is_untouched else self.formula
        self._update()

    def _python(self) -> str:
        chip = repr(self.chip)
        if self.chip == "Ascend910B":
            chip = 'anb.chips.get("Ascend910B", family="910A")'
        loading = [repr(str(self.profile._path))]
        loading += [f"chip={chip}"] * (self.chip is not None)
        loading += [f"blocks={self.blocks!r}"] * (self.blocks is not None)
        return (
            f"import ascend_nb as anb\n\nprofile = anb.load({', '.join(loading)})\n"
            f"result = profile.evaluate({self._arguments()})\nresult.frame\n"
        )

    def __repr__(self) -> str:
        return f"<FormulaEditor on {self.profile._title}>"


def _blocks_text(blocks: Any) -> str:
    return "by op name" if isinstance(blocks, dict) else str("" if blocks is None else blocks)


def _blocks_value(text: str) -> int | str | None:
    """What is not a number stays text, which the profile refuses with the reason."""
    return int(text) if text.strip().isdecimal() and len(text) < 20 else text.strip() or None
