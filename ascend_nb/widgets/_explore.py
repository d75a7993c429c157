"""Choosing the explorer for a thing."""

import os

from ascend_nb._files import PathLike
from ascend_nb.chips import Chip
from ascend_nb.errors import AscendError
from ascend_nb.profile import Profile
from ascend_nb.widgets._base import Explorer
from ascend_nb.widgets._chip_selector import ChipSelector
from ascend_nb.widgets._profile_explorer import ProfileExplorer


def explore(thing: PathLike | Profile | Chip) -> Explorer:
    """The explorer that fits a path, a Profile or a Chip."""
    if isinstance(thing, Chip):
        return ChipSelector(value=thing)
    if isinstance(thing, str | os.PathLike | Profile):
        return ProfileExplorer(thing)
    raise AscendError(
        f"No explorer fits a {type(thing).__name__}. Give a path, a Profile or a Chip."
    )
