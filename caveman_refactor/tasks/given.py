"""A change whose code is in hand already: from the journal, from the agent, or from another agent through MCP."""

from collections.abc import Sequence

from caveman_refactor.edit.outcomes import Outcome, Rejected
from caveman_refactor.edit.task import Account, GaveUp, Task
from caveman_refactor.job import Job, Proposal
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import new_id


def with_options_of(command: Command, proposal: Proposal) -> Command:
    """Add the options that an earlier command gave for this proposal."""
    options = command.options
    return command.with_options(
        preserve=options.preserve or proposal.preserve,
        allow=[*proposal.allow, *options.allow],
        tests=list(dict.fromkeys([*proposal.required_tests, *options.tests])),
        finder=proposal.finder,
    )


class Given(Task):
    def __init__(
        self, job: Job, proposal: Proposal, *, id: str = "", if_rejected: str = "", notes: Sequence[str] = ()
    ) -> None:
        """Offer one proposal. If it fails, `if_rejected` is the result's message, and the cause goes to its errors."""
        self.id, self.job, self._proposal, self._if_rejected = id or new_id(), job, proposal, if_rejected
        self.is_to_prove = proposal.prove
        self._account = Account(notes=notes)

    def propose(self) -> Proposal:
        return self._proposal

    def tries_again(self, outcome: Outcome) -> bool:
        if isinstance(outcome, Rejected) and self._if_rejected:
            self._account += Account(errors=[outcome.explanation])
            raise GaveUp(self._if_rejected)
        return False

    def account(self) -> Account:
        return self._account
