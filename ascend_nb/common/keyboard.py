"""Text as a Chinese keyboard types it, or as it is pasted from a document."""

import re

_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_OTHERS = str.maketrans("\u3000、。【】《》\u00d7\u00f7\u2212", " ,.[]<>*/-")
_TO_ASCII = _FULL_WIDTH | _OTHERS


def half_width(text: str) -> str:
    """With ASCII for full-width letters, digits and punctuation. Each character keeps its place."""
    return text.translate(_TO_ASCII)


def split_shape(text: str) -> list[int | str]:
    """The sizes in text such as 64x128 or (64, 128). Anything else stays text."""
    words = re.split(r"\s*[x*,\s]\s*", half_width(text).strip().strip("()[] ,").lower())
    return [int(word) if re.fullmatch(r"\d{1,19}", word) else word for word in words]
