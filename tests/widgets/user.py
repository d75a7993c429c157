"""Using an explorer as its user does: reading what it shows, and acting on that."""

import io

import ipywidgets
import pandas as pd
from bs4 import BeautifulSoup

from ascend_nb.widgets.shared.explorer import Explorer


def parts(explorer, *, nested=False):
    """The widgets on show, in order. An explorer inside another counts only if ``nested``."""
    for child in getattr(explorer, "children", ()):
        if child.layout.display != "none" and (nested or not isinstance(child, Explorer)):
            yield child
            yield from parts(child, nested=nested)


def _html(part):
    if isinstance(part, ipywidgets.HTML):
        return "" if part.value.startswith("<style>") else part.value
    return getattr(part, "html", "")


def page(explorer):
    return BeautifulSoup("".join(map(_html, parts(explorer))), "html.parser")


def text(explorer):
    return " ".join(page(explorer).get_text().split())


def control(explorer, description):
    (found,) = (p for p in parts(explorer) if getattr(p, "description", None) == description)
    return found


def is_stale(explorer):
    """Whether any part on show is marked as out of date."""
    return any("anb-stale" in part._dom_classes for part in parts(explorer))


def with_trait(explorer, trait):
    return next(part for part in parts(explorer) if part.has_trait(trait))


def send(pane, message, *buffers):
    """Deliver a message as the pane's view would, and return what the pane sends back."""
    sent = []
    pane.send = lambda content, buffers=None: sent.append((content, buffers))
    pane._handle_custom_msg(message, list(buffers))
    return sent


def upload(editor, action, file, piece=2**20):
    data = file.read_bytes()
    for offset in range(0, len(data), piece):
        about = {"action": action, "name": file.name, "size": len(data), "offset": offset}
        ((answer, _),) = send(with_trait(editor, "python"), about, data[offset : offset + piece])
    return answer["ok"]


def act(explorer, label, value=None, within=None):
    """Click what has that label or begins with that text, or give a list or a form a value."""
    for pane in parts(explorer):
        soup = BeautifulSoup(_html(pane), "html.parser")
        for node in soup.select(f"{within or ''} [data-action]"):
            own = node.parent if node.name == "select" else node
            words = " ".join(own.get_text().split())
            if node.get("aria-label") == label or words.startswith(label):
                data = {k[5:]: v for k, v in node.attrs.items() if k.startswith("data-")}
                return send(pane, data if value is None else data | {"value": value})
    raise AssertionError(f"Nothing on show is labelled {label!r}.")


def exported(explorer, label="Export CSV", within=None):
    ((_, (data,)),) = act(explorer, label, within=within)
    return pd.read_csv(io.BytesIO(data))


def column(explorer, title, table="table"):
    """The cells under a title, in the first table that has it."""
    for found in page(explorer).select(table):
        titles = [" ".join(th.get_text().split()) for th in found.select("thead th")]
        for at in (at for at, own in enumerate(titles) if own.split(" [")[0] == title):
            return [" ".join(row.select("td")[at].text.split()) for row in found.select("tbody tr")]
    raise AssertionError(f"No table has the column {title!r}.")
