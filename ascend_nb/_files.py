"""Reading users' files and the package's data, and writing files atomically."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ascend_nb.errors import AscendError

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or not str(path).strip() or "\0" in str(path):
        raise AscendError(f"Expected the path of a file or folder, but got {path!r:.80}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~nobody")


@contextmanager
def os_errors(verb: str, path: Path) -> Iterator[None]:
    """Turn the operating system's refusals into the package's."""
    try:
        yield
    except OSError as error:
        raise AscendError(f"Cannot {verb} {path}: {error.strerror or error}.") from None


def _decoded(data: bytes) -> "UnicodeDammit":
    """The text of a file that a person saved, as ``unicode_markup``, with its encoding."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "gb18030", "cp1252", "latin-1"])


def encoding_of(path: Path) -> str | None:
    """Profilers write ASCII, so a large file is seldom held in memory to be decoded."""
    with path.open("rb") as file:
        is_ascii = all(map(bytes.isascii, iter(lambda: file.read(2**18), b"")))
    return "utf-8" if is_ascii else _decoded(path.read_bytes()).original_encoding


def read_text(path: Path, limit_bytes: int) -> str:
    with os_errors("read", path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # which is 0 for a pipe
        data = b"" if size > limit_bytes else file.read(size or limit_bytes + 1)
    if max(size, len(data)) > limit_bytes:
        raise AscendError(f"{path} is past the limit of {limit_bytes:,} bytes for such a file.")
    return data.decode() if data.isascii() else _decoded(data).unicode_markup or ""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of ``path`` once the block has succeeded."""
    scratch = path.parent / f".{uuid.uuid4().hex}.part"
    with os_errors("write", path):
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@cache
def package_data(name: str) -> dict[str, Any]:
    """A TOML file of this package, by its path inside it."""
    import tomli  # its compiled wheels are three times as fast as tomllib

    return tomli.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))
