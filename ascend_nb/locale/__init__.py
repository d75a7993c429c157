"""Text for people, in the chosen language. The catalogues are the gettext files in this folder.

A message is a whole sentence or a whole label, with named placeholders. It is translated when it
is made, so text at a module's top level is only ``marked``, and goes through ``tr`` when used.
"""

import gettext
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import SupportsInt

__all__: list[str] = []

FOLDER = Path(__file__).parent
LANGUAGES = ("en", "zh")
VARIABLE = "ASCEND_NB_LANG"
"""The environment variable that holds the choice, so that worker processes inherit it."""
_SPOKEN = ContextVar("language", default="")


def language_of(name: str) -> str:
    """The language of a locale's name: zh for zh, zh-CN or zh_CN.UTF-8."""
    return name.strip().lower().replace("-", "_").partition("_")[0]


def language() -> str:
    """The language in use. A cache of text has it in its key."""
    chosen = _SPOKEN.get() or language_of(os.environ.get(VARIABLE, ""))
    return chosen if chosen in LANGUAGES else "en"


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Use one of LANGUAGES for a while, in this thread alone."""
    token = _SPOKEN.set(language)
    try:
        yield
    finally:
        _SPOKEN.reset(token)


@cache
def catalogue(language: str) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages import Catalog, mofile, pofile

    merged, compiled = Catalog(language), io.BytesIO()
    for path in sorted((FOLDER / language).glob("*.po")):
        for message in list(pofile.read_po(io.BytesIO(path.read_bytes())))[1:]:
            merged[message.id] = message
    mofile.write_mo(compiled, merged)
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


def tr(message: str, /, **values: object) -> str:
    """The message, with its placeholders filled. Text with no translation comes back as it is."""
    text = message and catalogue(language()).gettext(message)
    return text.format(**values) if values else text


def trn(one: str, many: str, n: SupportsInt, /, **values: object) -> str:
    """A message about a count, which fills the placeholder ``n``."""
    return catalogue(language()).ngettext(one, many, int(n)).format(n=int(n), **values)


def trc(context: str, message: str, /, **values: object) -> str:
    """A label that has another translation elsewhere, as "Step" has in the stepper."""
    return catalogue(language()).pgettext(context, message).format(**values)


def marked(message: str) -> str:
    """A message for the catalogue that stays in English until it is given to ``tr``."""
    return message
