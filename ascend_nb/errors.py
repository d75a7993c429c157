"""The one exception that the package raises on purpose, and wording shared by its messages."""

from collections.abc import Iterable

from ascend_nb.locale import tr, trc

__all__ = ["AscendError"]


class AscendError(Exception):
    """A refusal. The message names the cause and what to do.

    ``span`` is the (start, end) character range of a fault in a formula, and None otherwise.
    """

    def __init__(self, message: str, span: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.span = span

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"AscendError: {self}", *getattr(self, "__notes__", ())]


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, and count those past the first few."""
    words = [str(item) for item in items]
    first, rest = trc("between the items of a list", ", ").join(words[:most]), len(words) - most
    return tr("{first} and {rest:,} more", first=first, rest=rest) if rest > 0 else first


def near_matches(word: str, known: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the closest known words; or nothing."""
    from difflib import get_close_matches

    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold()[:200], spellings, n=3)
    words = trc("between choices", " or ").join(spellings[name] for name in close)
    return " " + tr("Did you mean {words}?", words=words) if close else ""
