"""The magics for profiles and chips."""

import argparse
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, cell_magic, line_magic, magics_class

from ascend_nb.magics._options import Options

if TYPE_CHECKING:
    from ascend_nb.profile import Profile
    from ascend_nb.widgets import ChipSelector, FormulaEditor


def _options(magic: str) -> Options:
    options = Options(magic)
    options.add_argument("profile", nargs="*")
    options.add_argument("--chip")
    options.add_argument("--blocks", type=int)
    return options


@magics_class
class ProfileMagics(Magics):
    def _profile(self, options: argparse.Namespace) -> "Profile":
        """The profile that a variable holds or a path leads to, or else the sample."""
        import os

        from ascend_nb.chips import get
        from ascend_nb.profile import Profile, load
        from ascend_nb.samples import sample

        text = " ".join(options.profile)
        held = self.shell.user_ns.get(text) if self.shell else None
        if not isinstance(held, Profile):
            path = held if isinstance(held, str | os.PathLike) else text or sample()
            return load(path, options.chip, options.blocks)
        chip = held._chip if options.chip is None else get(options.chip)
        return held._with(chip, held._blocks if options.blocks is None else options.blocks)

    @line_magic
    def ascend(self, line: str) -> Any:
        """Explore a profiler dump: %ascend [PATH] [--baseline PATH] [--chip NAME] [--blocks N]

        PATH is a PROF_* folder, an op_summary or kernel_details CSV, an archive of either, or a
        variable that holds a path or a Profile. Without it, a synthetic sample opens.
        --baseline is another run to compare with, as a path or a variable.
        """
        from ascend_nb.widgets import explore

        parser = _options("%ascend")
        parser.add_argument("--baseline")
        options = parser.read(line)
        explorer = explore(self._profile(options))
        if options.baseline:
            explorer.baseline = self._profile(parser.parse_args(["--", options.baseline]))
        return explorer

    @line_magic
    def ascend_chip(self, line: str) -> "ChipSelector":
        """Pick a chip, see its core and check that tiles fit: %ascend_chip [NAME]"""
        from ascend_nb.widgets import ChipSelector

        return ChipSelector(line.strip().strip("\"'") or None)

    @cell_magic
    def ascend_formula(self, line: str, cell: str) -> "FormulaEditor":
        """Open the cell's formulas in an editor: %%ascend_formula [PROFILE] [--by KEY]

        PROFILE is a variable or a path, and is the synthetic sample if left out. --by can be
        repeated. --where "CONDITION" picks tasks; --chip NAME and --blocks N are as for load.
        """
        from ascend_nb.widgets import FormulaEditor

        parser = _options("%%ascend_formula")
        parser.add_argument("--by", action="append")
        parser.add_argument("--where")
        options = parser.read(line)
        by = ", ".join(options.by) if options.by else None
        return FormulaEditor(
            self._profile(options), formula=cell.rstrip(), by=by, where=options.where
        )


MAGICS = ProfileMagics
