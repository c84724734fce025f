"""Play through the loading of the project's modules, to see whether a new import breaks it from any end.

Nothing is run. A circle of imports is harmless until a module asks one that is half loaded for a name that it
does not have yet.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indexer.errors import UnusableCode
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import (
    ImportNode,
    bound_name,
    defined_name,
    is_main_guard,
    statements,
    type_only,
)


@dataclass(frozen=True)
class _Load:
    module: Scope


@dataclass(frozen=True)
class _Ask:
    module: Scope
    name: str


@dataclass(frozen=True)
class _Bind:
    name: str


_Step = _Load | _Ask | _Bind


@dataclass(frozen=True, order=True)
class _Failure:
    asker: str
    half_loaded: str
    name: str


def refuse_new_cycle(old_resolver: Resolver, old: Scope, new_resolver: Resolver, new: Scope) -> None:
    before, after = _Loader(old_resolver), _Loader(new_resolver)
    after.failures_from(new)
    for entry in list(after.steps):
        if not (failures := after.failures_from(entry)):
            continue
        was = old if entry is new else old_resolver.modules.at(entry.source.path)
        if fresh := failures - (before.failures_from(was) if was else set()):
            failure = min(fresh)
            raise UnusableCode(
                f"The new import closes a cycle: if {entry.source.path} is imported first, {failure.asker} needs "
                f"{failure.name} before {failure.half_loaded} has defined it. Import it inside the function."
            )


class _Loader:
    def __init__(self, resolver: Resolver) -> None:
        self._modules = resolver.modules
        self.steps: dict[Scope, list[_Step]] = {}

    def failures_from(self, entry: Scope) -> set[_Failure]:
        failures, started = set[_Failure](), set[Scope]()
        half_loaded: dict[Scope, set[str]] = {}

        def load(module: Scope) -> None:
            started.add(module)
            bound = half_loaded[module] = set()
            if module not in self.steps:
                self.steps[module] = list(self._steps_of(module))
            for step in self.steps[module]:
                match step:
                    case _Load(other) if other not in started:
                        load(other)
                    case _Ask(other, name) if other in half_loaded and half_loaded[other].isdisjoint([name, "*"]):
                        failures.add(_Failure(module.source.path, other.source.path, name))
                    case _Bind(name):
                        bound.add(name)
            del half_loaded[module]

        for first in self._with_packages(entry):
            if first not in started:
                load(first)
        return failures

    def _steps_of(self, module: Scope) -> Iterator[_Step]:
        never_run = type_only(module.body) | {*statements([node for node in module.body if is_main_guard(node)])}
        aliases: dict[str, Scope] = {}
        for node in statements(module.body):
            if node in never_run:
                continue
            if isinstance(node, ImportNode):
                yield from self._importing(node, module, aliases)
                continue
            for attribute in _evaluated_attributes(node) if aliases else ():
                owner = aliases.get(ast.unparse(attribute.value))
                if owner and attribute.attr in owner.bindings:
                    yield _Ask(owner, attribute.attr)
            targets = [part for target in getattr(node, "targets", ()) for part in ast.walk(target)]
            yield from (_Bind(part.id) for part in targets if isinstance(part, ast.Name))
            yield _Bind(defined_name(node))

    def _importing(self, node: ImportNode, importer: Scope, aliases: dict[str, Scope]) -> Iterator[_Step]:
        for alias in node.names:
            if isinstance(node, ast.Import):
                found = whole = self._modules.find(alias.name, 0, importer)
            else:
                found = self._modules.find(node.module or "", node.level, importer)
                whole = found and self._modules.submodule(found, alias.name)
            if found:
                yield from map(_Load, self._with_packages(whole or found))
            if whole:
                aliases[alias.asname or alias.name] = whole
            elif found and alias.name in found.bindings and alias.name != "*":
                yield _Ask(found, alias.name)
            yield _Bind(bound_name(alias))

    def _with_packages(self, module: Scope) -> Sequence[Scope]:
        """Importing a.b.c runs a and a.b first."""
        chain = [module]
        while package := self._modules.package_of(chain[0]):
            chain.insert(0, package)
        return chain


def _evaluated_attributes(node: ast.AST) -> Iterator[ast.Attribute]:
    """Those in its own expressions, and in the body of a class. Annotations are often lazy, and are left out."""
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_later = isinstance(child, ast.Lambda) or field in ("annotation", "returns")
            is_own = not isinstance(child, ast.stmt) or isinstance(node, ast.ClassDef)
            if isinstance(child, ast.AST) and is_own and not is_later:
                if isinstance(child, ast.Attribute):
                    yield child
                yield from _evaluated_attributes(child)
