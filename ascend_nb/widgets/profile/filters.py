"""The explorer's part of the editor's filter: the selected kernel, and the dragged range."""


class Filters:
    """A typed filter stays. It takes the kernel's place, and the range narrows it."""

    def __init__(self) -> None:
        self._kernel: str | None = None
        self._range: str | None = None

    def with_kernel(self, where: str | None, kernel: str | None) -> str | None:
        if self._without_range(where) not in (None, self._kernel):
            return where
        self._kernel = kernel
        return self._joined(kernel)

    def with_range(self, where: str | None, within: str | None) -> str | None:
        """A new range is about all that ran in it, so it drops the kernel."""
        own, self._range = self._without_range(where), within
        return self._joined(None if within and own == self._kernel else own)

    def is_applied(self, where: str | None) -> bool:
        """Whether a filter still holds the range. The user may have deleted it."""
        return self._range is not None and self._range in (where or "")

    def _joined(self, own: str | None) -> str | None:
        return f"{self._range} and ({own})" if own and self._range else own or self._range

    def _without_range(self, where: str | None) -> str | None:
        if not where or where == self._range:
            return None
        start = f"{self._range} and ("
        return where[len(start) : -1] if where.startswith(start) and where[-1] == ")" else where
