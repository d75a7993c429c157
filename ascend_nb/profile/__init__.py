"""Profiler dumps and exports, as one table of tasks."""

from typing import TYPE_CHECKING

from ascend_nb.common import lazy

if TYPE_CHECKING:
    from ascend_nb.profile.analysis.ranks import load_many
    from ascend_nb.profile.analysis.regression import check, save_baseline
    from ascend_nb.profile.analysis.rules import Rules
    from ascend_nb.profile.profile import Profile, load

__all__ = ["Profile", "Rules", "check", "load", "load_many", "save_baseline"]

_HOMES = {
    "Profile": "profile",
    "Rules": "analysis.rules",
    "check": "analysis.regression",
    "load": "profile",
    "load_many": "analysis.ranks",
    "save_baseline": "analysis.regression",
}
__getattr__ = lazy.getter(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
