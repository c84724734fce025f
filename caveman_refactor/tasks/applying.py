"""Verify and write the changes that earlier runs left behind. Naming one is a yes to what it was held for."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from caveman_refactor.config.options import UNCHECKED
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import Session, open_session
from caveman_refactor.errors import EXPECTED, UsageError
from caveman_refactor.job import Job, Proposal
from caveman_refactor.project.command import Command
from caveman_refactor.result import Result, failed_with
from caveman_refactor.store.journal import Run
from caveman_refactor.store.writer import Writer
from caveman_refactor.tasks.given import Given, with_options_of
from caveman_refactor.tasks.proof.pruning import Pruning
from caveman_refactor.tasks.targets import require_one_function

_MOST_AT_ONCE = 100


@dataclass(frozen=True)
class _Waiting:
    id: str
    command: Command  # with the options of the run
    job: Job
    proposal: Proposal

    @classmethod
    def of(cls, command: Command, past: Run) -> "_Waiting":
        if not (past.proposal and past.definition):
            raise UsageError(f"Run {past.id} has no edit of its own to apply.")
        command = with_options_of(command, past.proposal).with_options(yes=True, is_reviewed=True)
        if past.result.get("unchecked"):  # one who was only told of the gate is still owed the checks
            command = command.with_options(allow=[*command.options.allow, UNCHECKED])
        options = command.options
        proposal = replace(past.proposal, allow=options.allow, preserve=options.preserve)
        if past.result.get("checks") and (past.result.get("proof") or {}).get("outcome") == "unproven":
            proposal = replace(proposal, prove=False)  # the user has been told, and wants it all the same
        if options.preserve:
            require_one_function("--preserve", [part.target for part in proposal.parts])
        return cls(past.id, command, Job(past.target, past.instruction, (past.definition,)), proposal)

    def goes_with(self, other: "_Waiting") -> bool:
        """Tell whether two can be verified as one change: under the same options, and with no lines in common."""
        for mine in (part.target for part in self.proposal.parts):
            for theirs in (part.target for part in other.proposal.parts if part.target.path == mine.path):
                inner, outer = sorted((mine.name, theirs.name), key=len, reverse=True)
                if not outer or f"{inner}.".startswith(f"{outer}."):
                    return False
        return self.command.options == other.command.options

    def apply(self, session: Session) -> Result:
        rejection = f"Run {self.id} did not pass, and nothing was written."
        task = Given(self.job, self.proposal, id=self.id, if_rejected=rejection)
        return run(session, task, [Pruning(session, self.proposal)])


def apply(command: Command, writer: Writer, runs: Sequence[Run]) -> Iterator[Result]:
    """Yield the result of each run, in their order. Neighbours share their checks where they can."""
    group = list[_Waiting]()
    for past in runs:
        try:
            waiting = _Waiting.of(command, past)
        except EXPECTED as error:
            yield from _apply_together(writer, group)
            yield failed_with(error, past.target)
            group = []
            continue
        if len(group) == _MOST_AT_ONCE or not all(map(waiting.goes_with, group)):
            yield from _apply_together(writer, group)
            group = []
        group.append(waiting)
    yield from _apply_together(writer, group)


def _apply_together(writer: Writer, group: Sequence[_Waiting]) -> list[Result]:
    if not group:
        return []
    paths = {part.target.path for waiting in group for part in waiting.proposal.parts}
    try:
        # The session closes first, which cuts the checks short after an interrupt.
        with ThreadPoolExecutor(len(group)) as pool, open_session(group[0].command, writer, paths) as session:
            with session.queue.gathering(len(group)) as count_in:
                futures = [pool.submit(waiting.apply, session) for waiting in group]
                for future in futures:
                    future.add_done_callback(lambda _: count_in())
            return [future.result() for future in futures]
    except EXPECTED as error:
        if group[1:]:  # such as a read-only file, which is to stop no other
            return [result for waiting in group for result in _apply_together(writer, [waiting])]
        return [failed_with(error, group[0].job.typed)]
