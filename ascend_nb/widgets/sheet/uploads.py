"""Files that arrive from the browser in pieces, because Jupyter caps the size of a message."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from ascend_nb.common.files import os_errors
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

MAX_BYTES = 2 * 2**30


class Upload:
    """One file at a time, in a scratch folder that goes when the file has been read."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    @contextmanager
    def receiving(self, piece: dict[str, Any], data: bytes) -> Iterator[Path | None]:
        """Store a piece. Gives the file once it is whole."""
        name = re.sub(r'[\x00-\x1f:*?"<>|]', "_", PureWindowsPath(piece["name"]).name).lstrip(".")
        if piece["size"] > MAX_BYTES:
            raise AscendError(
                tr(
                    "{file} is over the upload limit of {size} GiB. Open it by its path.",
                    file=name,
                    size=MAX_BYTES >> 30,
                )
            )
        if piece["offset"] == 0 or self._folder is None:
            self._discard()
            self._folder = tempfile.TemporaryDirectory(prefix="ascend_nb-")
        file, is_over = Path(self._folder.name) / (name or "upload"), True
        try:
            with os_errors("store", file), file.open("ab") as stream:
                if stream.tell() != piece["offset"]:
                    raise AscendError(
                        tr("A piece of {file} was lost in the upload. Upload it again.", file=name)
                    )
                is_whole = piece["offset"] + stream.write(data) >= piece["size"]
            is_over = is_whole
            yield file if is_whole else None
        finally:
            if is_over:
                self._discard()

    def _discard(self) -> None:
        if self._folder:
            self._folder.cleanup()
        self._folder = None
