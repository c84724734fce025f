"""What can become of a change."""

from dataclasses import dataclass
from typing import Literal

from caveman_refactor.edit.edit import Edit
from indexer.errors import UnusableCode
from verifiers.report import Diagnostic, Verdict


@dataclass(frozen=True)
class Unusable:
    """The reply could not be spliced."""

    error: UnusableCode

    @property
    def reason(self) -> str:
        return str(self.error)

    @property
    def explanation(self) -> str:
        """The reason for a person, who can also be told of an option."""
        return f"{self.error} {self.error.advice}".strip()


@dataclass(frozen=True)
class Unchanged:
    edit: Edit


@dataclass(frozen=True)
class HeldAtGate:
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

    @property
    def explanation(self) -> str:
        return self.reason

    @property
    def lost(self) -> tuple[str, ...]:
        """The old tests that stand in its way."""
        return self.verdict.failure.lost if self.verdict.failure else ()


@dataclass(frozen=True)
class HeldByVerdict:
    """No check has failed it, and something is still wanting."""

    edit: Edit
    verdict: Verdict
    lack: Literal["checks", "proof", "stronger tests", "a yes"]
    objection: str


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
Verified = Failed | HeldByVerdict | Passed
Outcome = Rejected | Unchanged | HeldAtGate | HeldByVerdict | Passed | Errored | Abandoned
