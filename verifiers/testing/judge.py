"""One run of tests on the candidate, and whether what it lost is the candidate's fault.

The old code runs only for what is in doubt. A test counts against a change if the old code passes it, and the
new code loses it again without probes, and does not then pass it three times in a row.
"""

import math
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.errors import NoTests, Unavailable
from verifiers.report import Diagnostic, Report
from verifiers.sandbox.workspace import Workspace
from verifiers.testing.losses import Baseline, explain, is_known_to_pass, lost, renamed
from verifiers.testing.reach_cache import ReachCache
from verifiers.toolchains.base import (
    NO_TEST,
    UNFINISHED,
    WHOLE_COMMAND,
    WHOLE_RUN,
    Selection,
    Survey,
    TestRun,
    Toolchain,
    file_of,
)

LONGEST_SECONDS = 900.0  # for a run of which nothing is known
_GRACE_SECONDS, _SLOWDOWN = 20, 4
PASSES_TO_RECOVER = 3
_FIRST_LOOK = 3  # failures that are tried alone, before all of them are


@dataclass(frozen=True)
class JudgedRun:
    run: TestRun
    failure: Report | None = None
    unsteady: Collection[str] = ()  # lost once only
    old_failures: Mapping[str, Diagnostic] = field(default_factory=dict)  # the old code fails them too
    new_failures: Collection[str] = ()  # that are let through
    stuck: str = ""  # the test that was running when the time was up


def time_limit(usual_seconds: float) -> float:
    return _GRACE_SECONDS + _SLOWDOWN * usual_seconds


def run_if_any(
    tools: Toolchain, files: Files, selection: Selection, timeout: float, probed: Candidate | None
) -> TestRun:
    """Run tests on code that may have none yet, as the change may bring the project's first."""
    try:
        return tools.run_tests(files, selection, timeout, probed)
    except NoTests:
        return TestRun()


def run_past_crashes(run: Callable[[Selection], TestRun], selection: Selection) -> TestRun:
    """Run tests. If one brings its process down, run the later ones again without it."""
    whole = last = run(selection)
    while last.has_crashed and (failed := {test for test in last.failures if "::" in test} - selection.without):
        selection = replace(selection, without=selection.without | failed)
        last = run(selection)
        outcomes, failures = {**last.outcomes, **whole.outcomes}, {**last.failures, **whole.failures}
        whole = replace(whole, outcomes=outcomes, failures=failures)
    return whole


class BaselineRuns:
    """Runs of the old code, which the rounds of one command share."""

    def __init__(self, tools: Toolchain, workspace: Workspace) -> None:
        self._tools, self._workspace = tools, workspace
        self._tree, self._runs = "", dict[Selection, TestRun]()

    def run(self, files: Files, selection: Selection, timeout: float) -> TestRun:
        if (tree := self._workspace.fingerprint(files)) != self._tree:
            self._tree, self._runs = tree, {}
        if selection not in self._runs or self._runs[selection].timed_out:
            self._runs[selection] = run_past_crashes(
                lambda rest: run_if_any(self._tools, files, rest, timeout, None), selection
            )
        return self._runs[selection]

    def last(self, files: Files) -> TestRun | None:
        """Return the last whole run, if it was of the same code."""
        earlier = self._runs.values() if self._workspace.fingerprint(files) == self._tree else ()
        return next((run for run in reversed([*earlier]) if not run.timed_out), None)

    def having_run(self, files: Files, tests: Collection[str]) -> TestRun | None:
        """Cut down to these tests an earlier run of the same code, if one had them all."""
        earlier = self._runs.values() if self._workspace.fingerprint(files) == self._tree else ()
        for run in earlier:
            if not run.timed_out and all("::" in test and test in run.outcomes for test in tests):
                outcomes = {test: run.outcomes[test] for test in tests}
                return replace(
                    run, outcomes=outcomes, failures={t: run.failures[t] for t in tests if t in run.failures}
                )
        return None


@dataclass
class Judge:
    tools: Toolchain
    reach_cache: ReachCache
    baseline_runs: BaselineRuns
    candidate: Candidate
    surveys: Sequence[Survey]
    test_timeout: float | None
    deadline: float  # of the test budget

    def run(self, selection: Selection, limit: float, until: float = math.inf) -> JudgedRun:
        """Run and judge tests. Past `limit` they may be hanging; the deadline or `until` only cuts them short."""
        limit = self.test_timeout or limit
        allowed = min(limit, min(self.deadline, until) - time.monotonic())
        first = self.tools.run_tests(self.candidate.after, selection, allowed, self.candidate)
        if first.has_stopped_early:
            selection = replace(selection, only=frozenset(map(file_of, first.outcomes)), skip=frozenset())
        if not first.timed_out:
            return self._compare(first, selection)
        if allowed < limit:
            return self._cut_short(first, selection)
        plain = _plain(selection)
        control = self.baseline_runs.run(self.candidate.before, plain, limit)
        if control.timed_out and self.test_timeout:
            raise Unavailable("the tests time out without the edit too; see --test-timeout")
        if control.timed_out and limit >= LONGEST_SECONDS:
            return self._cut_short(first, selection)
        if control.timed_out or self._limit(control) > 2 * limit:  # it was the limit that was wrong
            self.deadline += first.seconds + control.seconds
            return self.run(selection, LONGEST_SECONDS if control.timed_out else self._limit(control), until)
        again = self.tools.run_tests(self.candidate.after, plain, self._limit(control), None)
        if again.timed_out:
            return JudgedRun(first, explain((), again, self._limit(control)))
        return self._compare(replace(again, blind_spot="they finish in time only without probes"), plain)

    def _cut_short(self, first: TestRun, selection: Selection) -> JudgedRun:
        """Judge an unfinished run. It hangs only if the old code is done in a fraction of the time."""
        stuck = [test for test, failure in first.failures.items() if failure == UNFINISHED]
        scope = self._narrowed(selection, stuck) if stuck else _plain(selection)
        waited = first.seconds - sum(first.durations.values())
        if (fraction := (waited - _GRACE_SECONDS) / _SLOWDOWN) > 1:
            control = self.baseline_runs.run(self.candidate.before, scope, fraction)
            if not control.timed_out:
                again = self.tools.run_tests(self.candidate.after, scope, time_limit(control.seconds), None)
                if again.timed_out:
                    return JudgedRun(first, explain((), again, time_limit(control.seconds)))
        outcomes = {test: outcome for test, outcome in first.outcomes.items() if test not in stuck}
        return replace(self._compare(replace(first, outcomes=outcomes), selection), stuck=min(stuck, default=""))

    def _compare(self, first: TestRun, selection: Selection) -> JudgedRun:
        failed, judged = first.having("failed"), JudgedRun(first)
        for scope, is_complete in self._scopes(first, selection):
            control = self.baseline_runs.run(self.candidate.before, scope, self.test_timeout or LONGEST_SECONDS)
            if control.timed_out:
                raise Unavailable("the tests time out without the edit; see --test-timeout")
            baseline = self._baseline(control)
            if suspects := baseline.missed_by(_within(first, scope), self.candidate.renames):
                again = self.tools.run_tests(self.candidate.after, scope, self._limit(control), None)
                confirmed = suspects & baseline.missed_by(again, self.candidate.renames)
                if confirmed and not self._recovers(confirmed, scope, baseline, again):
                    return JudgedRun(first, explain(confirmed, again, self._limit(control), failed))
            new = failed & baseline.new_in(first, self.candidate.renames) - suspects
            old = {test: first.failures[test] for test in failed - suspects - new}
            judged = JudgedRun(first, unsteady=suspects, old_failures=old, new_failures=new)
            if is_complete and not suspects and not old:
                break  # or else they may need the company in which they first ran
        else:
            # A failure can leave things behind, such as a table, that then fail the old code as well.
            differing = [test for test, failure in judged.old_failures.items() if _differs(failure, control, test)]
            if confirmed := {test for test in differing if self._is_expected(test, first)}:
                return JudgedRun(first, explain(confirmed, first, first.seconds))
        return replace(judged, run=self._with_evidence(first, selection))

    def _recovers(self, tests: set[str], scope: Selection, baseline: Baseline, last: TestRun) -> bool:
        """Tell whether tests that were lost twice go on to pass steadily, as a timed one does after a busy moment."""
        if last.timed_out or last.seconds > _GRACE_SECONDS:
            return False
        for _ in range(PASSES_TO_RECOVER):
            run = self.tools.run_tests(self.candidate.after, scope, self._limit(baseline.control), None)
            if run.timed_out or tests & baseline.missed_by(run, self.candidate.renames):
                return False
        return True

    def _scopes(self, first: TestRun, selection: Selection) -> Iterator[tuple[Selection, bool]]:
        """Yield ever wider selections in which to compare, each with whether it holds all that is in doubt."""
        failed, doubted = first.having("failed"), self._files_in_doubt(first, selection)
        if not failed and not doubted:
            return
        scopes = []
        if self.tools.can_select_tests and failed.isdisjoint((WHOLE_RUN, WHOLE_COMMAND)):
            if failed:
                quickest = min(map(file_of, failed), key=lambda file: (first.durations.get(file, 0), file))
                few = sorted(test for test in failed if file_of(test) == quickest)[:_FIRST_LOOK]
                scopes.append(self._narrowed(selection, few))
            passed = first.having("passed")
            unpassed = [test for test in (*first.outcomes, *first.listed) if test not in passed]
            in_doubt = doubted.union(map(file_of, failed))
            scopes.append(self._narrowed(selection, [test for test in unpassed if file_of(test) in in_doubt], in_doubt))
        # If the whole did not finish, it would not this time either.
        are_files_enough = first.timed_out or (scopes and self.tools.runs_files_apart)
        wider = [replace(scope, just=None) for scope in scopes[-1:]] if are_files_enough else [_plain(selection)]
        complete = [*scopes[-1:], *wider]
        for scope in dict.fromkeys([*scopes, *wider]):
            yield scope, scope in complete

    def _narrowed(self, selection: Selection, tests: Collection[str], files: Collection[str] = ()) -> Selection:
        if not self.tools.can_select_tests:
            return _plain(selection)
        only = frozenset([*files, *map(file_of, tests)])
        # A file that did not load names no tests, and a renamed test had another id.
        is_by_test = self.tools.tells_tests_apart and all("::" in test for test in tests) and not self.candidate.renames
        return Selection(only=only, just=frozenset(tests) if is_by_test else None, spared=selection.spared)

    def _files_in_doubt(self, run: TestRun, selection: Selection) -> set[str]:
        """List the files in which a test may have been skipped, or have gone missing, because of the change."""
        if run.timed_out:
            return set()
        hitters = {test for survey in self.surveys for test in run.hits.get(survey.entry, ())}
        changes_loading = any(survey.changes_loading for survey in self.surveys)
        is_run_early = run.is_attributed and (NO_TEST in hitters or changes_loading)
        skipped = {test for test in run.having("skipped") if test in hitters or not run.is_attributed}
        unrun = {test for test in run.listed if test not in run.outcomes}
        empty = {test for test in run.having("passed") if "::" not in test and test != WHOLE_COMMAND}
        signs, doubted = {*map(file_of, skipped | unrun | empty)}, set()
        for file in {*map(file_of, run.outcomes), *map(file_of, unrun), *self._asked_for(selection)}:
            if (expected := self.reach_cache.passed_in(file, selection.spared)) is not None:
                is_in_doubt = bool(lost(expected, expected, run, self.candidate.renames))
            else:
                is_in_doubt = is_run_early or file in signs or file in self.candidate.written_paths
            if is_in_doubt and file not in (WHOLE_RUN, WHOLE_COMMAND) and not self.candidate.may_drop(file):
                doubted.add(file)
        return doubted

    def _asked_for(self, selection: Selection) -> Collection[str]:
        if selection.only is not None:
            return selection.only
        return {*self.tools.test_files(self.candidate.after), *self.reach_cache.files} - selection.skip

    def _baseline(self, control: TestRun) -> Baseline:
        # One who writes whole files may well write a test before the code that satisfies it.
        writes_files = any(region.kind == "file" for region in self.candidate.regions)
        return Baseline(control, writes_files and not self.candidate.renames, self.candidate.may_drop)

    def _is_expected(self, test: str, run: TestRun) -> bool:
        expected = self.reach_cache.passed_in(file_of(test)) or ()
        return is_known_to_pass(test, [renamed(old, self.candidate.renames) for old in expected], run)

    def _with_evidence(self, first: TestRun, selection: Selection) -> TestRun:
        """Take coverage from a run without the failing tests, if the runner cannot tell tests apart."""
        failed = frozenset(test for test in first.having("failed") if "::" in test)
        if first.is_attributed or first.timed_out or not failed or not first.having("passed"):
            return first
        alone = replace(selection, without=failed)
        rerun = self.tools.run_tests(self.candidate.after, alone, self._limit(first), self.candidate)
        return replace(first, hits=rerun.hits, blind_spot=rerun.blind_spot)

    def _limit(self, usual: TestRun) -> float:
        return self.test_timeout or time_limit(usual.seconds)


def _plain(selection: Selection) -> Selection:
    return replace(selection, traces=False, stops_early=False)


def _within(run: TestRun, scope: Selection) -> TestRun:
    """Drop the failures that a run of this scope says nothing about."""

    def is_in_scope(test: str) -> bool:
        is_in_files = scope.only is None or file_of(test) in scope.only or test == WHOLE_RUN
        return is_in_files and (scope.just is None or test in scope.just)

    outcomes = {test: outcome for test, outcome in run.outcomes.items() if outcome != "failed" or is_in_scope(test)}
    return replace(run, outcomes=outcomes, listed={*run.listed, *run.outcomes})


def _differs(failure: Diagnostic, control: TestRun, test: str) -> bool:
    """Tell whether the old code fails a test with another kind of error. The rest may hold a time or a path."""
    old = control.failures.get(test, failure)
    return re.split(r"[:\d]", failure.message)[0] != re.split(r"[:\d]", old.message)[0]
