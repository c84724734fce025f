"""Old tests that fail on a change follow it, with --update-tests. Without that, the way on is named."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from caveman_refactor.edit.edit import diff_of
from caveman_refactor.edit.outcomes import Failed, HeldByVerdict, Outcome, Passed, Rejected
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, Step, Task
from caveman_refactor.job import Proposal
from caveman_refactor.llm import Model
from caveman_refactor.prompt.context import Context
from caveman_refactor.tasks.proof.author import Author
from caveman_refactor.tasks.proof.blame import lies_in, results_for
from caveman_refactor.tasks.proof.briefs import UpdatedTests
from caveman_refactor.tasks.proof.holders import holders_for
from caveman_refactor.tasks.proof.offers import first_line
from caveman_refactor.tasks.proof.recordings import recordings_for
from indexer.codebase import is_source
from indexer.errors import UnusableCode
from indexer.index.testing import is_a_test, is_test, owner_of_doctest, test_with_id
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.toolchains.base import file_of

_MOST_IN_A_REQUEST, _MOST_IN_ALL = 8, 40


class Updating(Step):
    def __init__(self, session: Session, task: Task, models: Sequence[Model]) -> None:
        self._session, self._task, self._models = session, task, models
        self._authors: list[Author] = []
        self._note = ""
        self._start_over()

    def extend(self, proposal: Proposal) -> Proposal:
        updates = [*self._settled, *self._latest]
        doctests = [part for part in updates if is_source(part.target.path) and not is_test(part.target.path)]
        holders = [part.target for part in updates if not is_a_test(part.target)]
        return replace(
            proposal,
            parts=[*proposal.parts, *doctests],
            tests=[*proposal.tests, *(part for part in updates if part not in doctests)],
            questions=[*proposal.questions, *(f"rewrites {one.short_name or one.path}" for one in holders)],
            fits_tests_to_code=proposal.fits_tests_to_code or bool(updates),
        )

    def handle(self, outcome: Outcome) -> Outcome | None:
        if isinstance(outcome, Failed) and self._is_about_the_latest(outcome):
            if self._mend(outcome):
                return None
            outcome = self._objection or outcome  # the edit's author is to be told of the old test, not of its update
        elif isinstance(outcome, Failed) and self._update_for(outcome):
            return None
        if isinstance(outcome, Rejected):
            self._start_over()  # those updates were for this version of the code
        if isinstance(outcome, Passed | HeldByVerdict):
            self._note = ""
        return outcome

    def account(self) -> Account:
        own = Account(notes=[self._note] if self._note else [])
        return sum((author.account for author in self._authors), own)

    def _start_over(self) -> None:
        self._settled, self._latest = list[Part](), list[Part]()
        self._objection: Failed | None = None  # that the latest updates answer
        self._author: Author | None = None  # of those, unless they came with the edit

    def _is_about_the_latest(self, failed: Failed) -> bool:
        is_faulted = any(result.is_against for result in results_for(self._latest, failed))
        codebase, updated = self._session.codebase, {part.target.address for part in self._latest}
        if self._objection and not all(is_a_test(part.target) for part in self._latest):
            updated |= {test.address for test in self._outdated(self._objection)}
        lost = (test_with_id(codebase, id, self._session.destination.read) for id in failed.lost)
        drops_cases = bool(failed.lost) and all(test and test.address in updated for test in lost)
        return is_faulted or drops_cases or lies_in(codebase, self._latest, failed)

    def _update_for(self, failed: Failed) -> bool:
        """Get updates for the tests that the edit fails, and tell whether there are any."""
        if not (tests := self._outdated(failed)):
            return False
        if not self._session.options.update_tests:
            name = tests[0].short_name if is_a_test(tests[0]) else f"a doctest of {tests[0].title}"
            self._note = f"If {name} pins the behaviour that is to change, add --update-tests."
            return False
        self._settled, self._latest = [*self._settled, *self._latest], []
        self._objection, self._author = failed, None
        if len(self._settled) >= _MOST_IN_ALL:
            self._note = f"Over {_MOST_IN_ALL} tests would have to change, which is the limit."
            return False
        with suppress(UnusableCode):
            self._latest = self._brief(failed).parts(failed.edit.proposal.parts[0].blocks)
        return bool(self._latest) or self._ask(failed)

    def _mend(self, failed: Failed) -> bool:
        assert self._objection
        self._note = f"An update of a test was refused: {first_line(failed.reason)}"
        if not self._author:
            return self._ask(self._objection)
        has_more = self._author.ask_again(failed)
        self._latest = self._author.parts
        return has_more

    def _ask(self, failed: Failed) -> bool:
        self._author = Author(self._session, self._task.id, self._brief(failed), self._models)
        self._authors.append(self._author)
        has_some = self._author.ask()
        self._latest = self._author.parts
        return has_some

    def _brief(self, failed: Failed) -> UpdatedTests:
        session, read, lead = self._session, self._session.destination.read, failed.edit.code[0].old.path
        tests = [test for test in self._outdated(failed) if test.kind != "file"]
        taken = [part.target for part in (*failed.edit.proposal.parts, *self._settled)]
        holders = holders_for(session.codebase, read, list(filter(is_a_test, tests)))
        tests += [holder for holder in holders if not any(map(holder.holds, taken))]
        recordings = recordings_for(session, failed.lost, tests, failed.reason)
        return UpdatedTests(
            Context(session.command, {path: read(path) for path in [test.path for test in tests] or [lead]}, tests),
            self._task.job.instruction,
            diff=diff_of(failed.edit.code),
            failure=failed.reason,
            passages=[one for one in recordings if Target.whole_file(one.source) not in taken],
        )

    def _outdated(self, failed: Failed) -> list[Target]:
        """List the failing tests to update: one of each name, and none that the edit was meant to make pass."""
        session, edit = self._session, failed.edit
        to_mend = (
            session.failing.lost if session.failing else () if session.named_tests else edit.proposal.required_tests
        )
        if session.options.preserve or set(to_mend) & set(failed.lost):
            return []
        written = [part.target for part in edit.proposal.all_parts]
        code_paths, tests = {spliced.old.path for spliced in edit.code}, dict[str, Target]()
        for id in failed.lost:
            test = self._holder_of(id)
            is_free = test and not any(one.address == test.address or one.holds(test) for one in written)
            if test and is_free and not (is_test(test.path) and test.path in code_paths):
                tests.setdefault(test.short_name or test.path, test)
            if len(tests) == _MOST_IN_A_REQUEST:
                break
        return list(tests.values())

    def _holder_of(self, id: str) -> Target | None:
        """Find a test by its id. For a doctest, that is the definition or the page that it is written in."""
        codebase, read, path = self._session.codebase, self._session.destination.read, file_of(id)
        if "::" in id and not is_source(path) and (codebase.root / path).is_file():
            return Target.whole_file(read(path))
        return test_with_id(codebase, id, read) or owner_of_doctest(codebase, id, read)
