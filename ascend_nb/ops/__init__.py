"""What an op does, from its type, shapes and dtypes. Other packages import from ``api``."""

__all__: list[str] = []
