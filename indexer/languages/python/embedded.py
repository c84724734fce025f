"""Code that is written within strings and pages: doctests, and types in quotes. Its nodes have their real places."""

import ast
import re
import typing
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

from indexer.languages.python import syntax
from indexer.languages.python.scopes import Scope
from indexer.source import Source

_PROMPT = re.compile(r"""[ \t]*(?:[rR]?(?:"{3}|'{3}))?>>> """)
_CONTINUATION = re.compile(r"[ \t]*\.\.\.(?: |(?=\s*$))")
_GENERICS = {*typing.__all__, "list", "dict", "set", "frozenset", "tuple", "type", "deque", "defaultdict"}


def page(source: Source) -> Scope:
    """Read the doctests of a file of text as if they were a module."""
    return Scope(source, ast.Module(_examples(source, range(1, len(source.lines) + 1)), []))


def doctests_in(module: Scope) -> Iterator[Scope]:
    """Yield the examples of each docstring as a function of the module, as they see its names and keep their own."""
    for node in ast.walk(module.node) if ">>>" in module.source.text else ():
        if isinstance(node, syntax.Definition | ast.Module) and (docstring := syntax.docstring(node)):
            [function] = ast.parse("def doctest(): pass").body
            assert isinstance(function, ast.FunctionDef)
            function.body = _examples(module.source, range(docstring.lineno, (docstring.end_lineno or 0) + 1))
            if function.body:
                yield module.child(function)


def walk_code(top: Scope) -> Iterator[tuple[ast.AST, Scope]]:
    """Yield what `Scope.walk` does, and the nodes of each quoted type."""
    for node, scope in top.walk():
        yield node, scope
        for expression in _types_in(node):
            for string in _strings_in_type(expression):
                yield from ((inner, scope) for inner in _quoted(string))


def walk_all(module: Scope) -> Iterator[tuple[ast.AST, Scope]]:
    """Yield the module's code, and then that of its doctests."""
    for top in (module, *doctests_in(module)):
        yield from walk_code(top)


def _examples(source: Source, numbers: range) -> list[ast.stmt]:
    statements = []
    for number in numbers:
        if prompt := _PROMPT.match(source.lines[number - 1]):
            prompts = [prompt]
            while (at := number + len(prompts)) in numbers and (more := _CONTINUATION.match(source.lines[at - 1])):
                prompts.append(more)
            code = "".join(found.string[found.end() :] for found in prompts)
            statements += _parsed(code, number, [found.end() for found in prompts])
    return statements


def _parsed(code: str, first_line: int, margins: Sequence[int]) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(code)
        for node in ast.walk(tree):
            if hasattr(node, "lineno"):
                place = vars(node)
                place["col_offset"] += margins[place["lineno"] - 1]
                place["end_col_offset"] += margins[place["end_lineno"] - 1]
        return ast.increment_lineno(tree, first_line - 1).body
    return []


def _types_in(node: ast.AST) -> list[ast.expr]:
    """List the children of a node that are types. A subscript within one of them is found from there."""
    match node:
        case ast.arg(annotation=ast.expr() as found) | ast.FunctionDef(returns=ast.expr() as found):
            return [found]
        case ast.AsyncFunctionDef(returns=ast.expr() as found):
            return [found]
        case ast.AnnAssign(_, annotation, value):
            return [annotation, value] if value and syntax.last_name(annotation) == "TypeAlias" else [annotation]
        case ast.Assign(value=ast.Subscript() as alias) if syntax.last_name(alias) in _GENERICS:
            return [alias]
        case ast.ClassDef(bases=bases):
            return [base for base in bases if isinstance(base, ast.Subscript)]
        case ast.Call(callee, arguments) if syntax.last_name(callee) == "cast":
            return arguments[:1]
        case ast.Call(callee, arguments, keywords) if syntax.last_name(callee) in ("TypeVar", "NewType"):
            return [*arguments[1:], *(keyword.value for keyword in keywords)]
    return []


def _strings_in_type(node: ast.expr) -> Iterator[ast.Constant]:
    match node:
        case ast.Constant(str()):
            yield node
        case ast.Subscript(generic, ast.Tuple([first, *_])) if syntax.last_name(generic) == "Annotated":
            yield from _strings_in_type(first)
        case ast.Subscript(generic, inner) if syntax.last_name(generic) != "Literal":
            yield from _strings_in_type(inner)
        case ast.Tuple(parts) | ast.List(parts):
            for part in parts:
                yield from _strings_in_type(part)
        case ast.BinOp(left, _, right):
            yield from (*_strings_in_type(left), *_strings_in_type(right))


def _quoted(string: ast.Constant) -> Iterator[ast.AST]:
    text, width = str(string.value), (string.end_col_offset or 0) - string.col_offset
    if string.lineno == string.end_lineno and width == len(text.encode()) + 2:  # so no escape shifts a column
        for statement in _parsed(text, string.lineno, [string.col_offset + 1]):
            yield from ast.walk(statement)
