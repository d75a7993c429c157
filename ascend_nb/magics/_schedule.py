"""The magic for vector schedules."""

from typing import TYPE_CHECKING

from IPython.core.magic import Magics, line_cell_magic, magics_class

from ascend_nb.magics._options import Options

if TYPE_CHECKING:
    from ascend_nb.widgets import ScheduleVisualizer


def _options() -> Options:
    options = Options("%ascend_schedule")
    for name, default in (("op", "rowsum"), ("shape", "64x128"), ("dtype", "f32")):
        options.add_argument(name, nargs="?", default=default)
    for name in ("--valid", "--chip"):
        options.add_argument(name)
    for name in ("--dynamic", "--search"):
        options.add_argument(name, action="store_true")
    options.add_argument("--scalar", type=float, default=1)
    options.add_argument("--data", default="random")
    return options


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
        from ascend_nb.schedule._run import DATA_KINDS
        from ascend_nb.widgets import ScheduleVisualizer

        given = _options().read(line)
        job = given.op, given.shape, given.dtype, given.valid
        vendor = plan(*job, not given.dynamic, scalar=given.scalar, chip=given.chip)
        variables = self.shell.user_ns if self.shell and given.data not in DATA_KINDS else {}
        data = variables.get(given.data, given.data)
        own = None if cell is None else parse(cell, like=vendor)
        found = search(*job, chip=given.chip) if given.search else None
        return ScheduleVisualizer(own or vendor, other=found or (own and vendor), data=data)


MAGICS = ScheduleMagics
