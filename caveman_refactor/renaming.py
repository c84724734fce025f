"""A plain rename, which needs no model."""

import re
from dataclasses import replace

from caveman_refactor.gate import judge
from caveman_refactor.journal import Plan, new_id
from caveman_refactor.loop import Task
from caveman_refactor.result import Result
from caveman_refactor.session import Session
from caveman_refactor.uses import left_alone, references_to
from indexer.steps import Step


def name_asked_for(task: Task) -> str:
    """Empty unless the whole instruction is to rename this Python function."""
    names = "|".join(map(re.escape, (task.function.name, task.function.short_name)))
    subject = rf"(?:(?:it|this|(?:the |this )?(?:function|method)) )?(?:(?:from )?(?:{names}) )?"
    words = " ".join(re.sub(r"""[`'"]|\(\)""", "", task.instruction).split())
    match = re.fullmatch(rf"rename {subject}(?:to|as|->) (\S+?)\.?", words, re.IGNORECASE)
    return match[1] if match and task.source.path.endswith(".py") else ""


def rename(session: Session, task: Task, new_name: str) -> Result:
    from indexer.python.rename import renamed

    function, run = task.function, new_id()
    if new_name == function.short_name:
        return Result(target=task.target, status="unchanged", message=f"It is called {new_name} already.")
    references = references_to(session.project, task.source, function)
    texts = renamed(references, function.short_name, new_name)
    steps = [Step.for_file(source, text, task.instruction) for source, text in texts.items()]
    others = [
        r for r in references if r.role != "unresolved" and (r.path != function.path or r.line not in function.lines)
    ]
    session.journal.begin(run, session.batch, task.target, task.instruction, function)
    if others and not session.choices.callers:
        where = f"{others[0].path}:{others[0].line}"
        result = Result(
            status="rejected", message=f"{function.name} is used at {where}. To rename it there too, add --callers."
        )
    else:
        # The gate is for what a model might drop. Here only a name changes.
        ungated = replace(session, choices=replace(session.choices, yes=True, callers=True))
        result = judge(ungated, run, steps, {source.path: source for source in texts}.__getitem__)
        if result.status == "rejected":
            result = replace(
                result, message="The rename did not pass, and nothing was written.", errors=(result.message,)
            )
    unresolved = tuple(left_alone(reference) for reference in references if reference.role == "unresolved")
    result = replace(result, id=run, target=task.target, unresolved=unresolved)
    session.journal.finish(result, Plan(steps, preserve=False))
    return result
