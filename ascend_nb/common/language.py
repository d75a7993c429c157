"""Choosing the language of text for people."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ascend_nb.errors import AscendError, listing
from ascend_nb.locale import LANGUAGES, VARIABLE, language_of, marked, tr

# argparse's own messages, which it looks up through its function _.
marked("usage: ")
marked("positional arguments")
marked("options")
marked("show this help message and exit")
marked("%(prog)s: error: %(message)s\n")
marked("argument %(argument_name)s: %(message)s")
marked("expected one argument")
marked("ignored explicit argument %r")
marked("invalid %(type)s value: %(value)r")
marked("invalid choice: %(value)r (choose from %(choices)s)")
marked("the following arguments are required: %s")
marked("unrecognized arguments: %s")


@contextmanager
def argparse_translated() -> Iterator[None]:
    english, vars(argparse)["_"] = vars(argparse)["_"], tr
    try:
        yield
    finally:
        vars(argparse)["_"] = english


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
