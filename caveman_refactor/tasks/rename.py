"""A plain rename, which needs no model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from caveman_refactor.edit.gate import judge
from caveman_refactor.edit.rounds import Task
from caveman_refactor.edit.session import Session
from caveman_refactor.result import Result
from caveman_refactor.store.journal import Plan, new_id
from caveman_refactor.tasks.uses import left_alone, references_to
from indexer.model import Function, SourceError
from indexer.splice.parts import Step


def name_asked_for(task: Task) -> str:
    """Empty unless the whole instruction is to rename this Python function."""
    names = "|".join(map(re.escape, (task.function.name, task.function.short_name)))
    subject = rf"(?:(?:it|this|(?:the |this )?(?:function|method)) )?(?:(?:from )?(?:{names}) )?"
    words = " ".join(re.sub(r"""[`'"]|\(\)""", "", task.instruction).split())
    match = re.fullmatch(rf"rename {subject}(?:to|as|->) (\S+?)\.?", words, re.IGNORECASE)
    return match[1] if match and task.source.path.endswith(".py") else ""


def rename(session: Session, task: Task, new_name: str) -> Result:
    from indexer.languages.python.rename import renamed

    function, run = task.function, new_id()
    if new_name == function.short_name:
        return Result(target=task.target, status="unchanged", message=f"It is called {new_name} already.")
    references = references_to(session.project, task.source, function)
    as_renamed = replace(function, name=function.name.removesuffix(function.short_name) + new_name)
    namesakes = references_to(session.project, task.source, as_renamed)
    texts = renamed(references, namesakes, function.short_name, new_name)
    steps = [Step.for_file(source, text, task.instruction) for source, text in texts.items()]
    others = [r for r in references if r.path != function.path or r.line not in function.lines]
    session.journal.begin(run, session.batch, task.target, task.instruction, function)
    if others and not session.choices.callers:
        where = f"{others[0].path}:{others[0].line}"
        result = Result(
            status="rejected", message=f"{function.name} may be used at {where}. To rename it there too, add --callers."
        )
    else:
        # The gate is for what a model might drop. Here only a name changes.
        ungated = replace(session, choices=replace(session.choices, yes=True, callers=True))
        result = judge(ungated, run, steps, {source.path: source for source in texts}.__getitem__)
        if result.status == "rejected":
            result = replace(
                result, message="The rename did not pass, and nothing was written.", errors=(result.message,)
            )
    unresolved = [left_alone(reference) for reference in references if not reference.is_certain]
    result = replace(result, id=run, target=task.target, unresolved=(*unresolved, *_outside_code(session, function)))
    session.journal.finish(result, Plan(steps, preserve=False))
    return result


def _outside_code(session: Session, function: Function) -> Iterator[str]:
    """Entry points and stubs name functions too."""
    pattern = re.compile(rf"(\w:|def ){function.short_name}\b")
    for path in ("pyproject.toml", "setup.cfg", "setup.py", f"{function.path}i"):
        with suppress(SourceError):
            lines = enumerate(session.project.codebase.read_any(path).lines, 1)
            yield from (
                f"{path}:{n} may or may not mean it: {line.strip()}" for n, line in lines if pattern.search(line)
            )
