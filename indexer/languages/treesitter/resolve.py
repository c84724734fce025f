"""What a name refers to. A container counts as its elements, so `for (item of items)` needs no rule of its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tree_sitter import Node

from indexer.errors import SourceError
from indexer.languages.treesitter.file import (
    WHOLE_MODULE,
    Declaration,
    Dialect,
    File,
    Import,
    field,
    parse,
    text_of,
    walk,
)
from indexer.source import Source

_LONGEST_CHAIN = 40


@dataclass(frozen=True)
class Module:
    paths: Sequence[str]


Meaning = Declaration | Module | None


class Resolver:
    def __init__(self, dialect: Dialect, read: Callable[[str], Source]) -> None:
        self.dialect, self.read = dialect, read
        self._sources: dict[str, Source] = {}
        self._meanings: dict[tuple[File, Node], Meaning] = {}
        self._locals: dict[tuple[File, Node], dict[str, list[tuple[Node, Declaration]]]] = {}
        self._under_way: set[object] = set()

    def uses(self, file: File, top: Node) -> Iterator[tuple[Node, Meaning]]:
        nodes = self.dialect.nodes
        self._sources[file.path] = file.source
        for node in walk(top):
            if node.type in nodes.members or (node.type in nodes.names and not self.is_member_name(node)):
                yield node, self.meaning(file, node)

    def meaning(self, file: File, node: Node) -> Meaning:
        if (key := (file, node)) not in self._meanings:
            self._meanings[key] = self._guarded(key, lambda: self._work_out(file, node))
        return self._meanings[key]

    def top_level(self, file: File, name: str) -> Meaning:
        if imported := file.imports.get(name):
            return self.imported(file, imported)
        return file.named.get(name) or self._declared(self.dialect.neighbours(file.path), name)

    def member(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, Module):
            return self._declared(owner.paths, name) or self._passed_on(owner.paths, name)
        if not owner:
            return None
        file, qualified = owner.file, f"{owner.name}.{name}"
        if owner.name and not owner.is_function:
            elsewhere = self.dialect.neighbours(file.path)
            if found := file.named.get(qualified) or self._declared(elsewhere, qualified):
                return found
        key = file.path, owner.node, name
        return self._guarded(key, lambda: self._member_of(self.leads(file, owner.hints), name))

    def leads(self, file: File, expressions: Iterable[Node | None]) -> Iterator[Meaning]:
        """Yield the things whose members these expressions or types may have."""
        nodes, pending = self.dialect.nodes, list(expressions)[::-1]
        while pending:
            if not (node := pending.pop()):
                continue
            if node.type in nodes.names or node.type in nodes.members or node.type in ("this", "super"):
                yield self.meaning(file, node)
            elif node.type in nodes.follows:
                pending.append(field(node, nodes.follows[node.type]))
            elif node.type in nodes.wrappers:
                pending += reversed(node.named_children)

    def _work_out(self, file: File, node: Node) -> Meaning:
        if parts := self.dialect.nodes.members.get(node.type):
            return self._member_of(self.leads(file, [field(node, parts[0])]), text_of(field(node, parts[1])))
        around = [d for d in file.declarations if d.start <= node.start_byte < d.end][::-1]
        if node.type in ("this", "super"):
            owner = next((file.owner(d) for d in around if d.kind in ("method", "attribute")), None)
            return owner if node.type == "this" or not owner else next(self.leads(file, owner.hints), None)
        name = text_of(node)
        inner = next(filter(None, (file.named.get(f"{d.name}.{name}") for d in around if d.kind != "class")), None)
        if local := self.local(file, node):
            return inner if inner and inner.start <= local.start < inner.end else local
        return inner if inner and inner.kind not in ("method", "attribute") else self.top_level(file, name)

    def local(self, file: File, node: Node, wanted: str = "") -> Declaration | None:
        """Return the variable that this name means, or that the `wanted` one would mean in its place."""
        statement = file.root.child_with_descendant(node) or node
        if (file, statement) not in self._locals:
            found = self._locals[file, statement] = {}
            for binder in walk(statement):
                for name, hints in self.dialect.bindings(binder):
                    if scope := self._scope_of(binder):
                        local = Declaration(file, "", "attribute", name, name, hints=hints)
                        found.setdefault(text_of(name), []).append((scope, local))
        at, visible = node.start_byte, []
        for scope, local in self._locals[file, statement].get(wanted or text_of(node), ()):
            # In `user := user(id)` the second is not yet the variable.
            is_in_own_value = any(hint and hint.start_byte <= at < hint.end_byte for hint in local.hints)
            if scope.start_byte <= at < scope.end_byte and not is_in_own_value:
                visible.append((scope.start_byte, local))
        return max(visible, key=lambda pair: pair[0])[1] if visible else None

    def _scope_of(self, binder: Node) -> Node | None:
        scope: Node | None = binder
        while scope and scope.type not in self.dialect.nodes.scopes:
            scope = scope.parent
        return scope

    def is_member_name(self, node: Node) -> bool:
        parts = node.parent and self.dialect.nodes.members.get(node.parent.type)
        return bool(parts and field(node.parent, parts[1]) == node)

    def _member_of(self, owners: Iterable[Meaning], name: str) -> Meaning:
        return next(filter(None, (self.member(owner, name) for owner in owners)), None)

    def imported(self, file: File, imported: Import) -> Meaning:
        if not imported.module:
            return self.top_level(file, imported.original)
        module = Module(self.dialect.module(file.path, imported.module))
        found = None if imported.original == WHOLE_MODULE else self.member(module, imported.original)
        return found or (module if module.paths and imported.original in (WHOLE_MODULE, "default") else None)

    def _passed_on(self, paths: Sequence[str], name: str) -> Meaning:
        def follow() -> Iterator[Meaning]:
            for file in self._files(paths, "export"):
                for export in self.dialect.exports(file):
                    if export.name == name:
                        yield self.imported(file, export)
                    elif export.name == WHOLE_MODULE and name != "default":
                        yield self.imported(file, Import(name, export.module, name))

        return self._guarded((*paths, name), lambda: next(filter(None, follow()), None))

    def _declared(self, paths: Sequence[str], name: str) -> Meaning:
        files = self._files(paths, name.rpartition(".")[2])
        return next((file.named[name] for file in files if name in file.named and name not in file.imports), None)

    def _files(self, paths: Sequence[str], word: str) -> Iterator[File]:
        # Only a file that holds the word is worth parsing.
        for path in paths:
            with suppress(SourceError):
                source = self._sources[path] = self._sources.get(path) or self.read(path)
                if word in source.text:
                    yield parse(source, self.dialect)

    def _guarded(self, key: object, work: Callable[[], Meaning]) -> Meaning:
        # Definitions may form a cycle.
        if key in self._under_way or len(self._under_way) > _LONGEST_CHAIN:
            return None
        self._under_way.add(key)
        try:
            return work()
        finally:
            self._under_way.remove(key)
