"""Python, read with the standard library's parser."""

import ast
import importlib
import io
import tokenize
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from indexer.errors import SourceError
from indexer.languages.base import Traits
from indexer.languages.draft import Draft, Statement
from indexer.languages.meaning import Meaning
from indexer.languages.python import outline, syntax
from indexer.languages.python.context import ContextPicker, uses
from indexer.languages.python.modules import Modules
from indexer.languages.python.references import ReferenceFinder
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.source import Source
from indexer.source.symbols import Mention, Outline, Snippet, Symbol
from indexer.source.target import Target

if TYPE_CHECKING:
    from indexer.languages.python.refactor.files import Files


def _new_test_file(source: PurePosixPath, like: PurePosixPath | None, has_tests_folder: bool) -> PurePosixPath:
    stem = source.parent.name if source.stem == "__init__" else source.stem.strip("_")
    name = f"{stem}_test.py" if like and like.stem.endswith("_test") else f"test_{stem}.py"
    if like:
        return like.parent / name
    # A bare `pytest` or `unittest` finds a module at the top only for a test beside it.
    return PurePosixPath("tests" if source.parent.name or has_tests_folder else "", name)


class Python:
    fence = "python"
    comment_marks = ("#",)
    traits = Traits(
        new_test_file=_new_test_file,
        has_docs_in_body=True,
        has_test_classes=True,
        exports_imports=True,
    )

    def __init__(self, root: Path, interpreter: str, read: Callable[[str], Source]) -> None:
        self.root, self.interpreter, self.read = root, interpreter, read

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

    def module_name(self, path: str) -> str:
        return Modules(self.root, self._load).dotted_name(path)

    def context(self, source: Source, target: Target) -> list[Snippet]:
        resolver, module = self._resolver(source)
        if not target.is_new:
            node, scope = list(module.named(target.name))[target.occurrence]
            return ContextPicker(resolver, scope.child(node)).of_target()
        nowhere = ContextPicker(resolver, Scope(source, ast.Pass()))
        owners = [Binding(target.owner, scope, node) for node, scope in module.named(target.owner)]
        return nowhere.of_definition(owners[-1]) if owners else []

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
        _, owner = list(home.named(symbol.name))[-1]
        nowhere = ContextPicker(resolver, Scope(seen_from, ast.Pass()))
        snippets = nowhere.of_definition(owner.bindings[symbol.short_name][-1])
        if symbol.name == symbol.short_name and symbol.name not in module.bindings:
            line = f"from {resolver.modules.dotted_name(symbol.path)} import {symbol.name}  # not imported yet"
            snippets.append(Snippet(seen_from.path, symbol.name, "import", line))
        return snippets

    def callers(self, source: Source, callee: Symbol) -> list[int]:
        lines = set[int]()
        for node, _, meanings in uses(*self._resolver(source)):
            places = [(m.scope.source.path, m.scope.qualify(m.name)) for m in meanings if isinstance(m, Binding)]
            if (callee.path, callee.name) in places and hasattr(node, "lineno"):
                lines.add(node.lineno)
        return sorted(lines)

    def mentions(self, source: Source, word: str) -> Iterable[Mention]:
        from indexer.languages.python.mentions import mentions

        return mentions(*self._resolver(source), word)

    def finder(self, source: Source, target: Target, unwritten: Iterable[Source] = ()) -> ReferenceFinder:
        """Start a search for a definition's name. The `unwritten` files stand in for those on the disk."""
        modules = self._modules_with(unwritten)
        homes = [scope for _, scope in modules.add(self._module(source)).named(target.name)]
        return ReferenceFinder(Resolver(modules), target, homes[min(target.occurrence, len(homes) - 1)])

    def files(self, read: Callable[[str], Source], unwritten: Iterable[Source]) -> "Files":
        from indexer.languages.python.refactor.files import Files

        return Files(self._modules_with(unwritten), read, self._module)

    def _modules_with(self, unwritten: Iterable[Source]) -> Modules:
        modules = Modules(self.root, self._load)
        for source in unwritten:
            if source.path.endswith(".py"):
                modules.add(self._module(source))
        return modules

    def lacks(self, source: Source, symbol: Symbol) -> Collection[str]:
        scope = self._module(source).at(symbol.first_line)
        node = scope.node
        assert isinstance(node, syntax.FunctionNode)
        typed = all(arg.annotation or arg is scope.receiver for arg in syntax.parameters(node))
        has = {"annotations": typed and (node.returns or node.name == "__init__"), "docstring": syntax.docstring(node)}
        return [what for what, present in has.items() if not present]

    def headings(self, source: Source, lines: range) -> Iterable[range]:
        return outline.headings(source, self._tree(source), lines)

    def statements(self, source: Source) -> Sequence[Statement]:
        from indexer.languages.python.statements import describe_in_file

        module = self._module(source)
        return [describe_in_file(node, module) for node in module.body]

    def form(self, source: Source, place: Target, text: str) -> Hashable:
        tree = syntax.parse_alone(text, self.interpreter)
        return syntax.form_of(tree), *(comment.lstrip("# ") for comment in syntax.comments(text))

    def meaning(self, source: Source) -> Meaning:
        from indexer.languages.python.meaning import code_of

        return Meaning(code_of(self._tree(source)), syntax.comments(source.text))

    def unread(self, source: Source) -> Sequence[range]:
        return ()  # the project's interpreter reads what ours cannot

    def get_ready_to_draft(self) -> None:
        importlib.import_module("indexer.languages.python.draft")

    def draft(self, source: Source, target: Target) -> Draft:
        from indexer.languages.python.draft import PythonDraft  # it loads libcst, which only an edit should pay for

        return PythonDraft(*self._resolver(source), target, self.interpreter)

    def names_in_code(self, source: Source) -> set[str]:
        from indexer.languages.python.imports import names_in_code

        return names_in_code(self._tree(source), source.text)

    def without_import(self, source: Source, name: str) -> Source:
        from indexer.languages.python.imports import without_import

        return without_import(self._module(source), name)

    def _resolver(self, source: Source) -> tuple[Resolver, Scope]:
        modules = Modules(self.root, self._load)
        return Resolver(modules), modules.add(self._module(source))

    def _load(self, path: str) -> Scope:
        return self._module(self.read(path))

    def _module(self, source: Source) -> Scope:
        return Scope(source, self._tree(source))

    def _tree(self, source: Source) -> ast.Module:
        try:
            return syntax.parse(source.text, self.interpreter)
        except SyntaxError as error:
            where = f"{source.path}:{error.lineno or 1}"
            raise SourceError(f"{where} has a syntax error: {error.msg}. Fix that first.") from error
