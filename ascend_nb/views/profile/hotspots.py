"""Where the time went."""

from markupsafe import Markup

from ascend_nb.locale import marked, tr
from ascend_nb.views.profile.analyses import Analyses, selecting
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = marked("Hotspots")
GROUPINGS = {
    marked("Kernel"): ("type", "input_shapes"),
    marked("Type"): ("type",),
    marked("Name"): ("name",),
    marked("Op class"): ("op_class",),
    marked("Core type"): ("core_type",),
    marked("Step"): ("step",),
    marked("Stream"): ("stream",),
    marked("Device"): ("device",),
}
OF_THE_HOST = {
    marked("Host op"): "host_op",
    marked("Module"): "module",
    marked("Line"): "source",
    marked("Phase"): "phase",
}
KINDS = (marked("compute"), marked("communication"))


def is_offered(shown: Analyses) -> bool:
    return shown.details.has_tasks


def html(shown: Analyses, screen: Screen) -> Markup:
    groupings = GROUPINGS | {t: (key,) for t, key in OF_THE_HOST.items() if shown.details.has_host}
    grouping, kind = screen.chosen("grouping", groupings), screen.chosen("kind", KINDS)
    keys = groupings[grouping]
    within = shown.within  # a range takes the place of the chosen step
    frame = shown.hotspots(keys, within, kind) if within else shown.step_hotspots(keys, kind)
    notes = frame.notes
    is_whole = shown.step is None and not shown.within
    if (grouping, kind) == ("Kernel", "compute") and is_whole and shown.with_findings:
        frame = frame.merge(shown.details.findings_by_kernel, "left", list(keys))
    table = screen.table("hotspots", frame, label=tr(TITLE))
    if keys[0] in ("type", "name"):
        table.select(selecting, shown.is_selected(frame))
    choices = (
        screen.choice("grouping", tr("Rows"), groupings),
        screen.choice("kind", tr("Tasks"), KINDS),
    )
    return render(
        "hotspots", table=table, key=keys[0], title=tr(grouping), choices=choices, notes=notes
    )
