"""Profiler dumps and exports, as one table of tasks."""

from ascend_nb.profile.profile import Profile, load

__all__ = ["Profile", "load"]
