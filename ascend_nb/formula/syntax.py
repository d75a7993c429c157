"""From the text of a sheet to definitions. It uses no recursion, so deep nesting is safe."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, reduce
from typing import Any, Literal

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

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

_GRAMMAR = rf"""
line: [label [UNIT] "="] disjunction [COMMENT]
?label: NAME | QUOTED
?disjunction: conjunction | disjunction OR conjunction -> binary
?conjunction: negation | conjunction AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum (COMPARE sum)+ -> chain
?sum: product | sum SIGN product -> binary
?product: factor | product TIMES factor -> binary
?factor: power | SIGN factor -> unary
?power: atom | atom POWER factor -> binary
?atom: NUMBER -> number
    | TEXT -> text
    | label -> name
    | NAME OPEN (disjunction ("," disjunction)*)? CLOSE -> call
    | OPEN disjunction CLOSE -> group

OR.2: /or\b/i
AND.2: /and\b/i
NOT.2: /not\b/i
COMPARE.2: /==|!=|<=|>=|<(?!>)|>/
POWER.2: "**"
TIMES: /\/\/|[*\/%]/
SIGN: /[+-]/
OPEN: "("
CLOSE: ")"
NUMBER: /([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
NAME: /[^\W\d]\w*(\.\w+)*/
QUOTED: /`[^`]+`/
TEXT: /{_TEXT}/
UNIT: /\[[^\]]*\]/
COMMENT: /#.*/
%ignore /[\s\ufeff]+/
"""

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
            raise AscendError(
                tr(
                    "This is nested more than {n} deep. "
                    "Define some of its parts on their own lines.",
                    n=MAX_NESTING,
                ),
                self.span,
            )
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


def _span(token: Token) -> Span:
    start = token.start_pos or 0
    return start, start + len(token)


def _call(word: str, span: Span, *args: Node, chained: bool = False) -> Node:
    # A long sum is wide, not deep: its left operand adds no nesting.
    depths = [arg.nesting + (not chained or index > 0) for index, arg in enumerate(args)]
    terms = 1 + sum(arg.terms for arg in args)
    return Node("call", word, span, args, terms, max(depths, default=0))


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def number(self, token: Token) -> Node:
        if math.isinf(float(token)):
            raise AscendError(tr("This number is too large."), _span(token))
        return Node("number", token.replace("_", ""), _span(token))

    def text(self, token: Token) -> Node:
        return Node("text", token[1:-1], _span(token))

    def name(self, token: Token) -> Node:
        return Node("name", token.strip("`"), _span(token))

    def call(self, name: Token, _open: Token, *rest: Any) -> Node:
        return _call(name.lower(), (_span(name)[0], _span(rest[-1])[1]), *rest[:-1])

    def group(self, left: Token, inner: Node, right: Token) -> Node:
        return replace(inner, span=(_span(left)[0], _span(right)[1]), nesting=inner.nesting + 1)

    def unary(self, operator: Token, operand: Node) -> Node:
        word = "not" if operator.type == "NOT" else f"unary {operator}"
        return _call(word, (_span(operator)[0], operand.span[1]), operand)

    def binary(self, left: Node, operator: str, right: Node) -> Node:
        return _call(operator.lower(), (left.span[0], right.span[1]), left, right, chained=True)

    def chain(self, *parts: Any) -> Node:
        pairs = (self.binary(*parts[at : at + 3]) for at in range(0, len(parts) - 2, 2))
        return reduce(lambda left, right: self.binary(left, "and", right), pairs)

    def line(self, *parts: Any) -> tuple[Any, ...]:
        return parts


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="line", parser="lalr", lexer="basic", transformer=_Builder())


def _unexpected(text: str, advice: str, span: Span) -> AscendError:
    return AscendError(tr("Unexpected {text!r}. {advice}", text=text[:40], advice=advice), span)


def _stray_character(line: str, at: int) -> AscendError:
    character = line[at]
    plain = unicodedata.normalize("NFKC", character)
    advice = tr(_STRAY.get(character, marked("Formulas are arithmetic, not Python.")))
    if plain != character and plain.isascii():
        advice = tr("Type the plain {character!r}.", character=plain)
    return _unexpected(character, advice, (at, at + 1))


def _stray_token(line: str, token: Token, expected: set[str]) -> AscendError:
    if token.type in ("$END", "COMMENT"):
        end = len((line[: _span(token)[0]] if token.type == "COMMENT" else line).rstrip())
        if "NUMBER" in expected:
            message = tr("The line ends where a value should follow.")
        else:
            symbol = "=" if line[end - 1] == "]" else ")"
            message = tr("The line ends where {symbol!r} should follow.", symbol=symbol)
        return AscendError(message, (end - 1, end))
    if token[0] in "=[":
        advice = tr(_STRAY[token[0]])
    elif "NUMBER" in expected:
        advice = tr("A number, a name or '(' belongs here.")
    elif token == "if":
        advice = tr("Write a choice as if(test, a, b).")
    elif token.type in ("CLOSE", "COMMA"):
        advice = (
            tr("It has no matching '(' before it.")
            if token.type == "CLOSE"
            else tr("A comma only separates the arguments of a function.")
        )
    else:
        advice = tr("An operator is missing before it. Put a name with spaces in `backticks`.")
    return _unexpected(token, advice, _span(token))


def _parts(line: str) -> Any:
    try:
        return _parser().parse(line)
    except UnexpectedCharacters as error:
        refusal = _stray_character(line, error.pos_in_stream or 0)
    except UnexpectedToken as error:
        refusal = _stray_token(line, error.token, error.expected)
    # Raised outside the except block, it has no context.
    # Dask pickles contexts, and lark's cannot be pickled.
    raise refusal


def _as_ascii(line: str) -> str:
    plain = list(half_width(line))
    for match in _VERBATIM.finditer(line):
        kept = slice(*match.span(match.lastindex or 0))
        plain[kept] = line[kept]
    return "".join(plain)


@lru_cache(maxsize=4096)
def parse_line(line: str) -> Definition:
    line = _as_ascii(line)
    label, unit, body, comment = _parts(line)
    return Definition(
        name=label.strip("`") if label else "value",
        unit=unit[1:-1].strip() if unit else "",
        body=body,
        comment=comment[1:].strip() if comment else "",
        line=line,
        name_span=_span(label) if label else body.span,
    )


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
