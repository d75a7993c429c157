"""The explorer's part of the editor's filter: the selected kernel, and the dragged range."""

import re
from itertools import accumulate

_RANGE = r"\b(start_ns|time_ns|start_cycle) >=? -?\d+ and \1 <=? -?\d+"
_ANY_RANGE = re.compile(rf"^{_RANGE}(?: and |$)"), re.compile(rf" and {_RANGE}$")


class Filters:
    """A typed filter stays. It takes the kernel's place, and the range narrows it."""

    def __init__(self) -> None:
        self._kernel: str | None = None
        self._range: str | None = None

    def with_kernel(self, where: str | None, kernel: str | None) -> str | None:
        own = _without_range(where) if self.is_applied(where) else where or None
        if own not in (None, self._kernel):
            return where
        self._kernel = kernel
        return self._joined(kernel)

    def with_range(self, where: str | None, within: str | None) -> str | None:
        """A new range is about all that ran in it, so it drops the kernel."""
        own, self._range = _without_range(where), within
        return self._joined(None if within and own == self._kernel else own)

    def is_applied(self, where: str | None) -> bool:
        """Whether a filter still holds the range. The user may have deleted it."""
        return self._range is not None and self._range in (where or "")

    def _joined(self, own: str | None) -> str | None:
        return f"{self._range} and ({own})" if own and self._range else own or self._range


def _without_range(where: str | None) -> str | None:
    """A range is known by its form, as it also comes back in a restored draft or a loaded sheet."""
    own = where = (where or "").strip()
    for pattern in _ANY_RANGE:
        own = pattern.sub("", own)
    depths = accumulate((letter == "(") - (letter == ")") for letter in own[:-1])
    is_wrapped = own != where and own.startswith("(") and all(depths)
    return (own[1:-1] if is_wrapped else own) or None
