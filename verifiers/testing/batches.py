"""Run the test files that a change needs: a quick suite whole, and a slow one nearest first, within the budget."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from verifiers.report import CheckStatus, Report, counted
from verifiers.testing.judge import LONGEST_SECONDS, Judge, JudgedRun, time_limit
from verifiers.testing.losses import lost
from verifiers.testing.schedule import Schedule
from verifiers.toolchains.base import WHOLE_COMMAND, WHOLE_RUN, Selection, TestRun, file_of

QUICK_SECONDS = 6.0
_FIRST_FILE_SECONDS = 30.0
_LEAST_FOR_AN_UNKNOWN_FILE = 0.5  # in judging whether a suite is quick
_STARTS_TO_A_BATCH = 8


@dataclass
class SuiteResult:
    judged_runs: list[JudgedRun] = field(default_factory=list)
    finished: set[str] = field(default_factory=set)  # test files
    left: set[str] = field(default_factory=set)  # needed, but the budget was spent
    spared: frozenset[str] = frozenset()  # test functions
    importers: Collection[str] = ()  # the test files that could reach the change, if any test did not pass

    @property
    def failure(self) -> Report | None:
        return next((judged.failure for judged in self.judged_runs if judged.failure), None)

    @property
    def runs(self) -> list[TestRun]:
        return [judged.run for judged in self.judged_runs]

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    @property
    def timed_out(self) -> bool:
        return any(run.timed_out for run in self.runs)

    @property
    def outcomes(self) -> dict[str, CheckStatus]:
        """The last outcome of each test."""
        return {test: outcome for run in self.runs for test, outcome in run.outcomes.items()}

    @property
    def passed(self) -> set[str]:
        return {test for run in self.runs for test in run.having("passed")}


class Batches:
    """Test files in ever longer batches, so that a failure shows early and a runner starts seldom."""

    def __init__(
        self, judge: Judge, schedule: Schedule, on_activity: Callable[[str], None], is_decided: Callable[[], bool]
    ) -> None:
        self._judge, self._schedule, self._reach_cache = judge, schedule, judge.reach_cache
        self._started, self._on_activity = time.monotonic(), on_activity
        self._is_decided, self._found = is_decided, SuiteResult()

    def run(self) -> SuiteResult:
        files, can_select = self._schedule.files, self._judge.tools.can_select_tests
        is_known_quick = bool(files) and files <= set(self._reach_cache.files) and self._is_quick
        if can_select and (len(files) > 1 or self._reach_cache.files) and not is_known_quick:
            self._run_nearest_first()
            return self._found
        if not is_known_quick and math.isfinite(self._judge.deadline):
            self._on_activity(f"Running the tests, for at most {self._judge.deadline - self._started:.0f} s")
        self._run(Selection(traces=can_select and not is_known_quick), files, self._limit(files))
        self._found.left = files - self._found.finished
        return self._found

    def _run_nearest_first(self) -> None:
        has_tried_all = False
        self._found.spared = self._schedule.spared(self._judge.candidate, self._judge.surveys)
        while needed := self._needed():
            if time.monotonic() >= self._judge.deadline or self._found.timed_out or self._is_decided():
                self._found.left = set(needed)
                return
            batch = self._next_batch(needed)
            # The last is named by what it leaves out, so that the runner also finds tests that go by other names.
            is_last = batch.issuperset(needed) and bool(self._found.judged_runs)
            selection = Selection(skip=frozenset(self._schedule.files - batch)) if is_last else Selection(only=batch)
            self._show_progress(len(needed))
            judged = self._run_batch(selection, batch)
            if judged.failure:
                return
            is_done = judged.run.timed_out or self._found.finished >= self._schedule.files
            if self._is_quick and not has_tried_all and not is_done:
                has_tried_all = True
                if self._try_whole_suite():
                    return

    def _run_batch(self, selection: Selection, batch: frozenset[str]) -> JudgedRun:
        # After one stop for a failure that was not the change's, there may be many more.
        stops_early = not any(run.has_stopped_early for run in self._found.runs)
        spared = frozenset(test for test in self._found.spared if file_of(test) in batch)
        selection = replace(selection, traces=True, stops_early=stops_early, spared=spared)
        judged = self._run(selection, batch, self._limit(batch))
        files = self._found.finished.intersection(map(file_of, spared))
        expected = [test for file in files for test in self._reach_cache.passed_in(file, spared) or ()]
        if not judged.failure and lost(expected, expected, judged.run):  # they may need those that were spared
            self._found.judged_runs.pop()
            self._found.finished -= batch
            self._found.spared -= spared
        return judged

    @property
    def _is_quick(self) -> bool:
        busy = self._reach_cache.estimate(self._schedule.files, _LEAST_FOR_AN_UNKNOWN_FILE)
        return self._reach_cache.data.startup + busy <= QUICK_SECONDS

    def _try_whole_suite(self) -> bool:
        """Run a suite that looks quick, and tell whether it was. If not, the run is dropped."""
        batches, self._found = self._found, SuiteResult()
        files, deadline = self._schedule.files, time.monotonic() + 2 * QUICK_SECONDS + self._reach_cache.data.startup
        judged = self._run(Selection(traces=True), files, math.inf, deadline)
        if judged.run.timed_out and not judged.failure:
            self._found = batches
            return False
        return True

    def _needed(self) -> list[str]:
        """List the files still to run. At least one runs, since it may show that imports do not tell everything."""
        candidate, surveys = self._judge.candidate, self._judge.surveys
        needed = self._schedule.needed(candidate, surveys) - self._found.finished
        if not needed and not self._reach_cache.files:
            return self._schedule.nearest_first(self._schedule.files, candidate, surveys)[:1]
        return self._schedule.nearest_first(needed, candidate, surveys)

    def _next_batch(self, needed: Sequence[str]) -> frozenset[str]:
        if self._found.judged_runs and any(survey.touches_state for survey in self._judge.surveys):
            return frozenset([*needed, *self._found.finished])  # what it leaves behind shows only in one process
        candidate, known = self._judge.candidate, self._reach_cache.files
        if not known and not (candidate.cases or candidate.policy.required_tests):
            return frozenset(needed[:1])  # no test has spoken yet
        # These must be done within the budget, so they do not queue behind files that may take any time.
        naming = self._schedule.naming(candidate.regions).intersection(needed)
        if not known or (naming and not set(needed) <= set(known)):
            return frozenset([needed[0], *naming])
        spent = time.monotonic() - self._started
        allowance = max(QUICK_SECONDS, 2 * spent, _STARTS_TO_A_BATCH * self._reach_cache.data.startup)
        average, count = self._reach_cache.estimate(["?"]), 0
        for file in needed:
            allowance -= self._reach_cache.estimate([file]) if file in known else average
            if count and allowance <= 0:
                break
            count += 1
        return frozenset(needed[:count])

    def _limit(self, files: Collection[str]) -> float:
        if files and set(files) <= set(self._reach_cache.files):
            return time_limit(self._reach_cache.data.startup + self._reach_cache.estimate(files))
        is_first_file = self._judge.tools.can_select_tests and len(files) == 1 and not self._reach_cache.files
        return _FIRST_FILE_SECONDS if is_first_file else LONGEST_SECONDS

    def _run(self, selection: Selection, files: Collection[str], limit: float, until: float = math.inf) -> JudgedRun:
        judged = self._judge.run(selection, limit, until)
        run = judged.run
        ran = {*map(file_of, run.outcomes)} - {WHOLE_RUN, WHOLE_COMMAND}
        if not (run.timed_out or run.has_stopped_early):
            finished = ran.union(files)
        elif run.listed:
            finished = ran - {file_of(test) for test in run.listed if test not in run.outcomes}
        else:
            finished = set()
        self._found.judged_runs.append(judged)
        self._found.finished |= finished
        if not judged.failure and WHOLE_RUN not in run.outcomes:
            self._reach_cache.time(run, finished, files, whole=finished.difference(map(file_of, selection.spared)))
        return judged

    def _show_progress(self, to_go: int) -> None:
        if done := len(self._found.finished):
            seconds = f"{time.monotonic() - self._started:.0f} s"
            if math.isfinite(self._judge.deadline):
                seconds += f" of {self._judge.deadline - self._started:.0f}"
            self._on_activity(f"Running tests, nearest first: {done:,} of {counted(done + to_go, 'file')}, {seconds}")
