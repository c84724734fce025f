"""The path of one edit: ask, splice, gate, verify, and feed a failure back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from caveman_refactor.briefing import Briefing
from caveman_refactor.errors import EXPECTED, UsageError
from caveman_refactor.events import Event
from caveman_refactor.journal import new_id
from caveman_refactor.landing import Candidate, preview, refused
from caveman_refactor.model import Completion, Model, OutOfBudget, Request
from caveman_refactor.project import Project
from caveman_refactor.prompt import Failure, Prompt, size
from caveman_refactor.reply import code_blocks, without_reasoning
from caveman_refactor.result import Result, failed_with
from caveman_refactor.session import Session
from caveman_refactor.tokens import estimate
from indexer.model import Function, Proposal, UnusableCode
from indexer.source import Source, plain
from indexer.targets import find_target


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
    """Each model gets the function only after the one before it has failed."""
    briefing = Briefing.gather(session.project, task.source, task.function, task.instruction, session.choices.include)
    run = _Run(session, task, Prompt(briefing, task.instruction, session.failing_test), new_id())
    session.journal.begin(run.id, session.batch, task.target, task.instruction, task.function)
    try:
        for model in models:
            if run.try_with(model):
                break
    except EXPECTED as error:
        run.result = failed_with(error, run.result)
    result = replace(run.result, id=run.id, target=task.target, errors=tuple(f.reason for f in run.failures))
    session.journal.finish(result, run.proposal)
    return result


def judge(session: Session, run: str, source: Source, function: Function, proposal: Proposal) -> Result:
    """What becomes of one piece of code, whoever wrote it. None of it runs before the gate."""
    project = session.project
    try:
        splice = project.codebase.language(source.path).splice(source, function, proposal)
    except UnusableCode as error:
        return refused(error)
    if splice.after.text == source.text:
        return Result(status="unchanged", message=f"The reply leaves {function.name} as it is.", notes=splice.notes)
    held = preview(splice)
    if held.diff_ratio > project.settings.max_diff and not session.choices.yes:
        share = f"{held.diff_ratio:.0%} of {function.name}, over the gate of {project.settings.max_diff:.0%}"
        held = replace(held, message=f"The edit changes {share}.")
        if not project.observer.approves(held):
            return replace(held, message=f"{held.message} To verify and apply it: caveman apply {run}")
    result = session.landing.submit(Candidate(run, function, proposal))
    if result.status == "conflict":
        return replace(held, status="conflict", message=result.message)
    if result.status == "rejected":
        return result
    skipped = "".join(f"; {check.name} skipped" for check in result.checks if check.outcome == "skipped")
    verb = "Changed" if result.status == "applied" else "Would change"
    return replace(result, message=f"{verb} {function.name} in {function.path} ({result.evidence}{skipped}).")


@dataclass
class _Run:
    session: Session
    task: Task
    prompt: Prompt
    id: str
    result: Result = field(default_factory=lambda: Result(status="rejected", message=""))
    proposal: Proposal | None = None
    failures: list[Failure] = field(default_factory=list)

    def try_with(self, model: Model) -> bool:
        """Whether the run is decided; if not, this model has failed and `result` says why."""
        room, seen = model.max_tokens, set[tuple[str, ...]]()
        for _ in range(self.session.project.settings.rounds):
            try:
                reply = self._ask(model, room)
            except OutOfBudget as spent:
                self._give_up(str(spent))
                return True
            blocks = tuple(code_blocks(reply.text))
            if reply.finish == "stop" and blocks in seen:
                self._fail(Failure("", "The reply repeats an earlier one."))
                return self._give_up("the model repeats itself")
            seen |= {blocks} if reply.finish == "stop" else set()
            room *= 2 if reply.finish == "length" else 1
            outcome = self._consider(reply, blocks)
            self.result = replace(outcome, rounds=self.result.rounds, usage=self.result.usage)
            if outcome.status != "rejected":
                self.session.journal.judge_round(self.id, self.result.rounds, "\n".join(_verdict(outcome)))
                return True
            self._fail(Failure(self._code_of(blocks) if outcome.checks else "", outcome.message))
            if outcome.checks and outcome.evidence == "untested" and all(c.outcome != "failed" for c in outcome.checks):
                return True  # no other reply would make a test run the function
            self.prompt = replace(self.prompt, briefing=self.prompt.briefing.after(outcome.message))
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
        session.journal.add_round(self.id, number, model.name, messages, reply)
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
        outcome = judge(self.session, self.id, self.task.source, self.task.function, self.proposal)
        attempted = any(failure.code for failure in self.failures)
        if outcome.status == "unchanged" and (attempted or self.session.failing_test):
            return refused(UnusableCode("The reply is the original function, so it does not do what was asked."))
        return outcome

    def _code_of(self, blocks: Sequence[str]) -> str:
        return plain(next((b for b in reversed(blocks) if f" {self.task.function.short_name}" in b), blocks[-1]))

    def _fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        self.session.journal.judge_round(
            self.id, self.result.rounds, "\n".join(_verdict(self.result)) or failure.reason
        )

    def _give_up(self, why: str) -> bool:
        advice = " Try a smaller, more precise instruction." if self.failures else ""
        self.result = replace(self.result, status="rejected", message=f"Gave up: {why}.{advice}")
        return False


def _verdict(result: Result) -> Iterator[str]:
    yield from (f"{check.name} {check.outcome}: {check.detail}" for check in result.checks)
