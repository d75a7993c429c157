"""From the text of a sheet to definitions.

The parser is written out, because a parser generator's start-up takes longer than a whole load.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import Literal

from ascend_nb.common.keyboard import half_width
from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr

MAX_CHARACTERS = 100_000
MAX_DEFINITIONS = 1_000
MAX_TERMS = 2_000
MAX_NESTING = 100

Span = tuple[int, int]

# Straight quotes, then the curly and the full-width ones of a Chinese keyboard.
_QUOTES = ('"', "'", "\u201c\u201d", "\u2018\u2019", "\uff02", "\uff07")
_TEXT = "|".join(f"[{marks}][^{marks}]*[{marks}]" for marks in _QUOTES)
_VERBATIM = re.compile(
    rf"({_TEXT})|[`\uff40]([^`\uff40]+)[`\uff40]|[\[\uff3b【]([^\]\uff3d】]*)[\]\uff3d】]|[#\uff03](.*)"
)
"""What is taken as it was typed: text, and the inside of a quoted name, a unit or a comment."""

_TOKENS = {
    "operator": r"(?i:or|and|not)\b|\*\*|//|[=!<>]=|<(?!>)|[-+*/%>(),=]",
    "number": r"(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?",
    "name": r"[^\W\d]\w*(?:\.\w+)*",
    "quoted": r"`[^`]+`",
    "text": _TEXT,
    "unit": r"\[[^\]]*\]",
    "end": r"#.*|\Z",
    "stray": r".",
}
_TOKEN = re.compile(
    r"[\s\ufeff]*+(?:" + "|".join(f"(?P<{kind}>{form})" for kind, form in _TOKENS.items()) + ")"
)

_OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 9)
"""How tightly operators bind, from the loosest."""
_PREFIX = {"not": _NOT, "+": _SIGN, "-": _SIGN}
_INFIX = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(["==", "!=", "<=", ">=", "<", ">"], _COMPARE),
    **dict.fromkeys(["+", "-"], _SUM),
    **dict.fromkeys(["*", "/", "//", "%"], _PRODUCT),
    "**": _POWER,
}

_STRAY = {
    "^": marked("Write ** for a power."),
    "&": marked("Write 'and'."),
    "|": marked("Write 'or'."),
    "!": marked("Write 'not', or != to compare."),
    "<": marked("Write != for 'not equal'."),
    ";": marked("Put each definition on a line of its own."),
    "=": marked("'=' only defines a name, at the start of a line. Write == to compare."),
    "[": marked("A unit goes between a name and its '=', as in: busy [%] = ..."),
    **dict.fromkeys(["`", *"".join(_QUOTES)], marked("The quote is not closed on this line.")),
}


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Node:
    """One term. Operators are calls, named by their symbol. Spans count from the line's start."""

    kind: Literal["number", "text", "name", "call"]
    word: str
    span: Span
    args: tuple["Node", ...] = ()
    terms: int = 1
    nesting: int = 0

    def __post_init__(self) -> None:
        if self.nesting > MAX_NESTING:
            raise _too_deep(self.span)
        if self.terms > MAX_TERMS:
            raise AscendError(
                tr("This has more than {n:,} terms. Split it into definitions.", n=MAX_TERMS),
                self.span,
            )

    def walk(self, leaves: "frozenset[Node]" = frozenset()) -> Iterator["Node"]:
        """Every term, operands before their operator, without entering ``leaves``."""
        found, waiting = [], [self]
        while waiting:
            found.append(node := waiting.pop())
            if node not in leaves:
                waiting.extend(node.args)
        return reversed(found)


@dataclass(frozen=True, eq=False)
class Definition:
    """One line of a sheet, which starts at character ``offset``."""

    name: str
    unit: str
    body: Node
    comment: str
    line: str
    name_span: Span
    offset: int = 0

    @cached_property
    def uses(self) -> tuple[Node, ...]:
        return tuple(node for node in self.body.walk() if node.kind == "name")

    def source(self, node: Node | None = None) -> str:
        return self.line[slice(*(node or self.body).span)]

    def pruned(self, is_there: Callable[[str], bool]) -> str | None:
        """The body, without the arguments of coalesce and greatest that use an absent name.

        It is None if the body cannot do without such a name.
        """
        texts: dict[Node, str | None] = {}
        for node in self.body.walk():
            kept = [text for arg in node.args if (text := texts[arg]) is not None]
            if node.kind == "name":
                texts[node] = self.source(node) if is_there(node.word) else None
            elif len(kept) == len(node.args):
                texts[node] = self.rewritten(node, dict(zip(node.args, kept, strict=True)))
            elif kept and node.word in ("coalesce", "greatest"):
                texts[node] = f"{node.word if kept[1:] else ''}({', '.join(kept)})"
            else:
                texts[node] = None
        return texts[self.body]

    def rewritten(self, node: Node, parts: dict[Node, str]) -> str:
        """A term's text, with some of the terms inside it replaced."""
        text, start = self.source(node), node.span[0]
        changed = [part for part in parts if parts[part] != self.source(part)]
        for part in sorted(changed, key=lambda part: part.span, reverse=True):
            text = text[: part.span[0] - start] + parts[part] + text[part.span[1] - start :]
        return text

    def error(self, message: str, node: Node | None = None) -> AscendError:
        """An error at a term of this line, or else at its name."""
        start, end = node.span if node else self.name_span
        return AscendError(message, (self.offset + start, self.offset + end))


@dataclass(slots=True, eq=False, repr=False)
class _Token:
    """An operator's kind is the operator itself. A comment counts as the line's end."""

    kind: str
    text: str
    span: Span


def _tokens(line: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(line):
        kind = str(match.lastgroup)
        text = match[kind]
        yield _Token(text.lower() if kind == "operator" else kind, text, match.span(kind))


def _call(word: str, span: Span, *args: Node, chained: bool = False) -> Node:
    # A long sum is wide, not deep: its left operand adds no nesting.
    depths = [arg.nesting + (not chained or index > 0) for index, arg in enumerate(args)]
    terms = 1 + sum(arg.terms for arg in args)
    return Node("call", word, span, args, terms, max(depths, default=0))


def _binary(word: str, left: Node, right: Node) -> Node:
    return _call(word, (left.span[0], right.span[1]), left, right, chained=True)


class _Parser:
    """Reads one line, by precedence climbing. It goes no deeper than terms may be nested."""

    def __init__(self, line: str) -> None:
        self._line = line
        self._ahead = [*_tokens(line)][::-1]

    def definition(self) -> Definition:
        """``name [unit] = formula  # comment``, of which only the formula is needed."""
        label = unit = None
        if self._next in ("name", "quoted") and self._ahead[-2].kind in ("unit", "="):
            label, unit = self._ahead.pop(), self._take("unit")
            self._expect("=")
        body = self._formula(_OR, 0)
        return Definition(
            name=label.text.strip("`") if label else "value",
            unit=unit.text[1:-1].strip() if unit else "",
            body=body,
            comment=self._expect("end").text[1:].strip(),
            line=self._line,
            name_span=(label or body).span,
        )

    @property
    def _next(self) -> str:
        return self._ahead[-1].kind

    def _take(self, kind: str) -> _Token | None:
        return self._ahead.pop() if self._next == kind else None

    def _expect(self, kind: str) -> _Token:
        if (token := self._ahead.pop()).kind != kind:
            raise _stray_token(self._line, token, needs_value=False)
        return token

    def _formula(self, loosest: int, depth: int) -> Node:
        """Operands, joined by operators that bind at least as tightly as ``loosest``."""
        if depth > MAX_NESTING:
            raise _too_deep(self._ahead[-1].span)
        left = self._operand(loosest, depth)
        while (level := _INFIX.get(self._next, 0)) >= loosest:
            if level == _COMPARE:
                left = self._comparisons(left, depth)
            else:
                # An exponent may have a sign, and powers are taken from the right.
                word, tighter = self._ahead.pop().kind, min(level + 1, _SIGN)
                left = _binary(word, left, self._formula(tighter, depth + 1))
        return left

    def _comparisons(self, left: Node, depth: int) -> Node:
        """``a < b < c`` is ``a < b and b < c``."""
        pairs = []
        while _INFIX.get(self._next) == _COMPARE:
            word, right = self._ahead.pop().kind, self._formula(_SUM, depth + 1)
            pairs.append(_binary(word, left, right))
            left = right
        return reduce(lambda so_far, pair: _binary("and", so_far, pair), pairs)

    def _operand(self, loosest: int, depth: int) -> Node:
        token = self._ahead.pop()
        kind, text, span = token.kind, token.text, token.span
        if kind == "name" and self._take("("):
            args = [] if self._next == ")" else [self._formula(_OR, depth + 1)]
            while self._take(","):
                args.append(self._formula(_OR, depth + 1))
            return _call(text.lower(), (span[0], self._expect(")").span[1]), *args)
        if kind in ("name", "quoted"):
            return Node("name", text.strip("`"), span)
        if kind == "number":
            if math.isinf(float(text)):
                raise AscendError(tr("This number is too large."), span)
            return Node("number", text.replace("_", ""), span)
        if kind == "text":
            return Node("text", text[1:-1], span)
        if kind == "(":
            inner, end = self._formula(_OR, depth + 1), self._expect(")").span[1]
            return replace(inner, span=(span[0], end), nesting=inner.nesting + 1)
        if _PREFIX.get(kind, 0) >= loosest:
            inner = self._formula(_PREFIX[kind], depth + 1)
            word = kind if kind == "not" else f"unary {kind}"
            return _call(word, (span[0], inner.span[1]), inner)
        raise _stray_token(self._line, token, needs_value=True)


def _too_deep(span: Span) -> AscendError:
    return AscendError(
        tr(
            "This is nested more than {n} deep. Define some of its parts on their own lines.",
            n=MAX_NESTING,
        ),
        span,
    )


def _unexpected(text: str, advice: str, span: Span) -> AscendError:
    return AscendError(tr("Unexpected {text!r}. {advice}", text=text[:40], advice=advice), span)


def _stray_character(line: str, at: int) -> AscendError:
    character = line[at]
    plain = unicodedata.normalize("NFKC", character)
    advice = tr(_STRAY.get(character, marked("Formulas are arithmetic, not Python.")))
    if plain != character and plain.isascii():
        advice = tr("Type the plain {character!r}.", character=plain)
    return _unexpected(character, advice, (at, at + 1))


def _stray_token(line: str, token: _Token, *, needs_value: bool) -> AscendError:
    if token.kind == "stray":
        return _stray_character(line, token.span[0])
    if token.kind == "end":
        end = len(line[: token.span[0]].rstrip())
        if needs_value:
            message = tr("The line ends where a value should follow.")
        else:
            symbol = "=" if line[end - 1] == "]" else ")"
            message = tr("The line ends where {symbol!r} should follow.", symbol=symbol)
        return AscendError(message, (end - 1, end))
    if token.text[0] in "=[":
        advice = tr(_STRAY[token.text[0]])
    elif needs_value and re.search(r"(?i)\bcount\s*\(\s*\*$", line[: token.span[1]]):
        advice = tr("To count all rows, write COUNT().")
    elif needs_value:
        advice = tr("A number, a name or '(' belongs here.")
    elif re.match(r"(?i)in\s*[(\[]", line[token.span[0] :]):
        advice = tr("Compare with each value, as in x == 1 or x == 2.")
    elif token.text == "if":
        advice = tr("Write a choice as if(test, a, b).")
    elif token.kind in (")", ","):
        advice = (
            tr("It has no matching '(' before it.")
            if token.kind == ")"
            else tr("A comma only separates the arguments of a function.")
        )
    else:
        advice = tr("An operator is missing before it. Put a name with spaces in `backticks`.")
    return _unexpected(token.text, advice, token.span)


def _as_ascii(line: str) -> str:
    plain = list(half_width(line))
    for match in _VERBATIM.finditer(line):
        kept = slice(*match.span(match.lastindex or 0))
        plain[kept] = line[kept]
    return "".join(plain)


@lru_cache(maxsize=4096)
def parse_line(line: str) -> Definition:
    return _Parser(line if line.isascii() else _as_ascii(line)).definition()


def parse(text: str) -> list[Definition]:
    """The definitions of a sheet, in the order written. A bare expression is named 'value'."""
    if len(text) > MAX_CHARACTERS:
        raise AscendError(
            tr(
                "The sheet has {n:,} characters, and the limit is {limit:,}.",
                n=len(text),
                limit=MAX_CHARACTERS,
            ),
            (MAX_CHARACTERS, len(text)),
        )
    lines = [
        match
        for match in re.finditer(r"[^\r\n]+", text)
        if re.match(r"[\s\ufeff]*+[^#\uff03]", match[0])
    ]
    if len(lines) > MAX_DEFINITIONS:
        raise AscendError(
            tr("The sheet has more than {n:,} definitions. Split it.", n=MAX_DEFINITIONS),
            lines[MAX_DEFINITIONS].span(),
        )
    definitions = []
    for match in lines:
        try:
            definitions.append(replace(parse_line(match[0]), offset=match.start()))
        except AscendError as error:
            start, end = error.span or (0, len(match[0]))
            raise AscendError(str(error), (match.start() + start, match.start() + end)) from None
    return definitions
