"""The progress bar of long loads."""

from typing import Any

from tqdm import tqdm

DELAY_SECONDS = 1.0


def progress(what: str, total_bytes: int) -> "tqdm[Any]":
    """A bar on standard error, which appears only if the work lasts and is gone after it."""
    return tqdm(
        desc=what, total=total_bytes, unit="B", unit_scale=True, delay=DELAY_SECONDS, leave=False
    )
