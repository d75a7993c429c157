"""Small helpers that any package may import. They know nothing of what a dump means."""

__all__: list[str] = []
