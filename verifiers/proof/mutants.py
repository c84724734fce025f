"""Mutation testing: make the changed lines wrong, one at a time, and see whether any test notices."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.proof.mutations import Mutator
from verifiers.report import Coverage, Mutant, Mutants, counted
from verifiers.testing.judge import LONGEST_SECONDS
from verifiers.testing.losses import fails
from verifiers.toolchains.base import MutatedFile, Patience, Selection, TestRun, Toolchain

MOST_MUTANTS = 12
_PATIENCE = Patience(grace=4, slowdown=3)


@dataclass(frozen=True)
class _Trial:
    mutant: Mutant
    data: bytes
    tests: frozenset[str] | None  # that run the mutated line, if that is known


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
        trials = list(islice(_trials(tools, candidate, coverage, is_of_whole_regions), MOST_MUTANTS))
        if trials and time.monotonic() < deadline:
            self._on_activity(f"Trying {counted(len(trials), 'mutant')}")
        settled = {trial: known for trial in trials if (known := self._known(candidate, trial, own))}
        groups = [_TestGroup(tools, candidate.after, tests, deadline) for tests in _selections(tools, coverage, own)]
        with tools.runner.stopwatch.stage("mutants"):
            settled |= _at_once(tools, candidate.after, [t for t in trials if t not in settled], own, deadline)
            one_by_one, left = _one_by_one([trial for trial in trials if trial not in settled], groups)
        settled |= one_by_one
        killed = {trial: killers for trial, killers in settled.items() if killers}
        self._killers |= {_key(candidate, trial): killers for trial, killers in killed.items()}
        alive = sorted((t.mutant for t in trials if settled.get(t) == set()), key=lambda m: (m.path, m.line))
        by_own = sum(not killers.isdisjoint(own) for killers in killed.values())
        return MutationResult(Mutants(len(settled), len(killed), tuple(alive)), by_own, left)

    def _known(self, candidate: Candidate, trial: _Trial, own: Collection[str]) -> set[str]:
        """List the tests that killed this mutant in an earlier round, and that the change still has."""
        return self._killers.get(_key(candidate, trial), set()).intersection([*own, *(trial.tests or ())])


def _key(candidate: Candidate, trial: _Trial) -> tuple[bytes, ...]:
    return tuple(trial.data if path == trial.mutant.path else candidate.new(path) for path in candidate.paths)


def _at_once(
    tools: Toolchain, files: Files, trials: Sequence[_Trial], own: Collection[str], deadline: float
) -> dict[_Trial, set[str]]:
    """Find the killers of as many mutants as can be in one start of the runner. Only tests that run a line can kill."""
    settled = {trial: set[str]() for trial in trials if trial.tests == frozenset()}
    tried = [trial for trial in trials if trial.tests]
    if tried and (left := deadline - time.monotonic()) > 0:
        mutants = [MutatedFile(trial.mutant.path, trial.data, trial.tests or frozenset()) for trial in tried]
        found = tools.try_mutants(files, mutants, own, _PATIENCE, min(left, LONGEST_SECONDS))
        settled |= {tried[number]: set(killers) for number, killers in found.items()}
    return settled


def _one_by_one(trials: Sequence[_Trial], groups: Sequence["_TestGroup"]) -> tuple[dict[_Trial, set[str]], int]:
    """Find the killers of each mutant that builds, and count those for which there was no time."""
    settled, left = {trial: set[str]() for trial in trials}, 0
    for group in groups:
        for trial in [trial for trial, killers in settled.items() if not killers]:
            try:
                settled[trial] = group.killers_of(trial)
            except _DoesNotBuild:
                del settled[trial]
            except _OutOfTime:
                del settled[trial]
                left += 1
    return settled, left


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

    def killers_of(self, trial: _Trial) -> set[str]:
        if trial.tests is not None and self.selection.just and trial.tests.isdisjoint(self.selection.just):
            return set()
        passing, files = self._baseline.having("passed"), {**self.files, trial.mutant.path: trial.data}
        run = self._run(files, _PATIENCE.grace + _PATIENCE.slowdown * self._baseline.seconds)
        if run.timed_out:
            return passing
        if killers := passing & run.having("failed"):
            return killers
        fails_whole_files = any(fails(test, run) for test in passing)
        if fails_whole_files or (passing and not run.outcomes):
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


def _trials(
    tools: Toolchain, candidate: Candidate, coverage: Sequence[Coverage], is_of_whole_regions: bool
) -> Iterator[_Trial]:
    """Yield the first mutant of every line, then the second of every line, and so on."""
    by_line = []
    for region, survey, covered in zip(candidate.regions, tools.survey(candidate), coverage, strict=True):
        file = Mutator(candidate.new(region.path), tools.mutation_syntax)
        for line in region.new_lines[1:] if is_of_whole_regions else sorted(survey.lines):
            tests = covered.tests_by_line.get(line, covered.tests) if covered.tests else None
            by_line.append(
                [_Trial(Mutant(line, code, region.path), data, tests) for code, data in file.mutations(line)]
            )
    return filter(None, chain.from_iterable(zip_longest(*by_line)))


def _selections(tools: Toolchain, coverage: Sequence[Coverage], own: Collection[str]) -> Iterator[Selection]:
    """Select the change's own tests first, as they are few and kill most."""
    if own:
        yield tools.selection_of(own)
    if not all(covered.tests for covered in coverage if covered.test_files):
        yield Selection(only=frozenset(file for covered in coverage for file in covered.test_files))
    elif others := {test for covered in coverage for test in covered.tests}.difference(own):
        yield tools.selection_of(others)
