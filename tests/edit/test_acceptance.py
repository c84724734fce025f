"""Whether a verdict is enough for an edit to land."""

from dataclasses import replace

import pytest

from caveman_refactor.edit.acceptance import Consent, failure_of, hold_on
from caveman_refactor.edit.edit import Edit
from caveman_refactor.job import Proposal
from verifiers.candidate import Case
from verifiers.report import CaseResult, Coverage, Gap, Mutant, Mutants, Proof, Report, Verdict

NO = Consent(to_gaps=False, to_an_untested_small_model=False, to_questions=False)
YES = replace(NO, to_an_untested_small_model=True, to_questions=True)
NEW = Case("test_m.py", "test_it", "test_it")
GROWN = replace(NEW, is_new=False)
REWRITTEN = replace(GROWN, only_grows=False)
PROVEN, UNPROVEN = Proof("proven", ""), Proof("unproven", "")
WITH_A_SURVIVOR = replace(PROVEN, mutants=Mutants(1, 0, (Mutant(1, "pass", "m.py"),)))
GAP = Gap("tests", "They could not run", "Mend them.")


def edit_with(**proposal):
    return Edit(Proposal([], **proposal), [], [])


def lack(consent=NO, cases=(), proof=None, gap=None, witnesses=(), **proposal):
    """`witnesses` says of each whether the old code fails it only for want of a new name."""
    results = tuple(CaseResult(NEW, "witness", needs_a_new_name=needs) for needs in witnesses)
    verdict = Verdict({"tests": Report("passed", "", case_results=results, gap=gap)}, proof)
    held = hold_on(edit_with(**proposal), verdict, cases, consent)
    return held and held.lack


ALLOWED = {"consent": replace(NO, to_gaps=True), "proof": PROVEN, "dissenting": ["test_other"]}
HOLDS = {
    "nothing is wanting": ({}, None),
    "a yes covers no gap": ({"gap": GAP, "consent": YES}, "checks"),
    "a gap is allowed": ({"gap": GAP, "consent": ALLOWED["consent"]}, None),
    "it is unproven": ({"proof": UNPROVEN, "consent": YES}, "proof"),
    "a gap comes before a proof": ({"proof": UNPROVEN, "gap": GAP}, "checks"),
    "a test disagrees": ({"proof": PROVEN, "dissenting": ["test_other"]}, "checks"),
    "a witness may yet be found": ({"proof": UNPROVEN, "dissenting": ["test_other"]}, "proof"),
    "a new name outweighs no dissent": ({**ALLOWED, "witnesses": [True]}, "proof"),
    "one true witness does": ({**ALLOWED, "witnesses": [True, False]}, None),
    "a mutant survives": ({"proof": WITH_A_SURVIVOR, "may_get_stronger": True}, "stronger tests"),
    "it survives the last try": ({"proof": WITH_A_SURVIVOR}, None),
    "no mutant survives": ({"proof": PROVEN, "may_get_stronger": True}, None),
    "a test is rewritten": ({"cases": [REWRITTEN]}, "a yes"),
    "with a yes": ({"cases": [REWRITTEN], "consent": YES}, None),
    "a test grows": ({"cases": [GROWN]}, None),
    "it grows to fit the code": ({"cases": [GROWN], "fits_tests_to_code": True}, "a yes"),
    "a new test beside those": ({"cases": [NEW], "fits_tests_to_code": True}, None),
}


@pytest.mark.parametrize(("facts", "wanting"), HOLDS.values(), ids=HOLDS)
def test_what_an_edit_that_passed_is_held_for(facts, wanting):
    assert lack(**facts) == wanting


@pytest.mark.parametrize("lost", [(), ("test_m.py::test_it",)])
def test_the_model_is_told_that_the_tests_stand_only_if_it_broke_one(lost):
    failed = failure_of(edit_with(), Verdict({"tests": Report("failed", "no", lost=lost)}), "untested")
    assert ("The tests stand" in failed.order) == bool(lost)


@pytest.mark.parametrize(
    ("evidence", "required", "is_enough"),
    [("tested", "tested", True), ("partly-tested", "tested", False), ("untested", "partly-tested", False)],
)
def test_evidence_must_reach_what_is_required(evidence, required, is_enough):
    verdict = Verdict({"tests": Report("passed", "", coverage=(Coverage(evidence),))})
    assert (failure_of(edit_with(), verdict, required) is None) == is_enough
