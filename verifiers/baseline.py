"""How the tests stood before an edit, and which of them a later run has lost."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from verifiers.candidate import NewName
from verifiers.report import Outcome, Report
from verifiers.toolchains.base import NO_TEST, UNATTRIBUTED, UNFINISHED, TestRun


def file_of(test: str) -> str:
    return test.partition("::")[0]


@dataclass(frozen=True)
class Baseline:
    outcomes: Mapping[str, Outcome]
    reach: Mapping[str, Collection[str]]  # each function's entry marker with the test files that passed it
    shared: Collection[str]
    unsteady: Collection[str]  # files that passed only on a second run, without probes: their reach is unknown
    seconds: float
    environment: str  # a failure may be due to a variable, so it is believed only while they stay the same

    def updated(self, run: TestRun, files: Collection[str]) -> "Baseline":
        """With a newer run of some files. Only tests that reach an edit can be changed by it."""
        outcomes = {test: outcome for test, outcome in self.outcomes.items() if file_of(test) not in files}
        reach = {marker: set(known) - set(files) for marker, known in self.reach.items()}
        for marker, tests in run.hits.items():
            reach.setdefault(marker, set()).update(map(file_of, tests))
        shared = {*self.shared, *run.shared, *(marker for marker in reach if NO_TEST in reach[marker])}
        return replace(self, outcomes=outcomes | dict(run.outcomes), reach=reach, shared=shared)

    @property
    def files(self) -> frozenset[str]:
        return frozenset(map(file_of, self.outcomes))

    def related(self, entries: Collection[str]) -> frozenset[str]:
        if any(entry in self.shared for entry in (UNATTRIBUTED, *entries)):
            return self.files
        return frozenset(file for entry in entries for file in self.reach.get(entry, ()))

    def having(self, outcome: Outcome, files: Collection[str]) -> set[str]:
        return {test for test, its in self.outcomes.items() if its == outcome and file_of(test) in files}


@dataclass(frozen=True)
class Standard:
    """What a run after the edit is held to."""

    before: Mapping[str, Outcome]
    must_pass: Collection[str]
    allows_new_failures: bool

    def missed_by(self, run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
        new = set() if self.allows_new_failures else newly_failing(self.before, run, renames)
        return lost(self.must_pass, self.before, run, renames) | new


def newly_failing(before: Mapping[str, Outcome], run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
    """The tests that fail, and did not before: under this id, under one that is gone, or with their whole file."""
    failed_before = {test for test, outcome in before.items() if outcome == "failed"}
    gone = Counter(_function(renamed(test, renames)) for test in failed_before if test not in run.outcomes)
    new = set()
    for test in sorted(run.having("failed") - failed_before):
        if test not in before and gone[_function(test)]:
            gone[_function(test)] -= 1
        elif file_of(test) not in failed_before:
            new.add(test)
    return new


def lost(passed: Collection[str], before: Collection[str], run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
    """Those of the `passed` tests that did not pass in this run; missing or skipped is not passing.

    A parameter's id may hold a time or a path. So a test that is gone is made up for by a passing
    one of the same function, with an id that was not there `before`. A renamed test must pass under its new name.
    """
    stand_ins = Counter(_function(test) for test in run.having("passed") if test not in before)
    missing = set()
    for test in sorted(passed):
        function = _function(test if test in run.outcomes else renamed(test, renames))
        if test not in run.outcomes and stand_ins[function]:
            stand_ins[function] -= 1
        elif run.outcomes.get(test) != "passed":
            missing.add(test)
    return missing


def renamed(test: str, renames: Collection[NewName]) -> str:
    for rename in renames:
        test = rename.in_test_id(test)
    return test


def explain(tests: Collection[str], run: TestRun, timeout: float) -> Report:
    """Why these tests were lost: two failures in full, and the names of some more."""
    if run.timed_out:
        stuck = next((test for test, failure in run.failures.items() if failure == UNFINISHED), "The tests")
        return Report("failed", f"{stuck} did not finish within {timeout:.0f} s. Is there an endless loop or a wait?")
    functions = {name for test in tests for name in (_function(test), file_of(test))}
    some_are_missing = not run.outcomes.keys() >= set(tests)
    failures = [
        replace(failure, test=test)
        for test, failure in sorted(run.failures.items())
        if test in tests or (_function(test) in functions and some_are_missing)
    ]
    if not failures:
        fate = "is now skipped" if run.outcomes.get(min(tests)) == "skipped" else "did not run"
        return Report("failed", f"{min(tests)} {fate}.\n{run.output[-1500:]}".strip())
    # The shortest tracebacks are the most direct, and a repeat of one says nothing new.
    distinct = {(failure.message, failure.places[-1:] or failure.output): failure for failure in reversed(failures)}
    shown = sorted(distinct.values(), key=lambda failure: len(failure.output))[:2]
    paragraphs = [str(failure) for failure in shown]
    if others := [failure.test for failure in failures if failure not in shown]:
        paragraphs.append(f"{len(others)} more failed, such as {', '.join(others[:3])}")
    return Report("failed", "\n".join(paragraphs), tuple(shown))


def _function(test: str) -> str:
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0]
