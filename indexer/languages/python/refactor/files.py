"""The project's Python files while a refactor rewrites them."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from indexer.languages.python import embedded, syntax
from indexer.languages.python.modules import Modules
from indexer.languages.python.refactor.effects import first_effect
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Scope
from indexer.source import Source

Position = tuple[int, int]  # a line, and a column in bytes
Placed = ast.stmt | ast.expr | ast.alias


def start_of(node: Placed) -> Position:
    return node.lineno, node.col_offset


def end_of(node: Placed) -> Position:
    return node.end_lineno or 0, node.end_col_offset or 0


@dataclass(frozen=True)
class Replacement:
    start: Position
    end: Position
    text: str

    @classmethod
    def of(cls, node: Placed, text: str) -> "Replacement":
        return cls(start_of(node), end_of(node), text)


def replaced(source: Source, replacements: Iterable[Replacement]) -> Source:
    lines = [line.encode() for line in source.lines]
    for one in sorted(set(replacements), key=lambda one: one.start, reverse=True):
        (first, start), (last, end) = one.start, one.end
        lines[first - 1 : last] = [lines[first - 1][:start] + one.text.encode() + lines[last - 1][end:]]
    return replace(source, text=b"".join(lines).decode())


class Files:
    def __init__(self, modules: Modules, read: Callable[[str], Source], parse: Callable[[Source], Scope]) -> None:
        """`read` gives a file that does not exist as an empty one."""
        self.modules, self._read, self._parse = modules, read, parse
        self.resolver = Resolver(modules)
        self._originals, self._latest = dict[str, Source](), dict[str, Scope]()
        self._loaded = dict[str, set[str]]()

    def module(self, path: str) -> Scope:
        """Return a file as it now is. Of a file of text, that is its doctests."""
        if path not in self._latest:
            self._originals[path] = self._read(path)
            self.put(self._originals[path])
        return self._latest[path]

    def source(self, path: str) -> Source:
        return self.module(path).source

    def put(self, source: Source) -> None:
        is_code = source.path.endswith((".py", ".pyi"))
        self._latest[source.path] = self._parse(source) if is_code else embedded.page(source)
        if source.path.endswith(".py"):
            self.modules.add(self._latest[source.path])
            self.resolver = Resolver(self.modules)
            self._loaded.pop(source.path, None)

    def loaded_by(self, path: str) -> set[str]:
        """List the project's modules that a module imports while it loads."""
        if path not in self._loaded:
            module = self.modules.at(path) if path.endswith(".py") else None
            self._loaded[path] = (
                {found.source.path for found in self._imported(module) if found} - {path} if module else set()
            )
        return self._loaded[path]

    def first_effect(self, path: str) -> int:
        return first_effect(module) if (module := self.modules.at(path)) else 0

    def _imported(self, module: Scope) -> Iterator[Scope | None]:
        guarded, modules = syntax.type_only(module.body), self.modules
        for node in syntax.statements(module.body):
            if node in guarded or syntax.is_lazy(node):
                continue
            if isinstance(node, ast.Import):
                yield from (modules.find(alias.name, 0, module) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and (origin := modules.find(node.module or "", node.level, module)):
                yield from (modules.submodule(origin, alias.name) or origin for alias in node.names)

    @property
    def changed(self) -> list[tuple[Source, str]]:
        """Each file that has changed, with its new text."""
        pairs = ((before, self.source(path).text) for path, before in self._originals.items())
        return [(before, text) for before, text in pairs if text != before.text]
