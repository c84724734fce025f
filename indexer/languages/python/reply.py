"""Split one block of a reply into statements. It must parse, though methods may be indented below other code."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from indexer.errors import InvalidSyntax, UnusableCode
from indexer.languages.draft import Statement, broken, headline_of
from indexer.languages.python import syntax
from indexer.languages.python.layout import Code
from indexer.languages.python.syntax import Definition, FunctionNode
from indexer.source import Source, indent_of, split_lines
from indexer.source.target import Target

_DEFINES = re.compile(r"\s*(?:(?:async\s+)?def\s+(\w+)|class\s+(\w+)|(\w+)\s*(?::[^=]+)?=(?!=))")
_IMPORTS = re.compile(r"\s*(?:from\s+\S+\s+)?import\s(.*)")
_TAKES_SELF = re.compile(r"\s*(async\s+)?def\s+\w+\s*\(\s*(self|cls)\b")
_ONLY_IN_A_BODY = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Await)


@dataclass(frozen=True)
class Parsed:
    node: ast.stmt
    code: Code
    owner: str = ""  # the class or function that the reply put it in

    @property
    def is_method(self) -> bool:
        if not isinstance(self.node, FunctionNode):
            return False
        first = [parameter.arg for parameter in syntax.parameters(self.node)][:1]
        return first in (["self"], ["cls"]) or "staticmethod" in syntax.decorators(self.node)


Piece = Parsed | Statement  # the latter is broken, or is the head of what the target was written in


class Reader:
    def __init__(self, source: Source, target: Target, python: str) -> None:
        self._source, self._target, self._python = source, target, python

    def read(self, block: str) -> Sequence[Piece]:
        lines = split_lines(block.rstrip() + "\n")
        try:
            pieces = self._pieces(lines)
        except SyntaxError as error:
            pieces = [*broken(block, syntax.explain(error), _seemingly_defined(lines))]
        if not any(map(self._is_target, pieces)):
            if start := self._start_of_methods(lines):
                with suppress(SyntaxError):
                    pieces = [*self._pieces(lines[:start]), *self._pieces(lines[start:])]
            else:
                self._refuse_new_condition(pieces)
        for piece, following in pairwise(pieces):
            if isinstance(piece, Parsed) and isinstance(following, Parsed) and self._is_target(piece):
                self._refuse_stray_body(piece, following)
        return pieces

    def _pieces(self, lines: Sequence[str]) -> list[Piece]:
        """Parse lines that start at any margin. Raises SyntaxError."""
        margin = next((indent_of(line) for line in lines if _is_code(line)), "")
        text = "".join(lines)
        try:
            nodes = self._parse(text, is_indented=bool(margin))
        except IndentationError as error:
            number = (error.lineno or 0) - (2 if margin else 1)
            if not _is_member_below_top_level_code(lines, number):
                raise
            start = _with_lead_in(lines, number)
            return [*self._pieces(lines[:start]), *self._pieces(lines[start:])]
        pieces: list[Piece] = []
        for node, code in zip(nodes, Code.parse(text, margin), strict=True):
            pieces += self._opened(Parsed(node, code), self._target.name.split(".")[:-1])
        return pieces

    def _parse(self, text: str, is_indented: bool) -> list[ast.stmt]:
        if not is_indented:
            return syntax.parse(text, self._python).body
        wrapper, *rest = syntax.parse(f"if 1:\n{text}", self._python).body
        assert isinstance(wrapper, ast.If)
        if wrapper.orelse:
            raise SyntaxError("this line has no `if`", ("", wrapper.orelse[0].lineno, 1, "else"))
        return [*wrapper.body, *rest]

    def _opened(self, piece: Parsed, owners: Sequence[str]) -> Iterator[Piece]:
        """Yield the statement, or its contents if it is a class, function or condition around the target."""
        node, name = piece.node, syntax.defined_name(piece.node)
        if isinstance(node, Definition):
            # A function may have the name of one that it is nested in.
            is_target = (
                name == self._target.short_name and sum(syntax.defined_name(n) == name for n in ast.walk(node)) == 1
            )
            is_around = name in owners and not is_target
        else:
            is_around = self._holds_target(node) and headline_of(piece.code.text) in map(str.strip, self._source.lines)
        if not is_around:
            yield piece
            return
        codes = list(piece.code.inside())
        if isinstance(node, FunctionNode) or getattr(node, "bases", None) or getattr(node, "decorator_list", None):
            first_of_body = codes[0].text.strip().partition("\n")[0]
            yield from broken(piece.code.text.partition(first_of_body)[0])
        deeper = owners[owners.index(name) + 1 :] if name else owners
        for child, code in zip(_directly_inside(node), codes, strict=True):
            yield from self._opened(Parsed(child, code, name or piece.owner), deeper)

    def _start_of_methods(self, lines: Sequence[str]) -> int:
        """Find where an indented target starts below a helper that is not, and so parses as part of it. Else 0."""
        opens_target = re.compile(rf"\s+(async\s+)?def\s+{re.escape(self._target.short_name)}\b").match
        at = next((number for number, line in enumerate(lines) if opens_target(line) and indent_of(line)), 0)
        if not at or not indent_of(self._target.text):
            return 0
        top = max((n for n in range(at) if _is_code(lines[n]) and not indent_of(lines[n])), default=0)
        if opening := re.match(r"class\s+(\w+)", lines[top]):
            is_another_class = re.search(rf"^\s*class\s+{opening[1]}\b", self._source.text, re.MULTILINE)
            return 0 if is_another_class else _with_lead_in(lines, at)
        depth = indent_of(lines[at])
        methods = (n for n in range(top, at) if indent_of(lines[n]) == depth and _TAKES_SELF.match(lines[n]))
        return _with_lead_in(lines, next(methods, at))

    def _refuse_new_condition(self, pieces: Sequence[Piece]) -> None:
        for piece in pieces:
            if isinstance(piece, Parsed) and self._holds_target(piece.node):
                head = headline_of(piece.code.text)
                raise UnusableCode(f"The reply puts {self._target.short_name} under `{head}`. Define it just once.")

    def _refuse_stray_body(self, target: Parsed, following: Parsed) -> None:
        """Refuse a function whose last lines stand at the wrong depth: it would parse, and be cut short."""
        if target.owner or not isinstance(target.node, FunctionNode):
            return
        line = headline_of(following.code.text)
        is_in_the_file = line in map(str.rstrip, self._source.lines)
        if isinstance(following.node, Definition) or syntax.is_main_guard(following.node) or is_in_the_file:
            return
        nodes = list(_outside_functions(following.node))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        only_read = {name.id for name in names} - {name.id for name in names if isinstance(name.ctx, ast.Store)}
        reads_a_parameter = any(parameter.arg in only_read for parameter in syntax.parameters(target.node))
        if reads_a_parameter or any(isinstance(node, _ONLY_IN_A_BODY) for node in nodes):
            raise InvalidSyntax(f"SyntaxError: this line is indented as if outside the function\n    {line}")

    def _is_target(self, piece: Piece) -> bool:
        return isinstance(piece, Parsed) and syntax.defined_name(piece.node) == self._target.short_name

    def _holds_target(self, node: ast.stmt) -> bool:
        """Tell whether it is an `if`, a `try` or the like, around the target or its class."""
        names = {syntax.defined_name(inner) for inner in syntax.statements([node]) if inner is not node}
        is_definition = self._target.kind != "assignment"
        wanted = self._target.name.split(".") if is_definition else [self._target.short_name]
        return not isinstance(node, ast.Match) and bool(names.intersection(wanted))


def _seemingly_defined(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        if definition := _DEFINES.match(line):
            yield "".join(definition.groups(""))
        elif imported := _IMPORTS.match(line):
            yield from re.findall(r"\w+", imported[1])


def _is_member_below_top_level_code(lines: Sequence[str], number: int) -> bool:
    """Tell whether this line opens an indented definition right below one at the margin, such as an import."""
    above = [line for line in lines[:number] if _is_code(line)]
    if not (above and 0 < number < len(lines)):
        return False
    opens_definition = _DEFINES.match(lines[number]) or lines[number].lstrip().startswith("@")
    return bool(opens_definition and indent_of(lines[number]) and not indent_of(above[-1]))


def _directly_inside(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements of its blocks as Code.inside does, for which an `elif` is one more block of its `if`."""
    for child in ast.iter_child_nodes(node):
        is_elif = isinstance(node, ast.If) and node.orelse == [child] and node.col_offset == node.orelse[0].col_offset
        if isinstance(child, ast.ExceptHandler) or is_elif:
            yield from _directly_inside(child)
        elif isinstance(child, ast.stmt):
            yield child


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Definition | ast.Lambda):
            yield from _outside_functions(child)


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _with_lead_in(lines: Sequence[str], number: int) -> int:
    """Move up from this line to the first of the decorators and comments right above it."""
    margin = indent_of(lines[number])
    while number and lines[number - 1].startswith((f"{margin}@", f"{margin}#")):
        number -= 1
    return number
