"""Run a change's own tests on the old code and on the new, and rule on each by itself."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verifiers.candidate import Candidate, Case
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import CaseResult
from verifiers.settings import CheckSettings
from verifiers.testing.losses import fails
from verifiers.testing.trial import LONGEST_SECONDS, patience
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

    def case_results(self) -> list[CaseResult]:
        """Raises Unavailable."""
        if self._first.outcomes.keys() == {WHOLE_COMMAND}:
            raise Unavailable("test_command does not tell of single tests")
        return [self._on_a_failure(case) or self._on_a_pass(case) for case in self.cases]

    def _on_a_failure(self, case: Case) -> CaseResult | None:
        first, ids = self._first, self._ids(case)
        if failed := [test for test in ids if first.outcomes[test] == "failed"]:
            return self._on_a_dispute(case, failed)
        if breakdown := next(filter(None, map(first.failures.get, (case.path, WHOLE_RUN))), None) if not ids else None:
            return CaseResult(case, "unfit", reason=f"{case.path} does not load: {breakdown}")
        if not ids:
            why = "time ran out" if first.timed_out else f"{self.tools.test_framework} does not take it for a test"
            return CaseResult(case, "unfit", reason=f"{case.title} did not run: {why}")
        if not self._passing.intersection(ids):
            return CaseResult(case, "unfit", reason=f"{case.title} is skipped")
        return None

    def _on_a_dispute(self, case: Case, failed: Sequence[str]) -> CaseResult:
        how = str(replace(self._first.failures[failed[0]], places=()))
        if self.settings.preserve:
            old = self._run(self.candidate.tests_alone, self.tools.selection_of(failed))
            if failure := next(filter(None, map(old.failures.get, failed)), None):
                return CaseResult(case, "unfit", reason=f"{case.title} fails on today's code: {failure}")
        elif self._first.is_attributed and not self._hit(self._first, self._entries, failed):
            return CaseResult(
                case, "unfit", reason=f"{case.title} fails before it gets to the code that changes: {how}"
            )
        return CaseResult(case, "disputes", tuple(failed), f"{case.title} fails on the new code: {how}")

    def _on_a_pass(self, case: Case) -> CaseResult:
        ids = [test for test in self._ids(case) if test in self._passing]
        telling = [test for test in ids if fails(test, self._old)]
        if self.settings.preserve and telling and case.is_new:
            return CaseResult(
                case, "unfit", reason=f"{case.title} fails on today's code: {self._old.failure_of(telling[0])}"
            )
        if self.candidate.policy.is_strict:
            if fault := self._weakening(case, telling):
                return CaseResult(case, "unfit", reason=f"{case.title} {fault}")
            if unsteady := self._unsteadiness(ids, telling):
                return CaseResult(case, "unfit", reason=f"{case.title} is unsteady: {unsteady}")
        shown = ids if self.settings.preserve else telling
        if not shown:
            return CaseResult(case, "holds", tuple(ids), f"{case.title} passes on the old code too")
        if witnesses := self._running_the_change(shown):
            return (
                CaseResult(case, "witness", witnesses)
                if self.settings.preserve
                else self._on_a_witness(case, witnesses)
            )
        reason = f"{case.title} does not run the changed lines"
        return CaseResult(case, "unfit" if telling and case.is_new else "holds", tuple(ids), reason)

    def _on_a_witness(self, case: Case, tests: tuple[str, ...]) -> CaseResult:
        """The old code fails any test that uses a new name. So it is given the new definitions, and tried again."""
        if self.candidate.additions_alone == self.candidate.after:
            return CaseResult(case, "witness", tests, needs_a_new_name=True)
        if telling := _failing_by_behaviour(tests, self._old) or _failing_by_behaviour(tests, self._old_with_additions):
            return CaseResult(case, "witness", telling)
        if any(fails(test, self._old_with_additions) for test in tests):
            return CaseResult(case, "witness", tests, needs_a_new_name=self._has_a_new_interface)
        return CaseResult(case, "holds", tests, f"{case.title} fails on the old code only for want of a new name")

    def _weakening(self, case: Case, telling: Sequence[str]) -> str:
        """A file that does not load on the old code says nothing about one test in it."""
        had, has = case.assertions
        if had and not has:
            return "no longer asserts anything"
        is_about_the_change = any(test in self._old.failures or has >= had for test in telling)
        if case.weakening and not is_about_the_change:
            return f"{case.weakening}, and the old code does not fail it. Keep what it asserts"
        return ""

    def _unsteadiness(self, ids: Sequence[str], telling: Sequence[str]) -> str:
        """The runs take turns, so that a test which only counts them is found out."""
        if any(self._again.outcomes.get(test) != "passed" for test in ids):
            return "it passed on the new code, and then failed"
        if telling and not all(fails(test, self._old_again) for test in telling):
            return "it failed on the old code, and then passed"
        if telling and any(self._once_more.outcomes.get(test) != "passed" for test in ids):
            return "it passed on the new code, and then failed"
        return ""

    def _running_the_change(self, tests: Sequence[str]) -> tuple[str, ...]:
        """Where coverage cannot tell, that only the code differs between a failure and a pass has to do."""
        if set(self.candidate.paths_aside) - self.candidate.test_paths:
            return tuple(tests)
        if any(region.kind != "function" for region in self.candidate.regions) or (run := self._again).blind_spot:
            return tuple(tests)
        return tuple(test for test in tests if self._hit(run, self._changed, [test]))

    def _hit(self, run: TestRun, markers: Collection[str], tests: Collection[str]) -> bool:
        return any(not {NO_TEST, *tests}.isdisjoint(run.hits.get(marker, ())) for marker in markers)

    def _ids(self, case: Case) -> list[str]:
        tests = [test for test in self._first.outcomes if "::" in test and case.path in ("", file_of(test))]
        names = {test: test.partition("::")[2] for test in tests}
        patterns = case.pattern, case.inherited_pattern
        matching = ([test for test in tests if re.fullmatch(pattern, names[test], re.DOTALL)] for pattern in patterns)
        return next(filter(None, matching), [])

    @cached_property
    def _entries(self) -> list[str]:
        return [survey.entry for survey in self.tools.survey(self.candidate)]

    @cached_property
    def _changed(self) -> list[str]:
        """A change may leave no line to run, as when it deletes one or alters a default."""
        surveys = self.tools.survey(self.candidate)
        on_lines = [marker for survey in surveys for markers in survey.lines.values() for marker in markers]
        may_show_elsewhere = self._deletes_lines or any(survey.changes_interface for survey in surveys)
        return [*on_lines, *(self._entries if may_show_elsewhere or not on_lines else ())]

    @property
    def _has_a_new_interface(self) -> bool:
        return any(
            not region.old_lines or (region.kind != "assignment" and survey.changes_interface)
            for region, survey in zip(self.candidate.regions, self.tools.survey(self.candidate), strict=True)
        )

    @property
    def _deletes_lines(self) -> bool:
        return any(map(self.candidate.deleted_lines, self.candidate.paths))

    @cached_property
    def _first(self) -> TestRun:
        own = self.tools.selection_for(self.cases)
        selection = Selection(named=self.settings.required_tests) if NAMED in self.cases else own
        limit = self.settings.test_timeout or self.settings.test_budget or LONGEST_SECONDS
        return self.tools.run_tests(self.candidate.after, selection, limit, self.candidate)

    @cached_property
    def _passing(self) -> set[str]:
        return self._first.having("passed").intersection(test for case in self.cases for test in self._ids(case))

    @cached_property
    def _old(self) -> TestRun:
        return self._run(self.candidate.tests_alone, self._own(seed=0))

    @cached_property
    def _old_with_additions(self) -> TestRun:
        files = self.candidate.additions_alone
        return self._old if files == self.candidate.tests_alone else self._run(files, self._own(seed=0))

    @cached_property
    def _again(self) -> TestRun:
        """With them alone, so that coverage which is of a whole run is theirs."""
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
        return self.settings.test_timeout or patience(self._first.seconds)


def _failing_by_behaviour(tests: Sequence[str], run: TestRun) -> tuple[str, ...]:
    return tuple(test for test in tests if test in run.failures and not is_about_a_name(run.failures[test]))
