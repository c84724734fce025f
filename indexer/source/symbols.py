"""What a file defines, and the short forms in which a model is shown it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["function", "method", "overload", "class", "type", "attribute", "constant", "import"]
ANYTHING = "*"  # imported by a file that loads code or starts programs by means we cannot follow


class Named:
    """A thing whose name is qualified within its file, as `Cart.total` is."""

    name: str

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        """The qualified name of the class or function that it is in."""
        return self.name.rpartition(".")[0]


@dataclass(frozen=True)
class Symbol(Named):
    path: str
    name: str
    kind: Kind
    first_line: int
    last_line: int
    signature: str

    @property
    def is_function(self) -> bool:
        return self.kind in ("function", "method")

    @property
    def is_listed(self) -> bool:
        """Whether it belongs in an outline for a person or a model."""
        return self.kind not in ("constant", "attribute", "overload")


def outermost(symbols: Iterable[Symbol]) -> Iterator[Symbol]:
    """Yield those symbols that lie in no other. They must come in the order of their file."""
    end = 0
    for symbol in symbols:
        if symbol.first_line > end:
            end = symbol.last_line
            yield symbol


@dataclass(frozen=True)
class Outline:
    symbols: tuple[Symbol, ...]
    imports: frozenset[str]  # in the terms of Language.import_names, or ANYTHING
    aliases: frozenset[tuple[str, str]]  # a name, and another under which this file passes it on


@dataclass(frozen=True)
class Snippet:
    """One piece of context. A member is shown under the header of its class, which is its `owner`."""

    path: str
    name: str
    kind: Kind
    text: str
    owner: "Snippet | None" = None
    line: int = 0  # of a field or a whole definition, which are shown in their file's order
    is_whole: bool = False  # the full source, not a signature

    def holds(self, path: str, line: int) -> bool:
        """Tell whether it shows this line of a file."""
        return self.is_whole and self.path == path and self.line <= line <= self.line + self.text.count("\n")


@dataclass(frozen=True)
class Shown:
    """What a model was shown beside its targets."""

    names: Sequence[str] = ()
    text: str = ""
    targets: Sequence[str] = ()  # the names of all that it was asked for at once


@dataclass(frozen=True)
class Mention:
    """A place where a word is written in code."""

    line: int
    origin: str  # its full dotted name, by the file's imports; empty on an object whose source is not known
    is_own: bool = False  # it comes from a module of the project
