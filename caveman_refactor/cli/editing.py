"""fix and undo. Each command imports its own parts, so that none pays for another's."""

from typing import Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.completion import complete_target
from caveman_refactor.cli.problems import is_target, problem_in
from caveman_refactor.cli.report import show_result, show_undone
from caveman_refactor.result import EXIT_CONFLICT, Result

TargetArgument = Annotated[
    str,
    typer.Argument(
        metavar="TARGET", help="path.py::name, path.py::Class.member or path.py:LINE.", autocompletion=complete_target
    ),
]


@command(flags.WRITING, flags.UPDATE_TESTS, flags.DRY_RUN, flags.TARGETS, flags.CALLERS, flags.VERSION)
def fix(
    call: Call,
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET]",
            help="path.py::name or path.py:LINE; or a file or folder.",
            autocompletion=complete_target,
        ),
    ] = None,
    instruction: Annotated[
        str | None, typer.Argument(metavar="[INSTRUCTION]", help="What to change or what is wrong; - reads stdin.")
    ] = None,
) -> int:
    """Fix a failing test or a reported bug, or change a named function. The edit is checked before it is written.

    \b
    caveman fix                      the tests that fail now
    caveman fix "what is wrong"      a report; or - to read a traceback or a log
    caveman-fix shop/orders.py::process_order "add validation"

    Exits 0 if applied or proposed, 1 if unchanged or rejected, 2 on bad input, 3 if held, 4 if the endpoint failed.
    """
    from caveman_refactor import api
    from caveman_refactor.prompt.code import whole_file_tokens
    from indexer.index.lookup import find_target

    options = call.options
    if target is None or instruction is None or not ("::" in target or is_target(target)):
        return _repair(call, target, instruction)
    source, _ = find_target(call.command.codebase, target, call.command.cwd, options.new)
    result = api.fix_in(call.command, target, instruction)
    is_plain = not (options.callers or options.also or options.update_tests or result.proof)
    return finish(call, result, whole_file_tokens(source, instruction) if is_plain else 0)


def _repair(call: Call, first: str | None, second: str | None) -> int:
    from caveman_refactor.tasks.repair import repair

    problem = problem_in(call, first, second)
    with call.open_writer() as writer:
        return max(finish(call, result) for result in repair(call.command, writer, problem))


@command()
def undo(
    call: Call,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="Of an edit or a batch. Default: the last.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if later code has come to depend on it.")] = False,
) -> int:
    """Take back an edit or a whole batch, keeping later work elsewhere in the file."""
    from caveman_refactor.tasks.undo import undo

    with call.open_writer() as writer:
        undone = undo(call.command, writer, id, force)
    show_undone(call.terminal, undone)
    return EXIT_CONFLICT if undone.refusals else 0


def finish(call: Call, result: Result, whole_file_tokens: int = 0) -> int:
    if not call.json:
        show_result(call.terminal, result, whole_file_tokens)
    else:
        call.terminal.json(result.to_dict())
        if result.status == "error":
            call.terminal.error(result.message)
    return result.exit_code
