"""The chip selector."""
