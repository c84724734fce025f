"""Which modules a module loads, to find the import cycle that a move would close."""

import ast
from collections.abc import Iterator

from indexer.languages.python import syntax
from indexer.languages.python.modules import Modules
from indexer.languages.python.scopes import Scope


def loaded_by(modules: Modules, path: str) -> set[str]:
    module = modules.at(path)
    return {found.source.path for found in _imported(modules, module) if found} - {path} if module else set()


def way_back(modules: Modules, start: str, goal: str) -> list[str]:
    """Return the shortest chain of imports from one module to another, with both. Empty if there is none."""
    chains, seen = [[start]], {start}
    for chain in chains:
        for path in sorted(loaded_by(modules, chain[-1])):
            if path == goal:
                return [*chain, goal]
            if path not in seen:
                seen.add(path)
                chains.append([*chain, path])
    return []


def _imported(modules: Modules, module: Scope) -> Iterator[Scope | None]:
    guarded = syntax.type_only(module.body)
    for node in syntax.statements(module.body):
        if node in guarded or syntax.is_lazy(node):
            continue
        if isinstance(node, ast.Import):
            yield from (modules.find(alias.name, 0, module) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (origin := modules.find(node.module or "", node.level, module)):
            yield from (modules.submodule(origin, alias.name) or origin for alias in node.names)
