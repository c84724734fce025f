"""What can become of a change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from caveman_refactor.config.options import UNCHECKED
from caveman_refactor.edit.edit import Edit
from indexer.errors import UnusableCode
from verifiers.candidate import Case
from verifiers.report import LEVELS, Diagnostic, Evidence, Gap, Proof, Verdict

_TESTS_STAND = "The tests stand as they are. Write the code again so that it does what was asked, and they pass."
_SMALL_MODEL_UNTESTED = Gap(
    "tests", "The embedded model wrote the edit, and no test ran it", "Read the diff, or add --prove for a test."
)


@dataclass(frozen=True)
class Unusable:
    """The reply could not be spliced."""

    error: UnusableCode

    @property
    def reason(self) -> str:
        return str(self.error)

    @property
    def explanation(self) -> str:
        """For a person, who can also be told of an option."""
        return f"{self.error} {self.error.advice}".strip()


@dataclass(frozen=True)
class Unchanged:
    edit: Edit


@dataclass(frozen=True)
class Held:
    edit: Edit
    objection: str


@dataclass(frozen=True)
class Failed:
    """A check failed, or the evidence is less than is required."""

    edit: Edit
    verdict: Verdict
    reason: str
    diagnostics: tuple[Diagnostic, ...] = ()
    is_final: bool = False  # no other reply would do better
    is_contested: bool = False  # a new test disagrees, so the code is offered again if no other comes
    order: str = ""  # for the model, if "without that fault" would mislead

    @classmethod
    def if_so(cls, edit: Edit, verdict: Verdict, required: Evidence) -> "Failed | None":
        if failure := verdict.failure:
            return cls(edit, verdict, failure.detail, failure.diagnostics, order=_TESTS_STAND if failure.lost else "")
        if LEVELS.index(verdict.evidence) >= LEVELS.index(required):
            return None
        shortfall = f"The edit is {verdict.evidence}, not {required}"
        if verdict.evidence == "untested":
            return cls(edit, verdict, f"{shortfall}: {verdict.reports['tests'].detail}", is_final=True)
        if not untested_lines(edit, verdict):
            return cls(edit, verdict, f"{shortfall}: {doubt_about(edit, verdict)}", is_final=True)
        lines = [edit.files[path][1].between(line, line).strip() for path, line in untested_lines(edit, verdict)]
        return cls(edit, verdict, f"{shortfall}: no test runs `{'`, `'.join(lines)}`")

    @property
    def explanation(self) -> str:
        return self.reason

    @property
    def lost(self) -> tuple[str, ...]:
        """The old tests that stand in its way."""
        return self.verdict.failure.lost if self.verdict.failure else ()


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to, for an edit that no check fails."""

    to_gaps: bool
    to_an_untested_small_model: bool
    to_rewritten_tests: bool

    @classmethod
    def given(cls, yes: bool, allow: Sequence[str]) -> "Consent":
        return cls(to_gaps=UNCHECKED in allow, to_an_untested_small_model=yes, to_rewritten_tests=yes)

    def covers(self, gap: Gap) -> bool:
        return self.to_gaps or (self.to_an_untested_small_model and gap == _SMALL_MODEL_UNTESTED)


@dataclass(frozen=True)
class Withheld:
    """No check has failed it, and something is still wanting."""

    edit: Edit
    verdict: Verdict
    lack: Literal["checks", "proof", "stronger tests", "a yes"]
    objection: str

    @classmethod
    def if_so(cls, edit: Edit, verdict: Verdict, cases: Sequence[Case], consent: Consent) -> "Withheld | None":
        proof, proposal = verdict.proof, edit.proposal
        witnesses = [result for result in verdict.case_results if result.status == "witness"]
        # Any test of a new name or parameter fails on the old code, so one that passes cannot outweigh one that fails.
        if proof and proposal.dissenting and witnesses and all(result.needs_a_new_name for result in witnesses):
            proof = Proof("unproven", f"{proposal.dissenting[0]} fails on the new code")
        is_unproven = bool(proof and proof.outcome == "unproven")
        if proof and is_unproven:
            verdict = replace(verdict, proof=replace(proof, detail=proposal.why_unproven or proof.detail))
        # A witness may yet be found, but not while the checks themselves cannot run.
        gaps = verdict.gaps if is_unproven else gaps_in(edit, verdict)
        if unanswered := [str(gap) for gap in gaps if not consent.covers(gap)]:
            return cls(edit, verdict, "checks", " ".join(unanswered))
        if is_unproven:
            return cls(edit, verdict, "proof", "The edit passed its checks, but is unproven.")
        if proof and proof.mutants.survivors and edit.proposal.may_get_stronger:
            return cls(edit, verdict, "stronger tests", "Some mutants survive.")
        rewritten = [
            its.title for its in cases if not its.only_grows or (proposal.fits_tests_to_code and not its.is_new)
        ]
        if rewritten and not consent.to_rewritten_tests:
            return cls(edit, verdict, "a yes", f"The edit passed its checks, but rewrites {', '.join(rewritten)}.")
        return None


@dataclass(frozen=True)
class Passed:
    edit: Edit
    verdict: Verdict
    is_written: bool


@dataclass(frozen=True)
class Errored:
    """One of errors.EXPECTED stood in the way."""

    error: Exception
    edit: Edit | None = None


@dataclass(frozen=True)
class Abandoned:
    reason: str
    last: "Outcome | None"


Rejected = Unusable | Failed
Verified = Failed | Withheld | Passed
Outcome = Rejected | Unchanged | Held | Withheld | Passed | Errored | Abandoned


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
