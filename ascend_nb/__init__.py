"""Open Ascend profiler dumps and edit counter formulas, with or without Jupyter.

Public names load on first use, so that ``%load_ext ascend_nb`` imports nothing heavy.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ascend_nb.errors import AscendError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ascend_nb import chips, formula, latency, lessons, plot, precision, schedule, widgets
    from ascend_nb.profile import Profile, load, load_many
    from ascend_nb.samples import sample
    from ascend_nb.widgets import explore

__version__ = "0.1.0"
__all__ = [
    "AscendError",
    "Profile",
    "chips",
    "explore",
    "formula",
    "latency",
    "lessons",
    "load",
    "load_many",
    "plot",
    "precision",
    "sample",
    "schedule",
    "widgets",
]

_HOMES = {
    "Profile": "profile",
    "load": "profile",
    "load_many": "profile",
    "sample": "samples",
    "explore": "widgets",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(ipython: InteractiveShell) -> None:
    """Register the magics. IPython calls this for ``%load_ext ascend_nb``."""
    from ascend_nb.magics import _classes

    ipython.register_magics(*_classes())
