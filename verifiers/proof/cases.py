"""Run a change's own tests on the old code and on the new, and judge each by itself."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from verifiers.candidate import Candidate, Case
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import CaseResult, Diagnostic, first_few
from verifiers.settings import CheckSettings
from verifiers.testing.judge import LONGEST_SECONDS, time_limit
from verifiers.testing.losses import fails
from verifiers.testing.suite import KnownRuns
from verifiers.toolchains.base import (
    NO_TEST,
    WHOLE_COMMAND,
    WHOLE_RUN,
    Selection,
    TestRun,
    Toolchain,
    file_of,
    is_about_a_name,
)

NAMED = Case("", "the named tests", ".*")  # stands for all that --test names


@dataclass
class CaseEvaluator:
    tools: Toolchain
    settings: CheckSettings
    candidate: Candidate
    cases: Sequence[Case]
    known: KnownRuns = field(default_factory=KnownRuns)

    def case_results(self) -> list[CaseResult]:
        """Judge each case. Raises Unavailable."""
        if self._first.outcomes.keys() == {WHOLE_COMMAND}:
            raise Unavailable("test_command does not tell of single tests")
        return [self._judge_failure(case) or self._judge_pass(case) for case in self.cases]

    def _judge_failure(self, case: Case) -> CaseResult | None:
        first, ids = self._first, self._ids(case)
        if failed := [test for test in ids if first.outcomes[test] == "failed"]:
            return self._judge_dispute(case, failed)
        if not ids and (breakdown := first.failures.get(case.path) or first.failures.get(WHOLE_RUN)):
            return CaseResult(case, "unfit", reason=f"{case.path} does not load: {breakdown}")
        if not ids:
            why = "time ran out" if first.timed_out else f"{self.tools.test_framework} does not take it for a test"
            return _unfit(case, f"did not run: {why}")
        if not self._passing.intersection(ids):
            return _unfit(case, "is skipped")
        return None

    def _judge_dispute(self, case: Case, failed: Sequence[str]) -> CaseResult:
        how = str(replace(self._first.failures[failed[0]], places=()))
        if self.settings.preserve:
            old = self._run(self.candidate.tests_alone, self.tools.selection_of(failed))
            if failure := next(filter(None, map(old.failures.get, failed)), None):
                return _unfit(case, f"fails on today's code: {failure}")
        elif self._first.is_attributed and not self._hit(self._first, self._entries, failed):
            return _unfit(case, f"fails before it gets to the code that changes: {how}")
        return CaseResult(case, "disputes", tuple(failed), f"{case.title} fails on the new code: {how}")

    def _judge_pass(self, case: Case) -> CaseResult:
        ids = [test for test in self._ids(case) if test in self._passing]
        failing_before = [test for test in ids if fails(test, self._old)]
        if self.settings.preserve and failing_before and case.is_new:
            return _unfit(case, f"fails on today's code: {self._old.failure_of(failing_before[0])}")
        if self.candidate.policy.is_strict:
            if fault := self._weakening(case, failing_before):
                return _unfit(case, fault)
            if unsteady := self._unsteadiness(ids, failing_before):
                return _unfit(case, f"is unsteady: {unsteady}")
        shown = ids if self.settings.preserve else failing_before
        if not shown:
            return CaseResult(case, "holds", tuple(ids), f"{case.title} passes on the old code too")
        if self._rests_on_support(shown):
            reason = f"{case.title} can pass only with the change to {first_few(sorted(self.candidate.support))}"
            return CaseResult(case, "holds", tuple(ids), reason)
        if witnesses := self._running_the_change(shown):
            if self.settings.preserve:
                return CaseResult(case, "witness", witnesses)
            return self._judge_witness(case, witnesses)
        reason = f"{case.title} does not run the changed lines"
        return CaseResult(case, "unfit" if failing_before and case.is_new else "holds", tuple(ids), reason)

    def _judge_witness(self, case: Case, tests: tuple[str, ...]) -> CaseResult:
        """Judge a test that the old code fails. If only a new name is missing, add the new definitions and retry."""
        if self.candidate.additions_alone == self.candidate.after:
            return CaseResult(case, "witness", tests, needs_a_new_name=True)
        if failing := _failing_by_behaviour(tests, self._old) or _failing_by_behaviour(tests, self._old_with_additions):
            return CaseResult(case, "witness", failing)
        if any(fails(test, self._old_with_additions) for test in tests):
            return CaseResult(case, "witness", tests, needs_a_new_name=self._has_a_new_interface)
        return CaseResult(case, "holds", tests, f"{case.title} fails on the old code only for want of a new name")

    def _weakening(self, case: Case, failing_before: Sequence[str]) -> str:
        """Say how a rewritten test claims less, unless the old code fails it, and not merely its file."""
        had, has = case.assertions
        if had and not has:
            return "no longer asserts anything"
        is_about_the_change = any(test in self._old.failures or has >= had for test in failing_before)
        if case.weakening and not is_about_the_change:
            return f"{case.weakening}, and the old code does not fail it. Keep what it asserts"
        return ""

    def _unsteadiness(self, ids: Sequence[str], failing_before: Sequence[str]) -> str:
        """Say how tests are flaky. Old and new code take turns, to expose a test that only counts its runs."""
        if any(self._again.outcomes.get(test) != "passed" for test in ids):
            return "it passed on the new code, and then failed"
        if failing_before and not all(fails(test, self._old_again) for test in failing_before):
            return "it failed on the old code, and then passed"
        if failing_before and any(self._once_more.outcomes.get(test) != "passed" for test in ids):
            return "it passed on the new code, and then failed"
        return ""

    def _rests_on_support(self, tests: Sequence[str]) -> bool:
        """Tell whether it is an edit's change to a fixture, a helper or a table that lets these tests pass."""
        if not (self.candidate.support and self.candidate.policy.is_strict):
            return False
        return not self._new_with_old_support.having("passed").issuperset(tests)

    def _running_the_change(self, tests: Sequence[str]) -> tuple[str, ...]:
        """Keep the tests that run the changed lines, or all of them where coverage cannot tell."""
        if set(self.candidate.paths_aside) - self.candidate.test_paths:
            return tuple(tests)
        if any(region.kind != "function" for region in self.candidate.regions) or (run := self._again).blind_spot:
            return tuple(tests)
        return tuple(test for test in tests if self._hit(run, self._changed, [test]))

    def _hit(self, run: TestRun, markers: Collection[str], tests: Collection[str]) -> bool:
        return any(not {NO_TEST, *tests}.isdisjoint(run.hits.get(marker, ())) for marker in markers)

    def _ids(self, case: Case) -> list[str]:
        tests = [test for test in self._first.outcomes if "::" in test and case.path in ("", file_of(test))]
        for pattern in (case.pattern, case.inherited_pattern):
            if matching := [test for test in tests if re.fullmatch(pattern, test.partition("::")[2], re.DOTALL)]:
                return matching
        return []

    @cached_property
    def _entries(self) -> list[str]:
        return [survey.entry for survey in self.tools.survey(self.candidate)]

    @cached_property
    def _changed(self) -> list[str]:
        """A change may leave no line to run, as when it deletes one or alters a default."""
        surveys = self.tools.survey(self.candidate)
        on_lines = [marker for survey in surveys for markers in survey.lines.values() for marker in markers]
        deletes_lines = any(map(self.candidate.deleted_lines, self.candidate.paths))
        may_show_elsewhere = deletes_lines or any(survey.changes_interface for survey in surveys)
        return [*on_lines, *(self._entries if may_show_elsewhere or not on_lines else ())]

    @property
    def _has_a_new_interface(self) -> bool:
        return any(
            not region.old_lines or (region.kind != "assignment" and survey.changes_interface)
            for region, survey in zip(self.candidate.regions, self.tools.survey(self.candidate), strict=True)
        )

    @cached_property
    def _first(self) -> TestRun:
        own = self.tools.selection_for(self.cases)
        selection = Selection(named=self.candidate.policy.required_tests) if NAMED in self.cases else own
        limit = self.settings.test_timeout or self.settings.test_budget or LONGEST_SECONDS
        return self.known.new or self.tools.run_tests(self.candidate.after, selection, limit, self.candidate)

    @cached_property
    def _passing(self) -> set[str]:
        return self._first.having("passed").intersection(test for case in self.cases for test in self._ids(case))

    @cached_property
    def _old(self) -> TestRun:
        if (old := self.known.old) and (self.known.new or old.outcomes.keys() >= self._passing):
            return old
        return self._run(self.candidate.tests_alone, self._own(seed=0))

    @cached_property
    def _old_with_additions(self) -> TestRun:
        files = self.candidate.additions_alone
        return self._old if files == self.candidate.tests_alone else self._run(files, self._own(seed=0))

    @cached_property
    def _new_with_old_support(self) -> TestRun:
        return self._run(self.candidate.with_old_support, self._own(seed=0))

    @cached_property
    def _again(self) -> TestRun:
        """A run of these tests alone, so that coverage which is of a whole run is theirs."""
        return self.tools.run_tests(self.candidate.after, self._own(seed=1), self._limit, self.candidate)

    @cached_property
    def _old_again(self) -> TestRun:
        return self._run(self.candidate.tests_alone, self._own(seed=2))

    @cached_property
    def _once_more(self) -> TestRun:
        return self._run(self.candidate.after, self._own(seed=2))

    def _own(self, seed: int) -> Selection:
        return replace(self.tools.selection_of(self._passing), seed=seed)

    def _run(self, files: Files, selection: Selection) -> TestRun:
        return self.tools.run_tests(files, selection, self._limit, None)

    @property
    def _limit(self) -> float:
        return self.settings.test_timeout or time_limit(self._first.seconds)


def _unfit(case: Case, fault: str) -> CaseResult:
    return CaseResult(case, "unfit", reason=f"{case.title} {fault}")


def _failing_by_behaviour(tests: Sequence[str], run: TestRun) -> tuple[str, ...]:
    return tuple(test for test in tests if test in run.failures and not _wants_a_name(test, run.failures[test]))


def _wants_a_name(test: str, failure: Diagnostic) -> bool:
    """Tell whether a test fails only as it uses what is not there yet. A name that the code itself lacks is a fault."""
    is_in_the_code = any(place.path != file_of(test) for place in failure.places[-1:])
    return is_about_a_name(failure) and not (is_in_the_code and failure.message.startswith("NameError"))
