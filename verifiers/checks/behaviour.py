"""Under --preserve, the old function and the new one must behave alike on the same inputs."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Bench, Checker
from verifiers.report import Report, Verdict
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain
from verifiers.toolchains.python import PythonTools
from verifiers.toolchains.python.behaviour import compare


class Behaviour(Checker):
    name, activity = "behaviour", "Comparing the old function with the new"
    tier: Tier = "syntax"

    def __init__(self, bench: Bench) -> None:
        self._is_asked_for = bench.settings.preserve

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self._is_asked_for

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        assert isinstance(tools, PythonTools), "other languages are turned away before any request"
        [survey] = tools.survey(candidate)
        return compare(tools, candidate, survey.entry, so_far.coverage(0).test_files)
