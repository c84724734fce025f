"""Python, read with the standard library's parser."""

import ast
import io
import tokenize
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from indexer.languages.python import outline, syntax
from indexer.languages.python.context import Selection, uses
from indexer.languages.python.modules import Modules
from indexer.languages.python.references import Finder, Reference
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.model import Function, Outline, Proposal, Snippet, SourceError, Splice, Symbol
from indexer.source import Source


@dataclass(frozen=True)
class Python:
    root: Path
    interpreter: str
    read: Callable[[str], Source]
    fence: str = "python"

    def decode(self, path: str, data: bytes) -> Source:
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            source = Source(path, data.decode(encoding), encoding)
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise SourceError(f"Python cannot decode {path} ({error}). Save it as UTF-8.") from error
        if source.data != data:
            raise SourceError(f"{path} would not survive being written as {encoding}. Save it as UTF-8.")
        return source

    def outline(self, source: Source) -> Outline:
        return outline.outline(source, self._tree(source))

    def import_names(self, path: str, files: Collection[str]) -> Iterable[str]:
        return outline.import_names(path, files, self.root.name)

    def context(self, source: Source, function: Function) -> list[Snippet]:
        resolver, module = self._resolver(source)
        return Selection(resolver, module.at(function.first_line)).of_target()

    def nearby(self, source: Source, name: str) -> list[Symbol]:
        resolver, module = self._resolver(source)
        imports = [binding for found in module.bindings.values() for binding in found if binding.alias]
        for scope in (module, *filter(None, map(resolver.origin, imports))):
            if found := [m for m in resolver.member(scope, name) if isinstance(m, Binding)]:
                place = found[-1]
                symbols = self.outline(place.scope.source).symbols
                return [s for s in symbols if s.name == place.name and s.first_line <= place.line <= s.last_line]
        return []

    def describe(self, symbol: Symbol, seen_from: Source) -> list[Snippet]:
        resolver, module = self._resolver(seen_from)
        home = module if symbol.path == seen_from.path else self._load(symbol.path)
        owner = home if symbol.kind == "constant" else home.at(symbol.first_line).parent or home
        snippets = Selection(resolver, Scope(seen_from, ast.Pass())).of_definition(
            owner.bindings[symbol.short_name][-1]
        )
        if symbol.name == symbol.short_name and symbol.name not in module.bindings:
            line = f"from {resolver.modules.dotted_name(symbol.path)} import {symbol.name}  # not imported yet"
            snippets.append(Snippet(seen_from.path, symbol.name, "import", line))
        return snippets

    def callers(self, source: Source, callee: Symbol) -> list[int]:
        def is_callee(binding: Binding) -> bool:
            return (binding.scope.source.path, binding.scope.qualify(binding.name)) == (callee.path, callee.name)

        found = uses(*self._resolver(source))
        hits = (node for node, _, meanings in found for m in meanings if isinstance(m, Binding) and is_callee(m))
        return sorted({node.lineno for node in hits if hasattr(node, "lineno")})

    def references(self, source: Source, function: Function, paths: Iterable[str]) -> Iterator[Reference]:
        """In its own file first, and then in these."""
        resolver, home = self._resolver(source)
        finder = Finder(resolver, function, home.at(function.first_line).parent or home)
        yield from finder.references(home)
        for path in sorted({*paths} - {source.path}):
            with suppress(SourceError):
                yield from finder.references(resolver.modules.add(self._load(path)))

    def lacks(self, source: Source, symbol: Symbol) -> Collection[str]:
        scope = Scope(source, self._tree(source)).at(symbol.first_line)
        node = scope.node
        assert isinstance(node, syntax.FunctionNode)
        typed = all(arg.annotation or arg is scope.receiver for arg in syntax.parameters(node))
        has = {"annotations": typed and (node.returns or node.name == "__init__"), "docstring": syntax.docstring(node)}
        return [what for what, present in has.items() if not present]

    def splice(self, source: Source, function: Function, proposal: Proposal) -> Splice:
        from indexer.languages.python.splice import splice  # `caveman context` should not pay for loading it

        return splice(Scope(source, self._tree(source)), function, proposal, self.interpreter)

    def _resolver(self, source: Source) -> tuple[Resolver, Scope]:
        modules = Modules(self.root, self._load)
        return Resolver(modules), modules.add(Scope(source, self._tree(source)))

    def _load(self, path: str) -> Scope:
        source = self.read(path)
        return Scope(source, self._tree(source))

    def _tree(self, source: Source) -> ast.Module:
        try:
            return syntax.parse(source.text, self.interpreter)
        except SyntaxError as error:
            where = f"{source.path}:{error.lineno or 1}"
            raise SourceError(f"{where} has a syntax error: {error.msg}. Fix that first.") from error
