"""What a run needs of a command."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from caveman_refactor.edit.outcomes import Outcome
from caveman_refactor.job import Job, Proposal
from caveman_refactor.result import Suspect, Usage


class GaveUp(Exception):
    """A task has no further change to offer. The message is the result's."""


@dataclass(frozen=True)
class Account:
    """A task's own share of the result."""

    rounds: int = 0
    usage: Usage = Usage()
    errors: Sequence[str] = ()
    unresolved: Sequence[str] = ()
    notes: Sequence[str] = ()
    suspects: Sequence[Suspect] = ()

    def __add__(self, other: "Account") -> "Account":
        return Account(
            self.rounds + other.rounds,
            self.usage + other.usage,
            [*self.errors, *other.errors],
            [*self.unresolved, *other.unresolved],
            [*self.notes, *other.notes],
            [*self.suspects, *other.suspects],
        )


class Task(Protocol):
    """Proposes changes, and knows nothing of how one lands."""

    id: str
    job: Job
    is_to_prove: bool = False

    def propose(self) -> Proposal:
        """Offer the next proposal. Raises UnusableCode if this try has failed, and GaveUp if there is no other."""

    def tries_again(self, outcome: Outcome) -> bool:
        """Tell whether another proposal follows this outcome. It may raise GaveUp too."""

    def account(self) -> Account: ...


class Step(Protocol):
    """Adds to a task's proposals, such as tests, and deals with the outcomes that are about what it added."""

    is_to_prove: bool = False

    def start(self) -> None:
        """Begin what need not wait for the task's first proposal."""
        return

    def extend(self, proposal: Proposal) -> Proposal: ...

    def handle(self, outcome: Outcome) -> Outcome | None:
        """Return the outcome to pass on to the earlier steps and the task, or None if it is dealt with."""

    def account(self) -> Account: ...
