"""Gather a test run from a runner whose coverage is of all its tests together."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from verifiers.report import CheckStatus, Diagnostic, Place
from verifiers.sandbox.runner import Finished, cause_in
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.base import NO_TEST, UNFINISHED, WHOLE_RUN, TestRun, diagnose


@dataclass
class RunBuilder:
    workspace: Workspace
    started: float = field(default_factory=time.monotonic)
    outcomes: dict[str, CheckStatus] = field(default_factory=dict)
    failures: dict[str, Diagnostic] = field(default_factory=dict)
    durations: dict[str, float] = field(default_factory=dict)
    called: set[Place] = field(default_factory=set)
    output: str = ""
    timed_out: bool = False
    excess: str = ""

    def add(self, test: str, outcome: CheckStatus, text: str = "") -> None:
        self.outcomes[test] = outcome
        self.failures.pop(test, None)
        if outcome == "failed" and not text:
            self.failures[test] = UNFINISHED
        elif outcome == "failed":
            cause, _, rest = self.workspace.relative(text).strip()[:8000].partition("\n")
            self.failures[test] = diagnose(cause, output=rest)

    def add_output(self, done: Finished, readable: str | None = None) -> None:
        self.output += self.workspace.relative((done.output if readable is None else readable)[-20_000:])
        self.timed_out |= done.timed_out
        self.excess = self.excess or done.excess

    def add_breakdown(self, done: Finished, failures_before: int, readable: str) -> None:
        """Add a runner's failure that is no test's: on its settings, or on an error that came after a test."""
        if done.code and not done.timed_out and len(self.failures) == failures_before:
            self.add(WHOLE_RUN, "failed", f"{cause_in(readable)}\n{readable[-3000:]}")

    def finish(self, hits: Mapping[str, Collection[str]], blind_spot: str = "") -> TestRun:
        if any("::" in test for test in self.failures):
            hits, blind_spot = {}, blind_spot or "their coverage cannot be told from that of the failing ones"
        run = TestRun(
            outcomes=self.outcomes,
            failures=self.failures,
            hits=hits,
            is_attributed=False,
            durations=self.durations,
            seconds=time.monotonic() - self.started,
            timed_out=self.timed_out,
            output=self.output,
            blind_spot=blind_spot,
            called={NO_TEST: self.called} if self.called else {},
        )
        return with_excess(run, self.excess)


def with_excess(run: TestRun, excess: str) -> TestRun:
    """Fail a run that was stopped at a limit, and the tests that were running then.

    The whole fails too, since memory that builds up need not stop the same test twice.
    """
    if not excess:
        return run
    running = sorted(test for test, failure in run.failures.items() if failure == UNFINISHED)
    failures = {test: Diagnostic(f"it went over {excess}") for test in running}
    during = f" in {', '.join(running[:3])}" if running else ""
    failures[WHOLE_RUN] = Diagnostic(f"the tests went over {excess}{during}")
    outcomes: dict[str, CheckStatus] = {**run.outcomes, WHOLE_RUN: "failed"}
    return replace(run, outcomes=outcomes, failures={**run.failures, **failures}, timed_out=False, excess=excess)
