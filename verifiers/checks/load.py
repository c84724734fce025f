"""A Python module must still load, if a change alters what runs on import and no test has imported it."""

from verifiers.candidate import Candidate
from verifiers.checks.base import CheckContext, Checker
from verifiers.errors import Unavailable
from verifiers.report import Report, Verdict
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain
from verifiers.toolchains.python import PythonTools
from verifiers.toolchains.python.loading import failure_to_load


class Load(Checker):
    name, activity = "load", "Importing the module"
    tier: Tier = "tests"  # it runs the project's code

    def __init__(self, context: CheckContext) -> None:
        self._context = context

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self._context.settings.reaches(self.tier) and not so_far.failure and bool(self._paths(candidate, so_far))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        assert isinstance(tools, PythonTools)
        paths, unknown = self._paths(candidate, so_far), ""
        for path in paths:
            if failure := failure_to_load(tools.environment, candidate.after, path):
                if not (old := failure_to_load(tools.environment, candidate.before, path)):
                    return Report("failed", f"{path} no longer loads: {failure.message}", (failure,))
                unknown = f"{path} cannot be loaded here even before the edit: {old.message}"
        if unknown:
            raise Unavailable(unknown)
        return Report("passed", f"{', '.join(paths)} can be imported")

    def _paths(self, candidate: Candidate, so_far: Verdict) -> list[str]:
        if not candidate.lead.endswith(".py") or so_far.reports["syntax"].outcome != "passed":
            return []
        regions, surveys = candidate.regions, self._context.tools_for(candidate.lead).survey(candidate)
        seen = {region.path for n, region in enumerate(regions) if so_far.coverage(n).evidence != "untested"}
        altered = {region.path for region, survey in zip(regions, surveys, strict=True) if survey.changes_loading}
        return sorted(altered - seen)
