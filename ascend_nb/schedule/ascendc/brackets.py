"""Telling a cast from a value in brackets. The parser cannot, since it does not know the types.

Both ``(n) + (k) * 2`` and ``a * (T)-1`` have two readings. The text is changed so that each has
one: ``((n)) + ((k)) * 2`` and ``a * (const T)-1``. Lines keep their numbers.
"""

import re
from collections.abc import Mapping

from ascend_nb.schedule.ascendc.values import BUILT_IN, Type

_TOKEN = re.compile(r'//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|\w\s*\(|[(),]')
_SIGN = re.compile(r"\s*(?:[+*]|-(?!>)|&(?!&))")
_NAME = re.compile(r"\s*(?:const\s+)?(?:\w+::)*(\w[\w ]{0,80})\)")
_TYPE_NAMES = re.compile(
    r"\b(?:using|typename|class)\s+(\w+)|\btypedef\b[\w :]{1,80} (\w+)\s*;|\bLocalTensor<\s*(\w+)"
    r"|#define\s+(\w+)\s+(?:half|float|\w+_t)\b|\b(T|DTYPE_\w+)\b"
)


def unambiguous(text: str, names: Mapping[str, object]) -> str:
    """``names`` are those that already have a value, which may be a type."""
    known = dict.fromkeys(map("".join, _TYPE_NAMES.findall(text)), Type("")) | BUILT_IN | {**names}
    opened, inserted = list[int | None](), dict[int, str]()  # None: the brackets of a call
    for token in _TOKEN.finditer(text):
        if token[0][0] in '/"':
            continue
        if token[0].endswith("("):
            opened.append(token.end() if token[0] == "(" else None)
        elif token[0] == ",":
            opened[-1:] = [None] * bool(opened)
        elif opened and (start := opened.pop()) and _SIGN.match(text, token.end()):
            name = _NAME.fullmatch(text, start, token.end())
            if name and isinstance(known.get(name[1].strip()), Type):
                inserted[start] = "const "
            elif start < token.start():
                inserted |= {start: "(", token.start(): ")"}
    cuts = sorted(inserted)
    parts = (text[first:last] for first, last in zip([0, *cuts], [*cuts, None], strict=True))
    return "".join(inserted.get(at, "") + part for at, part in zip([0, *cuts], parts, strict=True))
