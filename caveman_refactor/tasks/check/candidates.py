"""Someone's change in the terms of the checks: one candidate for each language that it touches."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from caveman_refactor.edit.candidates import hunks_in, rewritten
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.regions import regions_between
from caveman_refactor.tasks.check.similarity import origins
from indexer.codebase import MAX_FILE_BYTES, family_of
from indexer.errors import SourceError
from indexer.index.files import source_files
from indexer.index.testing import id_pattern, is_test, may_be_a_test, rewritten_asserters, tests_in
from indexer.languages import assertions
from indexer.source import Source
from indexer.source.target import Target
from verifiers.candidate import Candidate, Case, CheckPolicy, FormerTest

_OF_PYTEST = re.compile(rb"^\[(?:tool[.:])?pytest\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_DATA_FOLDERS = {"fixtures", "testdata", "templates"}


class Broken(Exception):
    """A changed file does not parse."""


@dataclass(frozen=True)
class CandidateBuilder:
    command: Command
    comparison: Comparison
    policy: CheckPolicy

    def candidates(self) -> list[Candidate]:
        """Make one candidate for each language. Raises Broken."""
        leads = {family_of(path): path for path in sorted(self.comparison.change, reverse=True) if path in self._new}
        touched = {family_of(path) for path in self.comparison.change} - {""}
        if touched - leads.keys() or not leads:  # files were only deleted, or are no source
            paths = sorted(path for path, _ in source_files(self.command.codebase))
            wanted = touched or {family for family, _ in Counter(map(family_of, paths)).most_common(1)}
            leads = {family_of(path): path for path in reversed(paths) if family_of(path) in wanted} | leads
        return [self._candidate(lead) for _, lead in sorted(leads.items())]

    @property
    def unread(self) -> list[str]:
        """Source files that count as data: they are too large, or are broken on purpose."""
        present = (path for path in self.comparison.change if self.comparison.change[path].after is not None)
        return [path for path in present if family_of(path) and path not in self._new]

    def _candidate(self, lead: str) -> Candidate:
        comparison, codebase, family = self.comparison, self.command.codebase, family_of(lead)
        sources = [path for path in self._new if family_of(path) == family]
        test_paths = [path for path in comparison.change if family_of(path) in (family, "") and self._is_test(path)]
        regions = [
            region
            for path in sources
            if path not in test_paths
            for region in regions_between(codebase, self._old.get(path, Source(path, "", "utf-8")), self._new[path])
        ]
        old_tests, new_tests = (self._tests(versions, test_paths) for versions in (self._old, self._new))
        cases, former_tests = _test_changes(old_tests, new_tests, self._renamed)
        holders = {test.path for test in (*old_tests, *new_tests)}
        inert = (path for path in test_paths if comparison.change[path].before is None and "conftest" not in path)
        settings = [path for path in comparison.change if self._chooses_other_tests(path, family)]
        support = frozenset(test_paths).difference(holders, inert).union(settings)
        change = {path: replace(file, moved_from=self._moved.get(path)) for path, file in comparison.change.items()}
        return Candidate(
            change,
            lead,
            tuple(regions),
            hunks_in(change, sources),
            self.policy,
            comparison.overlay,
            cases=cases,
            test_paths=support.union(test_paths),
            support=support,
            former_tests=former_tests,
            weakened_helpers=dict(self._weakened_helpers(test_paths)),
        )

    def _chooses_other_tests(self, path: str, family: str) -> bool:
        """Tell whether it changes the settings of a runner, which may leave a test out."""
        name, file = PurePosixPath(path).name, self.comparison.change[path]
        versions = file.before or b"", file.after or b""
        if family == ".py" and name.endswith((".toml", ".ini", ".cfg")):
            old, new = ([section.strip() for section in _OF_PYTEST.findall(data)] for data in versions)
            return old != new
        return family == ".js" and name.startswith(("jest.config.", "vitest.config."))

    def _is_test(self, path: str) -> bool:
        if is_test(path) or not may_be_a_test(path):
            return is_test(path)
        tests = (test for versions in (self._old, self._new) for test in self._tests(versions, [path]))
        return any(assertions.count_of(test.text) and not re.match("test[a-z]", test.name) for test in tests)

    def _weakened_helpers(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        codebase = self.command.codebase
        for path in (path for path in paths if path in self._old and path in self._new):
            tests = tests_in(codebase, self._old[path])
            for old, new in rewritten_asserters(codebase, self._old[path], self._new[path]):
                is_helper = not any(old.first_line in test.lines for test in tests)
                if is_helper and (how := assertions.weakening(old.text, new.text, self._renamed)):
                    yield old.address, how

    @cached_property
    def _renamed(self) -> set[str]:
        """The names of modules and definitions that went or came."""

        def names(sources: Mapping[str, Source]) -> set[str]:
            code = [source for path, source in sources.items() if not self._is_test(path)]
            defined = {symbol.short_name for source in code for symbol in self.command.codebase.symbols(source)}
            return defined | {PurePosixPath(source.path).stem for source in code}

        return names(self._old) ^ names(self._new)

    def _tests(self, versions: Mapping[str, Source], paths: Sequence[str]) -> list[Target]:
        return [test for path in paths if path in versions for test in tests_in(self.command.codebase, versions[path])]

    @cached_property
    def _old(self) -> dict[str, Source]:
        sources = dict[str, Source]()
        for path in self.comparison.change:
            with suppress(SourceError):
                sources |= self._parsed(path, self.comparison.change[path].before)
        return sources

    @cached_property
    def _new(self) -> dict[str, Source]:
        sources = dict[str, Source]()
        for path in self.comparison.change:
            try:
                sources |= self._parsed(path, self.comparison.change[path].after)
            except SourceError as error:
                is_new = self.comparison.change[path].before is None
                may_be_data = is_test(path) or not _DATA_FOLDERS.isdisjoint(path.split("/"))
                if path in self._old or (is_new and not may_be_data):
                    raise Broken(str(error)) from None
        return sources

    def _parsed(self, path: str, data: bytes | None) -> Mapping[str, Source]:
        if data is None or not family_of(path) or len(data) > MAX_FILE_BYTES:
            return {}
        source = self.command.codebase.decode(path, data)
        self.command.codebase.targets(source)
        return {path: source}

    @cached_property
    def _moved(self) -> dict[str, str]:
        change = self.comparison.change
        new = {path: source.text for path, source in self._new.items() if change[path].before is None}
        gone = {path: source.text for path, source in self._old.items() if change[path].after is None}
        return origins(new, gone)


def _test_changes(
    old: Sequence[Target], new: Sequence[Target], renamed: Collection[str]
) -> tuple[tuple[Case, ...], tuple[FormerTest, ...]]:
    """Return the tests that are new or rewritten, and what became of those that are not as they were."""
    was, now = ({test.address: test for test in tests} for tests in (old, new))

    def gist(test: Target) -> str:
        return " ".join(word for word in re.findall(r"\w+", test.text) if word not in renamed)

    gone = {address: gist(test) for address, test in was.items() if address not in now}
    came_from = origins({address: gist(test) for address, test in now.items() if address not in was}, gone)
    cases, successors = list[Case](), dict[str, Case | None].fromkeys(gone)
    for address, test in now.items():
        if not (earlier := was.get(came_from.get(address, address))):
            cases.append(Case(test.path, test.name, id_pattern(test.name)))
        elif earlier.address != address or assertions.differs(earlier.text, test.text):
            cases.append(rewritten(earlier.text, test, renamed))
            successors[earlier.address] = cases[-1]
    former_tests = []
    for address, successor in successors.items():
        test = was[address]
        former_tests.append(FormerTest(test.path, test.name, id_pattern(test.name), successor))
    return tuple(cases), tuple(former_tests)
