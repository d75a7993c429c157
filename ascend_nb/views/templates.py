"""HTML templates, which escape all text, and the style sheets and scripts beside them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from ascend_nb.common import numbers
from ascend_nb.locale import catalogue, language, marked, tr, trc
from ascend_nb.views.nouns import count_of
from ascend_nb.views.numbers import digits

_VIEWS = Path(__file__).parent
STYLES = ("views/base.css", "views/table.css", "views/results.css")
"""The style sheets that every view may count on."""
FILTERS: dict[str, Callable[..., Any]] = {
    "amount": numbers.amount_text,
    "bytes": numbers.bytes_text,
    "count": "{:,}".format,
    "count_of": count_of,
    "digits": digits,
    "number": numbers.number_text,
    "share": numbers.share_text,
    "signed": numbers.signed,
    "time": numbers.time_text,
}


def _tr(message: str, /, **values: object) -> str:
    """With values, the message is HTML and the values are escaped. Without, it is plain text."""
    return Markup(tr(message)).format(**values) if values else tr(message)


def _trn(one: str, many: str, n: int, /, **values: object) -> Markup:
    return Markup(catalogue(language()).ngettext(one, many, int(n))).format(n=int(n), **values)


def html_language() -> str:
    """For the ``lang`` attribute, by which a browser chooses its fonts and line breaks."""
    return {"zh": "zh-CN"}.get(language(), language())


@cache
def templates(package: str | None) -> Callable[..., Markup]:
    """``render(name, **values)`` for the templates in a package's folder.

    They can import those of this folder, such as controls.html.
    """
    folder = _VIEWS.parents[1].joinpath(*str(package).split("."))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _VIEWS]),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(FILTERS)
    environment.globals.update(tr=_tr, trn=_trn, trc=trc, marked=marked, lang=html_language)
    environment.tests["known"] = pd.notna

    def render(template: str, /, **values: Any) -> Markup:
        return Markup(environment.get_template(f"{template}.html").render(values))

    return render


@cache
def static(*paths: str) -> str:
    """Files of the package end to end, by paths such as "views/base.css"."""
    return "\n".join((_VIEWS.parent / path).read_text(encoding="utf-8") for path in paths)
