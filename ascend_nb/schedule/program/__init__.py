"""Schedules over any named tensors, at their real addresses in the unified buffer."""
