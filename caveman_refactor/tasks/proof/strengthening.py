"""Mutants that survive go back once, for stronger tests. Those are kept only if they catch more."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, HeldByVerdict, Outcome, Unusable
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, Step, Task
from caveman_refactor.errors import EndpointError
from caveman_refactor.job import Proposal
from caveman_refactor.llm import Model
from caveman_refactor.prompt.context import Context
from caveman_refactor.tasks.proof.author import Author
from caveman_refactor.tasks.proof.blame import results_for
from caveman_refactor.tasks.proof.briefs import StrongerTests
from caveman_refactor.tasks.proof.location import TestLocation
from caveman_refactor.tasks.proof.offers import is_within, without
from indexer.index.testing import tests_in
from indexer.source import Source
from indexer.splice.parts import Part
from verifiers.report import Mutants


class Strengthening(Step):
    def __init__(self, session: Session, task: Task, models: Sequence[Model]) -> None:
        self._session, self._task, self._models = session, task, models
        self._weak: HeldByVerdict | None = None
        self._parts: list[Part] = []
        self._is_over, self._account = False, Account()

    def extend(self, proposal: Proposal) -> Proposal:
        may_get_stronger = proposal.may_get_stronger and not self._is_over
        return replace(proposal, tests=[*proposal.tests, *self._parts], may_get_stronger=may_get_stronger)

    def handle(self, outcome: Outcome) -> Outcome | None:
        if isinstance(outcome, HeldByVerdict) and outcome.lack == "stronger tests":
            if not self._weak:
                self._weak = outcome
                self._ask(outcome)
            elif _mutants(outcome).killed > _mutants(self._weak).killed:
                self._is_over = True
                return None
            else:
                self._parts = []
        elif self._parts and isinstance(outcome, Failed):
            self._set_aside(outcome)
        elif self._parts and isinstance(outcome, Unusable):
            self._parts = []
        else:
            return outcome
        self._is_over = not self._parts
        return None

    def account(self) -> Account:
        return self._account

    def _ask(self, weak: HeldByVerdict) -> None:
        codebase, edit = self._session.codebase, weak.edit
        sources = {spliced.new.path: self._read(spliced.new.path) for spliced in edit.code}
        targets = [codebase.find_again(sources[spliced.new.path], spliced.new) or spliced.new for spliced in edit.code]
        last = edit.tests[-1].new
        *_, example = (test for test in tests_in(codebase, self._read(last.path)) if is_within(test.name, last))
        brief = StrongerTests(
            Context(self._session.command, sources, targets),
            self._task.job.instruction,
            location=TestLocation(last.path, example),
            read=self._read,
            survivors=_mutants(weak).survivors,
        )
        author = Author(self._session, self._task.id, brief, self._models)
        with suppress(EndpointError):  # the proof stands without them
            author.ask(is_patient=False)
        self._parts, self._account = author.parts, author.account

    def _set_aside(self, failed: Failed) -> None:
        against = [result for result in results_for(self._parts, failed) if result.is_against]
        self._parts = without(self._session.codebase, self._read, self._parts, against) if against else []

    def _read(self, path: str) -> Source:
        """Read a file with the change in it."""
        files = self._weak.edit.files if self._weak else {}
        return files[path][1] if path in files else self._session.destination.read(path)


def _mutants(outcome: HeldByVerdict) -> Mutants:
    return outcome.verdict.proof.mutants if outcome.verdict.proof else Mutants()
