"""The magic for vector schedules."""

import re
from typing import TYPE_CHECKING

from IPython.core.magic import Magics, line_cell_magic, magics_class

from ascend_nb.magics._options import Options

if TYPE_CHECKING:
    from ascend_nb.widgets import ScheduleVisualizer


def _options() -> Options:
    options = Options("%ascend_schedule")
    options.add_argument("words", nargs="*")
    for name in ("--valid", "--chip"):
        options.add_argument(name)
    for name in ("--dynamic", "--search"):
        options.add_argument(name, action="store_true")
    options.add_argument("--scalar", type=float, default=1)
    options.add_argument("--data", default="random")
    return options


def _job(words: list[str]) -> tuple[str, str, str]:
    """The op, the shape and the dtype, in any order after the op."""
    op = words.pop(0) if words and words[0][:1].isalpha() else "rowsum"
    names = [word for word in words if word[:1].isalpha()]
    shape = " ".join(word for word in words if word not in names)
    return op, shape or "64x128", " ".join(names) or "f32"


@magics_class
class ScheduleMagics(Magics):
    @line_cell_magic
    def ascend_schedule(self, line: str, cell: str | None = None) -> "ScheduleVisualizer":
        """Step through a vector schedule: %ascend_schedule [OP [ROWSxCOLUMNS [DTYPE]]]

        Without them it is rowsum 64x128 f32. As a cell magic, the cell is your own schedule, shown
        beside the vendor's; anb.schedule.parse? describes its lines.

        --valid 60x100   the part of the tile that holds data
        --dynamic        the valid shape is known only at run time
        --data NAME      random, ones, cancelling, or a variable that holds an array
        --scalar X       the operand of adds, muls, mins, divs and rdivs
        --chip NAME      the chip whose buffer the tiles must fit
        --search         show the cheapest schedule that the search finds beside it
        """
        from ascend_nb.schedule import parse, plan, search
        from ascend_nb.schedule.api import DATA_KINDS
        from ascend_nb.widgets import ScheduleVisualizer

        # A shape may be typed with spaces, as in 64 x 128 or (64, 128).
        given = _options().read(re.sub(r"(?<=\d)\s*([xX*,\u00d7\uff0c])\s*(?=\d)", r"\1", line))
        job = *_job(given.words), given.valid
        vendor = plan(*job, not given.dynamic, scalar=given.scalar, chip=given.chip)
        variables = self.shell.user_ns if self.shell and given.data not in DATA_KINDS else {}
        data = variables.get(given.data, given.data)
        own = None if cell is None else parse(cell, like=vendor)
        found = search(*job, chip=given.chip) if given.search else None
        return ScheduleVisualizer(own or vendor, other=found or (own and vendor), data=data)


MAGICS = ScheduleMagics
