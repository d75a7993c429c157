"""How far each model is from measurements of real chips."""

import pandas as pd
from markupsafe import Markup

from ascend_nb.latency.api import ERRORS
from ascend_nb.locale import marked, tr
from ascend_nb.views.api import Screen, templates
from ascend_nb.widgets.latency.results import Results

render = templates(__package__)
TITLE = marked("Accuracy")
INPUTS: tuple[str, ...] = ()


def html(shown: Results, screen: Screen) -> Markup:
    tables = {
        name: screen.table(
            f"errors_{name}", pd.DataFrame(rows), rows=None, label=tr("Model errors")
        )
        for name, rows in ERRORS.items()
    }
    return render("accuracy", tables=tables)
