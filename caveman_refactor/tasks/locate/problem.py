"""What a user brings in place of a target: a text, failing tests, or nothing at all."""

from collections.abc import Sequence
from dataclasses import dataclass

from caveman_refactor.edit.session import Session
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.locate.clues import Clues, cleaned, excerpt
from indexer.codebase import family_of
from indexer.index.similarity import is_vendored
from indexer.index.testing import is_test
from verifiers.report import Place, counted, first_few
from verifiers.testing.failures import Failures
from verifiers.toolchains.base import file_of

MOST_REPORT_BYTES = 5_000_000
_MOST_CHARACTERS_KEPT = 4000


@dataclass(frozen=True)
class Problem:
    report: str = ""  # of a long log, only the lines around its failures
    within: str = ""  # the file or folder that may change; empty for any
    frames: Sequence[Place] = ()  # the report's, the innermost first
    tests: Sequence[str] = ()  # that the report shows failing

    @classmethod
    def read(cls, command: Command, text: str | None, typed_path: str = "") -> "Problem":
        """Read a report, or None for the tests that fail. `typed_path` bounds the change."""
        within = _inside_project(command, typed_path) if typed_path else ""
        if text is None:
            return cls(within=within)
        if len(text) > MOST_REPORT_BYTES:
            raise UsageError(f"The text is over the limit of {MOST_REPORT_BYTES:,} characters. Give the failing part.")
        if not (text := cleaned(text)).strip():
            raise UsageError("The text is empty. Say what is wrong, or give none to start from the tests that fail.")
        clues = Clues(command)
        return cls(excerpt(text, _MOST_CHARACTERS_KEPT), within, clues.frames(text), clues.failed_tests(text))

    def may_change(self, path: str) -> bool:
        """Tell whether a file lies within the bounds. With none, copies of other people's code are left out."""
        return f"{path}/".startswith(f"{self.within}/") if self.within else not is_vendored(path)

    def test_files(self, command: Command, tests: Sequence[str]) -> list[str]:
        """List the files that hold these tests or, with none, all tests in the languages that may change."""
        paths, places = command.index.paths(), tuple(f"{file_of(test)}/" for test in tests)
        if tests:  # a folder, or a label of another runner, stands for the tests in it
            named = [path for path in paths if f"{path}/".startswith(places)]
            return sorted(named or filter(is_test, paths))
        families = {family_of(path) for path in paths if self.may_change(path)}
        return sorted(path for path in paths if is_test(path) and family_of(path) in families)


def failures_of(session: Session, problem: Problem, tests: Sequence[str]) -> Failures:
    """Run these tests, or else all, each language's by its own tools."""
    session.command.observer.tell(Event("step", "Running the tests, to see what the failing ones run"))
    files, found = problem.test_files(session.command, tests), Failures()
    for family in sorted(set(map(family_of, files))):
        own = [test for test in tests if family_of(file_of(test)) in (family, "")]
        if own or not tests:
            found += session.failures([file for file in files if family_of(file) == family], own)
    return found


def why_nothing_to_fix(failures: Failures) -> str:
    if failures.set_aside:
        reasons = [f"{test} {reason.splitlines()[0].rstrip('.')}." for test, reason in failures.set_aside.items()]
        return f"{first_few(reasons, separator=' ')} To change code for it all the same, name a target."
    if failures.is_cut_short:
        return "No test failed before the test_budget ran out. Name one with --test, or raise --test-budget."
    if not failures.passed:
        return "No test ran. Say what is wrong, in words or with a traceback."
    passing = first_few(sorted(failures.passed)) if len(failures.passed) == 1 else counted(len(failures.passed), "test")
    return f"No test fails here: {passing} passed."


def _inside_project(command: Command, typed: str) -> str:
    for base in (command.cwd, command.root):
        place = (base / typed.replace("\\", "/")).resolve()
        if place.exists() and place.is_relative_to(command.root):
            return "/".join(place.relative_to(command.root).parts)
    raise UsageError(f"There is no file or folder {typed} in this project. A target is written path.py::function.")
