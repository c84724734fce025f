"""Each test that a change brings or rewrites must pass steadily, and a rewritten one may not give way."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Bench, Checker
from verifiers.proof.cases import Hearing
from verifiers.report import Report, Verdict, counted
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain


class Cases(Checker):
    name, activity = "cases", "Running the change's own tests on the old code and the new"
    tier: Tier = "tests"
    runs_before = "tests"

    def __init__(self, bench: Bench) -> None:
        self._settings = bench.settings

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return bool(candidate.cases) and not candidate.foreign

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        rulings = tuple(Hearing(tools, self._settings, candidate, candidate.cases).rulings())
        if reasons := dict.fromkeys(ruling.reason for ruling in rulings if ruling.is_against):
            return Report("failed", "\n".join(reasons), rulings=rulings)
        new = sum(case.is_new for case in candidate.cases)
        kinds = {"new test": new, "updated test": len(candidate.cases) - new}
        ran = " and ".join(counted(number, kind) for kind, number in kinds.items() if number)
        return Report("passed", f"{ran} ran, and passed", rulings=rulings)
