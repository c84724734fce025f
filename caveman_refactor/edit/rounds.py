"""The path of one edit: ask, splice, gate, verify, and feed a failure back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from caveman_refactor.edit.context import Briefing
from caveman_refactor.edit.gate import judge
from caveman_refactor.edit.outcomes import refused
from caveman_refactor.edit.prompt import Failure, Prompt, size
from caveman_refactor.edit.reply import code_blocks, without_reasoning
from caveman_refactor.edit.session import Session
from caveman_refactor.errors import EXPECTED, UsageError
from caveman_refactor.events import Event
from caveman_refactor.llm import Completion, Model, OutOfBudget, Request
from caveman_refactor.project import Project
from caveman_refactor.result import Result, failed_with
from caveman_refactor.store.journal import Plan, new_id
from caveman_refactor.tokens import estimate
from indexer.lookup import find_target
from indexer.model import Function, Proposal, UnusableCode
from indexer.source import Source, plain
from indexer.splice.parts import Step


@dataclass(frozen=True)
class Task:
    target: str
    instruction: str
    source: Source
    function: Function
    received: Sequence[Completion] = ()  # replies that an earlier run has paid for

    @classmethod
    def of(cls, project: Project, target: str, instruction: str) -> "Task":
        return cls(target, instruction, *find_target(project.codebase, target, project.cwd))

    def __post_init__(self) -> None:
        if not self.instruction.strip():
            raise UsageError('The instruction is empty. Say what to change, such as "add validation".')


def edit(session: Session, task: Task, models: Sequence[Model]) -> Result:
    run = new_id()

    def decide(proposal: Proposal) -> Result:
        return judge(session, run, [Step(task.function, proposal)], lambda _: task.source)

    briefing = Briefing.gather(session.project, task.source, task.function, task.instruction, session.choices.include)
    dialogue = Dialogue(session, run, task, Prompt(briefing, task.instruction, session.failing_test), decide)
    session.journal.begin(run, session.batch, task.target, task.instruction, task.function)
    errors = dialogue.hold(models)
    result = replace(dialogue.result, id=run, target=task.target, errors=errors)
    plan = Plan([Step(task.function, dialogue.proposal)], session.choices.preserve) if dialogue.proposal else None
    session.journal.finish(result, plan)
    return result


@dataclass
class Dialogue:
    """The rounds for one function. `decide` says what becomes of each proposal."""

    session: Session
    run: str
    task: Task
    prompt: Prompt
    decide: Callable[[Proposal], Result]
    result: Result = field(default_factory=lambda: Result(status="rejected", message=""))
    proposal: Proposal | None = None
    failures: list[Failure] = field(default_factory=list)
    _blocks: Sequence[str] = ()
    _number: int = 0  # of the last round, in the journal

    def hold(self, models: Sequence[Model]) -> tuple[str, ...]:
        """Each model gets the function only after the one before it has failed. Returns the failures."""
        try:
            for model in models:
                if self._try_with(model):
                    break
        except EXPECTED as error:
            self.result = failed_with(error, self.result)
        return tuple(failure.reason for failure in self.failures)

    def reject(self, outcome: Result) -> None:
        """The next round will be told of this."""
        self.result = replace(outcome, rounds=self.result.rounds, usage=self.result.usage)
        self._fail(Failure(self._code_of(self._blocks) if outcome.checks else "", outcome.message))
        self.prompt = replace(self.prompt, briefing=self.prompt.briefing.after(outcome.message))

    def _try_with(self, model: Model) -> bool:
        """Whether the run is decided; if not, this model has failed and `result` says why."""
        room, seen = model.max_tokens, set[tuple[str, ...]]()
        for _ in range(self.session.project.settings.rounds):
            try:
                reply = self._ask(model, room)
            except OutOfBudget as spent:
                self._give_up(str(spent))
                return True
            blocks = self._blocks = tuple(code_blocks(reply.text))
            if reply.finish == "stop" and blocks in seen:
                self._fail(Failure("", "The reply repeats an earlier one."))
                return self._give_up("the model repeats itself")
            seen |= {blocks} if reply.finish == "stop" else set()
            room *= 2 if reply.finish == "length" else 1
            outcome = self._consider(reply, blocks)
            if outcome.status != "rejected":
                self.result = replace(outcome, rounds=self.result.rounds, usage=self.result.usage)
                self.session.journal.judge_round(self.run, self._number, "\n".join(_verdict(outcome)))
                return True
            self.reject(outcome)
            if outcome.checks and outcome.evidence == "untested" and all(c.outcome != "failed" for c in outcome.checks):
                return True  # no other reply would make a test run the function
        return self._give_up("no reply passed")

    def _ask(self, model: Model, room: int) -> Completion:
        session, number = self.session, self.result.rounds + 1
        messages = self.prompt.messages(self.failures)
        if number <= len(self.task.received):
            reply = self.task.received[number - 1]
        else:
            budget, function = session.project.settings.budget, self.task.function
            left = budget - self.result.usage.total - size(messages)
            if left < estimate(function.text):
                raise OutOfBudget(f"round {number} would go over the budget of {budget:,} tokens (--budget)")
            if self.failures:
                session.project.observer.tell(Event("retry", f"Round {number - 1}: {self.failures[-1].reason}"))
            reply = model.complete(Request(messages, min(room, left), function))
            reply = replace(reply, text=without_reasoning(reply.text, function.text))
        self._number = session.journal.add_round(self.run, model.name, messages, reply)
        self.result = replace(self.result, rounds=number, usage=self.result.usage + reply.usage)
        return reply

    def _consider(self, reply: Completion, blocks: Sequence[str]) -> Result:
        if reply.finish == "length":
            return refused(UnusableCode("The reply was cut off at the length limit. Reply with the function alone."))
        if reply.finish != "stop" or not reply.text.strip():
            said = reply.text if reply.finish == "refusal" else ""
            return refused(UnusableCode(f"The model gave no answer ({reply.finish}). {said}".strip()))
        shown = [symbol.name for symbol in self.prompt.briefing.symbols if symbol.kind != "import"]
        self.proposal = Proposal(blocks, self.task.instruction, shown)
        outcome = self.decide(self.proposal)
        attempted = any(failure.code for failure in self.failures)
        if outcome.status == "unchanged" and (attempted or self.session.failing_test):
            return refused(UnusableCode("The reply is the original function, so it does not do what was asked."))
        return outcome

    def _code_of(self, blocks: Sequence[str]) -> str:
        return plain(next((b for b in reversed(blocks) if f" {self.task.function.short_name}" in b), blocks[-1]))

    def _fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        self.session.journal.judge_round(self.run, self._number, "\n".join(_verdict(self.result)) or failure.reason)

    def _give_up(self, why: str) -> bool:
        advice = " Try a smaller, more precise instruction." if self.failures else ""
        self.result = replace(self.result, status="rejected", message=f"Gave up: {why}.{advice}")
        return False


def _verdict(result: Result) -> Iterator[str]:
    yield from (f"{check.name} {check.outcome}: {check.detail}" for check in result.checks)
