"""Brackets that have two readings for the parser, since it does not know what a name stands for.

The text is changed so that each has one reading. Lines keep their numbers.
"""

import re
from collections.abc import Mapping

from ascend_nb.schedule.ascendc.values import BUILT_IN, TYPES, Number, Type

_PROSE = r'//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?'
_TOKEN = re.compile(rf"{_PROSE}|\w\s*\(|[(),]")
_SIGN = re.compile(r"\s*(?:[+*]|-(?!>)|&(?!&))")
_NAME = re.compile(r"\s*(?:const\s+)?(?:\w+::)*(\w[\w ]{0,80})\)")
_TYPE_NAMES = re.compile(
    r"\b(?:using|typename|class)\s+(\w+)|\btypedef\b[\w :]{1,80} (\w+)\s*;|\bLocalTensor<\s*(\w+)"
    r"|#define\s+(\w+)\s+(?:half|float|\w+_t)\b|\b(T|DTYPE_\w+)\b"
)
_VARIABLES = re.compile(rf"{_PROSE}|\b(\w+)\s*=|\b(?:define|auto|{'|'.join(TYPES)})[ \t]+(?=(\w+))")
_ANGLE = re.compile(r"(?<!::)\b(\w+)\s*<(?![<=])")


def unambiguous(text: str, names: Mapping[str, object]) -> str:
    """Tell a cast from a value in brackets. ``names`` already have a value, which may be a type.

    ``(n) + (k) * 2`` becomes ``((n)) + ((k)) * 2``, and ``a * (T)-1`` becomes ``a * (const T)-1``.
    """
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


def without_false_templates(text: str, names: Mapping[str, object]) -> str:
    """The text with ``>`` for each ``<`` after a variable, to be parsed in place of the text.

    The parser takes ``a < b && c > (d)`` for a call of the template ``a``. With ``>`` it builds
    the right tree, and every node has the same place in both texts.
    """
    variables = {name for name, each in (BUILT_IN | {**names}).items() if isinstance(each, Number)}
    variables.update(map("".join, _VARIABLES.findall(text)))
    return _ANGLE.sub(lambda at: f"{at[0][:-1]}>" if at[1] in variables else at[0], text)
