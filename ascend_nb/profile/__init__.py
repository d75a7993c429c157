"""Profiler dumps and exports, as one table of tasks."""

from typing import TYPE_CHECKING

from ascend_nb.common import lazy

if TYPE_CHECKING:
    from ascend_nb.profile.analysis.diagnosis.rules import Rules
    from ascend_nb.profile.analysis.job.ranks import load_many
    from ascend_nb.profile.analysis.runs.regression import check, save_baseline
    from ascend_nb.profile.profile import Profile, load

__all__ = ["Profile", "Rules", "check", "load", "load_many", "save_baseline"]

_HOMES = {
    "Profile": "profile",
    "Rules": "analysis.diagnosis.rules",
    "check": "analysis.runs.regression",
    "load": "profile",
    "load_many": "analysis.job.ranks",
    "save_baseline": "analysis.runs.regression",
}
__getattr__ = lazy.getter(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
