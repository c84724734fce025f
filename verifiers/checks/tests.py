"""Every related test that passed before a change must pass after it, and no other may begin to fail."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from verifiers.baseline import Baseline, file_of, newly_failing
from verifiers.candidate import Candidate, Files
from verifiers.checks.base import Bench, Checker
from verifiers.report import Coverage, Report, Unavailable, Verdict, counted
from verifiers.settings import Tier
from verifiers.suite import Suite, Trial
from verifiers.toolchains.base import NO_TEST, Survey, TestRun, Toolchain


@dataclass
class _Findings:
    trials: list[Trial] = field(default_factory=list)
    baseline: Baseline | None = None
    obstacle: str = ""  # why there is no baseline, or no run against it

    @property
    def runs(self) -> list[TestRun]:
        return [trial.run for trial in self.trials]

    @property
    def passed(self) -> set[str]:
        return {test for run in self.runs for test in run.having("passed")}

    @property
    def unsteady(self) -> list[str]:
        return sorted(test for trial in self.trials for test in trial.unsteady)


class Tests(Checker):
    name, activity = "tests", "Running the related tests"
    tier: Tier = "tests"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._suites: dict[frozenset[str], Suite] = {}

    def prepare(self, tools: Toolchain, files: Files) -> None:
        self.suite(tools).baseline(files)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        surveys = tools.survey(candidate)
        found = self._run(self.suite(tools, candidate.paths), candidate, surveys)
        coverage = tuple(_coverage(survey, found) for survey in surveys)
        related = {file for its in coverage for file in its.test_files}
        old_failures = found.baseline.having("failed", related) if found.baseline else set()
        still_failing = tuple(sorted(old_failures - found.passed))
        for trial in found.trials:
            if trial.failure:
                return Report("failed", trial.failure.detail, trial.failure.diagnostics, coverage, still_failing)
        has_run_it = any(its.evidence != "untested" for its in coverage)
        remarks = _summary(found, still_failing) if has_run_it else [_why_none_ran_it(found)]
        if failing := _new_and_failing(found, candidate):
            remarks.append(f"{len(failing)} new failing, such as {failing[0]}")
        return Report(
            "passed" if has_run_it else "skipped", "; ".join(remarks), (), coverage, still_failing, has_run_it
        )

    def suite(self, tools: Toolchain, more_paths: Collection[str] = ()) -> Suite:
        bench = self._bench
        watched = frozenset([*bench.watched_by(tools), *more_paths])
        if watched not in self._suites:
            self._suites[watched] = Suite(tools, bench.workspace, bench.memory, bench.reach, watched)
        return self._suites[watched]

    def _run(self, suite: Suite, candidate: Candidate, surveys: Sequence[Survey]) -> _Findings:
        found = _Findings()
        if self._bench.settings.required_tests:
            found.trials.append(suite.run_required(candidate))
            if found.trials[0].failure:
                return found
        try:
            baseline = suite.baseline(candidate.before)
            found.trials += suite.run_related(candidate, surveys, baseline)
            found.baseline = baseline
        except Unavailable as error:
            found.obstacle = str(error)
            found.trials += suite.run_in_new_files(candidate)
        return found


def _coverage(survey: Survey, found: _Findings) -> Coverage:
    def ran(marker: str) -> bool:
        return any(
            run.outcomes.get(test) == "passed" or (test == NO_TEST and run.having("passed"))
            for run in found.runs
            for test in run.hits.get(marker, ())
        )

    files = found.baseline.related([survey.entry]) if found.baseline else frozenset()
    if not ran(survey.entry):
        return Coverage("untested", tuple(sorted(survey.lines)), files)
    missed = tuple(sorted(line for line, markers in survey.lines.items() if not all(map(ran, markers))))
    return Coverage("partly-tested" if missed else "tested", missed, files)


def _summary(found: _Findings, still_failing: Sequence[str]) -> list[str]:
    remarks = [f"{len(found.passed):,} passed in {counted(len({*map(file_of, found.passed)}), 'file')}"]
    if still_failing:
        remarks.append(f"{len(still_failing)} still failing from before the edit")
    if found.unsteady:
        remarks.append(f"{len(found.unsteady)} unsteady, such as {found.unsteady[0]}")
    return remarks


def _why_none_ran_it(found: _Findings) -> str:
    for run in found.runs:
        if run.blind_spot:
            return f"{len(found.passed):,} passed, but {run.blind_spot}"
    if not found.baseline:
        return "no passing test runs this code" if found.runs else found.obstacle
    failed = found.baseline.having("failed", found.baseline.files)
    if not failed:
        return "no passing test runs this function"
    if "passed" not in found.baseline.outcomes.values():
        return f"no test passes even before the edit, such as {min(failed)}"
    return f"no passing test runs this function ({len(failed)} failed before the edit)"


def _new_and_failing(found: _Findings, candidate: Candidate) -> list[str]:
    before = found.baseline.outcomes if found.baseline else {}
    failing = {test for run in found.runs for test in newly_failing(before, run, candidate.renames)}
    return sorted(failing.difference(found.unsteady))
