"""A change with new tests that prove it. When test and edit disagree, neither is fitted to the other."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, Outcome, Rejected, Withheld
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp, Task
from caveman_refactor.errors import UsageError
from caveman_refactor.job import Proposal
from caveman_refactor.llm import Model
from caveman_refactor.prompt.context import Context
from caveman_refactor.tasks.proof.author import Author
from caveman_refactor.tasks.proof.blame import lies_in, results_for
from caveman_refactor.tasks.proof.briefs import NewTests
from caveman_refactor.tasks.proof.home import home_for
from caveman_refactor.tasks.proof.offers import dissenting, note_on, without
from caveman_refactor.tasks.proof.strengthening import Strengthening
from indexer.index.testing import is_test
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.report import CaseResult

_CHALLENGE = (
    "Someone wrote that test from the request alone. If it is right, write the code again so that it passes. "
    "If it expects something that was not asked for, send the same code again."
)


class Proving(Task):
    is_to_prove = True

    def __init__(self, session: Session, code: Task, targets: Sequence[Target], models: Sequence[Model]) -> None:
        if tests := [target for target in targets if is_test(target.path)]:
            raise UsageError(f"{tests[0].address} is in a file of tests, and cannot be proven. Add --no-prove.")
        self.id, self.job, self._session, self._code, self._models = code.id, code.job, session, code, models
        self._targets, self._codebase = targets, session.project.codebase
        self._asking: Future[Author | None] | None = None
        self._stronger = Strengthening(session, code.id, code.job.instruction, models)
        self._set_aside: list[CaseResult] = []
        self._has_challenged = False
        self._challenged: Proposal | None = None  # it comes to stand if its author sends no better one
        self._standing: Proposal | None = None
        self._last: Proposal | None = None

    def propose(self) -> Proposal:
        self._asking = self._asking or self._ask_meanwhile()
        self._last = proposal = self._standing or self._code_on_offer()
        updated = {part.target for part in proposal.tests}
        own = [part for part in self._own if part.target not in updated]
        return replace(
            proposal,
            tests=[*proposal.tests, *own, *self._stronger.parts],
            prove=True,
            may_get_stronger=bool(own) and not self._stronger.is_over,
            why_unproven=self._why_unproven(),
            dissenting=dissenting(self._set_aside),
        )

    def tries_again(self, outcome: Outcome) -> bool:
        if self._stronger.hears(outcome):
            return True
        if isinstance(outcome, Failed) and self._settles(outcome):
            return True
        if isinstance(outcome, Withheld) and outcome.lack == "proof" and self._asks_for_a_witness(outcome):
            return True
        if isinstance(outcome, Rejected):
            self._standing = None
        return self._code.tries_again(outcome)

    def account(self) -> Account:
        if self._asking:
            wait([self._asking])  # it is paid for either way
        author = self._author if self._asking and not self._asking.exception() else None
        own = Account(notes=[*map(note_on, self._set_aside)]) + self._stronger.account
        return self._code.account() + own + (author.account if author else Account())

    @property
    def _author(self) -> Author | None:
        return self._asking.result() if self._asking else None

    @property
    def _own(self) -> list[Part]:
        return self._author.parts if self._author else []

    def _ask_meanwhile(self) -> Future[Author | None]:
        """On a thread that an interrupt need not wait for."""
        asking = Future[Author | None]()

        def work() -> None:
            try:
                asking.set_result(self._first_tests())
            except BaseException as error:
                asking.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return asking

    def _first_tests(self) -> Author | None:
        session, instruction, target = self._session, self.job.instruction, self._targets[0]
        if session.failing and not session.options.preserve:
            return None  # the named test is the proof
        sources = {its.path: session.destination.read(its.path) for its in self._targets}
        home = home_for(session.project, sources[target.path], target, instruction, session.can_load)
        if not session.options.dry_run:
            session.writer.require_writable(home.path)
        brief = NewTests(
            Context.gather(session.project, sources, self._targets, instruction, session.options.include),
            instruction,
            home=home,
            read=session.destination.read,
            framework="" if home.example else session.test_framework(target.path),
            pins=session.options.preserve,
            may_rewrite=session.options.update_tests,
        )
        author = Author(session, self.id, brief, self._models)
        author.ask()
        return author

    def _code_on_offer(self) -> Proposal:
        try:
            return self._code.propose()
        except GaveUp:
            if not self._challenged:
                raise
            self._standing, self._challenged = self._challenged, None
            return self._standing

    def _settles(self, failed: Failed) -> bool:
        """Whether the failure was about the new tests, and has been dealt with."""
        author, results = self._author, results_for(self._own, failed)
        against = [result for result in results if result.is_against]
        if not author or not (against or lies_in(self._codebase, self._own, failed)):
            return False
        if disputes := [result for result in against if result.status == "disputes"]:
            if self._session.options.preserve:
                return False  # the old code passes them, so it is the edit that is wrong
            if not self._has_challenged:
                self._has_challenged, self._challenged = True, self._last
                return self._code.tries_again(self._challenge(failed, disputes))
        is_of_use = any(result.status in ("witness", "disputes") for result in results)
        if is_of_use or not author.ask_again(replace(failed, order="")):
            author.parts = author.parts if against else []
            for result in against:
                author.parts = without(self._codebase, self._session.destination.read, author.parts, result.case)
            self._set_aside += against
        return True

    def _challenge(self, failed: Failed, disputes: Sequence[CaseResult]) -> Failed:
        result = disputes[0]
        tests = self._codebase.targets(failed.edit.files[result.case.path][1])
        source = "".join(test.text for test in tests if test.name == result.case.name)
        return replace(failed, reason=f"{result.reason}\n\n{source}", order=_CHALLENGE)

    def _asks_for_a_witness(self, unproven: Withheld) -> bool:
        """Not after a dispute: to ask until a test agrees would be to fit it to the code."""
        author, proof = self._author, unproven.verdict.proof
        if not (author and proof and results_for(author.parts, unproven)) or dissenting(self._set_aside):
            return False
        return author.ask_again(Failed(unproven.edit, unproven.verdict, f"{proof.detail}."))

    def _why_unproven(self) -> str:
        if self._set_aside:
            return self._set_aside[-1].reason.partition("\n")[0]
        if self._author and not self._author.parts:
            return f"no usable test was written ({self._author.obstacle.partition(chr(10))[0]})"
        return ""
