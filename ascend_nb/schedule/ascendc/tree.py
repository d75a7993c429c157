"""C++ text as a tree, from tree-sitter. Nothing is compiled or run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from ascend_nb.errors import AscendError
from ascend_nb.locale import tr
from ascend_nb.schedule.ascendc.brackets import unambiguous, without_false_templates
from ascend_nb.schedule.ascendc.export import API
from ascend_nb.schedule.text.export import line_error, split_lines

MAX_CHARACTERS = 1_000_000
MAX_STATEMENTS = 20_000
MAX_DEPTH = 100
_OPENING = "void text() { "
_DECORATION = re.compile(
    r"\b__(?:aicore|global|vector|ubuf|gm)__\b|^[ \t]*(?:```.*|(?:public|protected|private):)",
    re.MULTILINE,
)
_MACRO = re.compile(rf"\b(?:{'|'.join(API['macro'])})\b")
# What a Chinese keyboard or a web page puts in place of ASCII, character for character.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN |= dict(zip(map(ord, "\u3000\xa0\ufeff\u200b\u3010\u3011"), map(ord, "    []"), strict=True))


@dataclass(slots=True)
class Node:
    """``children`` are the named ones without comments, and ``fields`` those that have a role."""

    type: str
    line: int
    text: str
    children: list["Node"]
    fields: dict[str, "Node"]
    role: str | None

    def __getitem__(self, role: str) -> "Node":
        if role not in self.fields:
            raise self.unsupported()
        return self.fields[role]

    def unsupported(self) -> AscendError:
        return AscendError(
            tr(
                "{text!r:.60} ({kind}) is not supported.",
                text=self.text,
                kind=self.type.replace("_", " "),
            )
        )


def at_line(text: str, line: int, words: object) -> AscendError:
    lines = split_lines(text) or [""]
    line = min(line, len(lines))
    start = sum(map(len, lines[: line - 1]))
    span = start, start + len(lines[line - 1].rstrip())
    return line_error(line, lines[line - 1], words, span)


@cache
def _language() -> Any:
    import tree_sitter_cpp
    from tree_sitter import Language

    return Language(tree_sitter_cpp.language())


def read_tree(text: object, names: Mapping[str, object]) -> list[Node]:
    """The statements of the text. ``names`` are those that already have a value."""
    from tree_sitter import Parser

    if not isinstance(text, str):
        raise AscendError(
            tr("Expected Ascend C as text, but got {kind}.", kind=type(text).__name__)
        )
    if len(text) > MAX_CHARACTERS or text.count(";") > MAX_STATEMENTS:
        raise AscendError(
            tr(
                "The text exceeds the limit of {characters:,} characters or {statements:,} "
                "statements.",
                characters=MAX_CHARACTERS,
                statements=MAX_STATEMENTS,
            )
        )
    plain = _DECORATION.sub("", re.sub(r"\r\n?", "\n", text).translate(_PLAIN))
    plain = unambiguous(_MACRO.sub(lambda found: API["macro"][found[0]], plain), names)
    source, parsed = (
        f"{_OPENING}{each}\n}}".encode(errors="replace")
        for each in (plain, without_false_templates(plain, names))
    )
    root = Parser(_language()).parse(parsed).root_node
    if root.has_error:
        raise _syntax_error(text, root)
    if root.named_child_count != 1:
        raise at_line(
            text,
            root.named_children[0].end_point[0] + 1,
            tr("this closing brace has no opening brace."),
        )

    def copied(node: Any, role: str | None, depth: int) -> Node:
        line, words = node.start_point[0] + 1, source[node.start_byte : node.end_byte][:1000]
        if depth > MAX_DEPTH:
            raise at_line(
                text, line, tr("this nests deeper than the limit of {most}.", most=MAX_DEPTH)
            )
        children, fields, cursor = [], dict[str, Node](), node.walk()
        more = cursor.goto_first_child()
        while more:
            child, name = cursor.node, cursor.field_name
            if (child.is_named or name) and child.type != "comment":
                made = copied(child, name, depth + 1)
                children += [made] * child.is_named
                fields |= {name: made} if name else {}
            more = cursor.goto_next_sibling()
        return Node(node.type, line, words.decode(errors="replace"), children, fields, role)

    return copied(root.named_children[0].child_by_field_name("body"), None, 0).children


def _syntax_error(text: str, node: Any) -> AscendError:
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    if node.is_missing:
        return at_line(text, node.start_point[0] + 1, tr("expected {token!r}.", token=node.type))
    words = tr(
        "this cannot be read as C++. Check the brackets and semicolons here and just before."
    )
    return at_line(text, node.start_point[0] + 1, words)
