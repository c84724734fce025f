"""Which tests of the old code a run of the new code has lost."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from verifiers.candidate import NewName
from verifiers.errors import Unavailable
from verifiers.report import CheckStatus, Report
from verifiers.toolchains.base import UNFINISHED, WHOLE_RUN, TestRun, file_of


@dataclass(frozen=True)
class Baseline:
    """A run of the old code, with which a run after the edit is compared."""

    control: TestRun  # of the old code; it may have listed more tests than it ran
    allows_new_failures: bool
    may_drop: Callable[[str], bool]

    def __post_init__(self) -> None:
        """Refuse a control that was stopped: the tests that had no turn in it would count for nothing."""
        if self.control.excess:
            remedy = "raise memory_limit" if "memory_limit" in self.control.excess else "have them print less"
            raise Unavailable(f"without the edit, {self.control.failures[WHOLE_RUN].message}; {remedy}")

    def missed_by(self, run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
        before, now = {*self.control.listed, *self.control.outcomes}, {*run.listed, *run.outcomes}
        passed = self.control.having("passed")
        if (run.timed_out or run.having("failed")) and not run.excess:
            # One that is listed but has no outcome never got its turn, and the cause counts in its place.
            passed -= now - run.outcomes.keys()
        missing = _unmatched(before - self.control.outcomes.keys() - now, now - before, renames)
        failing = newly_failing(self.control.outcomes, run, renames)
        allowed = self.new_in(run, renames) if self.allows_new_failures else set()
        wanting = lost(passed, before, run, renames) | missing
        spared = {test for test in wanting if self.may_drop(test) and not fails(test, run)}
        return (wanting - spared) | (failing - allowed)

    def new_in(self, run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
        """List the failing tests that the old code did not have."""
        before = {*self.control.listed, *self.control.outcomes}
        old_files = {*map(file_of, before)}
        failing = newly_failing(self.control.outcomes, run, renames) - before
        return {test for test in failing if test != WHOLE_RUN and test not in old_files}


def newly_failing(before: Mapping[str, CheckStatus], run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
    """List the tests that fail, and did not before: under this id, under one that is gone, or with their whole file."""
    failed_before = {test for test, outcome in before.items() if outcome == "failed"}
    failing = run.having("failed") - failed_before
    gone = [renamed(test, renames) for test in failed_before if test not in run.outcomes]
    new = (failing & before.keys()) | _unmatched(failing - before.keys(), gone)
    return {test for test in new if file_of(test) not in failed_before}


def lost(passed: Collection[str], before: Collection[str], run: TestRun, renames: Collection[NewName] = ()) -> set[str]:
    """List those of the `passed` tests that did not pass in this run; missing or skipped is not passing."""
    passing, gone = run.having("passed"), set(passed).difference(run.outcomes)
    return (set(passed) - gone - passing) | _unmatched(gone, passing.difference(before), renames)


def _unmatched(tests: Collection[str], stand_ins: Collection[str], renames: Collection[NewName] = ()) -> set[str]:
    """Pair each test with a stand-in of the same function, under its new name, and list those that are left.

    A parameter's id may hold a time or a path, so one id can vanish as another appears.
    """
    spare, left = Counter(map(function_of, stand_ins)), set()
    for test in sorted(tests):
        function = function_of(renamed(test, renames))
        spare[function] -= 1
        if spare[function] < 0:
            left.add(test)
    return left


def is_known_to_pass(test: str, remembered: Collection[str], run: TestRun) -> bool:
    """Tell whether the ids that passed in an earlier command vouch for this test.

    Under another hash seed an id may stand for another parameter, so all those of its function must have passed.
    """
    function = function_of(test)
    passed_then = sum(function_of(other) == function for other in remembered)
    return passed_then >= sum(function_of(other) == function for other in {test, *run.outcomes})


def fails(test: str, run: TestRun) -> bool:
    """Tell whether a test fails: by itself, or with its whole file, as when that imports what is not there yet."""
    if test in run.outcomes:
        return run.outcomes[test] == "failed"
    return file_of(test) in run.failures or (WHOLE_RUN in run.failures and not run.having("passed"))


def renamed(test: str, renames: Collection[NewName]) -> str:
    for rename in renames:
        test = rename.in_test_id(test)
    return test


def explain(tests: Collection[str], run: TestRun, timeout: float, also_failed: Collection[str] = ()) -> Report:
    """Say why these tests were lost: two failures in full, and the names of some more."""
    if run.excess:
        stopped = run.failures[WHOLE_RUN]
        detail = f"Stopped, as {stopped.message}. Is there an endless loop, or something that grows without bound?"
        return Report("failed", detail, (stopped,), lost=tuple(sorted(run.having("failed"))))
    return replace(_report(tests, run, timeout), lost=tuple(dict.fromkeys([*sorted(tests), *sorted(also_failed)])))


def _report(tests: Collection[str], run: TestRun, timeout: float) -> Report:
    if run.timed_out:
        stuck = next((test for test, failure in run.failures.items() if failure == UNFINISHED), "The tests")
        return Report("failed", f"{stuck} did not finish within {timeout:.0f} s. Is there an endless loop or a wait?")
    functions = {name for test in tests for name in (function_of(test), file_of(test))}
    some_are_missing = not run.outcomes.keys() >= set(tests)
    failures = [
        replace(failure, test=test)
        for test, failure in sorted(run.failures.items())
        if test in tests or (function_of(test) in functions and some_are_missing)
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


def function_of(test: str) -> str:
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0]
