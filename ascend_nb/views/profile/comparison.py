"""This run against a baseline."""

from markupsafe import Markup

from ascend_nb.profile.api import ProfileDetails, gap
from ascend_nb.views.profile.analyses import Analyses, selecting
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = "Compare"


def html(shown: Analyses, screen: Screen) -> Markup:
    if shown.baseline is None:
        return (
            render("comparison", screen=screen, baseline=None) if screen.interactive else Markup()
        )
    frame = shown.comparison
    table = screen.table("compare", frame)
    table.select(
        lambda row: None if row["status"] == "gone" else selecting(row), shown.is_selected(frame)
    )
    title = ProfileDetails(shown.baseline).title
    values = {"table": table, "notes": frame.notes, "causes": gap(frame)}
    return render("comparison", screen=screen, baseline=title, **values)
