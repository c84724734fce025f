"""Rename, move and delete, with no model."""

from collections.abc import Callable

from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import open_session
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from caveman_refactor.result import Result
from caveman_refactor.store.writer import Writer
from caveman_refactor.tasks.refactor.request import Refactor
from caveman_refactor.tasks.refactor.task import Refactoring


def make_refactor(
    command: Command,
    writer: Writer,
    refactor: Refactor,
    job: Job | None = None,
    batch: str = "",
    check_path: Callable[[str], object] = str,
) -> Result:
    """Verify a refactor and land it. It changes no behaviour, so there is none to prove or to compare."""
    command = command.with_options(preserve=False).with_settings(prove=False)
    job = job or Job(refactor.targets[0].address, str(refactor), tuple(refactor.targets))
    with open_session(command, writer, {target.path for target in refactor.targets}, batch) as session:
        session.prepare()
        return run(session, Refactoring(session, job, refactor, check_path))
