"""Run the test files that a change needs: a quick suite whole, and a slow one nearest first, within the budget."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from verifiers.report import Report, counted
from verifiers.testing.schedule import Schedule
from verifiers.testing.trial import LONGEST_SECONDS, Judge, Trial, patience
from verifiers.toolchains.base import WHOLE_COMMAND, WHOLE_RUN, Selection, TestRun, file_of

QUICK_SECONDS = 6.0
_FIRST_FILE_SECONDS = 30.0


@dataclass
class Trials:
    trials: list[Trial] = field(default_factory=list)
    finished: set[str] = field(default_factory=set)  # test files
    left: set[str] = field(default_factory=set)  # needed, but the budget was spent
    tests_left: int = 0
    importers: Collection[str] = ()  # the test files that could reach the change, if any test did not pass

    @property
    def failure(self) -> Report | None:
        return next((trial.failure for trial in self.trials if trial.failure), None)

    @property
    def runs(self) -> list[TestRun]:
        return [trial.run for trial in self.trials]

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    @property
    def passed(self) -> set[str]:
        return {test for run in self.runs for test in run.having("passed")}


class Batches:
    """Each batch is about twice as long as all before it, so a failure shows early and a runner starts seldom."""

    def __init__(self, judge: Judge, schedule: Schedule, on_activity: Callable[[str], None]) -> None:
        self._judge, self._schedule, self._reach_cache = judge, schedule, judge.reach_cache
        self._started, self._on_activity = time.monotonic(), on_activity
        self._found = Trials()

    @property
    def _deadline(self) -> float:
        return self._judge.deadline

    def run(self) -> Trials:
        files, can_select = self._schedule.files, self._judge.tools.can_select_tests
        is_known_quick = bool(files) and files <= set(self._reach_cache.files) and self._is_quick
        if can_select and len(files) > 1 and not is_known_quick:
            self._run_nearest_first()
            return self._found
        if not is_known_quick and math.isfinite(self._deadline):
            self._on_activity(f"Running the tests, for at most {self._deadline - self._started:.0f} s")
        self._run(Selection(traces=can_select and not is_known_quick), files, self._limit(files))
        self._found.left = files - self._found.finished
        return self._found

    def _run_nearest_first(self) -> None:
        has_tried_all = False
        while needed := self._needed():
            if time.monotonic() >= self._deadline or any(run.timed_out for run in self._found.runs):
                self._found.left = set(needed)
                return
            batch = self._next_batch(needed)
            # The last is named by what it leaves out, so that the runner also finds tests that go by other names.
            is_last = batch.issuperset(needed) and bool(self._found.trials)
            selection = Selection(skip=frozenset(self._schedule.files - batch)) if is_last else Selection(only=batch)
            self._tell(len(needed))
            trial = self._run(replace(selection, traces=True), batch, self._limit(batch))
            if trial.failure:
                return
            if self._is_quick and not has_tried_all and not trial.run.timed_out:
                has_tried_all = True
                if self._has_run_all():
                    return

    @property
    def _is_quick(self) -> bool:
        return self._reach_cache.estimate(self._schedule.files) <= QUICK_SECONDS

    def _has_run_all(self) -> bool:
        """It looks quick. If it turns out not to be, the run is dropped and the batches go on."""
        batches, self._found = self._found, Trials()
        files, deadline = self._schedule.files, time.monotonic() + 2 * QUICK_SECONDS + self._reach_cache.startup
        trial = self._run(Selection(traces=True), files, math.inf, deadline)
        if trial.run.timed_out and not trial.failure:
            self._found = batches
            return False
        return True

    def _needed(self) -> list[str]:
        """At least one file runs, since it may show that imports do not tell the whole story."""
        candidate, surveys = self._judge.candidate, self._judge.surveys
        needed = self._schedule.needed(candidate, surveys) - self._found.finished
        if not needed and not self._reach_cache.files:
            return self._schedule.nearest_first(self._schedule.files, candidate, surveys)[:1]
        return self._schedule.nearest_first(needed, candidate, surveys)

    def _next_batch(self, needed: Sequence[str]) -> frozenset[str]:
        if self._found.trials and any(survey.touches_state for survey in self._judge.surveys):
            return frozenset([*needed, *self._found.finished])  # what it leaves behind shows only in one process
        spent = time.monotonic() - self._started
        allowance = max(QUICK_SECONDS, 2 * spent, 3 * self._reach_cache.startup) if self._reach_cache.files else 0
        average, count = self._reach_cache.estimate(["?"]), 0
        for file in needed:
            allowance -= self._reach_cache.estimate([file]) if file in self._reach_cache.files else average
            if count and allowance <= 0:
                break
            count += 1
        return frozenset(needed[:count])

    def _limit(self, files: Collection[str]) -> float:
        if files and set(files) <= set(self._reach_cache.files):
            return patience(self._reach_cache.startup + self._reach_cache.estimate(files))
        is_first_file = self._judge.tools.can_select_tests and len(files) == 1 and not self._reach_cache.files
        return _FIRST_FILE_SECONDS if is_first_file else LONGEST_SECONDS

    def _run(self, selection: Selection, files: Collection[str], limit: float, until: float = math.inf) -> Trial:
        trial = self._judge.run(selection, limit, until)
        run = trial.run
        ran = {*map(file_of, run.outcomes)} - {WHOLE_RUN, WHOLE_COMMAND}
        if not run.timed_out:
            finished = ran.union(files)
        elif run.listed:
            finished = ran - {file_of(test) for test in run.listed if test not in run.outcomes}
        else:
            finished = set()
        self._found.trials.append(trial)
        self._found.finished |= finished
        if not trial.failure and WHOLE_RUN not in run.outcomes:
            self._reach_cache.time(run, finished, files)
        return trial

    def _tell(self, to_go: int) -> None:
        if done := len(self._found.finished):
            seconds = f"{time.monotonic() - self._started:.0f} s"
            if math.isfinite(self._deadline):
                seconds += f" of {self._deadline - self._started:.0f}"
            self._on_activity(f"Running tests, nearest first: {done:,} of {counted(done + to_go, 'file')}, {seconds}")
