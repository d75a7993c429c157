"""Profiler dumps and exports, as one table of tasks."""

from ascend_nb.profile.analysis.ranks import load_many
from ascend_nb.profile.analysis.regression import check, save_baseline
from ascend_nb.profile.analysis.rules import Rules
from ascend_nb.profile.profile import Profile, load

__all__ = ["Profile", "Rules", "check", "load", "load_many", "save_baseline"]
