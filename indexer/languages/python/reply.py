"""Take a model's text apart into statements. It may mix indentation levels, prose and broken code."""

import ast
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from indexer.errors import InvalidSyntax, UnusableCode
from indexer.languages.draft import Unparsed
from indexer.languages.python.layout import Code
from indexer.languages.python.syntax import (
    Definition,
    FunctionNode,
    decorators,
    defined_name,
    parameters,
    parse,
    statements,
)
from indexer.source import Source, indent_of, split_lines
from indexer.source.target import Target

_OPENS = re.compile(r"\s*(?:(?:async\s+)?def\s+(\w+)|class\s+(\w+)|(\w+)\s*(?::[^=]+)?=(?!=))")
_CONTINUES = re.compile(r"\s*(else\b|elif\b|except\b|finally\b|[)\]}])")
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
        first = [parameter.arg for parameter in parameters(self.node)][:1]
        return first in (["self"], ["cls"]) or "staticmethod" in decorators(self.node)


Piece = Parsed | Unparsed


class Reader:
    def __init__(self, source: Source, target: Target, python: str) -> None:
        self._source, self._target, self._python = source, target, python

    def read(self, block: str) -> list[Piece]:
        lines = split_lines(block.rstrip() + "\n")
        pieces = list(self._pieces(lines))
        if not any(map(self._is_attempt, pieces)):
            if cut := self._start_of_swallowed_target(lines):
                pieces = [*self._pieces(lines[:cut]), *self._pieces(lines[cut:])]
            else:
                self._refuse_new_condition(pieces)
        for piece, following in pairwise(pieces):
            if isinstance(piece, Parsed) and self._is_attempt(piece) and not piece.owner:
                self._refuse_stray_body(piece, following)
        return pieces

    def _pieces(self, lines: Sequence[str]) -> Iterator[Piece]:
        start = 0
        while (first := _next_code(lines, start)) < len(lines):
            try:
                end, nodes = self._longest_run(lines, start, first)
            except SyntaxError as error:
                start = yield from self._broken(lines, first, error)
                continue
            codes = Code.parse("".join(lines[start:end]), indent_of(lines[first]))
            for node, code in zip(nodes, codes, strict=True):
                yield from self._opened(Parsed(node, code), self._target.name.split(".")[:-1])
            start = end

    def _longest_run(self, lines: Sequence[str], start: int, first: int) -> tuple[int, list[ast.stmt]]:
        """The most lines from `start` on that parse. Each error tells how far to fall back."""
        is_indented, end = bool(indent_of(lines[first])), len(lines)
        errors = []
        while True:
            try:
                return end, self._parse(lines[start:end], is_indented)
            except SyntaxError as error:
                errors.append(error)
                at = min(start + (error.lineno or 1) - (2 if is_indented else 1), end - 1)
                end = _boundary_before(lines, first, at, isinstance(error, IndentationError))
            if end <= first:
                cut_short = ("never closed", "unterminated triple")
                raise next((e for e in reversed(errors) if not any(w in e.msg for w in cut_short)), errors[0])

    def _parse(self, lines: Sequence[str], is_indented: bool) -> list[ast.stmt]:
        if not is_indented:
            return parse("".join(lines), self._python).body
        wrapper, *rest = parse("".join(["if 1:\n", *lines]), self._python).body
        assert isinstance(wrapper, ast.If)
        if wrapper.orelse:
            raise SyntaxError("this line has no `if`", ("", wrapper.orelse[0].lineno, 1, "else"))
        return [*wrapper.body, *rest]

    def _broken(self, lines: Sequence[str], first: int, error: SyntaxError) -> Generator[Piece, None, int]:
        """Pass over a broken statement whole, lest its insides be taken for helpers, unless the target is in it."""
        head = next((n for n in range(first, len(lines)) if not lines[n].lstrip().startswith("@")), first)
        opening = _OPENS.match(lines[head])
        name = "".join(opening.groups("")) if opening else ""
        later = range(head + 1, len(lines))
        end = next((n for n in later if _starts_statement(lines, n, indent_of(lines[first]))), len(lines))
        holds_target = name != self._target.short_name and any(map(self._opens_target, lines[head + 1 : end]))
        if holds_target:
            end = head + 1
        message = f"SyntaxError: {error.msg}\n    {(error.text or '').strip()}".rstrip()
        yield Unparsed("".join(lines[first:end]), "" if holds_target else name, message)
        return end

    def _opened(self, piece: Parsed, owners: Sequence[str]) -> Iterator[Piece]:
        node, name = piece.node, defined_name(piece.node)
        if isinstance(node, Definition):
            # A function may have the name of one that it is nested in.
            is_target = name == self._target.short_name and sum(defined_name(n) == name for n in ast.walk(node)) == 1
            is_around = name in owners and not is_target
        else:
            is_around = self._holds_target(node) and self._has_line(piece.code.text.partition("\n")[0])
        inner = list(_directly_inside(node)) if is_around else []
        if not inner:
            yield piece
            return
        codes = list(piece.code.inside())
        if isinstance(node, FunctionNode) or getattr(node, "bases", None) or getattr(node, "decorator_list", None):
            yield Unparsed(piece.code.text.partition(codes[0].text.strip().partition("\n")[0])[0])
        deeper = owners[owners.index(name) + 1 :] if name else owners
        for child, code in zip(inner, codes, strict=True):
            yield from self._opened(Parsed(child, code, name or piece.owner), deeper)

    def _start_of_swallowed_target(self, lines: Sequence[str]) -> int:
        """A method is shown indented. Below a helper that is not, it parses as the end of that helper."""
        at = next((n for n, line in enumerate(lines) if self._opens_target(line) and indent_of(line)), 0)
        if not at or not indent_of(self._target.text):
            return 0
        top = max((n for n in range(at) if _is_code(lines[n]) and not indent_of(lines[n])), default=0)
        if opening := re.match(r"class\s+(\w+)", lines[top]):
            is_another_class = re.search(rf"^\s*class\s+{opening[1]}\b", self._source.text, re.MULTILINE)
            return 0 if is_another_class else _with_lead_in(lines, at)
        depth = indent_of(lines[at])
        methods = (n for n in range(top, at) if indent_of(lines[n]) == depth and _TAKES_SELF.match(lines[n]))
        cut = _with_lead_in(lines, next(methods, at))
        return cut if any(map(_is_code, lines[top + 1 : cut])) else 0

    def _refuse_new_condition(self, pieces: Sequence[Piece]) -> None:
        for piece in pieces:
            if isinstance(piece, Parsed) and self._holds_target(piece.node):
                head = piece.code.text.strip().partition("\n")[0]
                raise UnusableCode(f"The reply puts {self._target.short_name} under `{head}`. Define it just once.")

    def _refuse_stray_body(self, attempt: Parsed, following: Piece) -> None:
        """With the rest of its body at the wrong depth, the function would parse, and be cut short."""
        if not isinstance(attempt.node, FunctionNode):
            return
        if isinstance(following, Unparsed):
            text = following.text
            is_stray = bool(_CONTINUES.match(text)) or any(map(_is_deeper(attempt), split_lines(text)[1:]))
            is_stray = is_stray and not following.name and bool(following.error)
        elif isinstance(following.node, Definition):
            return
        else:
            text, nodes = following.code.text, list(_outside_functions(following.node))
            reads = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
            sets = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
            own = {parameter.arg for parameter in parameters(attempt.node)} - sets
            is_stray = any(isinstance(n, _ONLY_IN_A_BODY) for n in nodes) or bool(reads & own)
            is_stray = is_stray and not self._has_line(text.partition("\n")[0], at_top=True) and "__main__" not in text
        if is_stray:
            line = text.strip().partition("\n")[0]
            raise InvalidSyntax(f"SyntaxError: this line is indented as if outside the function\n    {line}")

    def _is_attempt(self, piece: Piece) -> bool:
        name = piece.name if isinstance(piece, Unparsed) else defined_name(piece.node)
        return name == self._target.short_name

    def _opens_target(self, line: str) -> bool:
        return bool(re.match(rf"\s*(async\s+)?def\s+{re.escape(self._target.short_name)}\b", line))

    def _holds_target(self, node: ast.stmt) -> bool:
        """Whether it is an `if`, a `try` or the like, around the target or its class."""
        names = {defined_name(inner) for inner in statements([node]) if inner is not node}
        is_definition = self._target.kind != "assignment"
        wanted = self._target.name.split(".") if is_definition else [self._target.short_name]
        return not isinstance(node, ast.Match) and bool(names.intersection(wanted))

    def _has_line(self, line: str, at_top: bool = False) -> bool:
        known = (other for other in self._source.lines if not (at_top and indent_of(other)))
        return line.strip() in map(str.strip, known)


def _directly_inside(node: ast.AST) -> Iterator[ast.stmt]:
    """In the order of Code.inside, for which an `elif` is one more block of its `if`."""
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


def _is_deeper(attempt: Parsed) -> Callable[[str], bool]:
    return lambda line: _is_code(line) and len(indent_of(line)) > len(attempt.code.margin)


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _next_code(lines: Sequence[str], start: int) -> int:
    return next((number for number in range(start, len(lines)) if _is_code(lines[number])), len(lines))


def _starts_statement(lines: Sequence[str], number: int, margin: str) -> bool:
    line = lines[number]
    return _is_code(line) and len(indent_of(line)) <= len(margin) and not _CONTINUES.match(line)


def _boundary_before(lines: Sequence[str], first: int, error_at: int, is_misindented: bool) -> int:
    """The last place, up to the line of an error, at which a run of statements can end."""
    margin = indent_of(lines[first])
    if error_at > first and is_misindented:
        # What is indented below an import or a constant is not its body, and a definition starts anew anywhere.
        opens_definition = re.match(r"\s*(@|(async\s+)?def\s|class\s)", lines[error_at])
        above = max(n for n in range(first, error_at) if n == first or _starts_statement(lines, n, margin))
        has_no_body = not any(line.partition("#")[0].rstrip().endswith(":") for line in lines[above:error_at])
        if opens_definition or has_no_body:
            return _with_lead_in(lines, error_at)
    starts = (n for n in range(error_at, first, -1) if _starts_statement(lines, n, margin))
    return _with_lead_in(lines, next(starts, first))


def _with_lead_in(lines: Sequence[str], number: int) -> int:
    """Up to the first of the decorators and comments right above this line."""
    margin = indent_of(lines[number])
    while number and lines[number - 1].startswith((f"{margin}@", f"{margin}#")):
        number -= 1
    return number
