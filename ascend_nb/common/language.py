"""Choosing the language of text for people."""

import os

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import LANGUAGES, VARIABLE, language_of, tr


def set_language(language: str) -> None:
    """Show all text for people in English ("en") or Chinese ("zh"), as ASCEND_NB_LANG does.

    Call it first: widgets that are open, and notes that were made on loading, keep their language.
    Column names, names in formulas, status values, rule ids and stored files never change.
    """
    chosen = language_of(str(language))
    if chosen not in LANGUAGES:
        raise AscendError(
            tr(
                "There is no translation into {language!r}. Choose one of: {known}.",
                language=language,
                known=listing(LANGUAGES),
            )
        )
    os.environ[VARIABLE] = chosen
