"""Mutation testing: make the changed lines wrong, one at a time, and see whether any test notices."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.proof.mutations import Mutator
from verifiers.report import Coverage, Mutant, Mutants
from verifiers.testing.judge import LONGEST_SECONDS
from verifiers.testing.losses import fails
from verifiers.toolchains.base import Selection, TestRun, Toolchain

MOST_MUTANTS = 12
_GRACE_SECONDS, _SLOWDOWN = 4, 3


@dataclass(frozen=True)
class _MutatedFile:
    mutant: Mutant
    data: bytes


@dataclass(frozen=True)
class MutationResult:
    mutants: Mutants
    killed_by_own: int  # by the change's own tests
    left: int  # for lack of time


class MutationTester:
    """Runs tests on mutants. It remembers the killers, so that a stronger test faces only the survivors."""

    def __init__(self, on_activity: Callable[[str], None]) -> None:
        self._on_activity = on_activity
        self._killers: dict[tuple[bytes, ...], set[str]] = {}

    def run(
        self,
        tools: Toolchain,
        candidate: Candidate,
        coverage: Sequence[Coverage],
        own: Collection[str],
        deadline: float,
        is_of_whole_regions: bool = False,
    ) -> MutationResult:
        mutated_files = list(islice(_mutated_files(tools, candidate, is_of_whole_regions), MOST_MUTANTS))
        groups = [_TestGroup(tools, candidate.after, tests, deadline) for tests in _selections(tools, coverage, own)]
        killed = by_own = left = 0
        survivors = list[Mutant]()
        for number, mutated in enumerate(mutated_files, 1):
            if time.monotonic() < deadline:
                self._on_activity(f"Trying mutant {number} of {len(mutated_files)}")
            try:
                killers = self._killers_of(mutated, candidate, groups)
            except _DoesNotBuild:
                continue
            except _OutOfTime:
                left += 1
                continue
            if killers:
                killed += 1
                by_own += not killers.isdisjoint(own)
            else:
                survivors.append(mutated.mutant)
        survivors.sort(key=lambda mutant: (mutant.path, mutant.line))
        return MutationResult(Mutants(killed + len(survivors), killed, tuple(survivors)), by_own, left)

    def _killers_of(self, mutated: _MutatedFile, candidate: Candidate, groups: Sequence["_TestGroup"]) -> set[str]:
        files = {**candidate.after, mutated.mutant.path: mutated.data}
        key = tuple(files[path] or b"" for path in candidate.paths)
        for group in groups:
            if killers := group.passing.intersection(self._killers.get(key, ())) or group.failing_on(files):
                self._killers[key] = killers
                return killers
        return set()


class _DoesNotBuild(Exception):
    pass


class _OutOfTime(Exception):
    pass


@dataclass
class _TestGroup:
    """Some tests, compared with what they do on the unmutated code when they run by themselves."""

    tools: Toolchain
    files: Files
    selection: Selection
    deadline: float

    @property
    def passing(self) -> set[str]:
        return self._baseline.having("passed")

    def failing_on(self, files: Files) -> set[str]:
        run = self._run(files, _GRACE_SECONDS + _SLOWDOWN * self._baseline.seconds)
        if run.timed_out:
            return self.passing
        if killers := self.passing & run.having("failed"):
            return killers
        fails_whole_files = any(fails(test, run) for test in self.passing)
        if fails_whole_files or (self.passing and not run.outcomes):
            raise _DoesNotBuild
        return set()

    @cached_property
    def _baseline(self) -> TestRun:
        return self._run(self.files, LONGEST_SECONDS)

    def _run(self, files: Files, limit: float) -> TestRun:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise _OutOfTime
        run = self.tools.run_tests(files, self.selection, min(limit, left), None)
        if run.timed_out and left < limit:
            raise _OutOfTime
        return run


def _mutated_files(tools: Toolchain, candidate: Candidate, is_of_whole_regions: bool) -> Iterator[_MutatedFile]:
    """Yield the first mutant of every line, then the second of every line, and so on."""
    by_line = []
    for region, survey in zip(candidate.regions, tools.survey(candidate), strict=True):
        file = Mutator(candidate.new(region.path), tools.mutation_syntax)
        for line in region.new_lines[1:] if is_of_whole_regions else sorted(survey.lines):
            by_line.append([_MutatedFile(Mutant(line, code, region.path), data) for code, data in file.mutations(line)])
    return filter(None, chain.from_iterable(zip_longest(*by_line)))


def _selections(tools: Toolchain, coverage: Sequence[Coverage], own: Collection[str]) -> Iterator[Selection]:
    """Select the change's own tests first, as they are few and kill most."""
    if own:
        yield tools.selection_of(own)
    if not all(covered.tests for covered in coverage if covered.test_files):
        yield Selection(only=frozenset(file for covered in coverage for file in covered.test_files))
    elif others := {test for covered in coverage for test in covered.tests}.difference(own):
        yield tools.selection_of(others)
