"""Every related test that passes on the old code must pass on the new, and no other may begin to fail."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.errors import NotApplicable, NoTests, Unavailable
from verifiers.report import Coverage, Diagnostic, Gap, Report, Verdict, counted
from verifiers.testing import evidence
from verifiers.testing.batches import SuiteResult
from verifiers.testing.gaps import Remedies, gap_in_tests
from verifiers.testing.judge import JudgedRun
from verifiers.toolchains.base import NO_TEST_TO_BLAME, WHOLE_COMMAND, WHOLE_RUN, Survey, Toolchain, file_of


class Tests(Checker):
    name, activity = "tests", "Running the related tests"
    tier = "tests"

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        try:
            return self._check(tools, candidate, so_far)
        except Unavailable as obstacle:
            gap = None if isinstance(obstacle, NotApplicable) else self._gap_from(obstacle, tools, candidate)
            return Report("skipped", str(obstacle), gap=gap)

    def _check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        surveys, suite = tools.survey(candidate), self.context.suite(tools)
        found = self._run(tools, candidate, surveys, so_far)
        coverage = [evidence.coverage(survey, found.runs) for survey in surveys]
        blind = _blind_spots(found)
        still_failing = tuple(sorted(test for test in blind if test not in (WHOLE_RUN, WHOLE_COMMAND)))
        if failure := found.failure:
            return replace(failure, coverage=tuple(coverage), still_failing=still_failing)
        gaps = self._gaps(tools, candidate, coverage, found)
        coverage = [replace(covered, gap=gaps.get(number)) for number, covered in enumerate(coverage)]
        doubts = [doubt for doubt in (self._left(found), _cannot_pass(blind), self._lacking(found)) if doubt]
        on_new_tests = [*_of_written_tests(candidate, found), *_new_and_failing(found)]
        has_evidence = any(covered.evidence != "untested" for covered in coverage) if coverage else bool(found.passed)
        if not has_evidence:
            what = "this function" if candidate.policy.is_strict else "the change"
            remarks = [*_why_none_ran(what, found, doubts), *on_new_tests]
            gap = None if coverage else gaps.get(0)
            return Report("skipped", "; ".join(remarks), (), tuple(coverage), still_failing, gap=gap)
        if not doubts:
            coverage = evidence.with_deletions(coverage, tools, suite, candidate, found)
        remarks = [*_summary(found), *doubts, *(covered.doubt for covered in coverage if covered.doubt), *on_new_tests]
        if doubts:
            coverage = [_in_doubt(covered, doubts[0]) for covered in coverage]
        return Report("passed", "; ".join(remarks), (), tuple(coverage), still_failing, rests_on_coverage=True)

    def _run(self, tools: Toolchain, candidate: Candidate, surveys: Sequence[Survey], so_far: Verdict) -> SuiteResult:
        suite = self.context.suite(tools)
        required = SuiteResult([suite.run_required(candidate)] if candidate.policy.required_tests else [])
        if required.failure:
            return required
        try:
            found = suite.run_related(candidate, surveys)
        except NoTests:
            if not required.judged_runs:
                raise
            return required  # a named test need not be named like one
        own = {test for result in so_far.case_results for test in result.ids} - found.passed
        if own and not found.failure:  # the budget ended before their turn
            found.judged_runs.append(JudgedRun(suite.run_probed(candidate, tools.selection_of(own), found.seconds)))
        return replace(found, judged_runs=[*required.judged_runs, *found.judged_runs])

    def _gap_from(self, obstacle: Unavailable, tools: Toolchain, candidate: Candidate) -> Gap | None:
        """Return the gap that is left when no test can run, if there are any that could reach the change."""
        changed = {*candidate.paths, *candidate.paths_aside}
        sources = [path for path in changed if path.endswith(tools.suffixes)]
        if self.context.settings.test_command:
            remedy = "See that `test_command` works in a fresh copy of the project."
        elif sources and self.context.reach.tests_reaching(sources):
            remedy = f"{tools.remedy} If the tests need another command, set `test_command`."
        else:
            return None
        return Gap(self.name, f"The tests could not run: {obstacle}", remedy)

    def _gaps(
        self, tools: Toolchain, candidate: Candidate, coverage: Sequence[Coverage], found: SuiteResult
    ) -> dict[int, Gap | None]:
        """Find each region's gap. One that a passing test ran can have a gap only for want of time."""
        was_run = {number for number, covered in enumerate(coverage) if covered.evidence != "untested"}
        surveys = {n: survey for n, survey in enumerate(tools.survey(candidate)) if found.left or n not in was_run}
        if not surveys and (coverage or found.passed):
            return {}
        budget, withheld = self.context.settings.test_budget, self.context.runner.withheld()
        remedies = Remedies(tools.remedy, tools.test_framework, budget, withheld)
        by_region = self.context.suite(tools).relevant_tests(candidate, surveys, found)
        return {n: gap_in_tests(relevant, n in was_run, found, remedies) for n, relevant in by_region.items()}

    def _left(self, found: SuiteResult) -> str:
        if not found.left and not found.timed_out:
            return ""
        stuck = next((f", with {judged.stuck} still running" for judged in found.judged_runs if judged.stuck), "")
        left = counted(len(found.left), "test file") if found.left else "tests"
        return f"the test_budget of {self.context.settings.test_budget:g} s left {left} unrun{stuck}"

    def _lacking(self, found: SuiteResult) -> str:
        """Name something that only the copy lacks, and for which a test may skip itself or loop over nothing."""
        workspace = self.context.workspace
        data = sorted(workspace.copy_plan.left_out)
        rest = [*self.context.runner.withheld(), *workspace.copy_plan.environments, *workspace.settings.exclude]
        skipped = {file_of(test): test for run in found.runs for test in sorted(run.having("skipped"), reverse=True)}
        for file in sorted(skipped.keys() & found.importers):
            if wanted := self._named_in(file, [*data, *rest]):
                return f"{skipped[file]} is skipped, and the copy lacks {wanted}"
        for file in sorted(found.finished) if data else ():
            if wanted := self._named_in(file, data):
                return f"{file} names {wanted}, which is too large for the copy"
        return ""

    def _named_in(self, file: str, names: Sequence[str]) -> str:
        workspace = self.context.workspace
        text = workspace.read(file, {}).decode(errors="replace") if file in workspace.paths else ""
        for name in names:
            if re.search(rf"(?<!\w){re.escape(name.rpartition('/')[2])}(?!\w)", text):
                return name
        return ""


def _blind_spots(found: SuiteResult) -> dict[str, Diagnostic]:
    """Find the tests that could reach the change, but cannot pass here even on the old code."""
    unrelated = found.finished.difference(found.importers, evidence.files_that_hit(found.runs))
    passed, blind = found.passed, {}
    for judged in found.judged_runs:
        for test, failure in judged.old_failures.items():
            if failure.message != NO_TEST_TO_BLAME and file_of(test) not in unrelated and test not in passed:
                blind[test] = failure
    return blind


def _cannot_pass(blind: dict[str, Diagnostic]) -> str:
    tests = sorted(blind.keys() - {WHOLE_COMMAND}) or list(blind)
    if not tests:
        return ""
    more = f" (and {len(tests) - 1:,} more)" if tests[1:] else ""
    return f"{tests[0]}{more} cannot pass in the copy even without the edit: {blind[tests[0]].message}"


def _in_doubt(coverage: Coverage, doubt: str) -> Coverage:
    return replace(coverage, evidence="partly-tested", doubt=doubt) if coverage.evidence == "tested" else coverage


def _summary(found: SuiteResult) -> list[str]:
    remarks = [f"{len(found.passed):,} passed in {counted(len({*map(file_of, found.passed)}), 'file')}"]
    if unsteady := sorted(test for judged in found.judged_runs for test in judged.unsteady):
        remarks.append(f"{len(unsteady)} unsteady, such as {unsteady[0]}")
    return remarks


def _of_written_tests(candidate: Candidate, found: SuiteResult) -> Iterator[str]:
    """Say how the tests went in each test file that the change writes."""
    for path in candidate.paths:
        if path in found.finished or path in found.left:
            counts = Counter(outcome for test, outcome in found.outcomes.items() if file_of(test) == path)
            yield f"in {path}, " + (" and ".join(f"{n} {outcome}" for outcome, n in counts.items()) or "no test ran")


def _why_none_ran(what: str, found: SuiteResult, doubts: Sequence[str]) -> list[str]:
    failures = [failure for judged in found.judged_runs for _, failure in sorted(judged.old_failures.items())]
    if failures and not found.passed:
        return [f"no test passes in the copy, even without the edit: {failures[0].message}"]
    if blind_spot := next((run.blind_spot for run in found.runs if run.blind_spot and found.passed), ""):
        return [f"{len(found.passed):,} passed, but {blind_spot}", *doubts]
    return [f"no passing test runs {what}", *doubts]


def _new_and_failing(found: SuiteResult) -> list[str]:
    failing = sorted(test for judged in found.judged_runs for test in judged.new_failures)
    return [f"{len(failing)} new failing, such as {failing[0]}"] if failing else []
