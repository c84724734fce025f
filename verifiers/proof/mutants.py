"""Mutation testing: make the changed lines wrong, one at a time, and see whether any test notices."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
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
        alive = list(islice(_trials(tools, candidate, coverage, is_of_whole_regions), MOST_MUTANTS))
        killed, left = list[Collection[str]](), 0
        for selection in _selections(tools, coverage, own):
            group, survivors = _TestGroup(tools, candidate.after, selection, deadline), []
            if alive and time.monotonic() < deadline:
                self._on_activity(f"Trying {counted(len(alive), 'mutant')}")
            with tools.runner.stopwatch.stage("mutants"):
                at_once = group.killers_at_once([trial for trial in alive if not self._known(candidate, trial, own)])
                for trial in alive:
                    try:
                        killers = self._known(candidate, trial, own) or group.killers_of(trial, at_once)
                    except _DoesNotBuild:
                        continue
                    except _OutOfTime:
                        left += 1
                        continue
                    if killers:
                        self._killers[_key(candidate, trial)] = set(killers)
                        killed.append(killers)
                    else:
                        survivors.append(trial)
            alive = survivors
        mutants = sorted((trial.mutant for trial in alive), key=lambda mutant: (mutant.path, mutant.line))
        by_own = sum(any(test in own for test in killers) for killers in killed)
        return MutationResult(Mutants(len(killed) + len(mutants), len(killed), tuple(mutants)), by_own, left)

    def _known(self, candidate: Candidate, trial: _Trial, own: Collection[str]) -> set[str]:
        """List the tests that killed this mutant in an earlier round, and that the change still has."""
        return self._killers.get(_key(candidate, trial), set()).intersection([*own, *(trial.tests or ())])


def _key(candidate: Candidate, trial: _Trial) -> tuple[bytes, ...]:
    return tuple(trial.data if path == trial.mutant.path else candidate.new(path) for path in candidate.paths)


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

    def killers_at_once(self, trials: Sequence[_Trial]) -> dict[_Trial, Collection[str]]:
        """Settle as many mutants as can be in one start of the runner. Only tests that run a line can kill there."""
        own = self.selection.just or frozenset()
        reaching = {trial: trial.tests & own for trial in trials if trial.tests is not None and own}
        settled: dict[_Trial, Collection[str]] = {trial: () for trial, tests in reaching.items() if not tests}
        tried = [trial for trial in reaching if trial not in settled]
        if tried and (left := self.deadline - time.monotonic()) > 0:
            mutants = [MutatedFile(trial.mutant.path, trial.data, reaching[trial]) for trial in tried]
            found = self.tools.try_mutants(self.files, mutants, _PATIENCE, min(left, LONGEST_SECONDS))
            settled |= {tried[number]: killers for number, killers in found.items()}
        return settled

    def killers_of(self, trial: _Trial, settled: Mapping[_Trial, Collection[str]]) -> Collection[str]:
        if trial in settled:
            return settled[trial]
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
