"""What every language gives the rest of the program."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from indexer.source import Source, split_lines

Kind = Literal["function", "method", "overload", "class", "type", "attribute", "constant", "import"]


class SourceError(Exception):
    """A target or its file cannot be used. The message gives the cause and the fix."""


class UnusableCode(Exception):
    """A model's code cannot become an edit. The message is written for the model."""


class InvalidSyntax(UnusableCode):
    pass


@dataclass(frozen=True)
class Symbol:
    path: str
    name: str  # qualified within the file: Cart.total
    kind: Kind
    first_line: int
    last_line: int
    signature: str

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_function(self) -> bool:
        return self.kind in ("function", "method")


@dataclass(frozen=True)
class Outline:
    symbols: tuple[Symbol, ...]
    imports: frozenset[str]  # in the terms of Language.import_names, or ANYTHING
    aliases: frozenset[tuple[str, str]]  # a name, and another under which this file passes it on


ANYTHING = "*"  # imported by a file that loads code or starts programs by means we cannot follow


@dataclass(frozen=True)
class Function:
    """A function as it stood when it was read, in a form that can be found again after lines have moved."""

    path: str
    name: str
    occurrence: int  # among the file's symbols of this name: a getter and its setter share one
    first_line: int
    text: str

    @classmethod
    def whole(cls, source: Source) -> "Function":
        """A whole file takes the same path as a function, under the empty name."""
        return cls(source.path, "", 0, 1, source.text)

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + len(split_lines(self.text)))

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Snippet:
    """One piece of context. A member is shown under the header of its class, which is its `owner`."""

    path: str
    name: str
    kind: Kind
    text: str
    owner: "Snippet | None" = None
    line: int = 0  # of a field: their order is part of a record's meaning
    is_whole: bool = False  # the full source, not a signature


@dataclass(frozen=True)
class Proposal:
    """The code blocks of a reply, with what is needed to read them."""

    blocks: Sequence[str]
    instruction: str
    shown: Sequence[str]  # names in the prompt's context: repeating one does not make it a new helper


@dataclass(frozen=True)
class Addition:
    """Whole lines that an edit brought outside its function, for the sake of `names`."""

    names: Sequence[str]
    old: str
    new: str


@dataclass(frozen=True)
class Splice:
    before: Source
    after: Source
    old: Function
    new: Function
    imports: tuple[Addition, ...]
    helpers: tuple[Addition, ...]
    notes: tuple[str, ...]


class Language(Protocol):
    @property
    def fence(self) -> str:
        """The word that marks a Markdown block of this language."""

    def decode(self, path: str, data: bytes) -> Source: ...

    def outline(self, source: Source) -> Outline:
        """Raises SourceError if the source does not parse."""

    def import_names(self, path: str, files: Collection[str]) -> Iterable[str]:
        """Each name by which another of the project's `files` could import this one."""

    def context(self, source: Source, function: Function) -> list[Snippet]:
        """What the function uses, most needed first."""

    def nearby(self, source: Source, name: str) -> list[Symbol]:
        """What `name` means in this file, or in a file that it imports."""

    def describe(self, symbol: Symbol, seen_from: Source) -> list[Snippet]:
        """The symbol without its body, and how to import it."""

    def callers(self, source: Source, callee: Symbol) -> list[int]:
        """The lines of this source that use the callee."""

    def lacks(self, source: Source, symbol: Symbol) -> Collection[str]:
        """Which of "annotations" and "docstring" the function goes without."""

    def splice(self, source: Source, function: Function, proposal: Proposal) -> Splice:
        """Raises UnusableCode."""
