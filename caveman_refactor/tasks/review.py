"""The edits that wait for a person: choosing them, dropping them, and asking for one again."""

from collections.abc import Sequence

from caveman_refactor.edit.permissions import quoted
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import open_session
from caveman_refactor.errors import Conflict, UsageError
from caveman_refactor.job import Job
from caveman_refactor.llm.choose import open_models
from caveman_refactor.project.command import Command
from caveman_refactor.result import Result
from caveman_refactor.store.journal import Journal, Run
from caveman_refactor.store.writer import Writer
from caveman_refactor.tasks.fix import Fix
from caveman_refactor.tasks.given import with_options_of
from caveman_refactor.tasks.proof import steps_for_tests


def runs_named(journal: Journal, ids: Sequence[str], undone_too: bool = False) -> list[Run]:
    """Find the runs with these ids. A batch stands for those of its edits that wait."""
    found: dict[str, Run] = {}
    for id in ids:
        runs = journal.find(id)
        is_a_run = runs[0].id == id
        fit = [past for past in runs if past.is_waiting or (undone_too and is_a_run and past.status == "undone")]
        if not fit and is_a_run:
            kinds = "held, proposed or undone edit can be applied" if undone_too else "held or proposed edit waits"
            raise UsageError(f"Run {id} is {runs[0].status}; only a {kinds}.")
        if not fit:
            raise UsageError(f"No edit of batch {id} is held or proposed. `caveman log {id}` lists them.")
        found |= {past.id: past for past in fit}
    return list(found.values())


def ask_again(command: Command, writer: Writer, past: Run, remark: str) -> Result:
    """Ask for an edit again as a dry run. If that leaves a new one to look at, the old one is dropped."""
    assert past.proposal
    if past.proposal.renames or any(part.target.kind == "file" for part in past.proposal.parts):
        raise UsageError("A rename or a whole file cannot be asked for again. Drop it, and start anew.")
    seen = {part.target.path: command.codebase.read(part.target.path) for part in past.proposal.parts}
    found = [command.codebase.find_again(seen[part.target.path], part.target) for part in past.proposal.parts]
    if None in found:
        raise Conflict(f"{past.target} has been changed since run {past.id}. Drop it, and start anew.")
    targets = tuple(dict.fromkeys(filter(None, found)))
    changed = (line for line in past.result.get("diff", "").splitlines()[2:] if line.startswith(("+", "-")))
    earlier = quoted("\n".join(changed))
    instruction = f"{past.instruction}\nAn earlier try was turned down:\n{earlier}\nThis time: {remark}"
    job = Job(past.target, instruction, targets, past.proposal.rules)
    command = command.with_settings(prove=past.proposal.prove or command.settings.prove)
    rewrote_tests = any(not part.target.is_new for part in past.proposal.tests)
    command = with_options_of(command, past.proposal).with_options(dry_run=True, update_tests=rewrote_tests)
    with open_models(command) as models, open_session(command, writer, seen, past.batch) as session:
        session.prepare()
        task = Fix(session, job, seen, models)
        result = run(session, task, steps_for_tests(session, task, models))
    if result.status in ("held", "proposed"):
        writer.journal.drop(past.id)
    return result
