"""The text form's lines: comments, loops, arguments and arithmetic. Nothing is ever run."""

import ast
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ascend_nb.common.keyboard import half_width
from ascend_nb.errors import AscendError, near_matches
from ascend_nb.locale import tr
from ascend_nb.schedule.isa import MAX_INSTRUCTIONS
from ascend_nb.schedule.text.export import HEADER, VERSION, line_error, split_lines

MAX_CHARACTERS = 10_000_000
MAX_LINE = 300
MAX_DEPTH = 8
Names = dict[str, float]
_LOOP = re.compile(r"for\s+([a-z_]\w*)\s+in\s+range\s*(\(.*\))")
_FULL_STOP = re.compile(r"。(?!\d)")  # it ends a statement, unless it is a decimal point
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b")
_COMMENT = re.compile(r"#|```|//|/\*")
_DIVISOR = re.compile(r"\s*(?:\(|(\w+)\s*(?:$|[-+*/%,;)\]#]|\w+\s*=))")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


@dataclass
class Line:
    """A statement. A loop has the lines of its body."""

    number: int
    span: tuple[int, int]
    indent: int
    text: str
    typed: str = ""
    body: list["Line"] = field(default_factory=list)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        try:
            yield
        except AscendError as error:
            raise line_error(self.number, self.typed, error, self.span) from None


def _code(line: str, variables: set[str]) -> str:
    """A line without its comment. // divides only between two numbers."""
    for mark in _COMMENT.finditer(line):
        before, after = line[: mark.start()], line[mark.end() :]
        if mark[0] == "/*":
            if "*/" not in after:
                raise AscendError(
                    tr("a /* comment must end on the line where it starts. Or use #.")
                )
            return f"{before}{_code(after.partition('*/')[2].lstrip(), variables)}"
        last = re.search(r"(\w+|\))$", before.rstrip()[-MAX_LINE:])
        divisor = _DIVISOR.match(after)
        words = [last[1], divisor[1] or "("] if mark[0] == "//" and last and divisor else ["#"]
        if not all(word in variables or word[0] in "()0123456789" for word in words):
            return before
    return line


def _statements(text: str) -> Iterator[Line]:
    start, variables = 0, set[str]()
    for number, raw in enumerate(split_lines(text), 1):
        plain = half_width(_FULL_STOP.sub(";", unicodedata.normalize("NFKC", raw)))
        plain = plain.translate(_INVISIBLE).lower().expandtabs(4)
        indent = len(plain) - len(plain.lstrip())
        line = Line(number, (start, start + len(raw.rstrip())), indent, "", raw)
        start += len(raw)
        variables.update(re.findall(r"\bfor\s+(\w+)\s+in\s+range", plain))
        version = re.match(rf"\s*{HEADER} (\d{{1,9}})", plain)
        with line.locating_errors():
            if version and int(version[1]) > VERSION:
                raise AscendError(
                    tr(
                        "this is format {version}. Upgrade ascend_nb to read it.",
                        version=version[1],
                    )
                )
            code = _code(plain.strip()[: 4 * MAX_LINE], variables)
            if len(code) > MAX_LINE:
                raise AscendError(
                    tr("the line exceeds the limit of {most} characters.", most=MAX_LINE)
                )
        # A semicolon separates statements, and a loop may have its body after its colon.
        for statement in re.split(r";|(?<=\))\s*:", code):
            if words := statement.strip().rstrip(", "):
                yield (line := replace(line, indent=indent, text=words, body=[]))
                indent += _is_loop(line)


def _is_loop(line: Line) -> bool:
    return line.text.split()[0] == "for"


def read_lines(text: object) -> list[Line]:
    """The outermost statements. A loop's body is the lines after it that are indented further."""
    if not isinstance(text, str):
        raise AscendError(
            tr("Expected a schedule's text, but got {kind}.", kind=type(text).__name__)
        )
    if len(text) > MAX_CHARACTERS or text.count("\n") > 2 * MAX_INSTRUCTIONS:
        raise AscendError(
            tr(
                "The text exceeds the limit of {characters:,} characters or {lines:,} lines.",
                characters=MAX_CHARACTERS,
                lines=2 * MAX_INSTRUCTIONS,
            )
        )
    loops = [Line(0, (0, 0), -1, "")]
    for line in _statements(text):
        while line.indent <= loops[-1].indent:
            loops.pop()
        loops[-1].body.append(line)
        if _is_loop(line):
            if len(loops) > MAX_DEPTH:
                with line.locating_errors():
                    raise AscendError(
                        tr("loops can be nested at most {most} deep.", most=MAX_DEPTH)
                    )
            loops.append(line)
    return loops[0].body


def unrolled(lines: list[Line], names: Names) -> Iterator[tuple[Line, Names]]:
    """Each statement in the order that it runs, with the loop variables of that moment."""
    turns = 0

    def walk(lines: list[Line], names: Names) -> Iterator[tuple[Line, Names]]:
        nonlocal turns
        for line in lines:
            if not _is_loop(line):
                yield line, names
                continue
            with line.locating_errors():
                variable, values = _loop(line, names)
                if (turns := turns + len(values) + 1) > MAX_INSTRUCTIONS:
                    raise AscendError(
                        tr("the loops run more than {most:,} times.", most=MAX_INSTRUCTIONS)
                    )
            for value in values:
                yield from walk(line.body, names | {variable: value})

    return walk(lines, names)


def _loop(line: Line, names: Names) -> tuple[str, range]:
    head = _LOOP.fullmatch(line.text)
    bounds, keywords = arguments(head[2]) if head else ([], {})
    if not head or keywords or not 1 <= len(bounds) <= 3:
        raise AscendError(tr("write a loop as 'for i in range(1, 64):'."))
    if not line.body:
        raise AscendError(tr("the loop has no body. Indent the lines that belong to it."))
    numbers = [whole(each, names, tr("an argument of range"), least=-(2**32)) for each in bounds]
    if numbers[2:] == [0]:
        raise AscendError(tr("a loop's step cannot be 0."))
    return head[1], range(*numbers)


def arguments(text: str) -> tuple[list[ast.expr], dict[str, ast.expr]]:
    """What follows an instruction's name. Brackets around it and commas in it are optional."""
    plain = re.sub(r"(?<![\w.])0+(?=\d)", "", text.strip()).replace("][", ", ").replace(":", "=")
    spaced = re.sub(r"(?<=[\w\])])\s+(?=[\w(])", ", ", plain)
    for source in (f"f{spaced}" if spaced.startswith("(") else "", f"f({spaced})"):
        try:
            with warnings.catch_warnings(action="ignore"):
                call = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):
            continue
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            keywords = {str(each.arg): each.value for each in call.keywords}
            if len(keywords) < len(call.keywords):
                raise AscendError(tr("the same option is set twice."))
            return call.args, keywords
    raise AscendError(
        tr(
            "cannot read {text!r}. Write operands and then options, as in 'vadd tmp, src, "
            "src+256, repeat=8'.",
            text=text.strip(),
        )
    )


def number(node: ast.expr, names: Names) -> Any:
    match node:
        case ast.Constant(value=int() | float() as value):
            return value
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Name(id=name):
            raise AscendError(
                tr("expected a number, but got {text!r}.", text=name) + near_matches(name, names)
            )
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](number(operand, names))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            try:
                return _OPERATORS[type(sign)](number(left, names), number(right, names))
            except ArithmeticError:
                raise AscendError(
                    tr(
                        "cannot compute {text}: it divides by zero, or is too large.",
                        text=ast.unparse(node),
                    )
                ) from None
    raise AscendError(tr("expected a number, but got {text!r}.", text=ast.unparse(node)))


def whole(node: ast.expr, names: Names, what: str, most: int = 2**32, least: int = 0) -> int:
    value = number(node, names)
    if not least <= value <= most or value % 1:
        raise AscendError(
            tr(
                "{what} must be a whole number from {least:,} to {most:,}, but is {value!s:.40}.",
                what=what,
                least=least,
                most=most,
                value=value,
            )
        )
    return int(value)
