"""Any language that tree-sitter reads, given a Dialect that knows its grammar and its modules."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace

from indexer.errors import SourceError, UnknownSyntax
from indexer.languages.draft import Draft, Statement
from indexer.languages.meaning import Meaning
from indexer.languages.treesitter.context import context, shown
from indexer.languages.treesitter.draft import TreeDraft
from indexer.languages.treesitter.file import Declaration, Dialect, File, Import, parse, text_of
from indexer.languages.treesitter.meaning import meaning_of
from indexer.languages.treesitter.mentions import mentions
from indexer.languages.treesitter.occurrences import Occurrence, occurrences, without_link
from indexer.languages.treesitter.resolve import Resolver
from indexer.languages.treesitter.statements import describe, form_of, statements_in
from indexer.source import Source, from_utf8, plain, split_lines
from indexer.source.symbols import Mention, Outline, Snippet, Symbol
from indexer.source.target import Target


class TreeLanguage:
    comment_marks = ("//", "/*")

    def __init__(self, dialect: Dialect, read: Callable[[str], Source], fence: str) -> None:
        self.dialect, self.read, self.fence = dialect, read, fence
        self.traits = dialect.traits

    def decode(self, path: str, data: bytes) -> Source:
        return from_utf8(path, data)

    def outline(self, source: Source) -> Outline:
        file = self._file(source)
        symbols = tuple(found.symbol for found in file.declarations if found.is_symbol)
        links = [*file.imports.values(), *self.dialect.exports(file)]
        aliases = frozenset((link.original, link.name) for link in links if link.original != link.name)
        return Outline(symbols, frozenset(self.dialect.dependencies(file)), aliases)

    def import_names(self, path: str, files: Collection[str]) -> Iterable[str]:
        return self.dialect.import_names(path)

    def module_name(self, path: str) -> str:
        return self.dialect.module_name(path)

    def context(self, source: Source, target: Target) -> list[Snippet]:
        file = self._file_for(source, target)
        if found := file.declared(target.name, target.occurrence):
            return context(self._resolver(), found)
        owner = file.named.get(target.owner)
        return list(shown(owner)) if owner else []

    def nearby(self, source: Source, name: str) -> list[Symbol]:
        found = self._resolver().top_level(self._file(source), name)
        return [found.symbol] if isinstance(found, Declaration) else []

    def describe(self, symbol: Symbol, seen_from: Source) -> list[Snippet]:
        file, declaration = self._file(seen_from), self._file(self.read(symbol.path)).named[symbol.name]
        snippets = list(shown(declaration))
        if "." not in symbol.name and not self._resolver().top_level(file, symbol.name):
            wanted = self.dialect.import_of(declaration, file.path)
            comment = "" if wanted.name in file.imports else "  // not imported yet"
            snippets.append(Snippet(file.path, wanted.name, "import", self.dialect.spell(file, wanted) + comment))
        return snippets

    def callers(self, source: Source, callee: Symbol) -> list[int]:
        file, lines = self._file(source), set[int]()
        for node, meaning in self._resolver().uses(file, file.root):
            if isinstance(meaning, Declaration) and (meaning.file.path, meaning.name) == (callee.path, callee.name):
                is_a_use = node.parent and node.parent != meaning.node and "import" not in node.parent.type
                if is_a_use:
                    lines.add(file.line_at(node.start_byte))
        return sorted(lines)

    def mentions(self, source: Source, word: str) -> Iterable[Mention]:
        return mentions(self._resolver(), self._file(source), word)

    def lacks(self, source: Source, symbol: Symbol) -> Collection[str]:
        found = next(d for d in self._file(source).declarations if d.name == symbol.name and d.symbol == symbol)
        has = {"annotations": self.dialect.is_annotated(found), "docstring": found.top != found.start}
        return [what for what, present in has.items() if not present]

    def headings(self, source: Source, lines: range) -> Iterable[range]:
        file = self._file(source)
        start, end = file.line_starts[lines.start - 1], file.line_starts[lines.stop - 1]
        for found in file.declarations:
            if found.is_function and found.body and found.end > start and found.start < end:
                yield range(file.line_at(found.node.start_byte), file.line_at(found.body.start_byte) + 1)
                if found.top != found.start:
                    yield range(file.line_at(found.top), file.line_at(found.start))

    def statements(self, source: Source) -> Sequence[Statement]:
        file, resolver = self._file(source), self._resolver()
        described = (describe(found, resolver) for found in statements_in(file, file.root))
        return [_with_imported_names(found, file) if found.role == "import" else found for found in described]

    def form(self, source: Source, place: Target, text: str) -> Hashable:
        file = parse(source.with_lines(place.first_line, place.lines[-1], plain(text)), self.dialect)
        start, end = (file.line_starts[place.first_line - 1 + count] for count in (0, len(split_lines(plain(text)))))
        comments = [" ".join(text_of(node).split()) for node in file.within(start, end) if node.type == "comment"]
        return *form_of(file, start, end), *comments

    def meaning(self, source: Source) -> Meaning:
        return meaning_of(self._file(source))

    def unread(self, source: Source) -> Sequence[range]:
        return self._file(source).unread

    def get_ready_to_draft(self) -> None:
        """Do nothing, as the parser that reads a file also reads a reply."""

    def draft(self, source: Source, target: Target) -> Draft:
        return TreeDraft(self._file_for(source, target), target, self._resolver())

    def occurrences(self, source: Source, word: str) -> list[Occurrence]:
        return list(occurrences(self._file(source), word))

    def without_link(self, source: Source, word: str, link: Occurrence) -> Source:
        return without_link(self._file(source), word, link)

    def links(self, source: Source) -> list[Import]:
        """List what a file imports or passes on from others when it runs."""
        file = self._file(source)
        return [
            link for link in (*file.imports.values(), *self.dialect.exports(file)) if link.module and not link.is_type
        ]

    def with_imports_of(self, other: Source, source: Source, names: Collection[str]) -> Source:
        """Give a file those imports of another that go by these names."""
        for name, wanted in self._file(other).imports.items():
            if name in names and name not in (file := self._file(source)).imports:
                source = replace(source, text=self.dialect.with_import(file, wanted))
        return source

    def names_in_code(self, source: Source) -> set[str]:
        file = self._file(source)
        names = set(file.hidden)
        for node in file.code():
            if node.type.endswith("identifier") and node.type != "property_identifier":
                names.add(text_of(node))
            elif node.type.startswith("jsx_"):  # it compiles to calls of one of these
                names.update(("React", "h", "jsx", "Fragment", "createElement"))
            elif node.type == "comment":  # JSDoc's types
                names.update(re.findall(r"[\w$]+", " ".join(re.findall(r"\{.*\}", text_of(node)))))
        return names

    def without_import(self, source: Source, name: str) -> Source:
        file = self._file(source)
        if name not in file.imports:
            return source
        return replace(source, text=self.dialect.without_import(file, file.imports[name]))

    def _resolver(self) -> Resolver:
        return Resolver(self.dialect, self.read)

    def _file(self, source: Source) -> File:
        file = parse(source, self.dialect)
        if file.error:
            where = f"{source.path}:{file.line_at(file.error.start_byte)}"
            raise SourceError(f"{where} has a syntax error, or syntax that our parser does not know. Fix that first.")
        return file

    def _file_for(self, source: Source, target: Target) -> File:
        """Parse the file, and refuse if the parser had to pass over any of the target."""
        file = self._file(source)
        for lines in file.unread:
            if lines.start in target.lines:
                raise UnknownSyntax(source.path, lines.start)
        return file


def _with_imported_names(statement: Statement, file: File) -> Statement:
    words = re.findall(r"[\w$]+", statement.text)
    return replace(statement, names=tuple(name for name in file.imports if name in words))
