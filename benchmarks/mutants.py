"""Small edits to a function's text: ones that may change what it does, and ones that cannot."""

import ast
import copy
from collections.abc import Callable, Iterator

_OPERATORS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.FloorDiv: ast.Mult,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
_Rule = Callable[[ast.AST, Callable[[ast.AST], str]], Iterator[tuple[ast.AST, str]]]


def mutants(text: str) -> list[str]:
    return _apply(text, _mutations)


def equivalents(text: str) -> list[str]:
    return _apply(text, _rewrites)


def _mutations(node: ast.AST, source: Callable[[ast.AST], str]) -> Iterator[tuple[ast.AST, str]]:
    changed = copy.copy(node)
    match node:
        case ast.Compare(ops=[operator]) if type(operator) in _OPERATORS:
            changed.ops = [_OPERATORS[type(operator)]()]
            yield node, f"({ast.unparse(changed)})"
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator) if type(operator) in _OPERATORS:
            changed.op = _OPERATORS[type(operator)]()
            yield node, f"({ast.unparse(changed)})"
        case ast.Constant(bool(value)):
            yield node, str(not value)
        case ast.Constant(int(value)):
            yield node, str(value + 1)
        case ast.If(test) | ast.IfExp(test):
            yield test, f"(not ({source(test)}))"
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Assign([ast.Attribute() | ast.Subscript()]):
            yield node, "pass"


def _rewrites(node: ast.AST, source: Callable[[ast.AST], str]) -> Iterator[tuple[ast.AST, str]]:
    match node:
        case ast.If(test) | ast.IfExp(test):
            yield test, f"(not (not ({source(test)})))"
        case ast.Return(ast.Call() | ast.BinOp() | ast.Compare() | ast.Attribute() as value):
            yield node, f"outcome_ = ({source(value)}); return outcome_"
    if isinstance(node, ast.IfExp):
        yield node, f"(({source(node.orelse)}) if not ({source(node.test)}) else ({source(node.body)}))"


def _apply(text: str, rule: _Rule) -> list[str]:
    wrapper = "if 1:\n" * text[0].isspace()
    data = (wrapper + text).encode()
    starts = [0, *(position + 1 for position, byte in enumerate(data) if byte == ord("\n"))]

    def span(node: ast.AST) -> slice:
        return slice(starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset)

    function = next(n for n in ast.walk(ast.parse(data)) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    in_strings = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    edits = [edit for n in nodes if n not in in_strings for edit in rule(n, lambda part: data[span(part)].decode())]
    texts = [(data[: span(n).start] + new.encode() + data[span(n).stop :]).decode() for n, new in edits]
    return [new.removeprefix(wrapper) for new in texts]
