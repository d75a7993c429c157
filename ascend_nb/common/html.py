"""The HTML form of results. Whatever is given as text stays text."""

from collections.abc import Iterable
from html import escape

NO_MATHS = "tex2jax_ignore mathjax_ignore"
"""The classes that keep Jupyter from typesetting the text between two dollar signs."""


def page(*parts: str) -> str:
    """The parts are HTML already."""
    return f'<div class="{NO_MATHS}">{"".join(parts)}</div>'


def tagged(tag: str, *texts: str) -> str:
    """An element for each text that is not empty."""
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts if text)


def bullets(texts: Iterable[str]) -> str:
    return f"<ul>{tagged('li', *texts)}</ul>"
