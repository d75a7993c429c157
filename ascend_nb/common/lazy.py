"""Public names that load on first use, so that one name does not import them all."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def getter(package: str, homes: Mapping[str, str | None]) -> Callable[[str], Any]:
    """A package's ``__getattr__``, from each name's module. A subpackage has None."""

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name] or name}")
        return getattr(module, name) if homes[name] else module

    return get
