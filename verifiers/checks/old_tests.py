"""Where a change alters tests, their data or their settings, the tests as they were must have their say."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import Checker
from verifiers.errors import Unavailable
from verifiers.proof.audit import Audit
from verifiers.report import Report, Updated, Verdict, Weakened, counted, first_few
from verifiers.testing.judge import LONGEST_SECONDS, run_if_any, run_past_crashes
from verifiers.toolchains.base import UNFINISHED, Selection, TestRun, Toolchain


class OldTests(Checker):
    name, activity = "old-tests", "Running the old tests on the new code"
    tier = "tests"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return bool(candidate.audit)

    def remedy(self, tools: Toolchain) -> str:
        return "If time ran out, raise --test-budget, or set it to 0 for no limit."

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        plan = candidate.audit
        assert plan
        base_tests = plan.old_tests[0].files
        schedule = self.context.suite(tools).schedule(base_tests)
        plan = replace(
            plan, test_files=plan.test_files.union(filter(candidate.policy.may_accept_some_of, schedule.files))
        )
        affected = frozenset(schedule.affected_by(candidate.support, base_tests) | plan.test_files)
        related = plan.test_files | (schedule.files & schedule.naming(candidate.regions) if affected else set())
        # In one process, any test file can tamper with what the others see.
        others = affected | schedule.affected_by(plan.test_files, base_tests)
        if not tools.runs_files_apart:
            others |= schedule.importers(candidate.paths)
        else:
            related &= others
        run = partial(self._run, tools, schedule.files)
        old_on_new, remarks = run(base_tests, others | related, may_run_out=True), []
        if old_on_new.timed_out:
            old_on_new, affected = _merged(old_on_new, run(base_tests, related)), frozenset(related)
            remarks.append("the test_budget left some that only import the change")
        findings = list(Audit(candidate, plan, run, old_on_new, affected).findings())
        return _report(findings, remarks, candidate.policy.is_strict)

    def _run(
        self,
        tools: Toolchain,
        all_files: Collection[str],
        files: Files,
        test_files: Collection[str],
        may_run_out: bool = False,
    ) -> TestRun:
        settings, present = self.context.settings, self.context.workspace.paths_with(files).intersection(test_files)
        # Asked for no file in particular, a runner also finds those that go by other names.
        is_whole = not tools.can_select_tests or (present.issuperset(all_files) and bool(present))
        if not (present or is_whole):
            return TestRun()
        selection = Selection() if is_whole else Selection(only=frozenset(present))
        limit = settings.test_timeout or settings.test_budget or LONGEST_SECONDS
        run = run_past_crashes(lambda rest: run_if_any(tools, files, rest, limit, None), selection)
        if run.timed_out and not may_run_out:
            raise Unavailable(f"the tests did not finish within {limit:.0f} s")
        return run


def _merged(unfinished: TestRun, finished: TestRun) -> TestRun:
    stuck = {test for test, failure in unfinished.failures.items() if failure == UNFINISHED}
    outcomes = {test: outcome for test, outcome in unfinished.outcomes.items() if test not in stuck}
    failures = {test: failure for test, failure in unfinished.failures.items() if test not in stuck}
    return replace(finished, outcomes={**outcomes, **finished.outcomes}, failures={**failures, **finished.failures})


def _report(findings: Collection[Weakened | Updated], remarks: Collection[str], is_strict: bool) -> Report:
    weakened = tuple(finding for finding in findings if isinstance(finding, Weakened))
    updated = tuple(finding for finding in findings if isinstance(finding, Updated))
    if failing := [test for test in weakened if (test.objects or is_strict) and not test.accepted]:
        detail, tests = first_few([*map(str, failing)], separator="\n"), tuple(test.test for test in failing)
        return Report("failed", detail, lost=tests, weakened=weakened, updated=updated)
    shown = sum(bool(test.new_form) for test in updated)
    counts = {"updated": shown, "not compared": len(updated) - shown, "weakened": len(weakened)}
    said = ", ".join(f"{counted(number, 'test')} {what}" for what, number in counts.items() if number)
    return Report("passed", "; ".join([said or "none objects", *remarks]), weakened=weakened, updated=updated)
