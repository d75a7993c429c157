"""Declarations, loops and branches, followed in the order in which they would run."""

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ascend_nb.errors import AscendError
from ascend_nb.locale import marked, tr
from ascend_nb.schedule.ascendc.expressions import Expressions, bare, template_of
from ascend_nb.schedule.ascendc.tree import Node, read_tree
from ascend_nb.schedule.ascendc.values import (
    Number,
    Struct,
    Type,
    Unset,
    View,
    Word,
    refused,
    struct,
    whole,
)

MAX_ARRAY = 1024
_JUMPS = ("break_statement", "continue_statement", "return_statement")
_PLUMBING = ("TPipe", "TQue", "TQueBind", "TBuf", "GlobalTensor", "event_t", "TEventID")
_WRAPPERS = ("init_declarator", "reference_declarator", "array_declarator", "function_declarator")


def _function_in(node: Node) -> Node | None:
    inner = node.children[-1] if node.type == "template_declaration" else node
    return inner if inner.type == "function_definition" else None


class Statements(Expressions):
    def text(self, nodes: list[Node]) -> None:
        """The text may be a body, or one function with its class's members before or after it."""
        nodes = [each for each in nodes if each.text != ";"]
        if at := [at for at, each in enumerate(nodes) if _function_in(each)][:1]:
            self.names = ChainMap(dict(self.names))  # all that is declared outside it is a member
            if all(each.type == "declaration" for each in nodes[at[0] + 1 :]):
                nodes.append(nodes.pop(at[0]))
        for node in nodes:
            self.core.line, function = node.line, _function_in(node)
            if function and node is nodes[-1]:
                self._function(node, function)
            elif node.type == "namespace_definition" and node is nodes[-1]:
                self.text(node["body"].children)
            elif function:
                raise AscendError(
                    tr("only one function is supported, and only declarations may follow it.")
                )
            elif self.follow(node):
                return

    def _function(self, node: Node, function: Node) -> None:
        """Tensors come first, since they may tell what the template's types are."""
        lists = (each.fields.get("parameters") for each in (node, function["declarator"]))
        parameters = [each for found in lists if found for each in found.children]
        with self._scope():
            for each in sorted(parameters, key=lambda each: "LocalTensor" not in each.text):
                self.core.line = each.line
                self._parameter(each)
            self.follow(function["body"])

    def _parameter(self, node: Node) -> None:
        """It keeps its type and its default. A missing value matters only where it is used."""
        if not (inner := node.fields.get("declarator")):
            return
        name, kind = inner.text.lstrip("& "), node["type"]
        given = self.names.get(name)
        if given is None and "default_value" in node.fields:
            with suppress(AscendError):
                given = self.value(node["default_value"])
        if isinstance(given, View) and bare(kind.text) == "LocalTensor":
            self._tensor(name, kind, given)
        elif isinstance(given, Number):
            with suppress(AscendError):  # a type that the text never defines is ignored
                given = given.to(self.dtype(kind))
            self.names[name] = given
        elif isinstance(given, Word):
            self.names[name] = given

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self.names.maps.insert(0, {})
        yield
        del self.names.maps[0]

    def follow(self, node: Node) -> str | None:
        """Gives the break, continue or return that ended the statement, if one did."""
        self.core.line = node.line
        self.work()
        match node.type:
            case "expression_statement":
                for each in node.children:
                    self.value(each)
            case "declaration":
                is_const = any(
                    each.text.startswith("const")
                    for each in node.children
                    if each.type == "type_qualifier"
                )
                for each in node.children:
                    if each.role == "declarator":
                        self._declare(node["type"], each, is_const=is_const)
            case "compound_statement" | "else_clause":
                with self._scope():
                    return next(filter(None, map(self.follow, node.children)), None)
            case "if_statement":
                taken = "consequence" if self.is_true(node["condition"]) else "alternative"
                return self.follow(node[taken]) if taken in node.fields else None
            case "preproc_if" | "preproc_elif" | "preproc_ifdef" | "preproc_else":
                return next(filter(None, map(self.follow, self._kept(node))), None)
            case "for_statement" | "while_statement" | "do_statement":
                with self._scope():
                    return self._loop(node)
            case "alias_declaration":
                self.names[node["name"].text] = Type(self.dtype(node["type"]))
            case "type_definition":
                self.names[node["declarator"].text] = Type(self.dtype(node["type"]))
            case "preproc_def" if "value" in node.fields:
                self.names[node["name"].text] = self._macro(node["value"].text)
            case "preproc_call" if node["directive"].text == "#pragma":
                pass
            case "using_declaration" | "preproc_include" | "static_assert_declaration":
                pass
            case _ if node.type in _JUMPS and not node.children:
                return node.type
            case _:
                raise node.unsupported()
        return None

    def _kept(self, node: Node) -> list[Node]:
        """The statements that the preprocessor keeps of an #if."""
        if node.type == "preproc_ifdef":
            holds = (node["name"].text in self.names) != bool(re.match(r"#\s*ifndef", node.text))
        else:
            holds = node.type == "preproc_else" or self.is_true(node["condition"])
        return [each for each in node.children if each.role == (None if holds else "alternative")]

    def _loop(self, node: Node) -> str | None:
        parts = node.fields
        if first := parts.get("initializer"):
            self.follow(first) if first.type == "declaration" else self.value(first)
        is_due = node.type == "do_statement"
        while is_due or "condition" not in parts or self.is_true(parts["condition"]):
            is_due = False
            jump = self.follow(node["body"])
            if jump in ("break_statement", "return_statement"):
                return jump if jump == "return_statement" else None
            self.core.line = node.line
            if "update" in parts:
                self.value(parts["update"])
        return None

    def _macro(self, text: str) -> Any:
        """Only a macro whose value is the same in any expression is supported."""
        text = re.sub(r"//.*", "", text).strip()
        if isinstance(kind := self.names.get(text), Type):
            return kind
        try:
            value = read_tree(f"_ = {text};", self.names)[0].children[0]["right"]
        except AscendError:
            value = None
        if not value or value.type in ("binary_expression", "conditional_expression"):
            raise AscendError(tr("a macro must be one number, or an expression in brackets."))
        return self.value(value)

    def _declare(self, kind: Node, node: Node, *, is_const: bool) -> None:
        parts = {}
        while node.type in _WRAPPERS:
            parts[node.type] = node
            node = node.fields.get("declarator") or node.children[0]
        if node.type != "identifier":
            raise node.unsupported()
        name, type_name = node.text, bare(kind.text)
        if type_name in _PLUMBING:
            return
        given = None
        if "init_declarator" in parts:
            given = self.value(parts["init_declarator"]["value"], name)
        elif "function_declarator" in parts:  # Params p(a, b) reads as a function's declaration
            words = parts["function_declarator"]["parameters"].text
            given = self.value(
                read_tree(f"_ = _{words};", self.names)[0].children[0]["right"]["arguments"]
            )
        if "reference_declarator" in parts and not isinstance(given, View):
            raise parts["reference_declarator"].unsupported()
        if "array_declarator" in parts:
            self.names[name] = self._array(type_name, parts["array_declarator"], given or [])
        elif type_name == "LocalTensor":
            self.names[name] = self._tensor(name, kind, given)
        elif type_name == "auto":
            self.names[name] = struct(given.name, given) if isinstance(given, Struct) else given
        elif self._takes_constant(name, given, is_const=is_const):
            self.names[name] = self.made(type_name, self.constants[name])
            if len(self.names.maps) <= 2:  # it is not in a block, so it is also this->name
                self.names.maps[-1][name] = self.names[name]
        elif given is None and isinstance(blank := self.made(type_name, []), Number):
            self.names[name] = Unset(blank.dtype)
        else:
            self.names[name] = self.made(type_name, [] if given is None else given)

    def _takes_constant(self, name: str, given: object, *, is_const: bool) -> bool:
        """A member gets its value elsewhere, so the user's constant replaces its default."""
        is_member = len(self.names.maps) == 1 and not is_const
        return isinstance(self.constants.get(name), Number) and (given is None or is_member)

    def _array(self, kind: str, node: Node, given: object) -> list[Any]:
        if not isinstance(given, list) or node["declarator"].type != "identifier":
            raise AscendError(tr("an array must have one dimension, with its values in { }."))
        rule = marked("the size of an array must be a whole number, 0 or more.")
        size = whole(self.value(node["size"]), rule) if "size" in node.fields else len(given)
        if not len(given) <= size <= MAX_ARRAY:
            raise AscendError(
                tr(
                    "the size must be from {least} to {most:,}, not {size:,}.",
                    least=len(given),
                    most=MAX_ARRAY,
                    size=size,
                )
            )
        self._work -= size
        return [self.made(kind, given[at : at + 1]) for at in range(size)]

    def _tensor(self, name: str, kind: Node, given: object) -> View | None:
        view = self.tensors.get(name) if given is None else given
        if view is None:
            return None
        if not isinstance(view, View):
            raise refused(tr("the value given to {name} must be a tensor.", name=name), view)
        return self.declared(view, template_of(kind)[0]) if template_of(kind) else view
