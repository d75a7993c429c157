"""The formula editor."""
