"""Formatting comes before any check. This one only tells of a formatter that could not run."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Bench, Checker
from verifiers.report import Report, Verdict
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain


class Format(Checker):
    name, activity = "format", "Formatting"
    tier: Tier = "syntax"

    def __init__(self, bench: Bench) -> None:
        self._stylist = bench.stylist

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return not so_far.failure and bool(self._troubles(candidate))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        return Report("skipped", "; ".join(self._troubles(candidate)))

    def _troubles(self, candidate: Candidate) -> list[str]:
        return sorted({trouble for path in candidate.written_paths if (trouble := self._stylist.troubles.get(path))})
