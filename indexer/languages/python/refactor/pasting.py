"""Put moved definitions into their new module."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from indexer.languages.python import syntax
from indexer.languages.python.imports import above_comments
from indexer.languages.python.scopes import Scope
from indexer.source import Source, ending_of, plain

_LICENCE = re.compile(r"(?:#.*\n)*#.*(?:copyright|licen[sc]e|SPDX).*\n(?:#.*\n)*", re.IGNORECASE)


def opening_like(old: Source, new: Source) -> Source:
    """Start a new file as the old one starts: with its licence header, and its line endings."""
    header = _LICENCE.match(re.sub(r"\A#!.*\n", "", plain(old.text)))
    return replace(new, text=header[0].replace("\n", old.newline)) if header else new


def pasted(new: Scope, code: str, names: Collection[str], uses: Collection[str], newline: str) -> Source:
    """Add code that defines `names` and needs `uses` to load: at the end, but before whatever needs it to load."""
    source, tree = new.source, ast.parse(code) if not re.search(r"(?m)^(async )?(def|class|type) ", code) else None
    after = max((binding.line for name in uses for binding in new.bindings.get(name, ())), default=0)
    line = len(source.lines) + 1
    for node in new.body:
        is_below_constants = tree is not None and isinstance(node, syntax.Definition) and node.lineno > after
        if is_below_constants or syntax.is_main_guard(node) or not set(names).isdisjoint(used_on_load(node)):
            line = above_comments(new, syntax.span(node, source.lines)[0])
            break
    above, below = "".join(source.lines[: line - 1]).rstrip("\r\n"), "".join(source.lines[line - 1 :])
    previous = [node for node in new.body if node.lineno < line][-1:]
    is_snug = tree is not None and not any(isinstance(node, syntax.Definition) for node in previous)
    gap = newline * (2 if is_snug or not previous else 3) if above else ""
    code = plain(code).replace("\n", newline) if ending_of(code) != newline else code
    return replace(source, text=above + gap + code + (newline * 2 if below else "") + below)


def used_on_load(node: ast.AST) -> Iterator[str]:
    """Yield the names that are read when a statement runs, and not only when a function of it is called."""
    if isinstance(node, ast.Name):
        yield node.id
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, syntax.FunctionNode) and isinstance(child, ast.stmt)):
            yield from used_on_load(child)
