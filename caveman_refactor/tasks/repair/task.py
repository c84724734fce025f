"""The fix of one cause. From a report, a failing test is got first: it narrows the suspects, and is the proof."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from caveman_refactor.edit.outcomes import Failed, Outcome, Rejected, Unchanged, Unusable
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp, Task
from caveman_refactor.job import Job, Proposal
from caveman_refactor.llm import Model
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt.context import Context, whole
from caveman_refactor.prompt.rounds import Rounds
from caveman_refactor.store.journal import new_id
from caveman_refactor.tasks.locate import MOST_LISTED
from caveman_refactor.tasks.locate.problem import Problem
from caveman_refactor.tasks.locate.ranking import NO_MATCH, Locator, Ranked
from caveman_refactor.tasks.proof.blame import lies_in, results_for
from caveman_refactor.tasks.repair.briefs import Mending, Reproduction
from caveman_refactor.tasks.repair.fitting import loosened_assertions, special_cases
from caveman_refactor.tasks.repair.witness import Witness, location_like, only_add_to_tests, reproduce
from indexer.codebase import family_of
from indexer.errors import UnusableCode
from indexer.index.testing import is_test, names_a_test, owner_of_doctest, rewrites_doctests, test_with_id
from indexer.source.symbols import Symbol
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.report import Place, first_few
from verifiers.testing.failures import FailingTest
from verifiers.toolchains.base import file_of

_BUDGETS_FOR_BODIES, _BUDGETS_FOR_SIGNATURES = 1.8, 0.3  # as multiples of context_budget
_BUDGETS_FOR_A_SMALL_MODEL = 0.6  # it reads slowly, and much code only confuses it
_MOST_BODIES, _MOST_EXPLAINED, _MOST_SIGNATURES, _MOST_TESTS_SHOWN = 8, 2, 10, 3


@dataclass(frozen=True)
class Cause:
    """The failing tests that one fix is to mend. A report starts with none."""

    tests: Sequence[FailingTest] = ()
    alike: Sequence[FailingTest] = ()  # others that may fail for it too
    passing: Sequence[Collection[Place]] = ()  # what each passing test near them ran
    must_pass: tuple[str, ...] = ()

    @property
    def all_tests(self) -> list[FailingTest]:
        return [*self.tests, *self.alike]


class Repair(Task):
    def __init__(self, session: Session, models: Sequence[Model], problem: Problem, cause: Cause) -> None:
        self.id, self.is_to_prove = new_id(), session.settings.prove
        self.job = Job("", problem.report or f"make {first_few(cause.must_pass)} pass")
        self._session, self._problem, self._cause, self._codebase = session, problem, cause, session.codebase
        self._budgets_for_bodies = _BUDGETS_FOR_A_SMALL_MODEL if models[0].is_small else _BUDGETS_FOR_BODIES
        self._read = cache(session.destination.read)
        self._locator = Locator(session.command, self._read, problem)
        self._suspects = self._ranked()
        self._reproduction: Reproduction | None = None
        self._witness: Witness | None = None
        self._was_disputed = self._is_witness_fitted = False
        self._standing: Sequence[Part] = ()  # the last fix, which a corrected witness is tried with
        self._notes: list[str] = []
        self._flags: list[str] = []
        if self._suspects and self.is_to_prove and not cause.tests:
            self._reproduction = self._request_for_tests()
        first = self._reproduction or (self._suspects and self._request_for_the_fix())
        self._rounds = Rounds(session, self.id, first, models) if first else None

    def propose(self) -> Proposal:
        if not (rounds := self._rounds):
            bound = f" Nothing that the test ran lies in {self._problem.within}." if self._problem.within else ""
            raise GaveUp(f"Gave up: there is no suspect.{bound or f' {NO_MATCH}'}")
        parts = rounds.parts()
        while self._reproduction and only_add_to_tests(parts):
            self._take_as_witness(parts, rounds)
            parts = rounds.parts()
        return self._proposal(parts, rounds)

    def tries_again(self, outcome: Outcome) -> bool:
        assert self._rounds, "without a suspect, nothing is proposed"
        if isinstance(outcome, Unchanged):
            outcome = Unusable(UnusableCode("The reply is the original code, so it fixes nothing."))
        if not isinstance(outcome, Rejected):
            self._rounds.record(outcome)
            return False
        if isinstance(outcome, Failed) and self._witness:
            self._was_disputed |= any(result.is_against for result in results_for(self._witness.parts, outcome))
            if lies_in(self._codebase, self._witness.parts, outcome):
                outcome = replace(outcome, order="That fault is in the test. Send only the test again, without it.")
        self._rounds.reject(outcome)
        return not (isinstance(outcome, Failed) and outcome.is_final)

    def account(self) -> Account:
        own = Account(suspects=[ranked.suspect for ranked in self._suspects[:MOST_LISTED]])
        if not (rounds := self._rounds):
            return own
        notes = dict.fromkeys(filter(None, [*self._notes, rounds.remark, *self._flags]))
        return own + Account(rounds.count, rounds.usage, rounds.errors, notes=list(notes))

    def _ranked(self) -> list[Ranked]:
        """Rank the suspects in the language of the failing test, or else in that of the best one."""
        ranked = self._locator.rank(self._cause.all_tests, self._cause.passing)
        leads = [*(file_of(test.id) for test in self._cause.tests), *(suspect.symbol.path for suspect in ranked)]
        return [suspect for suspect in ranked if family_of(suspect.symbol.path) == family_of(leads[0])]

    def _take_as_witness(self, tests: Sequence[Part], rounds: Rounds) -> None:
        witness = Witness.of(self._codebase, self._read, tests)
        failures = reproduce(self._session, self._problem, witness)
        self._witness, self._is_witness_fitted = witness, self._was_disputed
        self._cause = replace(self._cause, tests=failures.failing, passing=failures.passing)
        self._locator = Locator(
            self._session.command, lambda path: witness.files.get(path) or self._read(path), self._problem
        )
        self._suspects = self._ranked() or self._suspects
        self._notes.append(rounds.remark)
        rounds.move_on(self._request_for_the_fix(), self._standing)

    def _proposal(self, parts: Sequence[Part], rounds: Rounds) -> Proposal:
        old_tests = [part for part in parts if _is_a_test(part.target)]
        code = [part for part in parts if part not in old_tests]
        self._refuse_what_may_not_change(code, old_tests)
        first = code[0].target
        self.job, self._standing = Job(first.address, self.job.instruction, (first,)), parts
        test_text = "\n".join(map(self._locator.text_of, self._cause.all_tests))
        support = [part.target.address for part in code if is_test(part.target.path)]
        loosened = loosened_assertions(rounds.context.read, code, [test.failure for test in self._cause.all_tests])
        fitted = special_cases(rounds.context.read, code, test_text)
        questions = [f"may only special-case the test's values, in `{line}`" for line in fitted[:1]]
        questions += [f"changes the assertion that failed, `{line}`" for line in loosened[:1]]
        questions += [f"changes {first_few(support)}, which tests use"] if support else []
        questions += ["has a test that was rewritten after the fix had failed"] if self._is_witness_fitted else []
        self._flags = [f"The edit {question}." for question in questions]
        questions += ["is the embedded model's guess at the cause"] if rounds.is_by_small_model else []
        return Proposal(
            code,
            self._session.options.allow,
            seen={part.target.path: rounds.context.read(part.target.path) for part in parts},
            tests=[*old_tests, *(self._witness.parts if self._witness else ())],
            prove=self.is_to_prove,
            required_tests=self._cause.must_pass,
            questions=questions,
            is_by_small_model=rounds.is_by_small_model,
            fits_tests_to_code=bool(old_tests),
        )

    def _refuse_what_may_not_change(self, code: Sequence[Part], old_tests: Sequence[Part]) -> None:
        given = {test.address for test in self._given_tests()}
        for target in (part.target for part in old_tests):
            if target.address in given:
                raise UnusableCode(f"{target.short_name} is to pass as it is, and may not change. Fix the code.")
            if not self._session.options.update_tests:
                advice = "If it pins the behaviour that is to change, add --update-tests."
                raise UnusableCode(f"{target.short_name} may not change. Fix the code so that it passes.", advice)
        owners = [owner_of_doctest(self._codebase, test.id, self._read) for test in self._cause.all_tests]
        for part in code:
            reply = "\n".join(part.blocks)
            if part.target in owners and ">>>" in reply and rewrites_doctests(part.target.text, reply):
                raise UnusableCode(f"The examples of {part.target.name} are to pass as they are. Fix the code.")
        if not code:
            raise UnusableCode("The reply changes only tests. Fix the code.")
        for target in (part.target for part in code):
            if not self._problem.may_change(target.path):
                raise UnusableCode(f"Only {self._problem.within} may change, and {target.address} is not in it.")

    def _request_for_tests(self) -> Reproduction:
        session, report = self._session, self._problem.report
        listed = [suspect.symbol for suspect in self._suspects[:_MOST_SIGNATURES]]
        best, *others = self._targets(listed)
        location = location_like(session, report, [best, *others])
        if not session.options.dry_run:
            session.writer.require_writable(location.path)
        context = Context(session.command, {best.path: self._read(best.path)}, ())
        return Reproduction(
            context.with_what_is_used_by([location.example] if location.example else [], self._room_for_signatures),
            "",
            location=location,
            read=self._read,
            framework="" if location.example else session.test_framework(best.path),
            report=report,
            listed=listed,
        )

    def _request_for_the_fix(self) -> Mending:
        session, cause, symbols = self._session, self._cause, [suspect.symbol for suspect in self._suspects]
        tests, ran = self._given_tests()[:_MOST_TESTS_SHOWN], self._ran()
        paths = [*(symbol.path for symbol in symbols), *(target.path for target in (*tests, *ran))]
        context = Context(session.command, {path: self._read(path) for path in paths}, ())
        bodies = self._worth_a_body(symbols)
        shown = [*bodies, *(self._codebase.targets(self._read(test.path))[test] for test in tests)]
        context = context.with_snippets((whole(self._read(symbol.path), symbol) for symbol in shown), math.inf)
        context = context.with_what_is_used_by(self._targets(bodies[:_MOST_EXPLAINED]), self._room_for_signatures)
        listed = [symbol for symbol in symbols if symbol not in bodies][:_MOST_SIGNATURES]
        listed_before = self._reproduction.listed if self._reproduction else ()
        session.prepare({symbol.path for symbol in bodies})
        return Mending(
            context.including(session.options.include),
            "",
            report=self._problem.report,
            listed=listed,
            others=[*self._targets([*listed, *listed_before]), *ran],
            failures=[test.failure for test in cause.tests],
            failures_alike=[test.failure for test in cause.alike],
            witness=self._witness,
            reproduction=self._reproduction,
        )

    @property
    def _room_for_signatures(self) -> float:
        return _BUDGETS_FOR_SIGNATURES * self._session.settings.context_budget

    def _worth_a_body(self, symbols: Sequence[Symbol]) -> list[Symbol]:
        """Pick the best suspect, and those after it that fit. A class with methods is never worth its length."""
        room, bodies = self._budgets_for_bodies * self._session.settings.context_budget, list[Symbol]()
        for symbol in symbols[:_MOST_BODIES]:
            source = self._read(symbol.path)
            cost = estimate(source.between(symbol.first_line, symbol.last_line))
            members = [member for member in self._codebase.symbols(source) if member.owner == symbol.name]
            has_methods = symbol.kind == "class" and any(member.is_function for member in members)
            if (cost <= room or not bodies) and not (has_methods and cost > room / _MOST_BODIES):
                bodies.append(symbol)
                room -= cost
        return bodies

    def _given_tests(self) -> list[Target]:
        """Find the source of the failing tests, apart from the witness, which is in no file yet."""
        found = (test_with_id(self._codebase, test.id, self._read) for test in self._cause.all_tests)
        return list(dict.fromkeys(filter(None, found)))

    def _ran(self) -> list[Target]:
        return self._targets([symbol for test in self._cause.all_tests for symbol in self._locator.ran(test)])

    def _targets(self, symbols: Sequence[Symbol]) -> list[Target]:
        addresses = dict.fromkeys((symbol.path, symbol.name) for symbol in symbols)
        files = {path: self._codebase.targets(self._read(path)) for path, _ in addresses}
        return [target for path, name in addresses for target in files[path] if target.name == name]


def _is_a_test(target: Target) -> bool:
    return is_test(target.path) and names_a_test(target.path, target.short_name)
