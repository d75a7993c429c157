"""Collectives: how much was exposed, transfer against waiting, and the links."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.profile.api import how_to_capture, stored
from ascend_nb.views.profile.analyses import Analyses
from ascend_nb.views.screen import Screen
from ascend_nb.views.templates import templates

render = templates(__package__)
TITLE = marked("Communication")
GROUPINGS = {
    marked("Type and group"): ("type", "group"),
    marked("Collective"): ("name",),
    marked("Step"): ("step",),
}
_AMOUNTS = ("duration_us", "exposed_us", "bytes", "transfer_us", "wait_us")
_TOTALS = "\n".join(["calls = COUNT()", *(f"total_{name} = SUM({name})" for name in _AMOUNTS)])
_SENDER = ["src_rank", "transport", "local_to"]
_MOST_PEERS = 16


def is_offered(shown: Analyses) -> bool:
    return "collectives" in shown.profile.tables or "links" in shown.profile.tables


def _collectives(shown: Analyses, screen: Screen) -> dict[str, Any]:
    keys = GROUPINGS[grouping := screen.chosen("collectives", GROUPINGS)]
    whole, result = (
        shown.profile.evaluate(_TOTALS, by, table="collectives") for by in (None, keys)
    )
    frame = result.frame.sort_values(["total_exposed_us", "total_duration_us"], ascending=False)
    return {
        "whole": whole.frame.to_dict("records")[0],
        "table": screen.table("collectives", frame, rows=8, label=tr("Collectives")),
        "keys": keys,
        "title": tr("Type") if "group" in keys else tr(grouping),
        "choice": screen.choice("collectives", tr("Rows"), GROUPINGS),
        "notes": list(result.notes),
    }


def _matrix(links: pd.DataFrame) -> pd.DataFrame:
    """A row for each sender and a column for each receiver. A cell is a link's row."""
    rows = []
    for _, own in links.groupby(_SENDER, dropna=False):
        cells = own.to_dict("records")
        rows.append(
            {key: cells[0][key] for key in _SENDER} | {str(c["dst_rank"]): c for c in cells}
        )
    return pd.DataFrame(rows)


def _links(shown: Analyses, screen: Screen) -> dict[str, Any]:
    if "links" not in shown.profile.tables:
        raise AscendError(" ".join([tr("The links were not recorded."), how_to_capture("links")]))
    if not stored(shown.details.recording, "links").is_at_hand:
        raise AscendError(
            tr('The links are in a large trace. To read it, ask for tables["links"].')
        )
    if (links := shown.profile.tables["links"]).empty:
        raise AscendError(tr("The capture records no data that this rank moved over a link."))
    peers = [str(peer) for peer in sorted(links["dst_rank"].unique())]
    forms = [marked("Matrix"), marked("List")] if len(peers) <= _MOST_PEERS else ["List"]
    is_matrix = screen.chosen("links", forms) == "Matrix"
    return {
        "table": screen.table("link matrix", _matrix(links), rows=None, label=tr("Link matrix"))
        if is_matrix
        else screen.table("links", links, noun="link", label=tr("Links")),
        "peers": peers * is_matrix,
        "choice": screen.choice("links", tr("Show as"), forms),
        "is_local": links["local_to"].notna().any(),
        "notes": list(shown.details.scope("links").notes),
    }


def html(shown: Analyses, screen: Screen) -> Markup:
    """A part that cannot be read says why, and leaves the other in place."""
    parts: dict[str, Any] = {}
    for name, part in (("collectives", _collectives), ("links", _links)):
        try:
            parts[name] = part(shown, screen)
        except AscendError as error:
            parts[name] = str(error)
    return render("communication", **parts)
