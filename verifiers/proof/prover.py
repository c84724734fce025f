"""Decide whether a change is proven, from its own tests and its mutants."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.errors import Unavailable
from verifiers.proof.cases import NAMED, CaseEvaluator
from verifiers.proof.mutants import MutationResult, MutationTester
from verifiers.report import CaseResult, Coverage, Proof, Verdict, counted, rests_on_a_new_name
from verifiers.settings import CheckSettings
from verifiers.testing.suite import KnownRuns
from verifiers.toolchains.base import Toolchain

_FAIL_AND_PASS = "fails before, passes after", "fail before, pass after"
_FAIL_FOR_A_NAME = "fails before only for want of a new name", "fail before only for want of a new name"


class Prover:
    def __init__(self, settings: CheckSettings, on_activity: Callable[[str], None]) -> None:
        self._settings, self._on_activity = settings, on_activity
        self._mutation_tester = MutationTester(on_activity)
        self._compared: dict[bytes, tuple[str, ...]] = {}

    def prove(
        self, tools: Toolchain, candidate: Candidate, verdict: Verdict, known: KnownRuns, deadline: float
    ) -> Proof:
        """Prove a candidate that has passed its checks. Mutants are tried until the `deadline`."""
        results = [*verdict.case_results, *self._on_named_tests(tools, candidate, known)]
        witnesses = _witnesses(results)
        if not witnesses:
            return Proof("unproven", _why_none(results, verdict))
        own, coverage = _own(results), _coverage(candidate, verdict)
        if rests_on_a_new_name(results):  # then a mutant decides, and a slow suite may have left it no time
            deadline = max(deadline, time.monotonic() + self._settings.test_budget / 2)
        mutation = self._mutation_tester.run(tools, candidate, coverage, own, deadline)
        if rests_on_a_new_name(results) and not mutation.killed_by_own:
            detail = f"{_named(results, *_FAIL_FOR_A_NAME)}, and no mutant fails a new test; {_score(mutation)}"
            return Proof("unproven", detail, (), mutation.mutants)
        if not self._settings.preserve:
            detail = f"{_named(results, *_FAIL_AND_PASS)}; {_score(mutation)}"
            return Proof("proven", detail, witnesses, mutation.mutants, self._differences(tools, candidate, witnesses))
        if not mutation.mutants.tried:  # as when lines were only moved or taken out
            mutation = self._mutation_tester.run(tools, candidate, coverage, own, deadline, is_of_whole_regions=True)
        pins = _named(results, "passes before and after", "pass before and after")
        if mutation.killed_by_own:
            return Proof("proven", f"{pins}; {_score(mutation)}", witnesses, mutation.mutants)
        return Proof("unproven", f"{pins}, but no mutant fails a new test; {_score(mutation)}", (), mutation.mutants)

    def appraise(self, tools: Toolchain, candidate: Candidate, verdict: Verdict, deadline: float) -> Proof:
        """Find what the tests of someone else's change show. Mutants are tried only if asked for."""
        results, why_none = list[CaseResult](), ""
        try:
            if candidate.cases:
                self._on_activity("Running the change's own tests on the old code")
                settings = replace(self._settings, preserve=False)
                results = CaseEvaluator(tools, settings, candidate, candidate.cases).case_results()
        except Unavailable as error:
            why_none = str(error)
        witnesses = _witnesses(results)
        detail = _named(results, *_FAIL_AND_PASS) if witnesses else why_none or _why_none(results, verdict)
        proof = Proof("proven" if witnesses else "unproven", detail, witnesses)
        without_a_kill = proof
        if rests_on_a_new_name(results):
            without_a_kill = Proof("unproven", _named(results, *_FAIL_FOR_A_NAME))
        if not candidate.policy.tries_mutants or verdict.evidence == "untested":
            return without_a_kill
        mutation = self._mutation_tester.run(tools, candidate, _coverage(candidate, verdict), _own(results), deadline)
        proof = proof if mutation.killed_by_own else without_a_kill
        return replace(proof, detail=f"{proof.detail}; {_score(mutation)}", mutants=mutation.mutants)

    def _on_named_tests(self, tools: Toolchain, candidate: Candidate, known: KnownRuns) -> list[CaseResult]:
        if candidate.policy.required_tests and not self._settings.preserve:
            with suppress(Unavailable):
                return CaseEvaluator(tools, self._settings, candidate, [NAMED], known).case_results()
        return []

    def _differences(self, tools: Toolchain, candidate: Candidate, witnesses: Sequence[str]) -> tuple[str, ...]:
        region, *others = candidate.regions
        # A test that the user brought has shown them the difference already.
        if others or not candidate.cases or not tools.can_compare or region.kind != "function" or not region.old_lines:
            return ()
        if (code := candidate.new(region.path)) not in self._compared:
            self._on_activity("Looking for inputs on which old and new differ")
            with tools.runner.stopwatch.stage("differences"):
                self._compared[code] = tools.differences(candidate, witnesses)
        return self._compared[code]


def _witnesses(results: Sequence[CaseResult]) -> tuple[str, ...]:
    return tuple(test for result in results if result.status == "witness" for test in result.ids)


def _own(results: Sequence[CaseResult]) -> set[str]:
    return {test for result in results if not result.is_against for test in result.ids}


def _coverage(candidate: Candidate, verdict: Verdict) -> list[Coverage]:
    return [verdict.coverage(number) for number in range(len(candidate.regions))]


def _why_none(results: Sequence[CaseResult], verdict: Verdict) -> str:
    cases = verdict.reports.get("cases")
    obstacles = [cases.detail] if cases and not cases.case_results else []
    reasons = [result.reason.partition("\n")[0] for result in results]
    return "; ".join([*obstacles, *reasons][:2]) or "no test came with the change"


def _named(results: Sequence[CaseResult], of_one: str, of_several: str) -> str:
    names = []
    for result in results:
        for test in _witnesses([result]):
            names.append(test.rpartition("::")[2].partition("[")[0] if result.case == NAMED else result.case.title)
    first, *others = dict.fromkeys(names)
    return f"{first} and {len(others)} more {of_several}" if others else f"{first} {of_one}"


def _score(mutation: MutationResult) -> str:
    mutants, left = mutation.mutants, f", {mutation.left} left untried by the test_budget" if mutation.left else ""
    if not mutants.tried:
        return "the test_budget left no time for mutants" if mutation.left else "the changed lines give no mutants"
    return f"{mutants.killed} of {counted(mutants.tried, 'mutant')} caught{left}"
