"""Who uses a definition, by its language server. Each place that has the name is accounted for."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from caveman_refactor.tasks.leftovers import Leftover, Why, lines_matching
from caveman_refactor.tasks.servers.client import Position, Server
from indexer.codebase import family_of
from indexer.errors import Refused, SourceError
from indexer.index.text_search import search_text
from indexer.languages.treesitter.occurrences import Occurrence
from indexer.source.target import Target

_MOST_LOOKED_UP = 500


class Uses:
    def __init__(self, server: Server, target: Target) -> None:
        self.server, self.target, self.name = server, target, target.short_name
        self.occurrences = occurrences_of(server, self.name, target.path)
        own = [at for at in self.occurrences if at.path == target.path and at.line in target.lines]
        if not own:
            raise Refused(f"{target.name} has no name of its own in the code.")
        self.position = next((at for at in own if self.occurrences[at].role == "declaration"), own[0])

    @cached_property
    def references(self) -> list[Position]:
        """The places that mean it, with those in a file that the server passed over, as for another platform."""
        return sorted({*self._found, *(at for at, meant in self._meanings.items() if self.position in meant)})

    @property
    def missed(self) -> list[Position]:
        """The references that the server passed over. In JavaScript, a bare name among them is a local of its own."""
        missed = [at for at in self.references if at not in self._found]
        if family_of(self.target.path) == ".go":
            return missed
        return [at for at in missed if self.server.source(at.path).lines[at.line - 1][: at.column].endswith(".")]

    @property
    def unknown(self) -> list[Position]:
        """The places with its name whose meaning the server cannot tell."""
        return [at for at, meant in self._meanings.items() if not meant]

    @property
    def twins(self) -> list[Position]:
        """Other declarations of it in a package that is one folder. Build constraints keep them apart."""
        codebase, folder = self.server.session.codebase, PurePosixPath(self.target.path).parent
        if not codebase.traits(self.target.path).has_folder_packages:
            return []
        namesakes = self.server.session.command.index.named(self.target.name)
        others = [s for s in namesakes if s.name == self.target.name and s.path != self.target.path]
        beside = [s for s in others if PurePosixPath(s.path).parent == folder and not s.path.endswith("_test.go")]
        return [Position(symbol.path, symbol.first_line, 0) for symbol in beside]

    def claims_from_outside(self) -> list[str]:
        """Name the interfaces and base classes of libraries by way of which a method may be called."""
        found = [at for at in self._found if not self.server.is_own(at.path)]
        if self.target.owner and self.target.kind == "function":
            with suppress(Refused):  # it implements nothing
                found += [at for at in self.server.implementations(self.position) if not self.server.is_own(at.path)]
        return list(dict.fromkeys("/".join(at.path.split("/")[-2:]) for at in found))

    def leftover_at(self, at: Position, why: Why) -> Leftover:
        return Leftover.at(at.path, at.line, why, self.server.source(at.path).lines[at.line - 1], at.column)

    def leftovers(self, new_texts: Mapping[str, str]) -> Iterator[Leftover]:
        """Yield each place that may mean it, and then all lines that still hold its name."""
        pattern = re.compile(rf"(?<![\w$]){re.escape(self.name)}(?![\w$])")
        search = search_text(self.server.session.codebase.root, self.name, pattern)
        yield from lines_matching({**search.texts, **new_texts}, pattern)

    @cached_property
    def _found(self) -> list[Position]:
        return self.server.references(self.position)

    @cached_property
    def _meanings(self) -> dict[Position, list[Position]]:
        others = [at for at, one in self.occurrences.items() if at not in self._found and one.role != "declaration"]
        meanings: dict[Position, list[Position]] = {at: [] for at in others}
        for at in others[:_MOST_LOOKED_UP]:
            with suppress(Refused):
                meanings[at] = self.server.definitions(at)
        return meanings


def occurrences_of(server: Server, word: str, beside: str) -> dict[Position, Occurrence]:
    """Find a word in the code of one language. That opens its files, so the server takes them all in."""
    paths = server.session.command.index.mentioning(word.strip("#$")) | {beside, *server.session.destination.unwritten}
    paths |= {before.path for before, _ in server.changed}
    found = {}
    for path in sorted(path for path in paths if family_of(path) == family_of(beside)):
        with suppress(SourceError):
            for one in server.language(path).occurrences(server.source(path), word):
                found[Position(path, one.line, one.column)] = one
    return found
