"""The parts that the edits of one command share."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from caveman_refactor.edit.queue import Choices, Landing
from caveman_refactor.errors import UsageError
from caveman_refactor.project import Project
from caveman_refactor.store.journal import Journal, new_id
from caveman_refactor.store.writer import Writer


@dataclass(frozen=True)
class Session:
    project: Project
    choices: Choices
    journal: Journal
    landing: Landing
    batch: str
    failing_test: str


@contextmanager
def open_session(
    project: Project, writer: Writer, choices: Choices, paths: Collection[str], batch: str = ""
) -> Iterator[Session]:
    """For edits to these files."""
    if project.settings.verify != "tests" and (choices.tests or project.settings.require != "untested"):
        raise UsageError(f"--test and --require need the tests to run, but verify is {project.settings.verify}.")
    if choices.preserve and choices.callers:
        raise UsageError("--preserve keeps what callers see, and --callers changes it. Choose one.")
    if (choices.preserve or choices.callers) and (others := [path for path in paths if not path.endswith(".py")]):
        raise UsageError(f"--{'preserve' if choices.preserve else 'callers'} works only for Python, not {others[0]}.")
    for path in () if choices.dry_run else paths:
        writer.require_writable(path)
    tests = [_from_root(project, test) for test in choices.tests]
    with closing(Landing(project, writer, paths, replace(choices, tests=tests))) as landing:
        failing_test = landing.failing_test() if tests else ""
        yield Session(project, choices, writer.journal, landing, batch or new_id(), failing_test)
    with writer.lock():
        writer.tidy()


def _from_root(project: Project, test: str) -> str:
    """A test's id with its file counted from the root. Another runner's labels are passed as they are."""
    typed, separator, name = test.partition("::")
    for base in (project.cwd, project.root):
        path = (base / typed.replace("\\", "/")).resolve()
        if path.exists() and path.is_relative_to(project.root):
            return path.relative_to(project.root).as_posix() + separator + name
    if not project.settings.test_command or test.startswith("-"):
        raise UsageError(f"--test {test}: there is no {typed} in this project. Write tests/test_x.py::test_name.")
    return test
