"""Each kernel against the chip's roofs."""

import re
from functools import partial

import numpy as np
import pandas as pd
from markupsafe import Markup

from ascend_nb.locale import marked, tr
from ascend_nb.views.profile.analyses import Analyses, selecting
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = marked("Roofline")


def is_offered(shown: Analyses) -> bool:
    return shown.details.has_tasks


def html(shown: Analyses, screen: Screen) -> Markup:
    from ascend_nb.plot.api import roofline_chart

    frame = shown.efficiency()
    dots = roofline_chart.dots(frame)
    table = screen.table("roofline", frame, rows=6, label=tr(TITLE))
    table.select(selecting, shown.is_selected(frame))
    return render(
        "roofline",
        table=table,
        notes=frame.notes,
        chart=len(dots) and _chart(shown, screen, dots),
        most=roofline_chart.MOST_DOTS if len(dots) == roofline_chart.MOST_DOTS else None,
    )


def _chart(shown: Analyses, screen: Screen, dots: pd.DataFrame) -> Markup:
    from ascend_nb.plot.api import inline_svg, roofline_chart

    chosen = next(iter(np.flatnonzero(shown.is_selected(dots)).tolist()), None)
    if (key := ("roofline", chosen)) not in shown.drawings:
        draw = partial(roofline_chart.draw, dots, shown.details.roofs, chosen)
        svg = inline_svg(draw, roofline_chart.INCHES, tr(TITLE), margins=(0.65, 0.5))
        # Screen readers ignore links inside an image.
        shown.drawings[key] = svg.replace('role="img"', 'role="group"', 1)
    rows = dots.to_dict("records")

    def linked(match: re.Match[str]) -> str:
        row = rows[int(match[1])]
        return render("dot", row=row, link=screen.link(*selecting(row)), dot=Markup(match[2]))

    dot = rf'<g id="{roofline_chart.DOT}(\d+)">(.*?</g>)\s*</g>'
    return Markup(re.sub(dot, linked, shown.drawings[key], flags=re.DOTALL))
