"""What the views of the host share."""

from markupsafe import Markup

from ascend_nb.locale import tr
from ascend_nb.views.profile.analyses import Analyses, selecting
from ascend_nb.views.screen import Screen
from ascend_nb.views.table import Table
from ascend_nb.views.templates import templates

render = templates(__package__)


def kernels_table(shown: Analyses, screen: Screen, key: str, label: str) -> Table:
    """The compute kernels that one line or module launched."""
    every = shown.step_hotspots((key, "phase", "type", "input_shapes"))
    frame = every[every[key] == label]
    table = screen.table("kernels", frame, rows=8, noun="kernel", label=tr("Kernels"))
    table.select(selecting, shown.is_selected(frame))
    return table


def unread(shown: Analyses, screen: Screen) -> Markup:
    return render("unread", host=shown.details.recording.host, screen=screen)
