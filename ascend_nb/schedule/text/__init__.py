"""Schedules as text: reading what a person typed, and writing listings."""
