"""A file while a reply is written into it. The policy in splice/ sees every language through these types."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.source.target import Target

Role = Literal[
    "function",
    "class",
    "assignment",
    "import",  # in a reply, of one name
    "block",  # an `if` or a `try` that binds names, and so lands whole
    "action",  # it binds nothing
    "preamble",  # what must open a file or a class: a docstring, a directive, a package clause
    "main",  # what runs only in a script, and must come last
    "broken",
]


@dataclass(frozen=True, eq=False, kw_only=True)
class Statement:
    """One statement of a reply or of a file."""

    role: Role
    text: str
    headline: str  # what a note calls it
    form: str = ""  # equal for two that differ only in layout and comments
    names: tuple[str, ...] = ()  # that it binds
    owner: str = ""  # the last name of the class or function that it is written in, or of its receiver
    is_member: bool = False  # it is reached as an attribute
    is_stub: bool = False  # it has `...` or nothing in place of its body or value
    is_for_effect: bool = False  # an import that is wanted though nothing names it
    is_empty: bool = False  # a function that does nothing
    modifiers: frozenset[str] = frozenset()  # these tell namesakes apart: setter, static, overload, a.b in `import a.b`
    members: tuple["Statement", ...] = ()
    uses: frozenset[str] = frozenset()  # free names
    uses_on_load: frozenset[str] = frozenset()  # those of them that are evaluated where it stands
    attributes: frozenset[str] = frozenset()
    alters: frozenset[str] = frozenset()  # names whose values it may change in place
    lines: range = range(0)  # in a file, with the comments above it
    error: str = ""  # why a broken one does not parse


def broken(text: str, error: str = "", names: Iterable[str] = ()) -> list[Statement]:
    """Describe text that cannot be written, once for each name that it seems to define."""
    statement = Statement(role="broken", text=text, headline=headline_of(text), error=error)
    return [replace(statement, names=(name,)) for name in dict.fromkeys(names)] or [statement]


def headline_of(text: str) -> str:
    """Return the first line below any decorators."""
    lines = (line.strip() for line in text.strip().splitlines())
    return next((line for line in lines if not line.startswith("@")), text.strip())


def names_a_file(comment: str) -> bool:
    """Tell whether a comment is only the file name with which a model labels its code."""
    return bool(re.fullmatch(r"(#|//)\s*(\w+:\s*)?\S+\.\w{2,3}\s*", comment))


def reached(names: Iterable[str], statements: Sequence[Statement]) -> set[str]:
    """Return these names, and all that calling them may come to use."""
    found = set(names)
    while more := {name for s in statements if found.intersection(s.names) for name in s.uses} - found:
        found |= more
    return found


@dataclass(frozen=True)
class Decorator:
    name: str
    text: str
    member: str = ""  # that it stands on, if the target is a class


@dataclass(frozen=True)
class DefinitionTraits:
    """What a rewrite is apt to lose."""

    decorators: Sequence[Decorator]
    modifiers: frozenset[str]
    comments: Sequence[str]
    docstring_lines: int
    documented_members: frozenset[str] = frozenset()
    member_modifiers: frozenset[tuple[str, str]] = frozenset()  # each with its member; a plain one has ""
    qualifiers: frozenset[str] = frozenset()  # such as `async`: often changed on purpose, so only worth a note


@dataclass(frozen=True)
class Addition:
    """Whole lines that an edit changed outside its target, for the sake of `names`."""

    names: Sequence[str]
    old: str
    new: str


class Draft(Protocol):
    """A file that a reply is being written into. Any method may raise UnusableCode."""

    source: Source

    @property
    def target(self) -> Target:
        """The target as it stands in `source` now."""

    @property
    def traits(self) -> DefinitionTraits:
        """The traits of the target as it stands now."""

    @property
    def local_names(self) -> frozenset[str]:
        """The variables of the functions that the target is nested in."""

    @property
    def current(self) -> Statement:
        """The target as it stands now, as a statement."""

    def read(self, block: str) -> list[Statement]:
        """Split one block of a reply into statements. A class or function around the target yields its contents."""

    def existing(self, statement: Statement) -> Sequence[Statement]:
        """List the definitions that its names have already, seen from the target and followed through imports."""

    def has_import(self, statement: Statement) -> bool:
        """Tell whether the file has this import. Refuse one that would give a name of the file another meaning."""

    def is_taken(self, name: str, as_member: bool) -> bool:
        """Tell whether other code in the file means something else by it, such as a built-in."""

    def neighbours(self, beside_target: bool) -> Sequence[Statement]:
        """List the statements of the target's own block, or else those at the top of the file."""

    def laid_out(self, statement: Statement, beside_target: bool) -> str:
        """Write a statement that `read` gave as whole lines for that block, with the comments above it."""

    def blank_lines(self, beside_target: bool) -> int:
        """Return how many blank lines part two definitions there."""

    def replace(self, statement: Statement, permits: Permits) -> list[str]:
        """Put it in the target's place, with any docstring that it lost without permission. Returns notes."""

    def add_import(self, statement: Statement) -> Addition: ...

    def finish(self) -> list[Addition]:
        """Apply the language's own rules to the result."""
