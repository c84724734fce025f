"""Make the changed lines wrong, one at a time, and see whether any test notices."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.proof.mutations import Mutable
from verifiers.report import Coverage, Mutant, Mutants
from verifiers.testing.losses import fails
from verifiers.testing.trial import LONGEST_SECONDS
from verifiers.toolchains.base import Selection, TestRun, Toolchain

MOST_MUTANTS = 12
_GRACE_SECONDS, _SLOWDOWN = 4, 3


@dataclass(frozen=True)
class _Fault:
    mutant: Mutant
    data: bytes


@dataclass(frozen=True)
class Hunt:
    mutants: Mutants
    killed_by_own: int  # by the change's own tests
    left: int  # for lack of time


class Hunter:
    """It remembers which test killed what, so that a stronger test has only the survivors to face."""

    def __init__(self, on_activity: Callable[[str], None]) -> None:
        self._on_activity = on_activity
        self._killers: dict[tuple[bytes, ...], set[str]] = {}

    def hunt(
        self,
        tools: Toolchain,
        candidate: Candidate,
        coverage: Sequence[Coverage],
        own: Collection[str],
        deadline: float,
        is_of_whole_regions: bool = False,
    ) -> Hunt:
        faults = list(islice(_faults(tools, candidate, is_of_whole_regions), MOST_MUTANTS))
        packs = [_Pack(tools, candidate.after, its, deadline) for its in _selections(tools, coverage, own)]
        killed, by_own, survivors, left = 0, 0, list[Mutant](), 0
        for number, fault in enumerate(faults, 1):
            if time.monotonic() < deadline:
                self._on_activity(f"Trying mutant {number} of {len(faults)}")
            try:
                killers = self._killers_of(fault, candidate, packs)
            except _DoesNotBuild:
                continue
            except _OutOfTime:
                left += 1
                continue
            killed, by_own = killed + bool(killers), by_own + (not killers.isdisjoint(own))
            survivors += [] if killers else [fault.mutant]
        survivors.sort(key=lambda mutant: (mutant.path, mutant.line))
        return Hunt(Mutants(killed + len(survivors), killed, tuple(survivors)), by_own, left)

    def _killers_of(self, fault: _Fault, candidate: Candidate, packs: Sequence["_Pack"]) -> set[str]:
        files = {**candidate.after, fault.mutant.path: fault.data}
        key = tuple(files[path] or b"" for path in candidate.paths)
        for pack in packs:
            if killers := pack.passing.intersection(self._killers.get(key, ())) or pack.failing_on(files):
                self._killers[key] = killers
                return killers
        return set()


class _DoesNotBuild(Exception):
    pass


class _OutOfTime(Exception):
    pass


class _Pack:
    """Some tests, held to what they do without a fault when they run by themselves."""

    def __init__(self, tools: Toolchain, files: Files, selection: Selection, deadline: float) -> None:
        self._tools, self._files, self._selection, self._deadline = tools, files, selection, deadline
        self._control: TestRun | None = None

    @property
    def passing(self) -> set[str]:
        return self._usual.having("passed")

    def failing_on(self, files: Files) -> set[str]:
        run = self._run(files, _GRACE_SECONDS + _SLOWDOWN * self._usual.seconds)
        if run.timed_out:
            return self.passing
        if killers := self.passing & run.having("failed"):
            return killers
        fails_whole_files = any(fails(test, run) for test in self.passing)
        if fails_whole_files or (self.passing and not run.outcomes):
            raise _DoesNotBuild
        return set()

    @property
    def _usual(self) -> TestRun:
        self._control = self._control or self._run(self._files, LONGEST_SECONDS)
        return self._control

    def _run(self, files: Files, limit: float) -> TestRun:
        left = self._deadline - time.monotonic()
        run = self._tools.run_tests(files, self._selection, min(limit, left), None) if left > 0 else None
        if not run or (run.timed_out and left < limit):
            raise _OutOfTime
        return run


def _faults(tools: Toolchain, candidate: Candidate, is_of_whole_regions: bool) -> Iterator[_Fault]:
    """The first of every line, then the second of every line."""
    by_line = []
    for region, survey in zip(candidate.regions, tools.survey(candidate), strict=True):
        file = Mutable(candidate.new(region.path), tools.mutation_syntax)
        for line in region.new_lines[1:] if is_of_whole_regions else sorted(survey.lines):
            by_line.append([_Fault(Mutant(line, code, region.path), data) for code, data in file.mutations(line)])
    return filter(None, chain.from_iterable(zip_longest(*by_line)))


def _selections(tools: Toolchain, coverage: Sequence[Coverage], own: Collection[str]) -> Iterator[Selection]:
    """The change's own tests first, as they are few and kill most."""
    if own:
        yield tools.selection_of(own)
    if not all(its.tests for its in coverage if its.test_files):
        yield Selection(only=frozenset(file for its in coverage for file in its.test_files))
    elif others := {test for its in coverage for test in its.tests}.difference(own):
        yield tools.selection_of(others)
