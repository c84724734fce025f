"""Edits of TypeScript and Go functions. New code is not laid out: that is the formatter's job."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter
import tree_sitter_go
import tree_sitter_typescript
from tree_sitter import Node

from benchmarks.verdicts.functions import COMMENT, Function, Language, cut, renamed

_FLIPS = {"<": "<=", ">": ">=", "==": "!=", "===": "!==", "+": "-", "&&": "||"}
_FLIPS |= {right: left for left, right in _FLIPS.items()} | {"*": "+", "/": "*"}
_FUNCTIONS = ("function_declaration", "method_declaration")
_BLOCKS = ("block", "statement_block")


def _source(node: Node) -> str:
    return node.text.decode()


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children:
        yield from _walk(child)


def _edited(text: str, *changes: tuple[Node, str]) -> str:
    data = text.encode()
    for node, new in sorted(changes, key=lambda change: -change[0].start_byte):
        data = data[: node.start_byte] + new.encode() + data[node.end_byte :]
    return data.decode()


def _above(text: str, statement: Node, line: str) -> str:
    return _edited(text, (statement, f"{line}\n{_indent(text, statement)}{_source(statement)}"))


def _indent(text: str, statement: Node) -> str:
    line = text.split("\n")[statement.start_point.row]
    return line.removesuffix(line.lstrip())


def _statements(block: Node) -> list[Node]:
    nodes = [
        n
        for child in block.named_children
        for n in (child.named_children if child.type == "statement_list" else [child])
    ]
    return [node for node in nodes if node.type != "comment"]


@dataclass(frozen=True)
class _Grammar(ABC):
    """The rules that both languages share."""

    parser: tree_sitter.Parser
    declaration: str  # of a variable, with its name and value to fill in

    def parse(self, text: str) -> Node:
        return self.parser.parse(text.encode()).root_node

    def function(self, text: str) -> Node:
        return next(node for node in _walk(self.parse(text)) if node.type in _FUNCTIONS)

    def body(self, text: str) -> Node:
        return self.function(text).child_by_field_name("body")

    def nodes(self, text: str, *types: str) -> list[Node]:
        return [node for node in _walk(self.body(text)) if node.type in types]

    def first(self, text: str, line: str) -> str:
        return _above(text, _statements(self.body(text))[0], line)

    def functions(self, text: str) -> list[Function]:
        found = []
        for top in self.parse(text).named_children:
            node = top.child_by_field_name("declaration") or top
            body = node.child_by_field_name("body") if node.type in _FUNCTIONS else None
            if body and _statements(body) and body.end_point.row > body.start_point.row:
                first = top
                while (above := first.prev_named_sibling) and above.type == "comment":
                    if above.end_point.row + 1 < first.start_point.row or above.start_point.column:
                        break
                    first = above
                name, line = _source(node.child_by_field_name("name")), node.start_point.row + 1
                found.append(cut(text, name, line, first.start_point.row, top.end_point.row + 1))
        return found

    def operator(self, text: str) -> Iterator[str]:
        for node in self.nodes(text, "binary_expression"):
            if flipped := _FLIPS.get(_source(sign := node.child_by_field_name("operator"))):
                yield _edited(text, (sign, flipped))
        for node in self.nodes(text, "if_statement", "ternary_expression"):
            yield _edited(text, self.negated(node))

    def negated(self, node: Node) -> tuple[Node, str]:
        condition = self.condition(node)
        return condition, f"!({_source(condition)})"

    def condition(self, node: Node) -> Node:
        condition = node.child_by_field_name("condition")
        return condition.named_children[0] if condition.type == "parenthesized_expression" else condition

    def constant(self, text: str) -> Iterator[str]:
        for node in self.nodes(text, "number", "int_literal", "true", "false", "string", "interpreted_string_literal"):
            old = _source(node)
            if old.isdigit():
                yield _edited(text, (node, str(int(old) + 1)))
            elif old in ("true", "false"):
                yield _edited(text, (node, "true" if old == "false" else "false"))
            elif "string" in node.type:
                yield _edited(text, (node, f"{old[:-1]}x{old[-1]}"))

    def swapped_arguments(self, text: str) -> Iterator[str]:
        for node in self.nodes(text, "arguments", "argument_list"):
            match [argument for argument in node.named_children if argument.type != "comment"]:
                case [left, right] if left.text != right.text:
                    yield _edited(text, (left, _source(right)), (right, _source(left)))

    def deleted_statement(self, text: str) -> Iterator[str]:
        for block in self.nodes(text, *_BLOCKS):
            for node in _statements(block):
                if node.type in ("expression_statement", "assignment_statement", "inc_statement", "if_statement"):
                    yield _edited(text, (node, ""))

    def wrong_type(self, text: str) -> Iterator[str]:
        for node in self.nodes(text, "return_statement"):
            if node.named_children:
                yield _edited(text, (node.named_children[0], "1.5"))

    def unused_variable(self, text: str) -> Iterator[str]:
        yield self.first(text, self.declaration.format("leftover", 0))

    def renamed_local(self, text: str) -> Iterator[str]:
        uses = [_source(node) for node in self.nodes(text, "identifier")]
        for node in self.nodes(text, "variable_declarator", "short_var_declaration"):
            for name in _walk(node.named_children[0]):
                if name.type == "identifier":
                    yield from renamed(text, _source(name), uses.count(_source(name)))

    def extracted(self, text: str, statement: Node, part: Node) -> str:
        declaration = self.declaration.format("extracted", _source(part))
        data = text.encode()
        before, after = data[statement.start_byte : part.start_byte], data[part.end_byte : statement.end_byte]
        new = f"{declaration}\n{_indent(text, statement)}{before.decode()}extracted{after.decode()}"
        return _edited(text, (statement, new))

    def extracted_variable(self, text: str) -> Iterator[str]:
        for block in self.nodes(text, *_BLOCKS):
            for node in _statements(block):
                if node.type == "if_statement" and not node.child_by_field_name("initializer"):
                    yield self.extracted(text, node, self.condition(node))

    def comment(self, text: str) -> Iterator[str]:
        return (_above(text, statement, f"// {COMMENT}") for statement in _statements(self.body(text)))

    def swapped_branches(self, text: str) -> Iterator[str]:
        for node in self.nodes(text, "if_statement", "ternary_expression"):
            then, otherwise = node.child_by_field_name("consequence"), node.child_by_field_name("alternative")
            if otherwise and otherwise.type == "else_clause":
                otherwise = otherwise.named_children[-1]
            if otherwise and otherwise.type != "if_statement":
                yield _edited(text, self.negated(node), (then, _source(otherwise)), (otherwise, _source(then)))

    @abstractmethod
    def lint_fault(self, text: str) -> Iterator[str]: ...

    @abstractmethod
    def guard(self, text: str) -> Iterator[str]: ...

    def language(self) -> Language:
        breaking = {
            "operator": self.operator,
            "constant": self.constant,
            "swapped arguments": self.swapped_arguments,
            "deleted statement": self.deleted_statement,
            "wrong type": self.wrong_type,
            "unused variable": self.unused_variable,
            "lint fault": self.lint_fault,
        }
        harmless = {
            "renamed local": self.renamed_local,
            "extracted variable": self.extracted_variable,
            "guard": self.guard,
            "comment": self.comment,
            "swapped branches": self.swapped_branches,
        }
        return Language(self.functions, breaking, harmless)


class _TypeScript(_Grammar):
    def wrong_type(self, text: str) -> Iterator[str]:
        """Also an annotation, which no test sees."""
        yield from super().wrong_type(text)
        for node in _walk(self.function(text)):
            if node.type == "type_annotation":
                yield _edited(text, (node, ": symbol"))

    def lint_fault(self, text: str) -> Iterator[str]:
        yield self.first(text, "debugger;")

    def guard(self, text: str) -> Iterator[str]:
        for parameter in self.function(text).child_by_field_name("parameters").named_children:
            name = parameter.child_by_field_name("pattern")
            if parameter.type == "required_parameter" and name.type == "identifier":
                yield self.first(text, f'if ({_source(name)} === undefined) {{ throw new TypeError("missing"); }}')

    def extracted_variable(self, text: str) -> Iterator[str]:
        yield from super().extracted_variable(text)
        for node in self.nodes(text, "return_statement"):
            if node.parent.type in _BLOCKS and node.named_children and node.named_children[0].type == "call_expression":
                yield self.extracted(text, node, node.named_children[0])


class _Go(_Grammar):
    def parameters(self, text: str) -> Iterator[tuple[str, Node]]:
        function = self.function(text)
        for group in filter(None, map(function.child_by_field_name, ("receiver", "parameters"))):
            for parameter in group.named_children:
                if (name := parameter.child_by_field_name("name")) and _source(name) != "_":
                    yield _source(name), parameter.child_by_field_name("type")

    def lint_fault(self, text: str) -> Iterator[str]:
        """It compiles, and `go test` lets it by."""
        return (self.first(text, f"{name} = {name}") for name, _ in self.parameters(text))

    def guard(self, text: str) -> Iterator[str]:
        for name, its_type in self.parameters(text):
            if its_type.type == "pointer_type":
                yield self.first(text, f'if {name} == nil {{\npanic("{name} is nil")\n}}')


def _parser(grammar: object) -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(grammar))


TYPESCRIPT = _TypeScript(_parser(tree_sitter_typescript.language_typescript()), "const {} = {};").language()
GO = _Go(_parser(tree_sitter_go.language()), "{} := {}").language()
