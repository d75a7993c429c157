"""Reading a magic's line."""

import argparse
import shlex
from typing import NoReturn

from ascend_nb.errors import AscendError


class Options(argparse.ArgumentParser):
    def __init__(self, magic: str) -> None:
        super().__init__(prog=magic, add_help=False, allow_abbrev=False)

    def read(self, line: str) -> argparse.Namespace:
        words = shlex.shlex(line, posix=True)
        words.whitespace_split, words.escape, words.commenters = True, "", ""  # for Windows paths
        try:
            return self.parse_intermixed_args(list(words))
        except ValueError as error:
            self.error(f"{error}. Put a path with a quote in it in the other kind of quotes")

    def error(self, message: str) -> NoReturn:
        raise AscendError(f"{self.prog}: {message}. Run {self.prog}? for help.")
