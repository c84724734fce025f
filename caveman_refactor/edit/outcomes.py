"""What can become of a change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from caveman_refactor.edit.edit import Edit
from indexer.errors import UnusableCode
from verifiers.candidate import Case
from verifiers.report import LEVELS, Diagnostic, Evidence, Proof, Verdict

_TESTS_STAND = "The tests stand as they are. Write the code again so that it does what was asked, and they pass."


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
            doubts = (verdict.coverage(number).doubt for number in range(len(edit.checked)))
            doubt = next(filter(None, doubts), "no test runs one of its parts")
            return cls(edit, verdict, f"{shortfall}: {doubt}", is_final=True)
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
class Withheld:
    """It has passed its checks, and something is still wanting."""

    edit: Edit
    verdict: Verdict
    lack: Literal["proof", "stronger tests", "a yes"]
    objection: str

    @classmethod
    def if_so(cls, edit: Edit, verdict: Verdict, cases: Sequence[Case], is_approved: bool) -> "Withheld | None":
        proof, change = verdict.proof, edit.change
        witnesses = [ruling for ruling in verdict.rulings if ruling.standing == "witness"]
        # Any test of a new name or parameter fails on the old code, so one that passes cannot outweigh one that fails.
        is_outweighed = change.dissenting and witnesses and all(its.is_of_a_new_interface for its in witnesses)
        if proof and is_outweighed:
            proof = Proof("unproven", f"{change.dissenting[0]} fails on the new code")
        if proof and proof.outcome == "unproven":
            proof = replace(proof, detail=change.why_unproven or proof.detail)
            return cls(edit, replace(verdict, proof=proof), "proof", "The edit passed its checks, but is unproven.")
        if proof and proof.mutants.survivors and edit.change.may_get_stronger:
            return cls(edit, verdict, "stronger tests", "Some mutants survive.")
        rewritten = [its.title for its in cases if not its.only_grows or (change.fits_tests_to_code and not its.is_new)]
        if rewritten and not is_approved:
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


def untested_lines(edit: Edit, verdict: Verdict) -> list[tuple[str, int]]:
    paths = (spliced.new.path for spliced in edit.checked)
    return [(path, line) for number, path in enumerate(paths) for line in verdict.coverage(number).untested_lines]
