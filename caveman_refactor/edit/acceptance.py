"""Whether a verdict is enough for an edit to land."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from caveman_refactor.edit.edit import Edit
from caveman_refactor.edit.outcomes import Failed, HeldByVerdict
from indexer.index.testing import rewrites_doctests
from verifiers.candidate import Case
from verifiers.report import LEVELS, Evidence, Gap, Proof, Verdict, rests_on_a_new_name
from verifiers.toolchains.base import file_of

_TESTS_STAND = "The tests stand as they are. Write the code again so that it does what was asked, and they pass."
_SMALL_MODEL_UNTESTED = Gap(
    "tests", "The embedded model wrote the edit, and no test ran it", "Read the diff, or add --prove for a test."
)


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to, for an edit that no check fails."""

    to_gaps: bool
    to_an_untested_small_model: bool
    to_questions: bool

    def covers(self, gap: Gap) -> bool:
        return self.to_gaps or (self.to_an_untested_small_model and gap == _SMALL_MODEL_UNTESTED)


def failure_of(edit: Edit, verdict: Verdict, required: Evidence) -> Failed | None:
    """Reject an edit that fails a check, or has less evidence than is required."""
    if failure := verdict.failure:
        return Failed(edit, verdict, failure.detail, failure.diagnostics, order=_TESTS_STAND if failure.lost else "")
    if LEVELS.index(verdict.evidence) >= LEVELS.index(required):
        return None
    shortfall = f"The edit is {verdict.evidence}, not {required}"
    if verdict.evidence == "untested":
        return Failed(edit, verdict, f"{shortfall}: {verdict.reports['tests'].detail}", is_final=True)
    if not (missed := untested_lines(edit, verdict)):
        return Failed(edit, verdict, f"{shortfall}: {doubt_about(edit, verdict)}", is_final=True)
    lines = [edit.files[path][1].between(line, line).strip() for path, line in missed]
    return Failed(edit, verdict, f"{shortfall}: no test runs `{'`, `'.join(lines)}`")


def hold_on(edit: Edit, verdict: Verdict, cases: Sequence[Case], consent: Consent) -> HeldByVerdict | None:
    """Hold an edit that no check fails, if it still lacks a check, a proof or a yes."""
    proposal, proof = edit.proposal, _proof_of(edit, verdict)
    is_unproven = bool(proof and proof.outcome == "unproven")
    if proof and is_unproven:
        verdict = replace(verdict, proof=replace(proof, detail=proposal.why_unproven or proof.detail))
    # A witness may yet be found, but not while the checks themselves cannot run.
    gaps = verdict.gaps if is_unproven else gaps_in(edit, verdict)
    if unanswered := [str(gap) for gap in gaps if not consent.covers(gap)]:
        return HeldByVerdict(edit, verdict, "checks", " ".join(unanswered))
    if is_unproven:
        return HeldByVerdict(edit, verdict, "proof", "The edit passed its checks, but is unproven.")
    if proof and proof.mutants.survivors and proposal.may_get_stronger:
        return HeldByVerdict(edit, verdict, "stronger tests", "Some mutants survive.")
    rewritten = []
    for case in cases:
        if not case.only_grows or (proposal.fits_tests_to_code and not case.is_new):
            rewritten.append(case.title)
    questions = [*proposal.questions, *([f"rewrites {', '.join(rewritten)}"] if rewritten else [])]
    if questions and not consent.to_questions:
        return HeldByVerdict(edit, verdict, "a yes", f"The edit passed its checks, but {', and '.join(questions)}.")
    return None


def _proof_of(edit: Edit, verdict: Verdict) -> Proof | None:
    dissenting = edit.proposal.dissenting
    rewritten = {path for path, (old, new) in edit.files.items() if rewrites_doctests(old.text, new.text)}
    if verdict.proof and (tests := verdict.proof.tests) and rewritten.issuperset(map(file_of, tests)):
        return Proof("unproven", f"the edit changes what {tests[0]} expects")
    # Any test of a new name or parameter fails on the old code, so one that passes cannot outweigh one that fails.
    if verdict.proof and dissenting and rests_on_a_new_name(verdict.case_results):
        return Proof("unproven", f"{dissenting[0]} fails on the new code")
    return verdict.proof


def gaps_in(edit: Edit, verdict: Verdict) -> list[Gap]:
    """List all that should have vouched for an edit, and did not. Every hold for want of checks comes from here."""
    gaps = list(verdict.gaps)
    if dissenting := edit.proposal.dissenting:
        cause = f"The edit fails {', '.join(dissenting)}, written from the instruction alone"
        gaps.append(Gap("proof", cause, "If that test is right, ask again and spell that case out."))
    levels = [verdict.coverage(number).evidence for number in range(len(edit.checked))]
    if edit.proposal.is_by_small_model and "untested" in levels:
        gaps.append(_SMALL_MODEL_UNTESTED)
    return gaps


def doubt_about(edit: Edit, verdict: Verdict) -> str:
    """Say why an edit is only partly tested, where its untested lines do not."""
    for number, spliced in enumerate(edit.checked if verdict.evidence == "partly-tested" else ()):
        coverage = verdict.coverage(number)
        if coverage.doubt:
            return coverage.doubt
        if coverage.evidence == "untested" and not coverage.untested_lines:
            return f"no test ran {spliced.new.address}"
    return ""


def untested_lines(edit: Edit, verdict: Verdict) -> list[tuple[str, int]]:
    paths = (spliced.new.path for spliced in edit.checked)
    return [(path, line) for number, path in enumerate(paths) for line in verdict.coverage(number).untested_lines]
