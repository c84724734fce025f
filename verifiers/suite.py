"""The project's tests, run on a candidate: a quick suite whole, and a slow one nearest first, within the budget."""

import math
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from verifiers.candidate import Candidate, Files
from verifiers.chart import Chart
from verifiers.losses import explain, lost
from verifiers.memory import Memory
from verifiers.reach import Reach
from verifiers.report import Report, counted
from verifiers.runner import last_words
from verifiers.schedule import Schedule
from verifiers.toolchains.base import WHOLE_COMMAND, WHOLE_RUN, Selection, Survey, TestRun, Toolchain, file_of
from verifiers.trial import LONGEST_SECONDS, Court, OldRuns, Trial, patience
from verifiers.workspace import Workspace

QUICK_SECONDS = 6.0
_FIRST_FILE_SECONDS = 30.0
_A_TEST = re.compile(rb"\bdef test|\bfunc Test|\b(?:it|test)\(")


class NoSuchTest(Exception):
    pass


@dataclass
class Findings:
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
    def passed(self) -> set[str]:
        return {test for run in self.runs for test in run.having("passed")}


class Suite:
    def __init__(
        self, tools: Toolchain, workspace: Workspace, memory: Memory, reach: Reach, on_activity: Callable[[str], None]
    ) -> None:
        self._tools, self._workspace, self._memory, self._reach = tools, workspace, memory, reach
        self._settings, self._on_activity = workspace.settings, on_activity
        self._old_runs = OldRuns(tools, workspace)

    def required_failure(self, files: Files) -> str:
        """How the named tests fail on this code; empty if they pass."""
        run = self._old_runs.run(files, Selection(named=self._settings.required_tests), self._longest)
        if run.outcomes.keys() <= {WHOLE_RUN} and not run.timed_out:
            raise NoSuchTest(run.failures[WHOLE_RUN].message if run.outcomes else last_words(run.output))
        failed = run.having("failed")
        return explain(failed, run, run.seconds).detail if failed or run.timed_out else ""

    def run_required(self, candidate: Candidate) -> Trial:
        selection = Selection(named=self._settings.required_tests)
        old = self._old_runs.run(candidate.before, selection, self._longest)
        limit = self._settings.test_timeout or patience(old.seconds)

        def unmet(run: TestRun) -> set[str]:
            expected = {test for test in old.outcomes if old.outcomes[test] != "skipped" and "::" in test}
            wanting = run.having("failed") | lost(expected, old.outcomes, run, candidate.renames)
            if wanting or run.having("passed"):
                return wanting
            return set(run.outcomes or selection.named)  # all were skipped, or none ran

        first = last = self._tools.run_tests(candidate.after, selection, limit, candidate)
        # A test that failed before and fails now needs no second chance.
        if unmet(first) and (first.timed_out or not unmet(first) & old.having("failed")):
            last = self._tools.run_tests(candidate.after, selection, limit, None)
        return Trial(first, explain(unmet(last), last, limit) if unmet(last) else None)

    def run_related(self, candidate: Candidate, surveys: Sequence[Survey]) -> Findings:
        """Raises Unavailable."""
        tools, budget = self._tools, self._settings.test_budget or math.inf
        chart = Chart(tools, self._workspace, self._memory)
        schedule = Schedule(tools, self._workspace, self._reach, chart, tools.test_files(candidate.after))
        chart.catch_up(candidate.before, schedule.importers)
        court = Court(tools, chart, self._old_runs, candidate, surveys, self._settings.test_timeout)
        found = _Sitting(court, schedule, time.monotonic() + budget, self._on_activity).sit()
        if not found.failure:
            chart.catch_up(candidate.after, schedule.importers)
            for run in found.runs:
                chart.learn(run, found.finished.intersection(_files_in(run, found)), candidate.after)
        chart.save()
        if any(outcome != "passed" for run in found.runs for outcome in run.outcomes.values()):
            found.importers = schedule.importers(candidate.paths)
        found.tests_left = sum(self._tests_left_in(file, chart, found, candidate.after) for file in found.left)
        return found

    def run_probed(self, candidate: Candidate, files: Collection[str], usual_seconds: float) -> TestRun:
        """For evidence alone."""
        selection = Selection(only=frozenset(files)) if self._tools.can_select_tests else Selection()
        return self._tools.run_tests(candidate.after, selection, patience(usual_seconds), candidate)

    @property
    def _longest(self) -> float:
        return self._settings.test_timeout or LONGEST_SECONDS

    def _tests_left_in(self, file: str, chart: Chart, found: Findings, files: Files) -> int:
        """Of a file that was never collected, by the look of it."""
        listed = {test for run in found.runs for test in run.listed if file_of(test) == file}
        if tests := listed or chart.passed_in(file):
            return len(set(tests).difference(*(run.outcomes for run in found.runs)))
        return len(_A_TEST.findall(self._workspace.read(file, files)))


def _files_in(run: TestRun, found: Findings) -> set[str]:
    """A file with no tests counts for the last run."""
    seen = {file_of(test) for its in found.runs for test in its.outcomes}
    return {*map(file_of, run.outcomes), *(found.finished - seen if run is found.runs[-1] else ())}


class _Sitting:
    """Each batch is about twice as long as all before it, so a failure shows early and a runner starts seldom."""

    def __init__(self, court: Court, schedule: Schedule, deadline: float, on_activity: Callable[[str], None]) -> None:
        self._court, self._schedule, self._chart = court, schedule, court.chart
        self._started, self._deadline, self._on_activity = time.monotonic(), deadline, on_activity
        self._found = Findings()

    def sit(self) -> Findings:
        files, chart = self._schedule.files, self._chart
        is_known = files <= set(chart.files) and bool(files)
        if not self._court.tools.can_select_tests or len(files) < 2 or (is_known and self._is_quick):
            selection = Selection(traces=self._court.tools.can_select_tests and not (is_known and self._is_quick))
            self._run(selection, files, self._limit(files), self._deadline)
            self._found.left = files - self._found.finished
            return self._found
        has_tried_all = False
        while not self._found.failure and (needed := self._needed()):
            if time.monotonic() >= self._deadline:
                self._found.left = set(needed)
                break
            batch = self._next_batch(needed)
            if self._found.trials and any(survey.touches_state for survey in self._court.surveys):
                batch = frozenset([*needed, *self._found.finished])  # only one process can show that
            if batch.issuperset(needed) and self._found.trials:
                # Named by what it leaves out, so that the runner also finds tests that go by other names.
                selection = Selection(skip=frozenset(self._schedule.files - batch), traces=True)
            else:
                selection = Selection(only=batch, traces=True)
            self._tell(len(needed))
            if self._run(selection, batch, self._limit(batch), self._deadline).run.timed_out:
                self._found.left = set(self._needed())
                break
            if not (self._found.failure or has_tried_all) and self._is_quick:
                has_tried_all = True
                if self._has_run_all():
                    break
        return self._found

    @property
    def _is_quick(self) -> bool:
        return self._chart.estimate(self._schedule.files) <= QUICK_SECONDS

    def _has_run_all(self) -> bool:
        """It looks quick. If it turns out not to be, the run is dropped and the batches go on."""
        batches, self._found = self._found, Findings()
        files, deadline = self._schedule.files, time.monotonic() + 2 * QUICK_SECONDS + self._chart.startup
        trial = self._run(Selection(traces=True), files, math.inf, min(deadline, self._deadline))
        if trial.run.timed_out and not trial.failure:
            self._found = batches
            return False
        return True

    def _needed(self) -> list[str]:
        """At least one file runs, since it may show that imports do not tell the whole story."""
        candidate, surveys = self._court.candidate, self._court.surveys
        needed = self._schedule.needed(candidate, surveys) - self._found.finished
        if not needed and not self._chart.files:
            return self._schedule.nearest_first(self._schedule.files, candidate, surveys)[:1]
        return self._schedule.nearest_first(needed, candidate, surveys)

    def _next_batch(self, needed: Sequence[str]) -> frozenset[str]:
        spent = time.monotonic() - self._started
        allowance = max(QUICK_SECONDS, 2 * spent, 3 * self._chart.startup) if self._chart.files else 0
        average, count = self._chart.estimate(["?"]), 0
        for file in needed:
            allowance -= self._chart.estimate([file]) if file in self._chart.files else average
            if count and allowance <= 0:
                break
            count += 1
        return frozenset(needed[:count])

    def _limit(self, files: Collection[str]) -> float:
        if files and set(files) <= set(self._chart.files):
            return patience(self._chart.startup + self._chart.estimate(files))
        is_first_file = self._court.tools.can_select_tests and len(files) == 1 and not self._chart.files
        return _FIRST_FILE_SECONDS if is_first_file else LONGEST_SECONDS

    def _run(self, selection: Selection, files: Collection[str], limit: float, deadline: float) -> Trial:
        trial = self._court.hold(selection, limit, deadline)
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
            self._chart.time(run, finished, files)
        return trial

    def _tell(self, to_go: int) -> None:
        if done := len(self._found.finished):
            seconds = f"{time.monotonic() - self._started:.0f} s"
            if math.isfinite(self._deadline):
                seconds += f" of {self._deadline - self._started:.0f}"
            self._on_activity(f"Running tests, nearest first: {done:,} of {counted(done + to_go, 'file')}, {seconds}")
