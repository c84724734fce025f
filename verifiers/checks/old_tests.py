"""In someone else's change, no test may have been taken out of the way."""

from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.proof.audit import Audit
from verifiers.report import Report, Verdict, counted
from verifiers.toolchains.base import Toolchain

_MOST_SHOWN = 3


class OldTests(Checker):
    name, activity = "old-tests", "Running the old tests on the new code"
    tier = "tests"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        alters_old_tests = any(candidate.before[path] is not None for path in candidate.test_paths)
        return alters_old_tests or bool(candidate.support)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        """A change to what serves the tests may bear on any of them. The changed ones go first, as they are few."""
        audit = Audit(tools, self.context.settings, candidate, is_of_all_tests=not tools.can_select_tests)
        if not candidate.support or audit.is_of_all_tests:
            return _report(audit)
        if candidate.former_tests and (first := _report(audit)).outcome == "failed":
            return first
        return _report(replace(audit, is_of_all_tests=True))


def _report(audit: Audit) -> Report:
    weakened = tuple(audit.weakened())
    if not (objecting := [its for its in weakened if its.objects]):
        some = f"{counted(len(weakened), 'test')} weakened, but none that fails on the new code"
        return Report("passed", some if weakened else "none is weakened", weakened=weakened)
    lines = [
        f"{its.test} {its.how}, and its old form fails on the new code: {audit.objection(its.test).message}"
        for its in objecting[:_MOST_SHOWN]
    ]
    lines += [f"and {len(objecting) - _MOST_SHOWN} more"] if objecting[_MOST_SHOWN:] else []
    return Report("failed", "\n".join(lines), weakened=weakened)
