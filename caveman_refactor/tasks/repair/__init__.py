"""A fix with no target: from failing tests or from a report, one cause at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from caveman_refactor.edit.checking import named_tests
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import Session, open_session
from caveman_refactor.errors import UsageError
from caveman_refactor.llm import Model
from caveman_refactor.llm.choose import open_models
from caveman_refactor.project.command import Command
from caveman_refactor.result import PASSED, Result
from caveman_refactor.store.writer import Writer
from caveman_refactor.tasks.locate.problem import Problem, failures_of, why_nothing_to_fix
from caveman_refactor.tasks.locate.ranking import NO_MATCH, Locator
from caveman_refactor.tasks.proof.updating import Updating
from caveman_refactor.tasks.repair.task import Cause, Repair
from caveman_refactor.tasks.targets import text_files
from caveman_refactor.tasks.texts import steps_for_texts
from indexer.codebase import family_of
from indexer.index.testing import is_test, subject_of
from verifiers.report import first_few
from verifiers.testing.failures import Failures
from verifiers.testing.losses import function_of
from verifiers.toolchains.base import file_of

MOST_CAUSES = 10
_CLOSE_RANKS = 3


def repair(command: Command, writer: Writer, problem: Problem) -> Generator[Result, None, None]:
    """Yield a result for each cause, or one that says why there is nothing to fix. Together they undo as one."""
    named = named_tests(command)
    tests, command = [*named, *problem.tests], _with_defaults(command)
    if starts_from_tests := bool(tests or not problem.report):
        files = problem.test_files(command, tests)
    else:
        files = [ranked.symbol.path for ranked in Locator(command, command.codebase.read, problem).rank()[:1]]
    if not files:
        yield Result(status="unchanged", message=why_nothing_to_fix(Failures()) if starts_from_tests else NO_MATCH)
        return
    one_of_each_language = {family_of(path): path for path in files}.values()
    with open_models(command) as models, open_session(command, writer, one_of_each_language) as session:
        if namesakes := _namesakes(command, tests):
            session.prepare(namesakes)
        failures = failures_of(session, problem, tests) if starts_from_tests else Failures()
        if failures.failing:
            yield from _cause_by_cause(session, models, problem, failures)
        elif problem.report and not problem.tests and not failures.set_aside:
            yield _fix(session, models, problem, Cause(must_pass=named))
        else:
            yield Result(status="unchanged", message=command.redactor(why_nothing_to_fix(failures)))


def _with_defaults(command: Command) -> Command:
    options = command.options
    if options.preserve or options.callers or len(text_files(command)) < len(options.also):
        raise UsageError("--preserve, --callers and --also TARGET need a target, such as path.py::function.")
    if options.new and not options.also:
        raise UsageError("--new needs a target, such as path.py::function, or --also FILE.")
    if command.settings.verify != "tests":
        raise UsageError(f"A fix with no target needs the tests to run, but verify is {command.settings.verify}.")
    prove = command.settings.prove or "prove" not in command.settings.origins
    return command.with_settings(prove=prove).with_options(tests=())


def _namesakes(command: Command, tests: Sequence[str]) -> list[str]:
    """Guess where the fault lies, so that the type checker can warm up while the tests run."""
    subjects = {(subject_of(file), family_of(file)) for file in map(file_of, tests)}
    return [
        path for path in command.index.paths() if (subject_of(path), family_of(path)) in subjects and not is_test(path)
    ]


def _cause_by_cause(
    session: Session, models: Sequence[Model], problem: Problem, failures: Failures
) -> Iterator[Result]:
    """Fix what the first test fails for, and run the others again: only that shows which had the same cause."""
    for number in range(1, MOST_CAUSES + 1):
        cause = _first_cause(session, problem, failures)
        result = _fix(session, models, problem, cause)
        notes = [f"{test} {reason.splitlines()[0]}" for test, reason in failures.set_aside.items()]
        others = [*(test.id for test in failures.failing if test not in cause.tests), *failures.unfollowed]
        if result.status in PASSED and others:
            failures = failures_of(session, problem, others)
            notes += _named("It also mends", [test for test in others if test in failures.passed])
        else:
            notes += _named("Not tried, as the cause may be the same:", [test.id for test in cause.alike])
            failures = Failures(
                [test for test in failures.failing if test not in cause.all_tests], {}, failures.passing
            )
        if is_last := not failures.failing or result.status == "error" or number == MOST_CAUSES:
            notes += [f"{test} {reason.splitlines()[0]}" for test, reason in failures.set_aside.items()]
            notes += _named("Still failing, and not tried:", [test.id for test in failures.failing])
        yield replace(result, notes=(*result.notes, *map(session.command.redactor, notes)))
        if is_last:
            return


def _first_cause(session: Session, problem: Problem, failures: Failures) -> Cause:
    """Take the first failing test with its other parameters, and guess which others fail alike."""
    first, locator = failures.failing[0], Locator(session.command, session.destination.read, problem)
    tests = [test for test in failures.failing if function_of(test.id) == function_of(first.id)]
    best = [ranked.symbol for ranked in locator.rank(tests, failures.passing)[:_CLOSE_RANKS]]
    alike = []
    for other in failures.failing:
        if other not in tests and family_of(file_of(other.id)) == family_of(file_of(first.id)):
            theirs = [ranked.symbol for ranked in locator.rank([other], failures.passing)[:_CLOSE_RANKS]]
            if set(theirs[:1]).intersection(best) and set(best[:1]).intersection(theirs):
                alike.append(other)
    return Cause(tests, alike, failures.passing, tuple(test.id for test in tests))


def _fix(session: Session, models: Sequence[Model], problem: Problem, cause: Cause) -> Result:
    task = Repair(session, models, problem, cause)
    return run(session, task, [*steps_for_texts(session, task, models), Updating(session, task, models)])


def _named(opening: str, tests: Sequence[str]) -> list[str]:
    return [f"{opening} {first_few(tests)}."] if tests else []
