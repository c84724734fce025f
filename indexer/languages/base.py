"""What every language gives the rest of the program."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Protocol

from indexer.languages.draft import Draft, Statement
from indexer.languages.meaning import Meaning
from indexer.source import Source
from indexer.source.symbols import Mention, Outline, Snippet, Symbol
from indexer.source.target import Target


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The facts about a language that shared code goes by."""

    # Of a source file, a file of tests to follow, and whether the project has a tests/ folder.
    new_test_file: Callable[[PurePosixPath, PurePosixPath | None, bool], PurePosixPath]
    has_docs_in_body: bool = False  # and not above the signature
    has_test_classes: bool = False
    has_folder_packages: bool = False  # the files of a folder load as one, and share their names
    exports_imports: bool = False  # another file can use whatever a file imports


class Language(Hashable, Protocol):
    @property
    def traits(self) -> Traits: ...

    @property
    def fence(self) -> str:
        """The word that marks a Markdown block of this language."""

    @property
    def comment_marks(self) -> tuple[str, ...]: ...

    def decode(self, path: str, data: bytes) -> Source: ...

    def outline(self, source: Source) -> Outline:
        """List the file's symbols and imports. Raises SourceError if it does not parse."""

    def import_names(self, path: str, files: Collection[str]) -> Iterable[str]:
        """List each name by which another of the project's `files` could import this one."""

    def module_name(self, path: str) -> str:
        """Return what an import of this file says, or nothing where imports go by path."""

    def context(self, source: Source, target: Target) -> list[Snippet]:
        """List what the target uses, most needed first."""

    def nearby(self, source: Source, name: str) -> list[Symbol]:
        """List what `name` means in this file, or in a file that it imports."""

    def describe(self, symbol: Symbol, seen_from: Source) -> list[Snippet]:
        """Show the symbol without its body, and how to import it."""

    def callers(self, source: Source, callee: Symbol) -> list[int]:
        """List the lines of this source that use the callee."""

    def mentions(self, source: Source, word: str) -> Iterable[Mention]:
        """List the uses of whatever goes by this word where it comes from, under any alias."""

    def lacks(self, source: Source, symbol: Symbol) -> Collection[str]:
        """List which of "annotations" and "docstring" the function goes without."""

    def headings(self, source: Source, lines: range) -> Iterable[range]:
        """List the lines of each signature and docstring, or at least of those within these lines."""

    def statements(self, source: Source) -> Sequence[Statement]:
        """List the statements at the top level of the file."""

    def form(self, source: Source, place: Target, text: str) -> Hashable:
        """Return a key for `text` as it would stand in that place, which no formatter changes."""

    def meaning(self, source: Source) -> Meaning:
        """Read the whole file, apart from its layout. Raises SourceError."""

    def unread(self, source: Source) -> Sequence[range]:
        """List the lines of each valid statement that our parser does not know, and passes over."""

    def get_ready_to_draft(self) -> None:
        """Load what `draft` needs, best while a model writes."""

    def draft(self, source: Source, target: Target) -> Draft: ...

    def names_in_code(self, source: Source) -> set[str]:
        """List all the names that an import could be needed for, and rather more."""

    def without_import(self, source: Source, name: str) -> Source:
        """Remove the import of this name, if there is one and it can be taken out cleanly."""
