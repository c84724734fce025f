"""A change that carries its callers: each is asked for on its own, and all are verified and landed as one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
from caveman_refactor.tasks.fix import first_prompt
from caveman_refactor.tasks.python.leftovers import Leftover, Why, leftovers_of, listed
from caveman_refactor.tasks.python.uses import Uses
from indexer.index.testing import is_test
from indexer.languages.python.assertions import refuse_weakening
from indexer.languages.python.parameters import takes_the_same_calls
from indexer.languages.python.references import Reference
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
        self._uses: dict[Target, Uses] = {}
        self._leftovers: list[Leftover] = []
        self._notes: list[str] = []
        self._handed_over: list[tuple[Target, Reference]] = []  # uses, each with the function that was asked for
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
        for user, use in self._handed_over:
            may_remain = use.role != "override"
            if user not in parts or (may_remain and use.is_still_in(new_texts[user], self._codebase.python)):
                self._leftovers.append(Leftover.of(use, Why.KEPT))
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
            refuse_weakening(function.text, spliced.new.text, self._spellings[function], self._codebase.python)
        return part, spliced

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
        if function not in self._uses:
            self._uses[function] = Uses(self._session.command, spliced.before, function)
        uses, settled = self._uses[function], list[Reference]()
        self._refuse_if_called_from_outside(uses, spliced)
        for reference in uses.references:
            functions = self._codebase.functions(self._read(reference.path))
            outermost = next((found for found in functions if reference.line in found.lines), None)
            is_edited_base = reference.role == "overridden" and outermost in self._members
            is_own_head = reference.role == "definition" and reference.line in function.lines
            if reference.role == "link" or is_own_head or outermost == function or is_edited_base:
                settled.append(reference)
            elif reference.role == "definition":
                self._leftovers.append(Leftover.of(reference, Why.OTHER_DEFINITION))
            elif not reference.is_followed:
                self._leftovers.append(Leftover.of(reference, Why.UNRESOLVED))
            elif reference.role == "label" or reference.access == "label":
                self._leftovers.append(Leftover.of(reference, Why.LABEL))
            elif not outermost:
                self._leftovers.append(Leftover.of(reference, Why.OUTSIDE_FUNCTIONS))
            elif outermost.path == root.path and root.first_line in outermost.lines:
                self._leftovers.append(Leftover.of(reference, Why.AROUND_THE_EDIT))
            else:
                settled.append(reference)
                self._handed_over.append((outermost, reference))
                self._spellings[outermost].add(reference.spelling)
                yield outermost, _Cause(function, old, new, is_overridden=reference.role == "override")
        self._leftovers += leftovers_of(uses, {}, settled)
        self._notes += uses.doubts(settled)
        if uses.is_special and function.short_name != "__init__":
            unseen = "Python calls it where its name is not written, and those places were neither found nor changed."
            self._notes.append(f"Check the uses of {function.name}: {unseen}")

    def _refuse_if_called_from_outside(self, uses: Uses, spliced: Splice) -> None:
        """Give up if a library may call the method. A constructor need not match its base's."""
        function = spliced.old
        if not uses.finder.home.is_class or function.short_name == "__init__":
            return
        if takes_the_same_calls(function.text, spliced.new.text, self._codebase.python):
            return
        if claim := uses.hooks.claim_on(function.short_name):
            advice = "Keep its parameters, and give a new one a default."
            raise GaveUp(f"{function.name} may have callers that cannot follow: {claim}. {advice}")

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
