"""Editing a sheet of formulas, whatever they are evaluated over."""
