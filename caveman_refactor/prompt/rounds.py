"""Ask a model for some code, round after round, each time with what went wrong before."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from caveman_refactor.edit.conclusion import checks_of
from caveman_refactor.edit.outcomes import Failed, Outcome, Rejected, Unusable
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import GaveUp
from caveman_refactor.events import Event
from caveman_refactor.llm import FENCE, Completion, Model, OutOfBudget, Request
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt.brief import Brief, Mistake, size
from caveman_refactor.prompt.context import Context
from caveman_refactor.prompt.elisions import restored
from caveman_refactor.prompt.needs import Needs, needs_in
from caveman_refactor.prompt.reply import prose_in, without_reasoning
from caveman_refactor.result import Usage
from indexer.errors import NothingOffered, UnusableCode
from indexer.source.secrets import without_secrets
from indexer.splice.parts import Part, notes_on
from verifiers.report import head_and_tail

REPEATS = "The reply repeats an earlier one."
_MOST_DECLINES, _MOST_REMARK_CHARACTERS = 2, 500


class Rounds:
    """The requests for one piece of code. Each model has its turn only after the one before it has failed."""

    def __init__(
        self, session: Session, run: str, prompt: Brief, models: Sequence[Model], received: Sequence[Completion] = ()
    ) -> None:
        """Start with the replies in `received`, which an earlier run has paid for."""
        self._session, self._run, self._prompt, self._received = session, run, prompt, received
        self._models = iter(models)
        self._turn = _Turn(next(self._models))
        self._mistakes: list[Mistake] = []
        self._answered: set[Needs] = set()
        self._reply = ""
        self._blocks: Sequence[str] = ()
        self._parts: list[Part] = []
        self._contested: list[Part] = []
        self._number_in_journal = 0
        self.count, self.usage, self.errors = 0, Usage(), list[str]()

    @property
    def context(self) -> Context:
        return self._prompt.context

    @property
    def has_tried_code(self) -> bool:
        return any(mistake.code for mistake in self._mistakes)

    @property
    def is_by_small_model(self) -> bool:
        return self._turn.model.is_small

    @property
    def remark(self) -> str:
        """What the last reply says beside its code, such as why it declines, or what it left undone."""
        words = " ".join((self._reply if self._turn.declines else prose_in(self._reply)).split())
        return f"The model says: {head_and_tail(words, _MOST_REMARK_CHARACTERS)}".replace("\n", " ") if words else ""

    def parts(self) -> list[Part]:
        """Return the last reply's parts if they still stand, or else a new one's. Raises UnusableCode or GaveUp."""
        try:
            self._ask_for_parts()
        except GaveUp:
            if not self._contested:
                raise
            self._parts, self._contested = self._contested, []
        return self._parts

    def _ask_for_parts(self) -> None:
        while not self._parts:
            if self._turn.rounds == self._session.settings.rounds:
                self._next_turn("no reply passed")
            elif self._turn.declines == (1 if self._prompt.is_open_ended else _MOST_DECLINES):
                self._next_turn("the model sends no code")
            reply = self._ask()
            needs = needs_in(reply.text) if self._prompt.context.questions_left else None
            if needs and needs not in self._answered:
                self._answered.add(needs)
                self._prompt = replace(self._prompt, context=self._prompt.context.showing(needs))
                self._turn.rounds -= 1  # a question is no attempt
                continue
            self._reply, self._blocks = reply.text, (reply.text,)
            self._refuse_incomplete(reply)
            self._blocks = tuple(self._prompt.blocks_in(reply.text))
            if self._blocks in self._turn.seen:
                self._note(Mistake("", REPEATS))
                self._next_turn("the model sends no code" if self._turn.declines else "the model repeats itself")
            else:
                self._turn.seen.add(self._blocks)
                self._parts = self._read_reply()

    def reject(self, outcome: Rejected) -> None:
        """Turn the last reply down, and keep the reason for the next round."""
        if isinstance(outcome, Failed):
            mistake = self._as_it_was_tried(outcome)
        else:
            is_worth_showing = checks_of(outcome) or (self._prompt.is_open_ended and FENCE in self._reply)
            mistake = Mistake(self._prompt.attempt_in(self._blocks) if is_worth_showing else "", outcome.reason)
        is_declined = isinstance(outcome, Unusable) and isinstance(outcome.error, NothingOffered)
        is_only_words = (self._parts or is_declined) and not mistake.code and FENCE not in self._reply
        self._turn.declines = self._turn.declines + 1 if is_only_words else 0
        self._note(mistake, outcome.explanation)
        self.record(outcome)
        if isinstance(outcome, Failed):
            context = self._prompt.context
            if self._prompt.is_open_ended and _is_only_about_form(outcome):  # the place is found, so spare the rest
                context = context.narrowed_to([part.target for part in self._parts])
            self._prompt = replace(self._prompt, context=context.after(outcome.diagnostics))
            if outcome.is_contested:
                self._contested = self._parts
        self._parts = []

    def move_on(self, prompt: Brief, standing: Sequence[Part] = ()) -> None:
        """Turn to the next request of the same job. None is sent if the last reply, or else `standing`, answers it."""
        self._prompt, self._mistakes, self._parts = prompt, [], list(standing)
        self._answered.clear()
        with suppress(UnusableCode):
            self._parts = self._read_reply()
        self._turn.rounds -= not self._parts  # or else that reply was an attempt at both

    def record(self, outcome: Outcome) -> None:
        if checks := checks_of(outcome):
            lines = (f"{check.name} {check.outcome}: {check.detail}" for check in checks)
            self._session.journal.set_verdict(self._run, self._number_in_journal, "\n".join(lines))

    def _read_reply(self) -> list[Part]:
        return self._prompt.parts(tuple(restored(block, self._prompt.originals) for block in self._blocks))

    def _as_it_was_tried(self, failed: Failed) -> Mistake:
        """Show only what was written into the file, or the model would take a part that was dropped for tried."""
        pairs = zip(failed.edit.proposal.all_parts, failed.edit.splices, strict=True)
        own = [(part, spliced) for part, spliced in pairs if part in self._parts]
        dropped = notes_on([part for part, _ in own], [replace(spliced, notes=()) for _, spliced in own])
        if not dropped:
            return Mistake(self._prompt.attempt_in(self._blocks), failed.reason, failed.order)
        texts = [addition.new for _, spliced in own for addition in (*spliced.imports, *spliced.helpers)]
        for part, spliced in own:
            if not spliced.old.is_new:
                is_named = part.target in self._prompt.targets
                texts.append(spliced.new.text if is_named else without_secrets(spliced.new.text))
        code = "\n\n".join(text.strip("\r\n") for text in dict.fromkeys(texts) if text.strip())
        return Mistake(code, "\n".join([*dropped, failed.reason]), failed.order)

    def _ask(self) -> Completion:
        self._prompt = replace(self._prompt, is_terse=self._turn.model.is_small)
        messages = self._prompt.messages(self._mistakes)
        if self.count < len(self._received):
            reply = self._received[self.count]
        else:
            try:
                reply = self._complete(self._prompt.request(self._mistakes, self._room(size(messages))))
            except OutOfBudget as spent:
                raise GaveUp(f"Gave up: {spent}.") from None
        self._number_in_journal = self._session.journal.add_round(self._run, self._turn.model.name, messages, reply)
        self._turn.rounds += 1
        self.count, self.usage = self.count + 1, self.usage + reply.usage
        return reply

    def _complete(self, request: Request) -> Completion:
        if self._mistakes:
            self._session.command.observer.tell(Event("retry", f"Round {self.count}: {self._mistakes[-1].reason}"))
        with self._session.command.stopwatch.stage("model"):
            reply = self._turn.model.complete(request)
        return replace(reply, text=without_reasoning(reply.text, self._prompt.code))

    def _room(self, request_tokens: int) -> int:
        budget = self._session.settings.budget
        left = budget - self.usage.total - request_tokens
        if left <= estimate(self._prompt.code):
            raise OutOfBudget(f"round {self.count + 1} would go over the budget of {budget:,} tokens (--budget)")
        return min(self._turn.room, left)

    def _refuse_incomplete(self, reply: Completion) -> None:
        if reply.finish == "length":
            self._turn.room *= 2
            raise UnusableCode("The reply was cut off at the length limit. Reply with the code alone.")
        if reply.finish != "stop" or not reply.text.strip():
            said = reply.text if reply.finish == "refusal" else ""
            raise UnusableCode(f"The model gave no answer ({reply.finish}). {said}".strip())

    def _note(self, mistake: Mistake, explanation: str = "") -> None:
        self._mistakes.append(mistake)
        self.errors.append(explanation or mistake.reason)
        self._session.journal.set_verdict(self._run, self._number_in_journal, mistake.reason)

    def _next_turn(self, why: str) -> None:
        if not (model := next(self._models, None)):
            raise GaveUp(f"Gave up: {why}.")
        self._turn = _Turn(model)


def _is_only_about_form(failed: Failed) -> bool:
    return any(
        name in ("types", "lint") for name, report in failed.verdict.reports.items() if report.outcome == "failed"
    )


class _Turn:
    def __init__(self, model: Model) -> None:
        self.model, self.room, self.rounds = model, model.max_tokens, 0
        self.declines = 0  # replies in a row with words and no code
        self.seen: set[Sequence[str]] = set()
