"""A change with new tests that prove it. When test and edit disagree, neither is fitted to the other."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, HeldByVerdict, Outcome
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, Step, Task
from caveman_refactor.errors import UsageError
from caveman_refactor.job import Proposal
from caveman_refactor.llm import Model
from caveman_refactor.prompt.context import Context
from caveman_refactor.tasks.proof.author import Author
from caveman_refactor.tasks.proof.blame import lies_in, results_for
from caveman_refactor.tasks.proof.briefs import NewTests
from caveman_refactor.tasks.proof.location import location_for
from caveman_refactor.tasks.proof.offers import dissenting, first_line, note_on, without
from indexer.index.testing import is_test
from indexer.splice.parts import Part
from verifiers.report import CaseResult

_CHALLENGE = (
    "Someone wrote that test from the request alone. If it is right, write the code again so that it passes. "
    "If it expects something that was not asked for, send the same code again."
)


class Proving(Step):
    is_to_prove = True

    def __init__(self, session: Session, task: Task, models: Sequence[Model]) -> None:
        if tests := [target for target in task.job.targets if is_test(target.path)]:
            raise UsageError(f"{tests[0].address} is in a file of tests, and cannot be proven. Add --no-prove.")
        self._session, self._task, self._models, self._codebase = session, task, models, session.codebase
        self._asking = Future[Author | None]()
        self._set_aside: list[CaseResult] = []
        self._has_challenged = False

    def start(self) -> None:
        """Ask for the tests while the code is written, on a thread that an interrupt need not wait for."""

        def ask() -> None:
            try:
                self._asking.set_result(self._first_tests())
            except BaseException as error:
                self._asking.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()

    def extend(self, proposal: Proposal) -> Proposal:
        updated = {part.target for part in proposal.tests}
        own = [part for part in self._own if part.target not in updated]
        return replace(
            proposal,
            tests=[*proposal.tests, *own],
            prove=True,
            may_get_stronger=bool(own),
            why_unproven=self._why_unproven(),
            dissenting=dissenting(self._set_aside),
        )

    def handle(self, outcome: Outcome) -> Outcome | None:
        if isinstance(outcome, Failed):
            return self._handle_failure(outcome)
        if isinstance(outcome, HeldByVerdict) and outcome.lack == "proof" and self._asks_for_a_witness(outcome):
            return None
        return outcome

    def account(self) -> Account:
        author = None if self._asking.exception() else self._author  # it is paid for, so it is waited for
        return Account(notes=[*map(note_on, self._set_aside)]) + (author.account if author else Account())

    @property
    def _author(self) -> Author | None:
        return self._asking.result()

    @property
    def _own(self) -> list[Part]:
        return self._author.parts if self._author else []

    def _first_tests(self) -> Author | None:
        session, instruction, targets = self._session, self._task.job.instruction, self._task.job.targets
        target = targets[0]
        if session.failing and not session.options.preserve:
            return None  # the named test is the proof
        sources = {one.path: session.destination.read(one.path) for one in targets}
        location = location_for(session.command, sources[target.path], target, instruction, session.can_load)
        if not session.options.dry_run:
            session.writer.require_writable(location.path)
        brief = NewTests(
            Context.gather(session.command, sources, targets, instruction, session.options.include),
            instruction,
            location=location,
            read=session.destination.read,
            framework="" if location.example else session.test_framework(target.path),
            pins=session.options.preserve,
            may_rewrite=session.options.update_tests,
        )
        author = Author(session, self._task.id, brief, self._models)
        author.ask()
        return author

    def _handle_failure(self, failed: Failed) -> Failed | None:
        """Deal with a failure that is about the new tests. The code's author is told of the first dispute."""
        author, results = self._author, results_for(self._own, failed)
        against = [result for result in results if result.is_against]
        if not author or not (against or lies_in(self._codebase, self._own, failed)):
            return failed
        if disputes := [result for result in against if result.status == "disputes"]:
            if self._session.options.preserve:
                return failed  # the old code passes them, so it is the edit that is wrong
            if not self._has_challenged:
                self._has_challenged = True
                return self._challenge(failed, disputes)
        is_of_use = any(result.status in ("witness", "disputes") for result in results)
        if is_of_use or not author.ask_again(replace(failed, order="")):
            read = self._session.destination.read
            author.parts = without(self._codebase, read, author.parts, against) if against else []
            self._set_aside += against
        return None

    def _challenge(self, failed: Failed, disputes: Sequence[CaseResult]) -> Failed:
        result = disputes[0]
        tests = self._codebase.targets(failed.edit.files[result.case.path][1])
        source = "".join(test.text for test in tests if test.name == result.case.name)
        return replace(failed, reason=f"{result.reason}\n\n{source}", order=_CHALLENGE, is_contested=True)

    def _asks_for_a_witness(self, unproven: HeldByVerdict) -> bool:
        """Ask for a test that fails on the old code. Not after a dispute: that would fit the test to the code."""
        author, proof = self._author, unproven.verdict.proof
        if not (author and proof and results_for(author.parts, unproven)) or dissenting(self._set_aside):
            return False
        return author.ask_again(Failed(unproven.edit, unproven.verdict, f"{proof.detail}."))

    def _why_unproven(self) -> str:
        if self._set_aside:
            return first_line(self._set_aside[-1].reason)
        if self._author and not self._author.parts:
            return f"no usable test was written ({first_line(self._author.obstacle)})"
        return ""
