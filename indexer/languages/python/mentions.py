"""The full dotted names of what a module uses, as far as its imports tell."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import replace

from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.source.symbols import Mention

_MOST_HOPS = 8  # imports may form a cycle


def mentions(resolver: Resolver, module: Scope, word: str) -> Iterator[Mention]:
    for node, scope in module.walk():
        if isinstance(node, ast.Name | ast.Attribute):
            origins = _origins(resolver, node, scope)
            found = [mention for mention in origins if mention.origin.rpartition(".")[2] == word]
            yield from (replace(mention, line=node.lineno) for mention in found)
            if not found and isinstance(node, ast.Attribute) and node.attr == word:
                yield Mention(node.lineno, "")


def _origins(resolver: Resolver, node: ast.expr, scope: Scope) -> list[Mention]:
    match node:
        case ast.Name(name):
            if bindings := scope.lookup(name, node.lineno):
                return [mention for binding in bindings for mention in _imported(resolver, binding, _MOST_HOPS)]
            if hasattr(builtins, name):
                return [Mention(0, name)]
            stars = (getattr(binding.node, "module", "") for binding in scope.module.bindings.get("*", ()))
            return [Mention(0, f"{star}.{name}") for star in stars]
        case ast.Attribute(owner, name):
            return [replace(mention, origin=f"{mention.origin}.{name}") for mention in _origins(resolver, owner, scope)]
    return []


def _imported(resolver: Resolver, binding: Binding, hops: int) -> Iterator[Mention]:
    # A name that a module of the project only passes on also goes by where that has it from.
    if not binding.alias:
        return
    home = resolver.origin(binding)
    if not isinstance(binding.node, ast.ImportFrom):
        yield Mention(0, binding.alias.name if binding.alias.asname else binding.name, bool(home))
        return
    module = resolver.modules.dotted_name(home.source.path) if home else binding.node.module
    yield Mention(0, f"{module}.{binding.alias.name}", bool(home))
    for passed_on in home.own(binding.alias.name) if home and hops else ():
        yield from _imported(resolver, passed_on, hops - 1)
