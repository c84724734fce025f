"""The project's tests, as one command uses them: those that it names, and those that a change needs."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.report import Report
from verifiers.sandbox.baselines import Cache
from verifiers.testing.batches import Batches, SuiteResult
from verifiers.testing.failures import FailureFinder, Failures, require_tests_in
from verifiers.testing.judge import LONGEST_SECONDS, BaselineRuns, Judge, JudgedRun, run_if_any, time_limit
from verifiers.testing.losses import explain, lost
from verifiers.testing.reach import Reach
from verifiers.testing.reach_cache import ReachCache
from verifiers.testing.schedule import RelevantTests, Schedule
from verifiers.toolchains.base import WHOLE_COMMAND, WHOLE_RUN, Selection, Survey, TestRun, Toolchain, file_of

_LOADING_SECONDS = 30


@dataclass(frozen=True)
class KnownRuns:
    """Runs of a candidate's own or required tests, which its proof need not repeat."""

    new: TestRun | None = None
    old: TestRun | None = None


class Suite:
    def __init__(
        self,
        tools: Toolchain,
        cache: Cache,
        reach: Reach,
        on_activity: Callable[[str], None],
        is_decided: Callable[[], bool],
    ) -> None:
        self._tools, self._workspace, self._cache, self._reach = tools, tools.workspace, cache, reach
        self._settings, self._on_activity, self._is_decided = tools.workspace.settings, on_activity, is_decided
        self._baseline_runs = BaselineRuns(tools, tools.workspace)
        self._passed: tuple[str, Collection[str]] = "", ()  # the last candidate's fingerprint, and its passing tests
        self.required_runs = KnownRuns()  # of the last candidate

    def failures(self, files: Files, selection: Selection) -> Failures:
        tree, passed = self._passed
        if selection.named and set(selection.named).issubset(passed) and tree == self._workspace.fingerprint(files):
            return Failures(passed=selection.named)  # in the checks of the fix that has just landed
        selection = replace(selection, traces=selection.is_whole and self._tools.can_select_tests)
        found = FailureFinder(self._tools, self._baseline_runs, files).find(selection)
        if selection.traces and not found.is_cut_short:
            self._learn_from(self._baseline_runs.run(files, selection, self._longest), files)
        return found

    def _learn_from(self, whole: TestRun, files: Files) -> None:
        reach_cache, ran = ReachCache(self._tools, self._workspace, self._cache), set(map(file_of, whole.outcomes))
        if ran and ran.isdisjoint((WHOLE_RUN, WHOLE_COMMAND)):
            schedule = Schedule(self._tools, self._workspace, self._reach, reach_cache, files)
            reach_cache.catch_up(files, schedule)
            reach_cache.time(whole, ran, ran, ran)
            reach_cache.learn(whole, ran, files, ())
            reach_cache.save()

    def last_run_of(self, files: Files) -> TestRun | None:
        return self._baseline_runs.last(files)

    def failure_of(self, files: Files, tests: tuple[str, ...]) -> Report | None:
        """Say how these tests, or else all, fail on this code, if they do."""
        run = self._baseline_runs.run(files, Selection(named=tests), self._longest)
        require_tests_in(run)
        failed = run.having("failed")
        return explain(failed, run, run.seconds) if failed or run.timed_out else None

    def run_required(self, candidate: Candidate) -> JudgedRun:
        selection = Selection(named=candidate.policy.required_tests)
        earlier = self._baseline_runs.having_run(candidate.before, selection.named)
        old = earlier or self._baseline_runs.run(candidate.before, selection, self._longest)
        limit = self._settings.test_timeout or time_limit(old.seconds)

        def unmet(run: TestRun) -> set[str]:
            expected = {test for test in old.outcomes if old.outcomes[test] != "skipped" and "::" in test}
            wanting = run.having("failed") | lost(expected, old.outcomes, run, candidate.renames)
            if wanting or run.having("passed"):
                return wanting
            return set(run.outcomes or selection.named)  # all were skipped, or none ran

        first = last = self._tools.run_tests(candidate.after, selection, limit, candidate)
        self.required_runs = KnownRuns(
            None if unmet(first) else first, old if candidate.tests_alone == candidate.before else None
        )
        # A test that failed before and fails now needs no second chance.
        if unmet(first) and (first.timed_out or not unmet(first) & old.having("failed")):
            last = self._tools.run_tests(candidate.after, selection, limit, None)
        return JudgedRun(first, explain(unmet(last), last, limit) if unmet(last) else None)

    def run_related(self, candidate: Candidate, surveys: Sequence[Survey]) -> SuiteResult:
        """Run the tests that the change needs, and learn from them if they pass. Raises Unavailable."""
        tools, budget = self._tools, self._settings.test_budget or math.inf
        reach_cache = ReachCache(tools, self._workspace, self._cache)
        schedule = Schedule(tools, self._workspace, self._reach, reach_cache, candidate.after)
        reach_cache.catch_up(candidate.before, schedule)
        deadline = time.monotonic() + budget
        judge = Judge(
            tools, reach_cache, self._baseline_runs, candidate, surveys, self._settings.test_timeout, deadline
        )
        found = Batches(judge, schedule, self._on_activity, self._is_decided).run()
        if not found.failure:
            self._passed = self._workspace.fingerprint(candidate.after), found.passed
            reach_cache.catch_up(candidate.after, schedule)
            for run in found.runs:
                # What passed stands in for the old code's run next time, so no test may be missing from it.
                whole = {file for file in found.finished & _files_in(run, found) if not candidate.may_drop(file)}
                reach_cache.learn(run, whole, candidate.after, found.spared)
        reach_cache.save()
        if any(outcome != "passed" for run in found.runs for outcome in run.outcomes.values()):
            found.importers = schedule.importers(candidate.paths) if candidate.paths else schedule.files
        return found

    def relevant_tests(
        self, candidate: Candidate, surveys: Mapping[int, Survey], found: SuiteResult
    ) -> dict[int, RelevantTests]:
        """Find the test files that could judge these regions, by number. A change with no region is number 0."""
        schedule = self.schedule(candidate.after)
        if not candidate.regions:
            return {0: schedule.relevant_tests(candidate, None, "", found.finished)}
        by_region = {}
        for number, survey in surveys.items():
            relevant = schedule.relevant_tests(candidate, candidate.regions[number], survey.entry, found.finished)
            hitters = {file_of(test) for run in found.runs for test in run.hits.get(survey.entry, ()) if test}
            by_region[number] = replace(relevant, related=relevant.related | hitters)
        return by_region

    def schedule(self, files: Files) -> Schedule:
        reach_cache = ReachCache(self._tools, self._workspace, self._cache)
        return Schedule(self._tools, self._workspace, self._reach, reach_cache, files)

    def can_load(self, file: str, files: Files) -> bool:
        if not self._tools.can_select_tests:
            return True
        listing = Selection(only=frozenset([file]), just=frozenset())
        run = self._baseline_runs.run(files, listing, _LOADING_SECONDS)
        tests = (*run.listed, *run.outcomes)
        return run.timed_out or any(test.startswith(f"{file}::") for test in tests)

    def run_probed(self, candidate: Candidate, selection: Selection, usual_seconds: float) -> TestRun:
        """Run tests only for their coverage."""
        selection = selection if self._tools.can_select_tests else Selection()
        return run_if_any(self._tools, candidate.after, selection, time_limit(usual_seconds), candidate)

    @property
    def _longest(self) -> float:
        return self._settings.test_timeout or LONGEST_SECONDS


def _files_in(run: TestRun, found: SuiteResult) -> set[str]:
    """List the files that a run covered. One with no tests counts for the last run."""
    seen = {*map(file_of, found.outcomes)}
    without_tests = found.finished - seen if run is found.runs[-1] else ()
    return {*map(file_of, run.outcomes), *without_tests}
