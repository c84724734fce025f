"""One change from start to end: what `caveman-fix` and `fix()` do."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from caveman_refactor.config.options import Options, allow_list
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import open_session
from caveman_refactor.edit.task import Task
from caveman_refactor.errors import EXPECTED, UsageError
from caveman_refactor.events import Unattended
from caveman_refactor.job import Job, require_instruction
from caveman_refactor.llm.choose import open_models
from caveman_refactor.project.command import Command
from caveman_refactor.result import Result, failed_with
from caveman_refactor.store.writer import open_writer
from caveman_refactor.tasks.fix import Fix
from caveman_refactor.tasks.proof import steps_for_tests
from caveman_refactor.tasks.refactor import make_refactor
from caveman_refactor.tasks.refactor.request import asked_for
from caveman_refactor.tasks.targets import find_targets, require_one_function, text_files
from caveman_refactor.tasks.texts import steps_for_texts


def fix(
    target: str = "",
    instruction: str = "",
    *,
    cwd: str | os.PathLike[str] = ".",
    dry_run: bool = False,
    yes: bool = False,
    preserve: bool = False,
    callers: bool = False,
    update_tests: bool = False,
    new: bool = False,
    also: Sequence[str] = (),
    allow: Sequence[str] = (),
    tests: Sequence[str] = (),
    include: Sequence[str] = (),
    **settings: object,
) -> Result:
    """Make one change, as `caveman-fix` would if run in `cwd`. It prints nothing and asks nothing.

    A `target` that is empty, a file or a folder has the place found, for the first cause only.
    Further keywords are settings, such as `model` or `prove`. Bad input and a failing endpoint do not
    raise: they give a result with the status `error`. Warnings are among the result's notes.
    """
    observer = Unattended()
    try:
        if any(isinstance(value, str) for value in (also, allow, tests, include)):
            raise UsageError("`also`, `allow`, `tests` and `include` take a list of strings.")
        options = Options(
            dry_run=dry_run,
            yes=yes,
            preserve=preserve,
            callers=callers,
            update_tests=update_tests,
            new=new,
            also=also,
            allow=allow_list(allow),
            tests=tests,
            include=include,
        )
        command = Command.open(Path(cwd), settings, observer, options)
    except EXPECTED as error:
        return failed_with(error, target)
    try:
        is_named = ":" in target
        result = fix_in(command, target, instruction) if is_named else _repair(command, target, instruction)
    except EXPECTED as error:
        result = failed_with(error, target)
    return command.redactor.within(replace(result, notes=(*result.notes, *observer.warnings)))


def fix_in(command: Command, typed: str, instruction: str) -> Result:
    seen, targets = find_targets(command, typed)
    require_instruction(instruction)
    job = Job(typed, instruction, tuple(targets))
    refactor = None if text_files(command) else asked_for(command, job)
    with ExitStack() as stack:
        writer = stack.enter_context(open_writer(command))
        if refactor:
            return make_refactor(command, writer, refactor, job)
        session = stack.enter_context(open_session(command, writer, seen))
        models = stack.enter_context(open_models(command))
        if command.options.callers:
            require_one_function("--callers", targets)
            from caveman_refactor.tasks.callers import WithCallers

            code: Task = WithCallers(session, job, seen[job.target.path], models)
        else:
            session.prepare()
            code = Fix(session, job, seen, models, may_reach_further=not command.options.preserve)
        return run(session, code, [*steps_for_texts(session, code, models), *steps_for_tests(session, code, models)])


def _repair(command: Command, path: str, report: str) -> Result:
    from caveman_refactor.tasks.locate.problem import Problem
    from caveman_refactor.tasks.repair import repair

    problem = Problem.read(command, report or None, path)
    with open_writer(command) as writer, closing(repair(command, writer, problem)) as results:
        return next(results)
