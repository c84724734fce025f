"""A change that the gate has held was never checked. Of its new tests, those that turn out not to hold are left out."""

from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, Outcome
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, Task
from caveman_refactor.job import Proposal
from caveman_refactor.tasks.proof.blame import results_for
from caveman_refactor.tasks.proof.offers import dissenting, note_on, without
from verifiers.report import CaseResult


class Sifting(Task):
    def __init__(self, session: Session, given: Task) -> None:
        self.id, self.job, self.is_to_prove = given.id, given.job, given.is_to_prove
        self._session, self._given, self._proposal = session, given, given.propose()
        self._set_aside: list[CaseResult] = []

    def propose(self) -> Proposal:
        return self._proposal

    def tries_again(self, outcome: Outcome) -> bool:
        tests = self._proposal.tests
        results = results_for(tests, outcome) if isinstance(outcome, Failed) and self._proposal.prove else []
        # With --preserve, a test that the old code passes and the new one fails condemns the edit.
        standings = ("unfit",) if self._proposal.preserve else ("unfit", "disputes")
        if not (against := [result for result in results if result.status in standings and result.case.is_new]):
            return self._given.tries_again(outcome)
        for result in against:
            tests = without(self._session.project.codebase, self._session.destination.read, tests, result.case)
        self._set_aside += against
        self._proposal = replace(
            self._proposal, tests=tests, dissenting=[*self._proposal.dissenting, *dissenting(against)]
        )
        return True

    def account(self) -> Account:
        return self._given.account() + Account(notes=[*map(note_on, self._set_aside)])
