"""Modules must still load: those whose import-time code changed untested, and those of a new import cycle."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.errors import Unavailable
from verifiers.report import Report, Verdict
from verifiers.toolchains.base import Toolchain


class Load(Checker):
    name, activity = "load", "Importing the module"
    tier = "tests"  # it runs the project's code

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        if so_far.failure or not self.context.settings.reaches(self.tier):
            return False
        try:
            return bool(self._paths(candidate, so_far))
        except Unavailable:
            return True  # so that `check` says why

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        paths, unknown = self._paths(candidate, so_far), ""
        for path in paths:
            try:
                if failure := tools.failure_to_load(candidate.after, path):
                    is_our_new_file = candidate.policy.is_strict and candidate.before.get(path, b"") is None
                    if is_our_new_file or not (old := tools.failure_to_load(candidate.before, path)):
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
        regions = enumerate(candidate.regions)
        tested = {region.path for number, region in regions if so_far.coverage(number).evidence != "untested"}
        if not candidate.policy.is_strict:  # any script that lies about in the work tree would be run
            tested = set(candidate.paths)
        return sorted(self.context.tools_for(candidate.lead).modules_to_load(candidate, tested))
