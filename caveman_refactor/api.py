"""One edit from start to end: what `caveman-fix`, `caveman apply` and `fix()` do."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from caveman_refactor.edit.gate import judge
from caveman_refactor.edit.queue import Choices
from caveman_refactor.edit.rounds import Task, edit
from caveman_refactor.edit.session import open_session
from caveman_refactor.errors import EXPECTED, Conflict, UsageError
from caveman_refactor.events import Unattended
from caveman_refactor.llm.choose import open_models
from caveman_refactor.project import Project
from caveman_refactor.result import Result, failed_with
from caveman_refactor.store.writer import open_records
from caveman_refactor.tasks.callers import edit_with_callers
from caveman_refactor.tasks.rename import name_asked_for, rename
from indexer.splice.parts import Outdated


def fix(
    target: str,
    instruction: str,
    *,
    cwd: str | os.PathLike[str] = ".",
    dry_run: bool = False,
    yes: bool = False,
    preserve: bool = False,
    callers: bool = False,
    tests: Sequence[str] = (),
    include: Sequence[str] = (),
    **settings: object,
) -> Result:
    """Change one function, as `caveman-fix` would if run in `cwd`. It prints nothing and asks nothing.

    Further keywords are settings, such as `model` or `max_diff`. Bad input and a failing endpoint do not
    raise: they give a result with the status `error`.
    """
    try:
        if isinstance(tests, str) or isinstance(include, str):
            raise UsageError("`tests` and `include` take a list of strings.")
        project = Project.open(Path(cwd), settings, Unattended())
        choices = Choices(dry_run, yes, tests, include, preserve, callers)
        return fix_task(project, choices, Task.of(project, target, instruction))
    except EXPECTED as error:
        return replace(failed_with(error), target=target)


def fix_task(project: Project, choices: Choices, task: Task) -> Result:
    if new_name := name_asked_for(task):
        choices = replace(choices, preserve=False)  # the function's code stays as it is
    with open_records(project) as writer, open_session(project, writer, choices, [task.source.path]) as session:
        if new_name:
            return rename(session, task, new_name)
        with open_models(project) as models:
            if choices.callers:
                return edit_with_callers(session, task, models)
            session.landing.prepare()
            return edit(session, task, models)


def apply(project: Project, choices: Choices, id: str) -> Result:
    """Verify and write the code that a run left behind. Naming it is the yes that the gate asks for."""
    with open_records(project) as writer:
        run, *others = writer.journal.find(id)
        if others or run.id != id:
            raise UsageError(f"{id} is a batch. Apply its runs one by one; `caveman log {id}` lists them.")
        if not run.plan or run.status not in ("held", "proposed", "conflict", "undone"):
            raise UsageError(f"Run {id} is {run.status}; only a held, proposed or undone edit can be applied.")
        choices = replace(choices, yes=True, preserve=choices.preserve or run.plan.preserve)
        with open_session(project, writer, choices, {step.function.path for step in run.plan.steps}) as session:
            try:
                result = replace(judge(session, id, run.plan.steps, session.landing.read), id=id, target=run.target)
            except Outdated as name:
                changed = Conflict(f"{name} has been changed since run {id}, and your version stays.")
                return replace(failed_with(changed), id=id, target=run.target)
        if result.status == "rejected":  # it stays on offer: the cause may lie elsewhere, and be mended
            return replace(result, message=f"Run {id} did not pass, and nothing was written.", errors=(result.message,))
        writer.journal.finish(result, None)
        return result
