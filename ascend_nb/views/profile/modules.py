"""The tree of the model's modules."""

from markupsafe import Markup

from ascend_nb.locale import marked, tr
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.profile.step_parts import kernels_table, render
from ascend_nb.views.screen import Screen

TITLE = marked("Modules")


def is_offered(shown: Analyses) -> bool:
    return shown.details.has_modules


def html(shown: Analyses, screen: Screen) -> Markup:
    tree = shown.modules(shown.step)
    depths = [marked("All"), *map(str, range(1, tree["depth"].to_numpy().max(initial=0) + 1))]
    depth = screen.chosen("depth", depths)
    frame = shown.per_step(tree if depth == "All" else tree[tree["depth"] < int(depth)])
    chosen = screen.chosen("module", ["", *frame["module"][frame["self_us"] > 0]])
    table = screen.table("modules", frame, rows=15, noun="module", label=tr(TITLE))
    table.select(
        lambda row: ("choose module", row["module"]) if row["self_us"] else None,
        frame["module"] == chosen,
    )
    return render(
        "modules",
        table=table,
        depths=screen.choice("depth", tr("Levels"), depths),
        chosen=chosen,
        kernels=chosen and kernels_table(shown, screen, "module", chosen),
        notes=tree.notes,
    )
