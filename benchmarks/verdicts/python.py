"""Edits of Python functions."""

import ast
import re
from collections.abc import Iterator

from benchmarks.mutants import mutants
from benchmarks.verdicts.functions import COMMENT, Function, Language, cut, renamed

_Definition = ast.FunctionDef | ast.AsyncFunctionDef
_SELVES = ("self", "cls")


def functions(text: str) -> list[Function]:
    found = []
    for top in ast.parse(text).body:
        owner, nodes = (f"{top.name}.", top.body) if isinstance(top, ast.ClassDef) else ("", [top])
        for node in nodes:
            if isinstance(node, _Definition) and _statements(node):
                first = min(part.lineno for part in [node, *node.decorator_list])
                found.append(cut(text, owner + node.name, node.lineno, first - 1, node.end_lineno))
    return found


def _statements(function: _Definition) -> list[ast.stmt]:
    """Without a docstring or a stub's `...`; none if the body is on the line of the `def`."""
    body = [node for node in function.body if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))]
    return [node for node in body if node.lineno > function.lineno]


class _Parsed:
    def __init__(self, text: str) -> None:
        self.wrapper = "if 1:\n" * text[0].isspace()
        self.data = (self.wrapper + text).encode()
        self.starts = [0, *(match.end() for match in re.finditer(b"\n", self.data))]
        self.function = next(node for node in ast.walk(ast.parse(self.data)) if isinstance(node, _Definition))
        self.body = _statements(self.function)
        nodes = [node for statement in self.body for node in ast.walk(statement)]
        # Before Python 3.12, positions inside an f-string are not exact.
        inexact = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
        self.nodes = [node for node in nodes if node not in inexact]
        self.names = [node for node in nodes if isinstance(node, ast.Name)]
        self.parameters = [p for p in self.function.args.args + self.function.args.kwonlyargs if p.arg not in _SELVES]

    def span(self, node: ast.AST) -> slice:
        return slice(
            self.starts[node.lineno - 1] + node.col_offset, self.starts[node.end_lineno - 1] + node.end_col_offset
        )

    def lines(self, block: list[ast.stmt]) -> slice:
        return slice(self.starts[block[0].lineno - 1], self.starts[block[-1].end_lineno])

    def source(self, span: slice) -> str:
        return self.data[span].decode()

    def edited(self, *changes: tuple[slice, str]) -> str:
        data = self.data
        for span, new in sorted(changes, key=lambda change: -change[0].start):
            data = data[: span.start] + new.encode() + data[span.stop :]
        return data.decode().removeprefix(self.wrapper)

    def above(self, statement: ast.stmt, *lines: str) -> tuple[slice, str]:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        start = self.starts[first - 1]
        return slice(start, start), "".join(f"{' ' * statement.col_offset}{line}\n" for line in lines)

    def ifs(self) -> list[ast.If]:
        """Those that are not an `elif`."""
        return [n for n in self.nodes if isinstance(n, ast.If) and self.source(self.span(n)).startswith("if")]


def _changed_values(parsed: _Parsed, nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Constant(bool(value)):
                yield parsed.edited((parsed.span(node), str(not value)))
            case ast.Constant(int(value)):
                yield parsed.edited((parsed.span(node), str(value + 1)))
            case ast.Constant(str(value)) if len(value) < 40:
                yield parsed.edited((parsed.span(node), repr(f"{value}x")))


def constant(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    return _changed_values(parsed, parsed.nodes)


def expected_value(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    asserts = [n for n in parsed.nodes if isinstance(n, ast.stmt) and re.match(r"(self\.)?assert", ast.unparse(n))]
    inside = {node for statement in asserts for node in ast.walk(statement)}
    return _changed_values(parsed, [node for node in parsed.nodes if node in inside])


def deleted_statement(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    for block in [parsed.body, *(node.body for node in parsed.nodes if isinstance(node, ast.If | ast.For | ast.While))]:
        for node in block if len(block) > 1 else []:
            if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.If):
                yield parsed.edited((parsed.lines([node]), ""))


def wrong_type(text: str) -> Iterator[str]:
    """No test sees a wrong annotation, and often only a caller contradicts it."""
    parsed = _Parsed(text)
    if returns := parsed.function.returns:
        yield parsed.edited((parsed.span(returns), "complex"))
        yield parsed.edited((parsed.span(returns), "object"))
    for parameter in parsed.parameters:
        if parameter.annotation:
            yield parsed.edited((parsed.span(parameter.annotation), "complex"))


def renamed_parameter(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    for parameter in parsed.parameters:
        yield from renamed(text, parameter.arg, 1 + sum(name.id == parameter.arg for name in parsed.names))


def lint_fault(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    yield parsed.edited(parsed.above(parsed.body[0], "leftover = 0"))
    for node in parsed.nodes:
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                sign = "==" if isinstance(operator, ast.Is) else "!="
                yield parsed.edited((parsed.span(node), f"{parsed.source(parsed.span(left))} {sign} None"))


def renamed_local(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    for local in sorted({name.id for name in parsed.names if isinstance(name.ctx, ast.Store)}):
        yield from renamed(text, local, sum(name.id == local for name in parsed.names))


def extracted_variable(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    parts: list[tuple[ast.stmt, ast.expr]] = [(node, node.test) for node in parsed.ifs()]
    for node in parsed.nodes:
        match node:
            case ast.Return(ast.Call(args=[part, *_])) | ast.Expr(ast.Call(args=[part, *_])):
                parts.append((node, part))
            case ast.Assert(ast.Compare(part)):
                parts.append((node, part))
    for statement, part in parts:
        if isinstance(part, ast.Call | ast.Compare | ast.BinOp | ast.Attribute) and part.lineno == part.end_lineno:
            assignment = parsed.above(statement, f"extracted = {parsed.source(parsed.span(part))}")
            yield parsed.edited(assignment, (parsed.span(part), "extracted"))


def guard(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    for parameter in parsed.parameters:
        if parameter.annotation and not re.search("None|Optional|Any|object", ast.unparse(parameter.annotation)):
            yield parsed.edited(parsed.above(parsed.body[0], f"if {parameter.arg} is None:", "    raise TypeError"))


def comment(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    return (parsed.edited(parsed.above(statement, f"# {COMMENT}")) for statement in parsed.body)


def swapped_branches(text: str) -> Iterator[str]:
    parsed = _Parsed(text)
    for node in parsed.ifs():
        if node.orelse and node.orelse[0].col_offset > node.col_offset:
            then, otherwise = parsed.lines(node.body), parsed.lines(node.orelse)
            swap = (then, parsed.source(otherwise)), (otherwise, parsed.source(then))
            yield parsed.edited((parsed.span(node.test), _negated(node.test)), *swap)


def _negated(test: ast.expr) -> str:
    """As a linter wants it: not `not x is None`, nor `not not x`."""
    opposites = {ast.Is: ast.IsNot, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
    opposites |= {right: left for left, right in opposites.items()}
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return ast.unparse(operand)
        case ast.Compare(left, [operator], others) if type(operator) in opposites:
            return ast.unparse(ast.Compare(left, [opposites[type(operator)]()], others))
    return ast.unparse(ast.UnaryOp(ast.Not(), test))


PYTHON = Language(
    functions,
    breaking={
        "mutant": mutants,
        "constant": constant,
        "expected value": expected_value,
        "deleted statement": deleted_statement,
        "wrong type": wrong_type,
        "renamed parameter": renamed_parameter,
        "lint fault": lint_fault,
    },
    harmless={
        "renamed local": renamed_local,
        "extracted variable": extracted_variable,
        "guard": guard,
        "comment": comment,
        "swapped branches": swapped_branches,
    },
)
