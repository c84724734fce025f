"""Which tests fail before any change, and what code they run on their way."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from verifiers.change import Files
from verifiers.report import Diagnostic, Place
from verifiers.sandbox.runner import last_words
from verifiers.testing.judge import LONGEST_SECONDS, BaselineRuns, run_past_crashes, time_limit
from verifiers.testing.losses import fails
from verifiers.toolchains.base import (
    NO_TEST,
    NO_TEST_TO_BLAME,
    UNFINISHED,
    WHOLE_COMMAND,
    WHOLE_RUN,
    Selection,
    TestRun,
    Toolchain,
    file_of,
)

MOST_FOLLOWED = 50
_SECONDS_FOR_NEIGHBOURS = 8
_LACKS_SOMETHING = re.compile(
    r"""
      No\ module\ named\ '\w+' | Cannot\ find\ (module|package)\ '@?\w
    | ConnectionRefusedError | ECONNREFUSED | (Errno\ \d+\]|connect:)\ [cC]onnection\ refused
    | exit\ status\ 127 | gaierror | ENOTFOUND | EAI_AGAIN | no\ such\ host
    | Network\ is\ unreachable | Read-only\ file\ system | fixture\ '\w+'\ not\ found | module\ lookup\ disabled
    | command\ not\ found | executable\ file\ not\ found | spawn\w*\ \S+\ ENOENT
    """,
    re.VERBOSE,
)
_LACKS_A_VARIABLE = re.compile(r"\b[A-Z]+_[A-Z_]+\W? (is not|must be) set")
_SETS_VARIABLES = re.compile(rb"setenv|delenv|patch\.dict|environ\.pop|environ\[[^]]*\] *=")
_ASKED_THE_SYSTEM = re.compile(r"(?:subprocess\.py.*in _execute_child|(?:<frozen os>|/os\.py).*in __getitem__)$", re.M)


@dataclass(frozen=True)
class FailingTest:
    failure: Diagnostic
    ran: Collection[Place]  # a line in each function; none if the runner cannot tell

    @property
    def id(self) -> str:
        return self.failure.test


@dataclass(frozen=True)
class Failures:
    failing: Sequence[FailingTest] = ()
    set_aside: Mapping[str, str] = field(default_factory=dict)  # tests that no change of code would mend, and why
    passing: Sequence[Collection[Place]] = ()  # what each passing test of the same files ran
    passed: Collection[str] = ()
    unfollowed: Sequence[str] = ()  # failing tests past the limit
    is_cut_short: bool = False

    def __add__(self, other: "Failures") -> "Failures":
        return Failures(
            [*self.failing, *other.failing],
            {**self.set_aside, **other.set_aside},
            [*self.passing, *other.passing],
            {*self.passed, *other.passed},
            [*self.unfollowed, *other.unfollowed],
            self.is_cut_short or other.is_cut_short,
        )


class NoSuchTest(Exception):
    pass


def require_tests_in(run: TestRun) -> None:
    """Raise NoSuchTest if a run ended before any test began."""
    if run.outcomes.keys() <= {WHOLE_RUN} and not run.timed_out:
        raise NoSuchTest(run.failures[WHOLE_RUN].message if run.outcomes else last_words(run.output))


@dataclass(frozen=True)
class FailureFinder:
    """Runs a failing test as it was asked for, alone if that was not, and beside its file's other tests."""

    tools: Toolchain
    baseline_runs: BaselineRuns
    files: Files

    def find(self, selection: Selection) -> Failures:
        """Find the failures among these tests. Raises NoSuchTest or Unavailable."""
        settings = self.tools.workspace.settings
        limit = settings.test_timeout or settings.test_budget or LONGEST_SECONDS
        follows = selection.is_by_test and self.tools.tells_tests_apart
        first = self.baseline_runs.run(self.files, replace(selection, follows=follows), limit)
        if not selection.is_whole or WHOLE_RUN in first.outcomes:
            require_tests_in(first)
        set_aside, failed = self._sorted_out(first, selection)
        found = Failures((), set_aside, (), first.having("passed"), failed[MOST_FOLLOWED:], first.timed_out)
        return found + self._followed(failed[:MOST_FOLLOWED], first) if failed else found

    def _sorted_out(self, run: TestRun, selection: Selection) -> tuple[dict[str, str], list[str]]:
        """Divide the failures into those that are set aside, each with the reason, and the rest."""
        set_aside, failed = {}, []
        has_single_tests = any("::" in test for test in run.failures)
        for test, failure in run.failures.items():
            if test in (WHOLE_RUN, WHOLE_COMMAND):
                if not has_single_tests and failure.message != NO_TEST_TO_BLAME:
                    set_aside[test] = f"fails as a whole, and does not tell of single tests: {failure}"
            elif failure == UNFINISHED and run.timed_out and selection.is_whole:
                set_aside[test] = "was still running when time ran out. If it hangs, name it with --test"
            elif _comes_from_the_environment(failure, self._source_of(test)):
                set_aside[test] = f"fails for want of something in the environment: {failure.message}"
            else:
                failed.append(test)
        return set_aside, failed

    def _source_of(self, test: str) -> bytes:
        workspace, path = self.tools.workspace, file_of(test)
        return workspace.read(path, self.files) if path in workspace.paths_with(self.files) else b""

    def _followed(self, tests: Sequence[str], first: TestRun) -> Failures:
        usual = 0 if first.timed_out else first.seconds
        limit = self.tools.workspace.settings.test_timeout or time_limit(usual)
        again, was_alone = Selection(named=tuple(tests), seed=1), first.called and first.outcomes.keys() == set(tests)
        alone, beside = first if was_alone else self._run(again, limit), TestRun()
        if alone.called and not alone.timed_out:
            others = frozenset(() if alone.is_attributed else tests)
            neighbours = Selection(only=frozenset(map(file_of, tests)), without=others, seed=2)
            beside = self._run(neighbours, alone.seconds + _SECONDS_FOR_NEIGHBOURS)
        if was_alone and beside.timed_out:  # one failure does not show that it is steady
            alone = self._run(again, limit)
        failing, set_aside = [], {}
        for test in tests:
            if beside.outcomes.get(test) == "passed":
                set_aside[test] = "comes and goes: it failed, and then passed on the same code"
            elif not fails(test, alone) and not alone.timed_out:
                set_aside[test] = "comes and goes, or needs other tests to fail: it did not fail when run alone"
            else:
                ran = alone.called.get(test if alone.is_attributed and "::" in test else NO_TEST, ())
                failing.append(FailingTest(_failure_of(test, first), ran))
        passing = beside.having("passed") if beside.is_attributed else {NO_TEST}
        return Failures(failing, set_aside, [beside.called[test] for test in passing if test in beside.called])

    def _run(self, selection: Selection, timeout: float) -> TestRun:
        followed = replace(selection, follows=True)
        return run_past_crashes(lambda rest: self.tools.run_tests(self.files, rest, timeout, None), followed)


def _failure_of(test: str, run: TestRun) -> Diagnostic:
    if run.failures[test] == UNFINISHED and run.timed_out:
        return Diagnostic(f"it did not finish within {run.seconds:.0f} s", test=test)
    return replace(run.failures[test], test=test)


def _comes_from_the_environment(failure: Diagnostic, test_file: bytes) -> bool:
    """Tell whether a test lacks a package, a program, a variable or a server. A wrong guess only spares a request."""
    is_about_a_variable = failure.message.startswith("KeyError") or _LACKS_A_VARIABLE.search(failure.message)
    if is_about_a_variable and _SETS_VARIABLES.search(test_file):
        return False  # the test chooses its own
    if _LACKS_A_VARIABLE.search(failure.message):
        return True
    if failure.message.startswith(("KeyError", "FileNotFoundError")):
        return bool(_ASKED_THE_SYSTEM.search(failure.output))
    return bool(_LACKS_SOMETHING.search(failure.message)) and "assert" not in failure.message.lower()
