"""The IPython magics. They import the rest of the package only when they are used."""

import pkgutil
from importlib import import_module
from typing import Any

__all__: list[str] = []


def _classes() -> list[Any]:
    """The class that each module offers as ``MAGICS``."""
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return [module.MAGICS for module in modules if hasattr(module, "MAGICS")]
