"""A change that the gate has held was never checked. Of its new tests, those that turn out not to hold are left out."""

from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, Outcome
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, Step
from caveman_refactor.job import Proposal
from caveman_refactor.tasks.proof.blame import results_for
from caveman_refactor.tasks.proof.offers import dissenting, note_on, without
from verifiers.report import CaseResult


class Pruning(Step):
    def __init__(self, session: Session, proposal: Proposal) -> None:
        self._session, self._tests = session, proposal.tests
        # With --preserve, a test that the old code passes and the new one fails condemns the edit.
        self._faults = ("unfit",) if proposal.preserve else ("unfit", "disputes")
        self._set_aside: list[CaseResult] = []

    def extend(self, proposal: Proposal) -> Proposal:
        return replace(proposal, tests=self._tests, dissenting=[*proposal.dissenting, *dissenting(self._set_aside)])

    def handle(self, outcome: Outcome) -> Outcome | None:
        if not (isinstance(outcome, Failed) and outcome.edit.proposal.prove):
            return outcome
        session, results = self._session, results_for(self._tests, outcome)
        against = [result for result in results if result.status in self._faults and result.case.is_new]
        self._tests = without(session.codebase, session.destination.read, self._tests, against)
        self._set_aside += against
        return None if against else outcome

    def account(self) -> Account:
        return Account(notes=[*map(note_on, self._set_aside)])
