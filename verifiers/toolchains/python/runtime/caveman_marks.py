"""Put the calls that caveman_trace.py listens for into a module's tree."""

from __future__ import annotations

import ast
import re
from typing import Any

from caveman_survey import code_of, entries_of, is_future

# These read a function's byte code, and would trip over the call.
_COMPILERS = re.compile(rb"\b(numba|triton|taichi|pony)\b|\bjit\b")
_CACHES = re.compile("(?<!never_)(?<!no_)cache(?!_control)|memo(?!ry)|lazy|reify|once|singleton", re.IGNORECASE)
_MUTATORS = {"append", "add", "update", "setdefault", "extend", "insert"}


def with_marks(path: str, source: bytes) -> ast.Module:
    tree = ast.parse(source)
    if _COMPILERS.search(source) or not (code := [node for node in code_of(tree) if not is_future(node)]):
        return tree
    long_lived, wrapped = _long_lived_names(tree), _wrapped_in_a_cache(tree)
    for entry, _, function in list(entries_of(path, tree)):
        body = code_of(function)
        may_cache = function.name in wrapped or _may_cache(function, long_lived)
        docstring, place = function.body[: len(function.body) - len(body)], (body or function.body)[0]
        marked = [_at(place, f"_caveman_enter({entry!a})"), *body]
        if may_cache:
            block = _at(place, "with _caveman_caching: pass")
            block.body, marked = marked, [block]
        function.body = [*docstring, *marked]
    opening = [_at(code[0], "_caveman_caching.__enter__()"), _at(code[0], f"_caveman_enter({path!a})")]
    tree.body = [*tree.body[: -len(code)], *opening, *code, _at(code[-1], "_caveman_caching.__exit__()")]
    return tree


def keeps_state(source: bytes, in_objects: bool) -> bool:
    """Tell whether a function of this module caches, or may write to the module, a class or, if asked, `self`."""
    tree = ast.parse(source)
    long_lived = _long_lived_names(tree) | ({"self"} if in_objects else set())
    return any(_may_cache(function, long_lived) for _, _, function in entries_of("", tree))


def _at(place: ast.stmt, code: str) -> Any:
    statement = ast.parse(code).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


def _long_lived_names(tree: ast.Module) -> set[str]:
    assignments = (node for node in tree.body if isinstance(node, (ast.Assign, ast.AnnAssign)))
    names = (name for node in assignments for name in ast.walk(node) if isinstance(name, ast.Name))
    classes = (node.name for node in tree.body if isinstance(node, ast.ClassDef))
    return {"cls", *classes, *(name.id for name in names if isinstance(name.ctx, ast.Store))}


def _wrapped_in_a_cache(tree: ast.Module) -> set[str]:
    """Find the functions that are wrapped as in `fast = lru_cache()(slow)`."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and len(node.args) == 1)
    return {
        call.args[0].id for call in calls if isinstance(call.args[0], ast.Name) and _CACHES.search(ast.dump(call.func))
    }


def _may_cache(function: Any, long_lived: set[str]) -> bool:
    if any(_CACHES.search(ast.dump(decorator)) for decorator in function.decorator_list):
        return True
    for node in ast.walk(function):
        if isinstance(node, ast.Global):
            return True
        if isinstance(node, (ast.Subscript, ast.Attribute)):
            is_write = isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in _MUTATORS
            owner = node.value.value if isinstance(node.value, ast.Attribute) else node.value
            is_set_up = function.name.startswith("setUp")  # a test class's own, which each of its files runs again
            if is_write and isinstance(owner, ast.Name) and owner.id in long_lived and not is_set_up:
                return True
    return False
