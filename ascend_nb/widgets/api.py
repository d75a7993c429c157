"""What other packages may import from here, besides the names for users."""

from ascend_nb.widgets.choosing import explorer_for

__all__ = ["explorer_for"]
