"""Find where a fault may lie, with no model: from failing tests, or from a report, a traceback or a log."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from caveman_refactor.edit.checking import named_tests
from caveman_refactor.edit.session import open_session
from caveman_refactor.project.command import Command
from caveman_refactor.result import SCHEMA, Suspect
from caveman_refactor.store.writer import Writer
from caveman_refactor.tasks.locate.problem import Problem, failures_of, why_nothing_to_fix
from caveman_refactor.tasks.locate.ranking import NO_MATCH, Locator
from verifiers.report import Diagnostic, first_few
from verifiers.testing.failures import Failures

MOST_LISTED = 10


@dataclass(frozen=True)
class Located:
    suspects: Sequence[Suspect]
    message: str
    failing: Sequence[Diagnostic] = ()
    set_aside: Mapping[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, object]:
        return {
            "schema": SCHEMA,
            "suspects": [*map(asdict, self.suspects)],
            "message": self.message,
            "failing": [{"test": failure.test, "error": failure.message} for failure in self.failing],
            "set_aside": [{"test": test, "why": why} for test, why in self.set_aside.items()],
        }


def locate(command: Command, writer: Writer, problem: Problem) -> Located:
    """Rank the suspects of a problem. If it has tests, they are run, and this command's --test adds to them."""
    tests, failures = [*named_tests(command), *problem.tests], Failures()
    if tests or not problem.report:
        quiet = command.with_options(dry_run=True, tests=()).with_settings(verify="tests")
        with open_session(quiet, writer, problem.test_files(command, tests)) as session:
            failures = failures_of(session, problem, tests)
        if not failures.failing and not problem.report:
            return Located((), why_nothing_to_fix(failures), (), failures.set_aside)
    locator = Locator(command, command.codebase.read, problem)
    suspects = [ranked.suspect for ranked in locator.rank(failures.failing, failures.passing)[:MOST_LISTED]]
    failing = [test.failure for test in failures.failing]
    if failing:
        message = f"By what {first_few([failure.test for failure in failing])} ran."
    elif tests:
        message = f"By the text alone. {why_nothing_to_fix(failures)}"
    else:
        message = "By the text alone. A failing test would narrow this down."
    return Located(suspects, message if suspects else NO_MATCH, failing, failures.set_aside)
