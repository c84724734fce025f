"""Python modules must still load: those whose import-time code changed untested, and those of a new import cycle."""

from verifiers.candidate import Candidate
from verifiers.checks.base import CheckContext, Checker
from verifiers.errors import Unavailable
from verifiers.report import Report, Verdict
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain
from verifiers.toolchains.python import PythonTools
from verifiers.toolchains.python.loading import failure_to_load, new_cycle


class Load(Checker):
    name, activity = "load", "Importing the module"
    tier: Tier = "tests"  # it runs the project's code

    def __init__(self, context: CheckContext) -> None:
        self._context = context

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        if so_far.failure or not self._context.settings.reaches(self.tier):
            return False
        try:
            return bool(self._paths(candidate, so_far))
        except Unavailable:
            return True  # so that `check` says why

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        assert isinstance(tools, PythonTools)
        paths, unknown = self._paths(candidate, so_far), ""
        for path in paths:
            try:
                if failure := failure_to_load(tools.environment, candidate.after, path):
                    if not (old := failure_to_load(tools.environment, candidate.before, path)):
                        return Report("failed", f"{path} no longer loads: {failure.message}", (failure,))
                    unknown = f"{path} cannot be loaded here even before the edit: {old.message}"
            except Unavailable as error:
                unknown = str(error)  # another module may still show a failure
        if unknown:
            raise Unavailable(unknown)
        return Report("passed", f"{', '.join(paths)} can be imported")

    def _paths(self, candidate: Candidate, so_far: Verdict) -> list[str]:
        if so_far.reports["syntax"].outcome != "passed":
            return []
        tools, regions = self._context.tools_for(candidate.lead), candidate.regions
        if not isinstance(tools, PythonTools):
            return []
        surveys = tools.survey(candidate)
        altered = {region.path for region, survey in zip(regions, surveys, strict=True) if survey.changes_loading}
        tested = {region.path for n, region in enumerate(regions) if so_far.coverage(n).evidence != "untested"}
        # A cycle may load from the end at which the tests enter it, and fail from another.
        in_a_cycle = {module for path in altered for module in new_cycle(tools.environment, candidate, path)}
        return sorted((altered - tested) | in_a_cycle)
