"""The model as an author of tests."""

from collections.abc import Sequence

from caveman_refactor.edit.outcomes import Rejected, Unusable
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp
from caveman_refactor.llm import Model
from caveman_refactor.prompt.brief import Brief
from caveman_refactor.prompt.rounds import REPEATS, Rounds
from caveman_refactor.tasks.proof.briefs import NoUpdate
from indexer.errors import UnusableCode
from indexer.splice.parts import Part


class Author:
    """Asks a model for tests. `parts` are those that still stand. Having no more does not end a run."""

    def __init__(self, session: Session, run: str, brief: Brief, models: Sequence[Model]) -> None:
        self._rounds = Rounds(session, run, brief, models)
        self.parts: list[Part] = []
        self.obstacle = ""  # why it has offered nothing further

    @property
    def account(self) -> Account:
        return Account(self._rounds.count, self._rounds.usage)

    def ask(self, is_patient: bool = True) -> bool:
        """Ask for tests, and tell whether any came."""
        while not self.obstacle:
            try:
                self.parts = self._rounds.parts()
                return True
            except UnusableCode as error:
                self._rounds.reject(Unusable(error))
                self.obstacle = "" if is_patient and not isinstance(error, NoUpdate) else str(error)
            except GaveUp as reason:
                faults = [error for error in self._rounds.errors if error != REPEATS]
                self.obstacle = faults[-1] if faults else str(reason)
        return False

    def ask_again(self, objection: Rejected) -> bool:
        self._rounds.reject(objection)
        return self.ask()
