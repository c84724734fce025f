"""The project's own compiler must take each changed file."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.report import Coverage, Report, Verdict
from verifiers.toolchains.base import DoesNotCompile, Toolchain


class Syntax(Checker):
    name, activity = "syntax", "Compiling"
    tier = "syntax"

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        try:
            how = tools.compile(candidate)
        except DoesNotCompile as error:
            return Report("failed", str(error.diagnostic), (error.diagnostic,))
        untested = (Coverage("untested", tuple(sorted(survey.lines))) for survey in tools.survey(candidate))
        return Report("passed", how, coverage=tuple(untested))
