"""A change that carries its callers: each is asked for on its own, and all are verified and landed as one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from caveman_refactor.edit.outcomes import Failed, Outcome, Unusable
from caveman_refactor.edit.permissions import open_to_question
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp, Task
from caveman_refactor.job import Job, Proposal
from caveman_refactor.llm import Model
from caveman_refactor.prompt.code import Prompt
from caveman_refactor.prompt.context import Context
from caveman_refactor.prompt.rounds import Rounds
from caveman_refactor.result import Usage
from caveman_refactor.store.journal import new_id
from caveman_refactor.tasks.calls import Call, Calls
from caveman_refactor.tasks.fix import first_prompt
from caveman_refactor.tasks.leftovers import Leftover, Why, listed
from indexer.codebase import family_of
from indexer.errors import UnusableCode
from indexer.index.testing import is_test
from indexer.languages import assertions
from indexer.languages.python.assertions import refuse_weakening
from indexer.languages.python.parameters import takes_the_same_calls
from indexer.source import Source
from indexer.source.target import Target
from indexer.splice.parts import Part, Splice, splice
from verifiers.report import Place

MOST_FUNCTIONS = 100


@dataclass(frozen=True)
class _Cause:
    """A signature that has changed, as seen by a function that has to follow."""

    function: Target
    old: str
    new: str
    is_overridden: bool = False

    def __str__(self) -> str:
        order = "match the method that it overrides" if self.is_overridden else "call it correctly"
        return f"{order}. {self.function.short_name} was `{self.old}` and is now `{self.new}`"


class WithCallers(Task):
    def __init__(self, session: Session, job: Job, source: Source, models: Sequence[Model]) -> None:
        self.id, self.job, self._session, self._models = new_id(), job, session, models
        self._codebase, self._seen = session.codebase, {source.path: source}
        self._permits = open_to_question(session.options.allow, job.instruction)
        self._asked: dict[tuple[Target, tuple[_Cause, ...]], Rounds] = {}  # a good reply is kept while its causes stay
        self._members: dict[Target, Rounds] = {}
        self._latest = job.target  # whose reply is being looked at
        self._found: dict[Target, Calls] = {}
        self._leftovers: list[Leftover] = []
        self._notes: list[str] = []
        self._handed_over: list[tuple[Target, Call]] = []  # uses, each with the function that was asked for
        self._spellings = defaultdict[Target, set[str]](set)  # what each caller calls the changed functions

    def propose(self) -> Proposal:
        """Offer a part for the function, and for each one that a changed signature reaches."""
        root = self.job.target
        causes: dict[Target, dict[Target, _Cause]] = {root: {}}
        self._members, self._leftovers, self._notes, self._handed_over = {}, [], [], []
        parts, new_texts, pending = dict[Target, Part](), dict[Target, str](), [root]
        for function in pending:
            part, spliced = self._reply_for(function, tuple(causes[function].values()))
            new_texts[function] = spliced.new.text
            if function == root or spliced.after.text != spliced.before.text:
                parts[function] = part
            else:
                parts.pop(function, None)
            for follower, cause in self._followers(spliced):
                if follower != root and cause.function not in causes.setdefault(follower, {}):
                    causes[follower][cause.function] = cause
                    pending.append(follower)
            if len(causes) > MOST_FUNCTIONS:
                raise GaveUp(f"Over {MOST_FUNCTIONS} functions would have to change. Give the new parameter a default.")
        for user, call in self._handed_over:
            if user not in parts or (call.role != "override" and call.is_still_in(new_texts[user])):
                self._leftovers.append(replace(call.left, why=Why.KEPT))
        self._latest = root
        is_small = any(self._members[function].is_by_small_model for function in parts)
        return Proposal(list(parts.values()), self._session.options.allow, seen=self._seen, is_by_small_model=is_small)

    def tries_again(self, outcome: Outcome) -> bool:
        if isinstance(outcome, Unusable):
            self._members[self._latest].reject(outcome)
            return True
        if isinstance(outcome, Failed) and outcome.verdict.failure:
            for function in self._blamed_for(outcome):
                self._members[function].reject(outcome)
            return True
        for rounds in self._members.values():
            rounds.record(outcome)
        return False

    def account(self) -> Account:
        asked = self._asked.values()
        remarks = [rounds.remark for rounds in self._members.values() if rounds.remark]
        return Account(
            rounds=sum(rounds.count for rounds in asked),
            usage=sum((rounds.usage for rounds in asked), Usage()),
            errors=list(dict.fromkeys(error for rounds in asked for error in rounds.errors)),
            unresolved=listed(self._leftovers),
            notes=list(dict.fromkeys([*self._notes, *remarks])),
        )

    def _read(self, path: str) -> Source:
        if path not in self._seen:
            self._seen[path] = self._codebase.read(path)
        return self._seen[path]

    def _reply_for(self, function: Target, causes: tuple[_Cause, ...]) -> tuple[Part, Splice]:
        if (function, causes) not in self._asked:
            self._asked[function, causes] = Rounds(self._session, self.id, self._prompt(function, causes), self._models)
        self._latest, self._members[function] = function, self._asked[function, causes]
        try:
            [part] = self._members[function].parts()
        except GaveUp as reason:
            raise GaveUp(f"{function.name}: {reason}") from None
        spliced = splice(self._codebase, self._read(function.path), part, self._permits)
        if causes and is_test(function.path) and not any(cause.is_overridden for cause in causes):
            self._refuse_weakening(spliced)
        return part, spliced

    def _refuse_weakening(self, spliced: Splice) -> None:
        old, new = spliced.old, spliced.new
        if family_of(old.path) == ".py":
            refuse_weakening(old.text, new.text, self._spellings[old], self._codebase.python)
        elif assertions.count_of(new.text) < assertions.count_of(old.text):
            raise UnusableCode(f"{old.short_name} has lost an assertion. Change only its calls.")

    def _prompt(self, function: Target, causes: Sequence[_Cause]) -> Prompt:
        session, seen, reason = self._session, {function.path: self._read(function.path)}, self.job.instruction
        if not causes:
            return first_prompt(session, seen, [function], reason)
        new_types = {word for cause in causes for word in re.findall(r"\b[A-Z]\w+", cause.new) if word not in cause.old}
        context = Context.gather(session.command, seen, [function], " ".join(f"`{name}`" for name in sorted(new_types)))
        instruction = f"{'; and '.join(map(str, causes))}. The reason for the change: {reason}"
        return Prompt(context.without([cause.function for cause in causes]), instruction)

    def _followers(self, spliced: Splice) -> Iterator[tuple[Target, _Cause]]:
        function, root = spliced.old, self.job.target
        old = self._codebase.signature(spliced.before, function)
        new = self._codebase.signature(spliced.after, spliced.new)
        if old == new:
            return
        if function not in self._found:
            self._found[function] = self._calls_of(spliced)
        found = self._found[function]
        if found.claim and not self._takes_the_same_calls(spliced):
            advice = "Keep its parameters, and give a new one a default."
            raise GaveUp(f"{function.name} may have callers that cannot follow: {found.claim}. {advice}")
        settled = []
        for call in found.calls:
            functions = self._codebase.functions(self._read(call.left.path))
            outermost = next((other for other in functions if call.left.line in other.lines), None)
            is_edited_base = call.role == "base" and outermost in self._members
            if call.role == "link" or outermost == function or is_edited_base:
                settled.append(call)
            elif call.role in ("base", "other"):
                self._leftovers.append(call.left)
            elif not outermost:
                self._leftovers.append(replace(call.left, why=Why.OUTSIDE_FUNCTIONS))
            elif outermost.path == root.path and root.first_line in outermost.lines:
                self._leftovers.append(replace(call.left, why=Why.AROUND_THE_EDIT))
            else:
                settled.append(call)
                self._handed_over.append((outermost, call))
                self._spellings[outermost].add(call.spelling)
                yield outermost, _Cause(function, old, new, is_overridden=call.role == "override")
        leftovers, notes = found.rest(settled)
        self._leftovers += leftovers
        self._notes += notes

    def _calls_of(self, spliced: Splice) -> Calls:
        if family_of(spliced.old.path) == ".py":
            from caveman_refactor.tasks.python.calls import calls_of as in_python

            return in_python(self._session.command, spliced.before, spliced.old)
        from caveman_refactor.tasks.servers.calls import calls_of

        return calls_of(self._session, spliced.old)

    def _takes_the_same_calls(self, spliced: Splice) -> bool:
        is_python = family_of(spliced.old.path) == ".py"
        return is_python and takes_the_same_calls(spliced.old.text, spliced.new.text, self._codebase.python)

    def _blamed_for(self, failed: Failed) -> list[Target]:
        """List the functions that an error lies in, or that a traceback ends in; or else the first target."""
        blamed = []
        for diagnostic in failed.diagnostics:
            holders = (self._members_at(place, failed) for place in reversed(diagnostic.places))
            blamed += next(filter(None, holders), [])
        return list(dict.fromkeys(blamed or [self.job.target]))

    def _members_at(self, place: Place, failed: Failed) -> list[Target]:
        names = [place.function]
        if not place.function:
            files = failed.edit.files
            source = files[place.path][1] if place.path in files else self._seen.get(place.path)
            inside = self._codebase.enclosing(source, place.line) if source else None
            names = inside.name.split(".") if inside else []
        return [function for function in self._members if function.path == place.path and function.short_name in names]
