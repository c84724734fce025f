"""Whether the tests that could judge a change got to do so. The rule is `gap_in_tests`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from verifiers.report import Gap
from verifiers.testing.batches import SuiteResult
from verifiers.testing.schedule import RelevantTests
from verifiers.toolchains.base import NO_TEST_TO_BLAME, WHOLE_COMMAND, WHOLE_RUN, file_of

_COMMAND = "the test command"


@dataclass(frozen=True)
class Remedies:
    """What a message needs to know of this project."""

    set_up: str
    framework: str
    budget: float
    withheld: Sequence[str]  # the names of variables that tests do not get


@dataclass(frozen=True)
class _Miss:
    """A test, or a whole file, that did not pass on the old code either."""

    test: str
    kind: Literal["does not load", "fails", "is skipped", "runs no test"]
    error: str = ""
    output: str = ""


def gap_in_tests(relevant: RelevantTests, was_run: bool, found: SuiteResult, remedies: Remedies) -> Gap | None:
    """Find what was not checked of one region. `was_run` says whether a passing test was seen to run it."""
    if late := relevant.related & found.left:
        return _out_of_time(min(late), remedies)
    if was_run:
        return None
    passing = {*map(file_of, found.passed), *relevant.passed_before}
    is_coverage_blind = any(run.blind_spot for run in found.runs)
    if WHOLE_COMMAND in passing and not any("::" in test for test in found.outcomes):
        return None
    if is_coverage_blind and relevant.related & passing:
        return None
    has_none_passed = not relevant.importing & passing
    for miss in _misses(relevant, found):
        file = file_of(miss.test)
        may_hide_a_test = miss.kind == "does not load" and file in relevant.in_same_package
        if file in relevant.related or may_hide_a_test or (has_none_passed and file in relevant.importing):
            return _explained(miss, remedies)
    if relevant.is_one_command and not found.passed:
        if found.timed_out:
            return _out_of_time(_COMMAND, remedies)
        if breakdown := _breakdown(found):
            return _explained(breakdown, remedies)
    return None


def _misses(relevant: RelevantTests, found: SuiteResult) -> Iterator[_Miss]:
    """List the tests that could not judge the change, those with an error first."""
    failures = {test: failure for run in found.runs for test, failure in run.failures.items()}
    outcomes = found.outcomes
    unpassed = sorted(
        outcomes.keys() - found.passed - {test for judged in found.judged_runs for test in judged.new_failures}
    )
    for test in unpassed:
        if outcomes[test] == "failed":
            failure = failures[test]
            yield _Miss(test, "fails" if "::" in test else "does not load", failure.message, failure.output)
    silent = sorted((found.finished & relevant.with_tests) - {*map(file_of, outcomes)})
    if breakdown := _breakdown(found):
        yield from (_Miss(file, "does not load", breakdown.error, breakdown.output) for file in silent)
    yield from (_Miss(test, "is skipped") for test in unpassed if outcomes[test] == "skipped")
    if not relevant.is_one_command:  # which says for itself what the tests are
        yield from (_Miss(file, "runs no test") for file in silent)


def _breakdown(found: SuiteResult) -> _Miss | None:
    """Find the failure of a runner as a whole, if there was one."""
    for run in found.runs:
        failure = run.failures.get(WHOLE_RUN) or run.failures.get(WHOLE_COMMAND)
        if failure and failure.message != NO_TEST_TO_BLAME:
            return _Miss(_COMMAND, "fails", failure.message, failure.output)
    return None


def _out_of_time(unfinished: str, remedies: Remedies) -> Gap:
    cause = f"The test_budget of {remedies.budget:g} s ran out before the end of {unfinished}"
    return Gap("tests", cause, "Raise --test-budget, or set it to 0 for no limit.")


def _explained(miss: _Miss, remedies: Remedies) -> Gap:
    cause = f"No test could check the change: {miss.test} {miss.kind}"
    if miss.error:
        cause += f" even without it: {miss.error}"
    for name in sorted(remedies.withheld):
        if re.search(rf"\b{re.escape(name)}\b", f"{miss.error} {miss.output}"):
            return Gap("tests", cause, f"Tests do not get {name}; to let them, set CAVEMAN_PASS_ENV={name}.")
    if miss.kind == "runs no test":
        cause += " under unittest, and pytest is not installed" if remedies.framework == "unittest" else ""
        return Gap("tests", cause, f"{remedies.set_up} If they need another command, set `test_command`.")
    if miss.kind == "is skipped":
        return Gap("tests", cause, "Give it what it needs to run.")
    if "::" in miss.test:
        return Gap("tests", cause, "Make it pass first, or name it with --test if this change is to do that.")
    if miss.test == _COMMAND:  # its exit code may be for one failing test, or for a missing package
        return Gap("tests", cause, f"Run it to see why, and make it pass. If a package is missing: {remedies.set_up}")
    return Gap("tests", cause, remedies.set_up)
