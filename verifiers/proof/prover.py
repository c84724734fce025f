"""From the rulings on a change's tests, and its mutants, to its proof."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.errors import Unavailable
from verifiers.proof.cases import NAMED, CaseEvaluator
from verifiers.proof.mutants import Hunt, Hunter
from verifiers.report import CaseResult, Coverage, Proof, Verdict, counted
from verifiers.settings import CheckSettings
from verifiers.toolchains.base import Toolchain

_FAIL_AND_PASS = "fails before, passes after", "fail before, pass after"
_FAIL_FOR_A_NAME = "fails before only for want of a new name", "fail before only for want of a new name"


class Prover:
    def __init__(self, settings: CheckSettings, on_activity: Callable[[str], None]) -> None:
        self._settings, self._on_activity = settings, on_activity
        self._hunter = Hunter(on_activity)
        self._compared: dict[bytes, tuple[str, ...]] = {}

    def prove(self, tools: Toolchain, candidate: Candidate, verdict: Verdict, deadline: float) -> Proof:
        """Of a candidate that has passed its checks. Mutants are tried until the `deadline`."""
        results = [*verdict.case_results, *self._on_named_tests(tools, candidate)]
        witnesses = tuple(test for result in results if result.status == "witness" for test in result.ids)
        if not witnesses:
            return Proof("unproven", _why_none(results, verdict))
        own, coverage = _own(results), _coverage(candidate, verdict)
        hunt = self._hunter.hunt(tools, candidate, coverage, own, deadline)
        if _rests_on_a_new_name(results) and not hunt.killed_by_own:
            detail = f"{_named(results, *_FAIL_FOR_A_NAME)}, and no mutant fails a new test; {_tally(hunt)}"
            return Proof("unproven", detail, (), hunt.mutants)
        if not self._settings.preserve:
            detail = f"{_named(results, *_FAIL_AND_PASS)}; {_tally(hunt)}"
            return Proof("proven", detail, witnesses, hunt.mutants, self._differences(tools, candidate, witnesses))
        if not hunt.mutants.tried:  # as when lines were only moved or taken out
            hunt = self._hunter.hunt(tools, candidate, coverage, own, deadline, is_of_whole_regions=True)
        pins = _named(results, "passes before and after", "pass before and after")
        if hunt.killed_by_own:
            return Proof("proven", f"{pins}; {_tally(hunt)}", witnesses, hunt.mutants)
        return Proof("unproven", f"{pins}, but no mutant fails a new test; {_tally(hunt)}", (), hunt.mutants)

    def appraise(self, tools: Toolchain, candidate: Candidate, verdict: Verdict, deadline: float) -> Proof:
        """Find what the tests of someone else's change show. Mutants are tried only if asked for."""
        results, why_none = list[CaseResult](), ""
        try:
            if candidate.cases:
                self._on_activity("Running the change's own tests on the old code")
                results = CaseEvaluator(
                    tools, replace(self._settings, preserve=False), candidate, candidate.cases
                ).case_results()
        except Unavailable as error:
            why_none = str(error)
        witnesses = tuple(test for result in results if result.status == "witness" for test in result.ids)
        detail = _named(results, *_FAIL_AND_PASS) if witnesses else why_none or _why_none(results, verdict)
        proof, hunt = Proof("proven" if witnesses else "unproven", detail, witnesses), None
        if candidate.policy.tries_mutants and verdict.evidence != "untested":
            hunt = self._hunter.hunt(tools, candidate, _coverage(candidate, verdict), _own(results), deadline)
        if _rests_on_a_new_name(results) and not (hunt and hunt.killed_by_own):
            proof = Proof("unproven", _named(results, *_FAIL_FOR_A_NAME))
        return replace(proof, detail=f"{proof.detail}; {_tally(hunt)}", mutants=hunt.mutants) if hunt else proof

    def _on_named_tests(self, tools: Toolchain, candidate: Candidate) -> list[CaseResult]:
        if self._settings.required_tests and not self._settings.preserve:
            with suppress(Unavailable):
                return CaseEvaluator(tools, self._settings, candidate, [NAMED]).case_results()
        return []

    def _differences(self, tools: Toolchain, candidate: Candidate, witnesses: Sequence[str]) -> tuple[str, ...]:
        region, *others = candidate.regions
        if others or not tools.can_compare or region.kind != "function" or not region.old_lines:
            return ()
        if (code := candidate.new(region.path)) not in self._compared:
            self._on_activity("Looking for inputs on which old and new differ")
            self._compared[code] = tools.differences(candidate, witnesses)
        return self._compared[code]


def _rests_on_a_new_name(results: Sequence[CaseResult]) -> bool:
    """Then the old code shows nothing, and only a mutant can show that the tests would notice a fault."""
    witnesses = [result for result in results if result.status == "witness"]
    return bool(witnesses) and all(result.needs_a_new_name for result in witnesses)


def _own(results: Sequence[CaseResult]) -> set[str]:
    return {test for result in results if not result.is_against for test in result.ids}


def _coverage(candidate: Candidate, verdict: Verdict) -> list[Coverage]:
    return [verdict.coverage(number) for number in range(len(candidate.regions))]


def _why_none(results: Sequence[CaseResult], verdict: Verdict) -> str:
    obstacles = [
        report.detail for name, report in verdict.reports.items() if name == "cases" and not report.case_results
    ]
    reasons = [result.reason.partition("\n")[0] for result in results]
    return "; ".join([*obstacles, *reasons][:2]) or "no test came with the change"


def _named(results: Sequence[CaseResult], of_one: str, of_several: str) -> str:
    names = dict.fromkeys(
        test.rpartition("::")[2].partition("[")[0] if result.case == NAMED else result.case.title
        for result in results
        if result.status == "witness"
        for test in result.ids
    )
    first, *others = names
    return f"{first} and {len(others)} more {of_several}" if others else f"{first} {of_one}"


def _tally(hunt: Hunt) -> str:
    mutants, left = hunt.mutants, f", {hunt.left} left untried by the test_budget" if hunt.left else ""
    if not mutants.tried:
        return "the test_budget left no time for mutants" if hunt.left else "the changed lines give no mutants"
    return f"{mutants.killed} of {counted(mutants.tried, 'mutant')} caught{left}"
