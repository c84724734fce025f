"""In someone else's change, no test may have been deleted, skipped or weakened to let it pass."""

from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.proof.audit import Audit
from verifiers.report import Report, Verdict, counted, first_few
from verifiers.toolchains.base import Toolchain


class OldTests(Checker):
    name, activity = "old-tests", "Running the old tests on the new code"
    tier = "tests"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        alters_old_tests = any(candidate.before[path] is not None for path in candidate.test_paths)
        return alters_old_tests or bool(candidate.support)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        """Audit the changed test files first, as they are few, and then all tests if their support code changed."""
        audit = Audit(tools, self.context.settings, candidate, is_of_all_tests=not tools.can_select_tests)
        if not candidate.support or audit.is_of_all_tests:
            return _report(audit)
        if candidate.former_tests and (first := _report(audit)).outcome == "failed":
            return first
        return _report(replace(audit, is_of_all_tests=True))


def _report(audit: Audit) -> Report:
    weakened = tuple(audit.weakened())
    failing = [test for test in weakened if test.objects]
    if not failing:
        some = f"{counted(len(weakened), 'test')} weakened, but none that fails on the new code"
        return Report("passed", some if weakened else "none is weakened", weakened=weakened)
    lines = []
    for old in failing:
        cause = audit.old_on_new.failure_of(old.test).message
        lines.append(f"{old.test} {old.how}, and its old form fails on the new code: {cause}")
    return Report("failed", first_few(lines, separator="\n"), weakened=weakened)
