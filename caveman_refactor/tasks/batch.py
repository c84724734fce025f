"""Many functions: requests in flight together, each a run of its own."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from queue import Empty, SimpleQueue

from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import Session
from caveman_refactor.errors import EXPECTED, Conflict, UsageError
from caveman_refactor.job import Job
from caveman_refactor.llm import Completion, Model
from caveman_refactor.llm.throttling import Budget, ThrottledModel
from caveman_refactor.project.command import Command
from caveman_refactor.result import Check, Result, Usage, failed_with
from caveman_refactor.store.journal import Journal, Run
from caveman_refactor.tasks.findings.examples import Examples
from caveman_refactor.tasks.fix import Fix
from caveman_refactor.tasks.proof import steps_for_tests
from caveman_refactor.tasks.proof.briefs import SYSTEMS_FOR_TESTS
from caveman_refactor.tasks.proof.updating import Updating
from caveman_refactor.tasks.refactor.request import asked_for
from caveman_refactor.tasks.refactor.task import Refactoring
from indexer.index.testing import is_test
from indexer.source import plain
from indexer.source.secrets import gains_redaction
from indexer.source.target import Target

# A function that waits for its checks holds no request slot, so more are under way than in flight.
_FUNCTIONS_PER_JOB = 3


def run_batch(
    session: Session, items: Sequence[Job], models: Sequence[Model], resume: bool, budget: int | None = None
) -> Iterator[Result]:
    """Yield one result for each item, as they finish. Refactors come last, one by one, as each may change any file."""
    refactors = refactors_among(session.command, items)
    apart = set(map(id, refactors))
    yield from _run_edits(session, [item for item in items if id(item) not in apart], models, resume, budget)
    for item in refactors:
        try:
            if not (now := session.codebase.find_namesake(session.destination.read(item.target.path), item.target)):
                advice = "If an earlier line has renamed or moved it, run this one again with its new name and place."
                raise UsageError(f"{item.target.name} is no longer in {item.target.path}. {advice}")
            targets = (now,)
            refactor = asked_for(session.command.with_options(callers=True), job := replace(item, targets=targets))
            assert refactor, "its words have not changed"
            yield run(session, Refactoring(session, job, refactor))
        except EXPECTED as error:
            yield failed_with(error, item.typed)


def refactors_among(command: Command, items: Sequence[Job]) -> list[Job]:
    """Pick the items that need no model. Raises UsageError for one that cannot be, before any request."""
    return [item for item in items if not item.rules and asked_for(command, item)]


def _run_edits(
    session: Session, items: Sequence[Job], models: Sequence[Model], resume: bool, budget: int | None
) -> Iterator[Result]:
    jobs = session.settings.jobs
    tokens, examples = Budget(budget), Examples()
    shared = [ThrottledModel(model, threading.Semaphore(jobs), tokens) for model in models]
    waiting, finished = SimpleQueue[list[Job]](), SimpleQueue[Result | BaseException]()
    for chain in _chains(items):
        waiting.put(chain)

    def work() -> None:
        try:
            while True:
                for item in waiting.get_nowait():
                    with examples.turn(item.rules) as shown:
                        result = _fix(session, item, shared, resume, shown)
                        examples.learn(item.rules, result)
                    finished.put(result)
        except Empty:
            pass
        except BaseException as error:
            finished.put(error)

    session.prepare()
    for _ in range(min(waiting.qsize(), jobs * _FUNCTIONS_PER_JOB)):
        threading.Thread(target=work, daemon=True).start()
    for _ in items:
        if isinstance(outcome := finished.get(), BaseException):
            raise outcome
        yield outcome


def earlier_run(journal: Journal, target: Target, instruction: str) -> Run | None:
    """Find the last run of this instruction that began with the target as it now is, or ended with it."""
    for past in journal.history(target, instruction):
        written = journal.written([past.id]) if past.status == "applied" else []
        if began_with(past, target) or any(plain(edit.new.text) == plain(target.text) for edit in written):
            return past
    return None


def began_with(past: Run, target: Target) -> bool:
    return past.definition is not None and plain(past.definition.text) == plain(target.text)


def earlier_batch(journal: Journal, items: Sequence[Job]) -> str:
    """Find the batch that a resumed one carries on, so that one undo takes back both."""
    runs = [past for item in items for past in journal.history(item.target, item.instruction)[:1]]
    return max(runs, key=lambda past: past.started).batch if runs else ""


def _fix(session: Session, item: Job, models: Sequence[Model], resume: bool, examples: Sequence[str]) -> Result:
    try:
        source = session.destination.read(item.target.path)
        if not (target := session.codebase.find_namesake(source, item.target)):
            raise Conflict(f"{item.target.name} is no longer in {source.path}.")
        job = replace(item, targets=(target,))
        past = earlier_run(session.journal, job.target, job.instruction) if resume else None
        if past and not began_with(past, job.target):
            return _as_recorded(past, item)
        received = _replies_of(session.journal, past) if past else []
        code = Fix(session, job, {source.path: source}, models, received=received, examples=examples)
        if is_test(target.path):  # a test cannot be proven, and must not stop a commit for that
            return run(session, code, [Updating(session, code, models)])
        return run(session, code, steps_for_tests(session, code, models))
    except EXPECTED as error:
        return failed_with(error, item.typed)


def _replies_of(journal: Journal, past: Run) -> list[Completion]:
    """List a run's replies for code, up to the first that the journal may have redacted."""
    if past.status in ("rejected", "undone"):
        return []
    replies = []
    for earlier in journal.rounds(past.id):
        if earlier.messages[0].content not in SYSTEMS_FOR_TESTS:
            if gains_redaction("", earlier.completion.text):
                break
            replies.append(replace(earlier.completion, usage=Usage()))
    return replies


def _as_recorded(past: Run, item: Job) -> Result:
    return Result(
        id=past.id,
        target=item.typed,
        status="applied",
        message="Applied by an earlier run.",
        checks=tuple(Check(**check) for check in past.result.get("checks", ())),
        evidence=past.result.get("evidence", "untested"),
        sandbox=past.result.get("sandbox", False),
    )


def _chains(items: Sequence[Job]) -> list[list[Job]]:
    """Group the items whose lines overlap, such as a function and one nested in it, as they must take turns."""
    chain_of, outer = {}, None
    for target in sorted({item.target for item in items}, key=lambda target: (target.path, target.first_line)):
        if not outer or target.path != outer.path or target.first_line >= outer.lines.stop:
            outer = target
        chain_of[target] = outer
    chains: dict[Target, list[Job]] = {}
    for item in items:
        chains.setdefault(chain_of[item.target], []).append(item)
    return list(chains.values())
