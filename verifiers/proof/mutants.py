"""Mutation testing: make the changed lines wrong, one at a time, and see whether any test notices."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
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

    @property
    def file(self) -> MutatedFile:
        return MutatedFile(self.mutant.path, self.data, self.tests or frozenset())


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
        with tools.runner.stopwatch.stage("mutants"):
            settled |= _at_once(tools, candidate.after, [t for t in trials if t not in settled], own, deadline)
            rest = _OneByOne(tools, candidate.after, [t for t in trials if t not in settled], deadline)
            settled |= rest.settle(_selections(tools, coverage, own))
        killed = {trial: killers for trial, killers in settled.items() if killers}
        self._killers |= {_key(candidate, trial): killers for trial, killers in killed.items()}
        alive = sorted((t.mutant for t in trials if settled.get(t) == set()), key=lambda m: (m.path, m.line))
        by_own = sum(not killers.isdisjoint(own) for killers in killed.values())
        return MutationResult(Mutants(len(settled), len(killed), tuple(alive)), by_own, rest.left)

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
        found = tools.try_mutants(files, [trial.file for trial in tried], own, _PATIENCE, min(left, LONGEST_SECONDS))
        settled |= {tried[number]: set(killers) for number, killers in found.items()}
    return settled


class _DoesNotBuild(Exception):
    pass


class _OutOfTime(Exception):
    pass


class _OneByOne:
    """A run for each mutant, compared with what the same tests do on the unmutated code."""

    def __init__(self, tools: Toolchain, files: Files, trials: Sequence[_Trial], deadline: float) -> None:
        self._tools, self._files, self._trials, self._deadline = tools, files, trials, deadline
        self._baseline = cache(self._run_unmutated)
        self.left = 0  # for lack of time

    def settle(self, selections: Iterable[Selection]) -> dict[_Trial, set[str]]:
        """Find the killers of each mutant that builds."""
        settled = {trial: set[str]() for trial in self._trials}
        for selection in selections:
            for trial in [trial for trial, killers in settled.items() if not killers]:
                try:
                    settled[trial] = self._killers_of(trial, selection)
                except _DoesNotBuild:
                    del settled[trial]
                except _OutOfTime:
                    del settled[trial]
                    self.left += 1
        return settled

    def _killers_of(self, trial: _Trial, selection: Selection) -> set[str]:
        if trial.tests is not None and selection.just and trial.tests.isdisjoint(selection.just):
            return set()
        baseline = self._baseline(selection)
        (files, numbers), number = self._with_mutants, self._trials.index(trial)
        if number in numbers:
            selection = replace(selection, mutant=number)
        else:
            files = {**self._files, trial.mutant.path: trial.data}
        run = self._run(files, selection, _PATIENCE.grace + _PATIENCE.slowdown * baseline.seconds)
        passing = baseline.having("passed")
        if run.timed_out:
            return passing
        if killers := passing & run.having("failed"):
            return killers
        fails_whole_files = any(fails(test, run) for test in passing)
        if fails_whole_files or (passing and not run.outcomes):
            raise _DoesNotBuild
        return set()

    @cached_property
    def _with_mutants(self) -> tuple[Files, Collection[int]]:
        if time.monotonic() >= self._deadline:
            raise _OutOfTime
        return self._tools.compile_in(self._files, [trial.file for trial in self._trials])

    def _run_unmutated(self, selection: Selection) -> TestRun:
        return self._run(self._with_mutants[0], selection, LONGEST_SECONDS)

    def _run(self, files: Files, selection: Selection, limit: float) -> TestRun:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise _OutOfTime
        run = self._tools.run_tests(files, selection, min(limit, left), None)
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
