"""A change that a model writes, to one target or to a few at once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, Outcome, Rejected, Unchanged, Unusable
from caveman_refactor.edit.permissions import allowed_by
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, Task
from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job, Proposal
from caveman_refactor.llm import Completion, Model
from caveman_refactor.prompt.code import Prompt
from caveman_refactor.prompt.context import Context
from caveman_refactor.prompt.rounds import Rounds
from caveman_refactor.store.journal import new_id
from caveman_refactor.tasks.refactor.request import answered_with
from caveman_refactor.tasks.refactor.task import proposal_for
from caveman_refactor.tasks.targets import text_files
from indexer.errors import SourceError, UnusableCode
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.source.target import Target

_DELETING = re.compile(r"\b(delete|remove|drop|get rid of) (it|this)\b", re.IGNORECASE)
_RENAMING = re.compile(r"\b(rename|(call|name) it)\b", re.IGNORECASE)


def first_prompt(session: Session, seen: Mapping[str, Source], targets: Sequence[Target], instruction: str) -> Prompt:
    context = Context.gather(session.command, seen, targets, instruction, session.options.include, session.failing)
    if texts := text_files(session.command):
        context = replace(context, answers=(f"Leave {' and '.join(texts)} to a later request.",))
    return Prompt(context, instruction, session.failing, allows_losses=allowed_by(session.options.allow) != Permits())


class Fix(Task):
    def __init__(
        self,
        session: Session,
        job: Job,
        seen: Mapping[str, Source],
        models: Sequence[Model],
        received: Sequence[Completion] = (),
        examples: Sequence[str] = (),
        may_reach_further: bool = False,
    ) -> None:
        """Build the first prompt from `seen`, the files that the targets were read from."""
        self.id, self.job, self._session = new_id(), job, session
        prompt = first_prompt(session, seen, job.targets, job.instruction)
        prompt = replace(
            prompt,
            examples=examples,
            may_reach_further=may_reach_further,
            may_refactor=may_reach_further and not job.target.is_new,
        )
        self._rounds = Rounds(session, self.id, prompt, models, received)
        self._advice: list[str] = []
        self._may_refactor, self._refactor_account = may_reach_further, Account()

    def propose(self) -> Proposal:
        options, parts = self._session.options, self._rounds.parts()
        if self._may_refactor and (refactored := self._as_a_refactor(parts[0].blocks[0])):
            return refactored
        further = [part.target.address for part in parts if part.target not in self.job.targets]
        return Proposal(
            parts,
            options.allow,
            options.preserve,
            {part.target.path: self._rounds.context.read(part.target.path) for part in parts},
            questions=[f"also changes {', '.join(further)}"] if further else [],
            finder=options.finder,
            rules=self.job.rules if options.finder else (),
            is_by_small_model=self._rounds.is_by_small_model,
        )

    def _as_a_refactor(self, reply: str) -> Proposal | None:
        self._refactor_account = Account()
        try:
            if not (refactor := answered_with(self._session.command, reply, self.job.targets)):
                return None
            proposal, self._refactor_account = proposal_for(self._session, refactor)
        except (SourceError, UsageError) as refusal:
            raise UnusableCode(str(refusal)) from None
        return replace(proposal, questions=[*proposal.questions, f"is the model's choice to {refactor}"])

    def tries_again(self, outcome: Outcome) -> bool:
        self._advice = self._advice_on(outcome)
        if isinstance(outcome, Unchanged) and (self._rounds.has_tried_code or self._session.failing or self.job.rules):
            outcome = Unusable(UnusableCode("The reply is the original code, so it does not do what was asked."))
        if not isinstance(outcome, Rejected):
            self._rounds.record(outcome)
            return False
        self._rounds.reject(outcome)
        return not (isinstance(outcome, Failed) and outcome.is_final)

    def account(self) -> Account:
        notes = [*filter(None, [self._rounds.remark]), *self._advice]
        return (
            Account(self._rounds.count, self._rounds.usage, self._rounds.errors, notes=notes) + self._refactor_account
        )

    def _advice_on(self, outcome: Outcome) -> list[str]:
        target, signature = self.job.target, self._session.codebase.signature
        if target.kind != "function":
            return []
        if isinstance(outcome, Unusable | Unchanged) and _RENAMING.search(self.job.instruction):
            return [f"An edit keeps the name {target.short_name}. To change it: caveman rename {target.address} NAME"]
        if isinstance(outcome, Unusable | Unchanged) and _DELETING.search(self.job.instruction):
            return [f"An edit keeps {target.short_name}. To take it out: caveman delete {target.address}"]
        if isinstance(outcome, Failed) and not target.is_new:
            first = outcome.edit.splices[0]
            if signature(first.before, first.old) != signature(first.after, first.new):
                return ["The edit changes the signature. To have its callers edited too, add --callers."]
        return []
