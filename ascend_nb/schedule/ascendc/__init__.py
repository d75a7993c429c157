"""Ascend C, read and written."""
