"""Whether the tests that could judge a change got to do so."""

from dataclasses import replace

import pytest

from tests.runs import run_of
from verifiers.report import Diagnostic
from verifiers.testing.batches import SuiteResult
from verifiers.testing.gaps import Remedies, gap_in_tests
from verifiers.testing.judge import JudgedRun
from verifiers.testing.schedule import RelevantTests
from verifiers.toolchains.base import NO_TEST_TO_BLAME, WHOLE_COMMAND

REMEDIES = Remedies("Install it.", "pytest", 60, [])
BLAMELESS = {WHOLE_COMMAND: Diagnostic(NO_TEST_TO_BLAME)}


def gap_after(tests, was_run=False, left=(), new_failures=(), facts=None, **relevant):
    """Three files can import the change. `near` names it, `mid` is in its package, and `far` is in another."""
    files = {"near", "mid", "far"}
    usual = {"related": {"near"}, "in_same_package": {"near", "mid"}, "with_tests": set(), "passed_before": set()}
    relevant = RelevantTests(importing=files, **{**usual, "is_one_command": False, **relevant})
    found = SuiteResult(
        [JudgedRun(replace(run_of(tests), **facts or {}), new_failures=new_failures)], files - {*left}, {*left}
    )
    return gap_in_tests(relevant, was_run, found, REMEDIES)


GAPS = {
    "a related test fails": ("-near::a +far::a", {}, "near::a fails"),
    "a related test is skipped": ("snear::a +far::a", {}, "near::a is skipped. Give it what it needs"),
    "a related file runs none": ("+far::a", {"with_tests": {"near"}}, "near runs no test"),
    "a file of its package does not load": ("-mid +far::a", {}, "mid does not load"),
    "all that import it fail": ("-far::a +other::a", {}, "far::a fails"),
    "time ran out before a related file": ("+mid::a", {"was_run": True, "left": ["near"]}, "before the end of near"),
    "no coverage, and no related pass": ("-near::a +far::a", {"facts": {"blind_spot": "no probes"}}, "near::a fails"),
    "a command passes, but names a skip": ("+test_command snear::a", {}, "near::a is skipped"),
    "a command fails": ("-test_command", {"is_one_command": True}, "the test command fails"),
    "a command takes too long": ("", {"is_one_command": True, "facts": {"timed_out": True}}, "end of the test command"),
}
NO_GAPS = {
    "a related file ran its tests": ("+near::a", {"with_tests": {"near"}}),
    "only the runner's own limit fails": ("-test_command", {"is_one_command": True, "facts": {"failures": BLAMELESS}}),
    "a passing test ran it": ("+near::a -near::b", {"was_run": True}),
    "an unrelated test fails": ("-mid::a +far::a", {}),
    "another package's file does not load": ("-far +mid::a", {}),
    "one that cannot import it fails": ("-other::a", {}),
    "another passed in an earlier command": ("-far::a", {"passed_before": {"mid"}}),
    "time ran out before an unrelated file": ("+near::a", {"left": ["far"]}),
    "no coverage, but a related pass": ("+near::a -near::b", {"facts": {"blind_spot": "no probes"}}),
    "a new test may fail": ("-near::a +far::a", {"new_failures": ["near::a"]}),
    "a command passes, and names no test": ("+test_command", {"with_tests": {"near"}}),
    "a command leaves a file out": ("+far::a", {"with_tests": {"near"}, "is_one_command": True}),
}


@pytest.mark.parametrize(("tests", "details", "said"), GAPS.values(), ids=GAPS)
def test_a_gap_is_named(tests, details, said):
    assert said in str(gap_after(tests, **details))


@pytest.mark.parametrize(("tests", "details"), NO_GAPS.values(), ids=NO_GAPS)
def test_nothing_is_missing(tests, details):
    assert gap_after(tests, **details) is None
