"""What a function's code gives away about the inputs that are worth trying."""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Iterator
from typing import Any

_MOST_CONSTANTS, _MOST_OF_A_CONTAINER, _LONGEST_CONSTANT = 300, 30, 60


def constants(function: Any, owner: Any) -> list[str]:
    """List the numbers and texts in a function, in the helpers that it calls, and behind the names that it reads."""
    found: list[Any] = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    codes = [function.__code__]
    for code in codes:
        named = [function.__globals__.get(name, inspect.getattr_static(owner, name, None)) for name in code.co_names]
        for value in (*code.co_consts, *named):
            inner = value.__code__ if inspect.isfunction(value) else value
            if inspect.iscode(inner) and inner.co_filename == code.co_filename and inner not in codes:
                codes.append(inner)
            if type(value) in (tuple, list, set, frozenset, dict):
                found += sorted(value, key=repr)[:_MOST_OF_A_CONTAINER]
            else:
                found.append(value)
    return list(dict.fromkeys(repr(value) for value in found if _is_short_literal(value)))[:_MOST_CONSTANTS]


def _is_short_literal(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return type(value) in (int, str, bytes) and len(repr(value)) < _LONGEST_CONSTANT


def called_names(source: bytes, line: int) -> set[str]:
    """Return the names that the function at `line` calls. `self._notify()` counts as `notify`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first_line = min(part.lineno for part in (node, *node.decorator_list))
            if first_line == line:
                return {name.lstrip("_") for name in map(_name_of, _called(node)) if name}
    return set()


def _called(function: ast.AST) -> Iterator[ast.expr]:
    for call in ast.walk(function):
        if isinstance(call, ast.Call):
            yield call.func
            yield from (keyword.value for keyword in call.keywords if keyword.arg == "key")
            if _name_of(call.func) in ("map", "filter"):
                yield from call.args[:1]


def _name_of(expression: ast.expr) -> str:
    if isinstance(expression, ast.Attribute) and _name_of(expression.value) == "self":
        return expression.attr
    return expression.id if isinstance(expression, ast.Name) else ""
