"""What else in a module goes by a function's name."""

import ast
from collections.abc import Iterator
from typing import Literal

from indexer.languages.python.references import BY_NAME, ReferenceFinder, is_docstring
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import Definition, last_name

Kind = Literal["definition", "string", "code"]


def has_rival(finder: ReferenceFinder, module: Scope) -> bool:
    """Tell whether something else here may be what an unknown `x.name` means."""
    name = finder.function.short_name
    for node, scope in module.walk():
        match node:
            case ast.FunctionDef(word) | ast.AsyncFunctionDef(word) | ast.ClassDef(word) | ast.Name(word, ast.Store()):
                is_member = scope.is_class or not scope.parent
                if word == name and is_member and not finder.is_home_or_subclass(scope):
                    return True
            case ast.Attribute(attr=word, ctx=ast.Store()) if word == name:
                if not finder.means_ours(node, scope):
                    return True
            case ast.Call(callee, keywords=keywords) if any(keyword.arg == name for keyword in keywords):
                # As in SimpleNamespace(name=...) and annotate(name=...).
                if not any(isinstance(v, Scope) and v.is_function for v in finder.resolver.values(callee, scope)):
                    return True
    return False


def may_name_a_field(module: Scope, name: str) -> bool:
    """Tell whether a string here may make an attribute of this name: a named tuple's, an option's, a row's."""
    labels = set[ast.AST]()
    for node in ast.walk(module.node):
        match node:
            case ast.Call(callee, [_, label, *_]) if last_name(callee) in BY_NAME - {"setattr"}:
                labels.add(label)
            case ast.Expr(docstring):
                labels.add(docstring)
            case ast.Constant(str(text)) if node not in labels:
                if name in (word.lstrip("-").replace("-", "_") for word in text.replace(",", " ").split()):
                    return True
    return False


def kinds_by_line(module: Scope, name: str) -> dict[int, Kind]:
    """Map each line that holds the name to how it stands there. Comments and docstrings are left out."""
    kinds: dict[int, Kind] = {}
    for line, kind in _kinds(module, name):
        if kinds.get(line, "code") == "code":
            kinds[line] = kind
    return kinds


def _kinds(module: Scope, name: str) -> Iterator[tuple[int, Kind]]:
    for node, scope in module.walk():
        first = getattr(node, "lineno", 0)
        last = getattr(node, "end_lineno", 0) or first
        if isinstance(node, ast.Constant):
            if name in str(node.value) and (">>>" in str(node.value) or not is_docstring(node, scope)):
                yield from ((line, "string") for line in range(first, last + 1))
        elif isinstance(node, Definition):
            if node.name == name:
                yield first, "definition"
        elif any(name in _words(value) for _, value in ast.iter_fields(node)):
            yield last if isinstance(node, ast.Attribute) else first, "code"


def _words(field: object) -> list[object]:
    if isinstance(field, str):
        return [*field.split(".")]
    return field if isinstance(field, list) else []
