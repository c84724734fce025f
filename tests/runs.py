"""Runs of tests, written briefly, for the rules that judge them."""

from verifiers.report import Diagnostic
from verifiers.toolchains.base import TestRun

STATUSES = {"+": "passed", "-": "failed", "s": "skipped"}


def run_of(tests, **facts):
    """Read words such as `+t::a`: a status and an id. One with `?` was listed, and never had its turn."""
    outcomes = {word[1:]: STATUSES[word[0]] for word in tests.split() if word[0] != "?"}
    failures = {test: Diagnostic("no") for test, outcome in outcomes.items() if outcome == "failed"}
    return TestRun(outcomes=outcomes, failures=failures, listed=[word[1:] for word in tests.split()], **facts)
