"""Under --preserve, the old function and the new one must behave alike on the same inputs."""

from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.errors import Unavailable
from verifiers.report import Report, Verdict, counted
from verifiers.toolchains.base import Toolchain


class Behaviour(Checker):
    name, activity = "behaviour", "Comparing the old function with the new"
    tier = "syntax"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self.context.settings.preserve

    def remedy(self, tools: Toolchain) -> str:
        return "Compare the two by eye, or leave out --preserve."

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        if not tools.can_compare:
            raise Unavailable("--preserve works only for Python")
        if candidate.policy.is_strict:
            return _compared(tools, candidate, 0, so_far)
        alike, obstacles = 0, list[str]()
        for number, region in enumerate(candidate.regions):
            if region.kind == "function" and region.old_lines:
                try:
                    report = _compared(tools, candidate, number, so_far)
                except Unavailable as error:
                    obstacles.append(f"{region.name} is {error}")
                    continue
                if report.outcome == "failed":
                    return report
                alike += 1
        remarks = [f"{counted(alike, 'function')} alike on the same inputs", *obstacles[:3]]
        return Report("passed" if alike and not obstacles else "skipped", "; ".join(remarks))


def _compared(tools: Toolchain, candidate: Candidate, region: int, so_far: Verdict) -> Report:
    narrowed = replace(candidate, regions=(candidate.regions[region],))
    return tools.compare(narrowed, so_far.coverage(region).test_files)
