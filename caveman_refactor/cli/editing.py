"""fix, apply and undo. Each command imports its own parts, so that none pays for another's."""

from typing import Annotated

import typer

from caveman_refactor.cli import options
from caveman_refactor.cli.options import Call, command
from caveman_refactor.cli.report import show_result, show_undone
from caveman_refactor.result import EXIT_CONFLICT, Result

Target = Annotated[str, typer.Argument(metavar="TARGET", help="path.py::func, path.py::Class.method or path.py:LINE.")]


@command(
    options.JSON,
    options.DRY_RUN,
    options.EDIT,
    options.CALLERS,
    options.CHECKS,
    options.PRESERVE,
    options.MODEL,
    options.ESCALATE,
)
def fix(
    call: Call,
    target: Target,
    instruction: Annotated[str, typer.Argument(metavar="INSTRUCTION", help="What to change, in your own words.")],
) -> int:
    """Change one function. It is compiled, type-checked and tested in a copy before it is written.

    Example: caveman-fix shop/orders.py::process_order "add validation"

    Exits 0 if applied or proposed, 1 if unchanged or rejected, 2 on bad input, 3 if held, 4 if the endpoint failed.
    """
    from caveman_refactor import api
    from caveman_refactor.edit import prompt, rounds

    task = rounds.Task.of(call.project, target, instruction)
    result = api.fix_task(call.project, call.choices, task)
    return _finish(call, result, 0 if call.choices.callers else prompt.whole_file_tokens(task.source, instruction))


@command(options.JSON, options.DRY_RUN, options.CHECKS, options.PRESERVE)
def apply(
    call: Call, id: Annotated[str, typer.Argument(metavar="ID", help="The run, as `caveman log` shows it.")]
) -> int:
    """Verify and apply a held or proposed edit. Sends nothing."""
    from caveman_refactor import api

    return _finish(call, api.apply(call.project, call.choices, id))


@command()
def undo(
    call: Call,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="A run or a batch. Default: the last.")] = None,
) -> int:
    """Take back an edit or a whole batch, keeping later work elsewhere in the file."""
    from caveman_refactor.store.writer import open_records
    from caveman_refactor.tasks.undo import undo

    with open_records(call.project) as writer:
        undone = undo(call.project.codebase, writer, id)
    show_undone(call.terminal, undone)
    return EXIT_CONFLICT if undone.refusals else 0


def _finish(call: Call, result: Result, whole_file_tokens: int = 0) -> int:
    if not call.json:
        show_result(call.terminal, result, whole_file_tokens)
    else:
        call.terminal.json(result.to_dict())
        if result.status == "error":
            call.terminal.error(result.message)
    return result.exit_code
