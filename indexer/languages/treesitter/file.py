"""A file as tree-sitter reads it, and what a language must say about its own grammar."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Protocol

from tree_sitter import Language, Node, Parser

from indexer.languages.base import Traits
from indexer.languages.treesitter.parsing import ParseResult, first_error, read
from indexer.source import Source
from indexer.source.symbols import Kind, Named, Symbol

WHOLE_MODULE = "*"
_FOR_THE_FILE = re.compile(
    r"\W*(@(ts-(no)?check|flow|jsx\w*|\w+-environment)\b|eslint-(env|disable(?!-)))|///\s*<reference"
)
MEMBER_LISTS = ("class_body", "object", "interface_body", "object_type", "field_declaration_list", "interface_type")


@dataclass(eq=False)
class Declaration(Named):
    """A definition, from the start of `outer`, which may be an `export` or a decorator, to the end of `node`."""

    file: "File"
    name: str  # qualified within the file; empty for a local variable
    kind: Kind
    outer: Node
    node: Node
    body: Node | None = None
    hints: Sequence[Node | None] = ()  # where its members may come from: its type, value, result or bases

    @property
    def is_function(self) -> bool:
        return self.kind in ("function", "method")

    @property
    def is_symbol(self) -> bool:
        """Whether it has a place of its own, unlike a field that only a constructor sets."""
        return self.kind != "attribute" or bool(self.node.parent and self.node.parent.type in MEMBER_LISTS)

    @property
    def is_test(self) -> bool:
        """Whether it is a call such as `it("adds", ...)`, or a group of those. It goes by its title, in quotes."""
        return self.short_name.startswith('"')

    @property
    def start(self) -> int:
        return self.outer.start_byte

    @property
    def end(self) -> int:
        return self.node.end_byte

    @cached_property
    def top(self) -> int:
        """Where its doc comment starts: the comments that stand right above it, on lines of their own."""
        file, top, above = self.file, self.start, self.outer.prev_named_sibling
        while above and above.type == "comment" and not file.margin(above.start_byte).strip():
            gap = file.data[above.end_byte : top]
            if gap.strip() or gap.count(b"\n") > 1 or _is_for_the_file(above):
                break
            top, above = above.start_byte, above.prev_named_sibling
        return top

    @property
    def signature(self) -> str:
        """Its text up to the body, on one line, without comments."""
        head = self.file.bare(self.outer, self.body.start_byte if self.body else self.end)
        return re.sub(r"(?<=[(<\[]) |,? (?=[)\]])", "", " ".join(head.split())).rstrip(" ;,")

    @property
    def symbol(self) -> Symbol:
        lines = self.file.line_at(self.top), self.file.line_at(self.end - 1)
        return Symbol(self.file.path, self.name, self.kind, *lines, self.signature[:300])


@dataclass(frozen=True)
class Import:
    """An import, by which `name` stands for `original` of `module`. In an export, "" is the file itself."""

    name: str
    module: str
    original: str
    is_type: bool = False
    attributes: str = ""  # what follows its module: `with { type: "json" }`, or `.default`
    is_aliased: bool = False  # its name is spelt out, though the module may go by it anyway


@dataclass(frozen=True)
class Nodes:
    """The parts that a grammar's kinds of node play."""

    names: Collection[str]
    members: Mapping[str, tuple[str, str]]  # the fields for `owner.name`
    follows: Mapping[str, str]  # the field that tells an expression's type
    wrappers: Collection[str]  # any of their children may tell it
    scopes: Collection[str]
    verbatim: Collection[str]  # strings whose line breaks and indentation are part of their value
    loads_in_order: bool  # top-level statements run from top to bottom
    allows_unused_imports: bool
    blank_name: str = ""  # under which a module is imported only for its effects
    set_up_function: str = ""  # that runs by itself, and may come several times


class Dialect(Hashable, Protocol):
    @property
    def traits(self) -> Traits: ...

    @property
    def nodes(self) -> Nodes: ...

    @property
    def frames(self) -> Sequence[tuple[str, str]]:
        """What to put before and after a piece of a reply so that it parses: first nothing, then a class."""

    def grammar(self, path: str) -> object: ...

    def masked(self, data: bytes) -> Iterable[bytes]:
        """Put in stand-ins of the same length for valid syntax that the grammar does not know; the fewest first."""

    def is_valid(self, path: str, data: bytes) -> bool:
        """Ask the language's own compiler about a text that does not parse even so. False if there is none to ask."""

    def declarations(self, file: "File") -> Iterable[Declaration]:
        """List the declarations in the order of the text, each before those inside it."""

    def bindings(self, node: Node) -> Iterable[tuple[Node, Sequence[Node | None]]]:
        """List the local names that this one node declares, each with its hints."""

    def imports(self, file: "File") -> Iterable[Import]: ...

    def exports(self, file: "File") -> Iterable[Import]:
        """List what the file passes on from elsewhere, or under another name."""

    def module(self, importer: str, module: str) -> Sequence[str]:
        """List the project's files that make up an imported module."""

    def neighbours(self, path: str) -> Sequence[str]:
        """List the files whose names are in scope without an import."""

    def dependencies(self, file: "File") -> Iterable[str]:
        """List what the file imports, in the terms of Outline.imports."""

    def import_names(self, path: str) -> Iterable[str]: ...

    def module_name(self, path: str) -> str:
        """Return what an import of this file says, or nothing where imports go by path."""

    def import_of(self, declaration: Declaration, importer: str) -> Import: ...

    def spell(self, file: "File", wanted: Import) -> str:
        """Spell a statement that imports it, in this file's manner."""

    def with_import(self, file: "File", wanted: Import) -> str: ...

    def without_import(self, file: "File", unwanted: Import) -> str:
        """Remove the import, if it can be taken out cleanly."""

    def is_annotated(self, declaration: Declaration) -> bool: ...

    def opening(self, path: str) -> str:
        """Return what a new file must start with."""


class File:
    def __init__(self, source: Source, dialect: Dialect, may_skip: bool = False) -> None:
        # With `may_skip`, valid statements that the grammar does not know are passed over. They are `unread`.
        self.source, self.dialect, self._may_skip = source, dialect, may_skip

    @property
    def path(self) -> str:
        return self.source.path

    @cached_property
    def data(self) -> bytes:
        return self.source.text.encode()

    @property
    def root(self) -> Node:
        return self._result.root

    @property
    def unread(self) -> Sequence[range]:
        return self._result.unread

    @cached_property
    def hidden(self) -> list[str]:
        """The words and the lines that the parser was not shown."""
        shown = self._result.shown
        if shown == self.data:
            return []
        words = re.finditer(rb"[\w$\x80-\xff]+", self.data)
        masked = [word[0].decode() for word in words if shown[word.start() : word.end()] != word[0]]
        return masked + [self.source.between(lines[0], lines[-1]) for lines in self.unread]

    @cached_property
    def error(self) -> Node | None:
        return first_error(self.root)

    @cached_property
    def _result(self) -> ParseResult:
        parser = Parser(Language(self.dialect.grammar(self.path)))
        return read(parser, self.data, self.dialect.masked, self._is_valid)

    def _is_valid(self) -> bool:
        return self._may_skip and self.dialect.is_valid(self.path, self.data)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return list(self.dialect.declarations(self))

    @cached_property
    def named(self) -> dict[str, Declaration]:
        """The declarations by name. An implementation comes after its overloads, and so takes their place."""
        return {declaration.name: declaration for declaration in self.declarations}

    @cached_property
    def imports(self) -> dict[str, Import]:
        return {found.name: found for found in self.dialect.imports(self)}

    def declared(self, name: str, occurrence: int) -> Declaration | None:
        same = [declaration for declaration in self.declarations if declaration.name == name and declaration.is_symbol]
        return same[occurrence] if occurrence < len(same) else None

    def owner(self, declaration: Declaration) -> Declaration | None:
        """Find the declaration that this one is written inside of."""
        around = (d for d in reversed(self.declarations) if d.start <= declaration.start < d.end)
        return next((d for d in around if declaration.name.startswith(f"{d.name}.")), None)

    def members(self, owner: Declaration) -> list[Declaration]:
        """List what is declared directly under its name, inside it or apart from it."""
        return [declaration for declaration in self.declarations if declaration.owner == owner.name]

    def code(self) -> Iterator[Node]:
        """Yield each node outside the imports."""
        return walk(self.root, lambda node: not node.type.startswith("import_"))

    def text(self, start: int, end: int | None = None) -> str:
        return self.data[start:end].decode()

    def bare(self, first: Node, end: int) -> str:
        """Return the text from this node up to `end`, without comments."""
        start, parts = first.start_byte, []
        for node in self.within(start, end):
            if node.type == "comment":
                parts.append(self.text(start, node.start_byte).rstrip())
                start = node.end_byte
        return "".join([*parts, self.text(start, end)])

    def within(self, start: int, end: int) -> Iterator[Node]:
        """Yield the nodes that overlap this stretch."""
        top = self.root.descendant_for_byte_range(start, end) or self.root
        return walk(top, lambda node: node.start_byte < end and node.end_byte > start)

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.line_starts, offset), len(self.source.lines))

    def margin(self, offset: int) -> str:
        """Return what stands before this place on its line."""
        return self.text(self.line_starts[self.line_at(offset) - 1], offset)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line.encode()) for line in self.source.lines)]


def parse(source: Source, dialect: Dialect) -> File:
    return _parse(source.path, source.text, source.encoding, dialect)


@lru_cache(maxsize=32)
def _parse(path: str, text: str, encoding: str, dialect: Dialect) -> File:
    return File(Source(path, text, encoding), dialect, may_skip=True)


def walk(top: Node, admit: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """Yield nodes in the order of the text. One that is not admitted is passed over with all that is in it."""
    pending = [top]
    while pending:
        if admit(node := pending.pop()):
            yield node
            pending += reversed(node.children)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node | None, *names: str) -> Node | None:
    """Return the first of these fields that the node has."""
    return next(filter(None, map(node.child_by_field_name, names)), None) if node else None


def _is_for_the_file(comment: Node) -> bool:
    # A rule that is switched off between a doc comment and its function is that function's.
    above = comment.prev_named_sibling
    is_under_docs = above and text_of(above).startswith("/**") and above.end_point.row + 1 == comment.start_point.row
    if is_under_docs and re.match(r"/\* *eslint-disable \w", text_of(comment)):
        return False
    return bool(_FOR_THE_FILE.match(text_of(comment)))
