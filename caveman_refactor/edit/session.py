"""What the runs of one command share."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from caveman_refactor.config.options import Options
from caveman_refactor.config.settings import Settings
from caveman_refactor.edit.checking import named_tests, open_verifier
from caveman_refactor.edit.destination import Destination
from caveman_refactor.edit.format import Formatter
from caveman_refactor.edit.queue import Answer, Queue
from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import Journal, new_id
from caveman_refactor.store.writer import Writer
from indexer.codebase import Codebase, family_of
from indexer.index.testing import is_test
from verifiers.candidate import Case
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import Report, first_few
from verifiers.testing.failures import Failures, NoSuchTest
from verifiers.verifier import Verifier


@dataclass
class Session:
    command: Command
    writer: Writer
    verifier: Verifier
    queue: Queue
    destination: Destination
    batch: str  # the id that undoes all of its runs
    named_tests: tuple[str, ...] = ()  # by --test
    failing: Report | None = None  # how those fail before any edit
    approved: set[str] = field(default_factory=set)  # the diffs that the user has said yes to
    answered: set[tuple[str, str]] = field(default_factory=set)  # each with the objection that was overruled

    @property
    def options(self) -> Options:
        return self.command.options

    @property
    def settings(self) -> Settings:
        return self.command.settings

    @property
    def codebase(self) -> Codebase:
        return self.command.codebase

    @property
    def journal(self) -> Journal:
        return self.writer.journal

    def yes_or_person_approves(self, objection: str, diff: str) -> bool:
        """Ask whether an edit may go on, unless --yes or an earlier answer about the same lines says so."""
        return self.options.yes or diff in self.approved or self.person_approves(objection, diff)

    def person_approves(self, objection: str, diff: str) -> bool:
        """Ask what --yes does not answer. Nobody is asked the same thing twice."""
        if (objection, diff) in self.answered or self.command.observer.approves(objection, diff):
            self.answered.add((objection, diff))
            self.approved.add(diff)
            return True
        return False

    def prepare(self, likely_files: Collection[str] = ()) -> None:
        """Start on what does not need a reply, in the background. `likely_files` are for a job with no target."""

        def work() -> None:
            if likely_files:
                self.verifier.watch(likely_files)
            for path in self.verifier.watched:
                self.codebase.language(path).get_ready_to_draft()
            self.verifier.look()
            self.verifier.prepare(self.destination.unwritten)

        self.queue.call(work)

    def formatter(self, paths: Collection[str]) -> Formatter:
        """Return what formats these files. A sorter of imports takes a module that it does not find for a library."""
        new = [path for path in paths if path.endswith(".py") and not (self.codebase.root / path).exists()]
        if not new or all(map(is_test, new)):
            return self.verifier.format
        files = {**self.destination.unwritten, **dict.fromkeys(new, b"")}
        return lambda *versions: self.queue.answer(lambda: self.verifier.format_in_the_copy(files, *versions))

    def test_framework(self, path: str) -> str:
        try:
            return self._ask_verifier(lambda: self.verifier.test_framework(path))
        except Unavailable as error:
            raise UsageError(f"Nothing can be proven here: {error}") from None

    def can_load(self, test_file: str) -> bool:
        return self._ask_verifier(lambda: self.verifier.can_load(test_file, self.destination.unwritten))

    def run_tests(self) -> Report | None:
        """Run the named tests, or else all of them, and return their failure if there is one."""
        with _cannot_run(self.options.tests):
            return self._ask_verifier(lambda: self.verifier.failure_of(self.named_tests, self.destination.unwritten))

    def failures(self, test_files: Collection[str], tests: Sequence[str] = ()) -> Failures:
        """Follow what fails among these tests, or else among all. They lie in `test_files`, of one language."""

        def find() -> Failures:
            self.verifier.watch(test_files)
            return self.verifier.failures(min(test_files), tests, self.destination.unwritten)

        with _cannot_run(tests):
            return self._ask_verifier(find)

    def failures_of_new_tests(self, cases: Sequence[Case], files: Files) -> Failures:
        """Follow what fails among tests that are only in `files`. Raises NoSuchTest if none of them starts."""
        with_them = {**self.destination.unwritten, **files}
        try:
            return self._ask_verifier(lambda: self.verifier.failures(cases[0].path, (), with_them, cases))
        except Unavailable as error:
            raise UsageError(f"Nothing can be proven here: {error}") from None

    def _ask_verifier(self, question: Callable[[], Answer]) -> Answer:
        """Ask about the project as it is now, on the one thread that may use the verifier."""

        def work() -> Answer:
            self.verifier.look()
            return question()

        return self.queue.call(work).result()


@contextmanager
def _cannot_run(tests: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except (NoSuchTest, Unavailable) as error:
        raise UsageError(f"Cannot run {first_few(tests, separator=' ') or 'the tests'}: {error}") from None


@contextmanager
def open_session(command: Command, writer: Writer, paths: Collection[str], batch: str = "") -> Iterator[Session]:
    """Open a session for changes to these files. Closing it cuts checks short, but not a write."""
    options = command.options
    _refuse_contradictions(command, paths)
    if not options.dry_run:
        for path in paths:
            writer.require_writable(path)
    is_over, tests = threading.Event(), named_tests(command)

    def is_cancelled() -> bool:
        return is_over.is_set() or command.observer.is_cancelled

    with ExitStack() as stack:
        verifier = stack.enter_context(open_verifier(command, paths, is_over.is_set))
        queue = stack.enter_context(closing(Queue()))
        stack.callback(is_over.set)
        destination = Destination(command.codebase, writer, verifier, is_cancelled, options.dry_run)
        session = Session(command, writer, verifier, queue, destination, batch or new_id(), tests)
        if tests and not options.is_reviewed:  # nobody is to be shown the failure then
            session.failing = session.run_tests()
        yield session
    with writer.lock():
        writer.tidy()


def _refuse_contradictions(command: Command, paths: Collection[str]) -> None:
    settings, options = command.settings, command.options
    if settings.verify != "tests" and (options.tests or settings.require != "untested"):
        raise UsageError(f"--test and --require need the tests to run, but verify is {settings.verify}.")
    if settings.verify != "tests" and options.update_tests:
        raise UsageError(f"--update-tests needs the tests to run, but verify is {settings.verify}.")
    if settings.verify != "tests" and settings.prove:
        raise UsageError(f"Proof needs the tests to run, but verify is {settings.verify}. Add --no-prove.")
    if options.preserve and options.update_tests:
        raise UsageError("--preserve keeps the behaviour that tests pin, and --update-tests changes it. Choose one.")
    if options.preserve and options.callers:
        raise UsageError("--preserve keeps what callers see, and --callers changes it. Choose one.")
    for path in paths if options.preserve else ():
        if family_of(path) != ".py":
            raise UsageError(f"--preserve works only for Python, not {path}.")
