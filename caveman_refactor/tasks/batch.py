"""Many functions: requests in flight together, each edit through the one loop."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from queue import Empty, SimpleQueue

from caveman_refactor.edit.rounds import Task, edit
from caveman_refactor.edit.session import Session
from caveman_refactor.errors import EXPECTED, Conflict, EndpointError
from caveman_refactor.llm import Completion, Model, OutOfBudget, Request
from caveman_refactor.result import Result, Usage, failed_with
from caveman_refactor.store.journal import Journal, Run
from caveman_refactor.tasks.worklist import Item
from caveman_refactor.tokens import estimate
from indexer.model import Function
from indexer.secrets import REDACTED
from indexer.source import plain

# A function that waits for its checks holds no request slot, so more are under way than in flight.
_FUNCTIONS_PER_JOB = 3
_FAILURES_IN_A_ROW = 3


def run_batch(
    session: Session, items: Sequence[Item], models: Sequence[Model], resume: bool, budget: int | None = None
) -> Iterator[Result]:
    """One result for each item, as they finish."""
    jobs = session.project.settings.jobs
    purse = _Purse(budget)
    shared = [_Shared(model, threading.Semaphore(jobs), purse) for model in models]
    waiting, finished = SimpleQueue[list[Item]](), SimpleQueue[Result | BaseException]()
    for chain in _chains(items):
        waiting.put(chain)

    def work() -> None:
        try:
            while True:
                for item in waiting.get_nowait():
                    finished.put(_edit(session, item, shared, resume))
        except Empty:
            pass
        except BaseException as error:
            finished.put(error)

    session.landing.prepare()
    for _ in range(min(waiting.qsize(), jobs * _FUNCTIONS_PER_JOB)):
        threading.Thread(target=work, daemon=True).start()
    for _ in items:
        if isinstance(outcome := finished.get(), BaseException):
            raise outcome
        yield outcome


def earlier_run(journal: Journal, function: Function, instruction: str) -> Run | None:
    """The last run of this instruction that began with the function as it now is, or ended with it."""
    text = plain(function.text)
    for run in journal.history(function, instruction):
        if plain(run.function.text) == text or (
            run.status == "applied" and any(plain(edit.new.text) == text for edit in journal.written([run.id]))
        ):
            return run
    return None


def earlier_batch(journal: Journal, items: Sequence[Item]) -> str:
    """The batch that a resumed one carries on, so that one undo takes back both."""
    runs = [run for item in items for run in journal.history(item.function, item.instruction)[:1]]
    return max(runs, key=lambda run: run.started).batch if runs else ""


def _edit(session: Session, item: Item, models: Sequence[Model], resume: bool) -> Result:
    try:
        source = session.landing.read(item.function.path)
        wanted = item.function.name, item.function.occurrence
        found = (f for _, f in session.project.codebase.functions(source) if (f.name, f.occurrence) == wanted)
        if not (function := next(found, None)):
            raise Conflict(f"{item.function.name} is no longer in {source.path}.")
        received = []
        if resume and (run := earlier_run(session.journal, function, item.instruction)):
            if plain(run.function.text) != plain(function.text):
                return _as_recorded(run, item)
            if run.status not in ("rejected", "undone"):
                replies = [replace(past.completion, usage=Usage()) for past in session.journal.rounds(run.id)]
                # A reply that was redacted for the journal is no longer what the model wrote.
                received = list(
                    takewhile(lambda reply: "[key]" not in reply.text and REDACTED not in reply.text, replies)
                )
        return edit(session, Task(item.target, item.instruction, source, function, received), models)
    except EXPECTED as error:
        return replace(failed_with(error), target=item.target)


def _as_recorded(run: Run, item: Item) -> Result:
    evidence = run.result.get("evidence", "untested")
    return Result(
        id=run.id, target=item.target, status="applied", message="Applied by an earlier run.", evidence=evidence
    )


def _chains(items: Sequence[Item]) -> list[list[Item]]:
    """Items whose lines overlap, such as a function and one nested in it, must take turns."""
    chain_of, path, end, number = {}, "", 0, 0
    for function in sorted({item.function for item in items}, key=lambda f: (f.path, f.first_line)):
        if function.path != path or function.first_line >= end:
            path, end, number = (function.path, function.lines.stop, number + 1)
        chain_of[function] = number
    chains: dict[int, list[Item]] = {}
    for item in items:
        chains.setdefault(chain_of[item.function], []).append(item)
    return list(chains.values())


@dataclass
class _Purse:
    """The batch's token budget, with what requests in flight may cost set aside."""

    budget: int | None
    spent: int = 0
    set_aside: int = 0
    changed: threading.Condition = field(default_factory=threading.Condition)

    def reserve(self, tokens: int) -> None:
        with self.changed:
            while self.budget is not None and self.spent + self.set_aside + tokens > self.budget:
                if not self.set_aside:
                    raise OutOfBudget(f"the batch's budget of {self.budget:,} tokens is spent (--total-budget)")
                self.changed.wait()
            self.set_aside += tokens

    def settle(self, reserved: int, spent: int) -> None:
        with self.changed:
            self.set_aside -= reserved
            self.spent += spent
            self.changed.notify_all()


@dataclass
class _Shared:
    """A model behind the batch's limits. After a lasting fault, nothing more is sent to it."""

    model: Model
    slots: threading.Semaphore
    purse: _Purse
    fault: EndpointError | None = None
    failures_in_a_row: int = 0

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def max_tokens(self) -> int:
        return self.model.max_tokens

    def complete(self, request: Request) -> Completion:
        texts = [message.content for message in request.messages] + [
            request.rewriting.text if request.rewriting else ""
        ]
        likely, spent = sum(map(estimate, texts)), 0
        with self.slots:
            if self.fault:
                raise EndpointError(f"Not tried, because: {self.fault}")
            self.purse.reserve(likely)
            try:
                completion = self.model.complete(request)
                spent, self.failures_in_a_row = completion.usage.total, 0
                return completion
            except EndpointError as error:
                self.failures_in_a_row += 1
                if error.lasting or self.failures_in_a_row >= _FAILURES_IN_A_ROW:
                    self.fault = error
                raise
            finally:
                self.purse.settle(likely, spent)
