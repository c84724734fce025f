"""Each test that a change brings or rewrites must pass steadily, and a rewritten one may not claim less."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.proof.cases import CaseEvaluator
from verifiers.report import Report, Verdict, counted
from verifiers.testing.suite import KnownRuns
from verifiers.toolchains.base import Toolchain


class Cases(Checker):
    name, activity = "cases", "Running the change's own tests on the old code and the new"
    tier = "tests"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return bool(candidate.cases)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        known = KnownRuns(old=self.context.suite(tools).last_run_of(candidate.tests_alone))
        evaluator = CaseEvaluator(tools, self.context.settings, candidate, candidate.cases, known)
        case_results = tuple(evaluator.case_results())
        if reasons := dict.fromkeys(result.reason for result in case_results if result.is_against):
            return Report("failed", "\n".join(reasons), case_results=case_results)
        new = sum(case.is_new for case in candidate.cases)
        kinds = {"new test": new, "updated test": len(candidate.cases) - new}
        ran = " and ".join(counted(number, kind) for kind, number in kinds.items() if number)
        return Report("passed", f"{ran} ran, and passed", case_results=case_results)
