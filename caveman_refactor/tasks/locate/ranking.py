"""Rank a project's definitions as suspects: by what failing tests ran, by tracebacks, and by words."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from caveman_refactor.project.command import Command
from caveman_refactor.result import Suspect
from caveman_refactor.tasks.locate.clues import Clues, names_in
from caveman_refactor.tasks.locate.problem import Problem
from indexer.errors import SourceError
from indexer.index.similarity import Address, Similarity, is_vendored, main_definitions, words_of
from indexer.index.testing import is_test, subject_of, test_with_id
from indexer.source import Source
from indexer.source.symbols import Symbol
from verifiers.report import Place
from verifiers.testing.failures import FailingTest
from verifiers.toolchains.base import file_of

NO_MATCH = "Nothing in this project's code matches that text. Name a function, or add a traceback or a failing test."
# What each sign adds to a score, where the best match of words adds 1.
_INNERMOST_FRAME, _NAMESAKE, _LENGTH, _COVERAGE, _NAME = 1.6, 0.7, 0.5, 0.3, 0.25
_LONG_LINES = 128  # a longer function has more room for a fault, up to this length
_SHARE_FOR_DATA = 0.7  # of its user's coverage, for a constant or a class
_MOST_RANKED, _MOST_NAMESAKES, _MOST_WORDS_GIVEN = 40, 3, 3
_STEM_LETTERS = 5


@dataclass(frozen=True)
class Ranked:
    symbol: Symbol
    why: str

    @property
    def suspect(self) -> Suspect:
        return Suspect(f"{self.symbol.path}::{self.symbol.name}", self.why)


@dataclass(frozen=True)
class _Sign:
    weight: float
    why: str


class Locator:
    def __init__(self, command: Command, read: Callable[[str], Source], problem: Problem) -> None:
        """Rank in the files as `read` gives them."""
        self._command, self._read, self._problem = command, read, problem
        self._definitions_in = cache(self._read_definitions)
        self._symbol_at = cache(self._find_symbol_at)
        self._clues = Clues(command)

    def rank(self, failing: Sequence[FailingTest] = (), passing: Sequence[Collection[Place]] = ()) -> list[Ranked]:
        """List the suspects, best first. If failing tests ran any of the project's code, only that is suspected."""
        with self._command.stopwatch.stage("ranking"):
            return self._ranked(failing, passing)

    def _ranked(self, failing: Sequence[FailingTest], passing: Sequence[Collection[Place]]) -> list[Ranked]:
        text = "\n".join([self._problem.report, *(self.text_of(test) for test in failing)])
        scores = Similarity(self._command.index, with_vendored=is_vendored(f"{self._problem.within}/")).scores(text)
        coverage = self._by_coverage(failing, passing)
        of_tests = [place for test in failing for place in self._clues.frames_of(test.failure)]
        frames = self._by_frames([*self._problem.frames, *of_tests])
        names = self._by_names(text) if not coverage else {}
        coverage |= self._data_used(coverage, text) if coverage else {}
        candidates = [address for address in {*frames, *(coverage or {*scores, *names})} if self._may_change(address)]
        best = max((scores.get(address, 0) for address in candidates), default=0) or 1

        subjects = {subject_of(file_of(test.id)) for test in failing}
        in_namesakes = (address for address in candidates if subjects and subject_of(address[0]) in subjects)
        namesakes = dict.fromkeys(in_namesakes, _Sign(_NAMESAKE, "in the module under test"))

        def signs(address: Address) -> list[_Sign]:
            return [found[address] for found in (frames, names, coverage, namesakes) if address in found]

        def score(address: Address) -> float:
            length = math.log(min(self._lengths.get(address, 1), _LONG_LINES), _LONG_LINES)
            return scores.get(address, 0) / best + _LENGTH * length + sum(sign.weight for sign in signs(address))

        ranked, words = [], words_of(text)
        for address in sorted(candidates, key=lambda address: (-score(address), address))[:_MOST_RANKED]:
            if symbol := self._symbol(address):
                shared = self._shared_words(symbol, words)
                reasons = [sign.why for sign in signs(address)]
                is_chance = len(shared) < 2 and set(words_of(symbol.name)).isdisjoint(words)
                if reasons or not is_chance or len(set(words)) <= _MOST_WORDS_GIVEN:
                    reasons += [f"has the words {', '.join(shared[:_MOST_WORDS_GIVEN])}"] if shared else []
                    ranked.append(Ranked(symbol, "; ".join(reasons) or "has like words"))
        return ranked

    def ran(self, test: FailingTest) -> list[Symbol]:
        """List the definitions that a test ran, its own helpers and fixtures among them."""
        return list(dict.fromkeys(filter(None, map(self._symbol_at, test.ran))))

    def text_of(self, test: FailingTest) -> str:
        """Return what a failing test says: its name, its source and its error."""
        source = test_with_id(self._command.codebase, test.id, self._read)
        return "\n".join([test.id, source.text if source else test.failure.output, test.failure.message])

    def _by_coverage(
        self, failing: Sequence[FailingTest], passing: Sequence[Collection[Place]]
    ) -> dict[Address, _Sign]:
        """Weigh by the Ochiai coefficient, which is highest for what all failing tests run and no passing one does."""
        by_failing = Counter(address for test in failing for address in self._addresses(test.ran))
        by_passing = Counter(address for places in passing for address in self._addresses(places))
        signs = {}
        for address, count in by_failing.items():
            ochiai = count / math.sqrt(len(failing) * (count + by_passing[address]))
            who = "the failing test" if len(failing) == 1 else f"{count} of {len(failing)} failing tests"
            is_theirs_alone = passing and not by_passing[address]
            signs[address] = _Sign(_COVERAGE * ochiai, f"run {'only ' if is_theirs_alone else ''}by {who}")
        return signs

    def _data_used(self, coverage: Mapping[Address, _Sign], test_text: str) -> dict[Address, _Sign]:
        """Find the constants, tables and classes that the code which ran names, as no test is seen to run those."""
        users = [(address, self._text(address), sign.weight) for address, sign in coverage.items()]
        users.append((("", "the test"), test_text, _COVERAGE))
        namesakes, signs = self._data_by_name, {}
        for (path, user), text, weight in sorted(users, key=lambda user: user[2]):
            for name in namesakes.keys() & re.findall(r"[\w$]+", text):
                near = [symbol for symbol in namesakes[name] if symbol.path == path]
                for symbol in near or (() if namesakes[name][1:] else namesakes[name]):
                    signs[symbol.path, symbol.name] = _Sign(_SHARE_FOR_DATA * weight, f"used by {user}")
        return {address: sign for address, sign in signs.items() if address not in coverage}

    def _by_frames(self, frames: Sequence[Place]) -> dict[Address, _Sign]:
        signs = dict[Address, _Sign]()
        for symbol in filter(None, map(self._symbol_at, frames)):
            if not is_test(symbol.path):
                why = "in the traceback" if signs else "innermost in the traceback"
                signs.setdefault((symbol.path, symbol.name), _Sign(_INNERMOST_FRAME / (1 + len(signs)), why))
        return signs

    def _by_names(self, text: str) -> dict[Address, _Sign]:
        signs = {}
        for name in names_in(text)[:_MOST_RANKED]:
            index = self._command.index
            symbols = [s for s in index.named(name) or index.named(name.rpartition(".")[2]) if not is_test(s.path)]
            for symbol in symbols if len(symbols) <= _MOST_NAMESAKES else ():
                signs[symbol.path, symbol.name] = _Sign(_NAME / len(symbols), "mentioned by name")
        return signs

    def _shared_words(self, symbol: Symbol, words: Sequence[str]) -> list[str]:
        """List the words that a definition has too, those of its name first, and then the longest."""
        in_name = {word[:_STEM_LETTERS] for word in words_of(symbol.name)}
        in_text = in_name.union(word[:_STEM_LETTERS] for word in words_of(self._text((symbol.path, symbol.name))))
        shared = {word[:_STEM_LETTERS]: word for word in reversed(words) if word[:_STEM_LETTERS] in in_text}
        return sorted(shared.values(), key=lambda word: (word[:_STEM_LETTERS] not in in_name, -len(word), word))

    def _may_change(self, address: Address) -> bool:
        return not is_test(address[0]) and self._problem.may_change(address[0])

    def _addresses(self, places: Iterable[Place]) -> set[Address]:
        symbols = filter(None, map(self._symbol_at, places))
        return {(symbol.path, symbol.name) for symbol in symbols if not is_test(symbol.path)}

    def _find_symbol_at(self, place: Place) -> Symbol | None:
        """Find the definition of a frame. Its lines may be those of another version, so a name counts for more."""
        definitions = self._definitions_in(place.path)
        around = [symbol for symbol in definitions if symbol.first_line <= place.line <= symbol.last_line]
        named = [symbol for symbol in definitions if symbol.short_name == place.function]
        if named and not set(named).intersection(around):
            return min(named, key=lambda symbol: abs(symbol.first_line - place.line))
        return around[-1] if around else None

    def _symbol(self, address: Address) -> Symbol | None:
        return next((symbol for symbol in self._definitions_in(address[0]) if symbol.name == address[1]), None)

    def _text(self, address: Address) -> str:
        symbol = self._symbol(address)
        return self._read(symbol.path).between(symbol.first_line, symbol.last_line) if symbol else ""

    def _read_definitions(self, path: str) -> list[Symbol]:
        with suppress(SourceError):
            if path in self._paths:  # and not a library's, or one that a build has made
                return list(main_definitions(self._command.codebase.symbols(self._read(path))))
        return []

    @cached_property
    def _data_by_name(self) -> dict[str, list[Symbol]]:
        namesakes = dict[str, list[Symbol]]()
        for symbol in self._command.index.data_symbols():
            namesakes.setdefault(symbol.short_name, []).append(symbol)
        return namesakes

    @cached_property
    def _lengths(self) -> dict[Address, int]:
        return self._command.index.function_lengths()

    @cached_property
    def _paths(self) -> set[str]:
        return self._command.index.paths()
