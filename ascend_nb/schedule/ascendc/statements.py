"""Declarations, loops and branches, followed in the order in which they would run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ascend_nb.errors import AscendError
from ascend_nb.schedule.ascendc.expressions import Expressions, bare, template_of
from ascend_nb.schedule.ascendc.tree import Node, read_tree
from ascend_nb.schedule.ascendc.values import Struct, Type, View, described, struct, whole

MAX_ARRAY = 1024
_JUMPS = ("break_statement", "continue_statement", "return_statement")
_PLUMBING = ("TPipe", "TQue", "TQueBind", "TBuf", "event_t", "TEventID")
_WRAPPERS = ("init_declarator", "reference_declarator", "array_declarator", "function_declarator")


class Statements(Expressions):
    def text(self, nodes: list[Node]) -> None:
        """The text may be a body, or one whole function."""
        for node in nodes:
            self.core.line = node.line
            inner = node.children[-1] if node.type == "template_declaration" else node
            if inner.type == "function_definition" and node is nodes[-1]:
                self.follow(inner["body"])
            elif inner.type == "function_definition":
                raise AscendError("only one function is supported, and nothing may follow it.")
            elif self.follow(node):
                return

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
                for each in node.children:
                    if each.role == "declarator":
                        self._declare(node["type"], each)
            case "compound_statement" | "else_clause":
                with self._scope():
                    return next(filter(None, map(self.follow, node.children)), None)
            case "if_statement":
                taken = "consequence" if self.is_true(node["condition"]) else "alternative"
                return self.follow(node[taken]) if taken in node.fields else None
            case "for_statement" | "while_statement":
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
            case "using_declaration" | "preproc_include":
                pass
            case _ if node.type in _JUMPS and not node.children:
                return node.type
            case _:
                raise node.unsupported()
        return None

    def _loop(self, node: Node) -> str | None:
        parts = node.fields
        if first := parts.get("initializer"):
            self.follow(first) if first.type == "declaration" else self.value(first)
        while "condition" not in parts or self.is_true(parts["condition"]):
            jump = self.follow(node["body"])
            if jump in ("break_statement", "return_statement"):
                return jump if jump == "return_statement" else None
            self.core.line = node.line
            if "update" in parts:
                self.value(parts["update"])
        return None

    def _macro(self, text: str) -> Any:
        """Only one that means the same wherever it stands."""
        text = re.sub(r"//.*", "", text).strip()
        if isinstance(kind := self.names.get(text), Type):
            return kind
        try:
            value = read_tree(f"_ = {text};")[0].children[0]["right"]
        except AscendError:
            value = None
        if not value or value.type in ("binary_expression", "conditional_expression"):
            raise AscendError("a macro is supported if it is one number, or stands in brackets.")
        return self.value(value)

    def _declare(self, kind: Node, node: Node) -> None:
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
            given = self.value(read_tree(f"_ = _{words};")[0].children[0]["right"]["arguments"])
        if "reference_declarator" in parts and not isinstance(given, View):
            raise parts["reference_declarator"].unsupported()
        if "array_declarator" in parts:
            self.names[name] = self._array(type_name, parts["array_declarator"], given or [])
        elif type_name == "LocalTensor":
            self.names[name] = self._tensor(name, kind, given)
        elif type_name == "auto":
            self.names[name] = struct(given.name, given) if isinstance(given, Struct) else given
        else:
            self.names[name] = self.made(type_name, [] if given is None else given)

    def _array(self, kind: str, node: Node, given: object) -> list[Any]:
        if not isinstance(given, list) or node["declarator"].type != "identifier":
            raise AscendError("an array has one dimension, and its values go in { }.")
        size = whole(self.value(node["size"]), "a size") if "size" in node.fields else len(given)
        if not len(given) <= size <= MAX_ARRAY:
            raise AscendError(f"the size must be from {len(given)} to {MAX_ARRAY:,}, not {size:,}.")
        self._work -= size
        return [self.made(kind, given[at : at + 1]) for at in range(size)]

    def _tensor(self, name: str, kind: Node, given: object) -> View | None:
        view = self.tensors.get(name) if given is None else given
        if view is None:
            return None
        if not isinstance(view, View):
            raise AscendError(f"{name} must come from a queue or a tensor, not {described(view)}.")
        return self.declared(view, template_of(kind)[0]) if template_of(kind) else view
