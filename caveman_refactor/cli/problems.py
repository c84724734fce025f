"""The arguments that stand in place of a target, and `locate`, which takes the same as `fix`."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.report import show_suspects
from caveman_refactor.errors import UsageError

if TYPE_CHECKING:
    from caveman_refactor.tasks.locate.problem import Problem

_TARGET = re.compile(r"(.+?\.\w+)\s*(::.*|:\d+(:\d+)?:?)")
_PATH = re.compile(r"[\w./\\~-]*(/|\.(py|[cm]?[jt]sx?|go))")


def is_target(word: str) -> bool:
    """Tell whether an argument is meant as a target, rightly spelt or not, and is no sentence that holds one."""
    target = _TARGET.fullmatch(word.strip())
    return bool(target and (not re.search(r"\s", word.strip()) or os.path.lexists(target[1])))


def problem_in(call: Call, first: str | None, second: str | None) -> "Problem":
    """Read the arguments [PATH] [TEXT], of which the text may be - for standard input."""
    from caveman_refactor.tasks.locate.problem import MOST_REPORT_BYTES, Problem

    path, text = (first or "", second) if second is not None else ("", first)
    if call.options.new and not call.options.also:
        raise UsageError("--new needs the name of what to add: path.py::name. For a file of text: --also FILE --new.")
    if second is None and first and is_target(first):
        raise UsageError(f'Say what to change, as in: caveman-fix {first} "add validation"')
    if second is None and first and (_PATH.fullmatch(first) or os.path.lexists(first)):
        if not call.options.tests:
            remedy = f'Say what is wrong there: {first} "what is wrong". To read a report from it: - < {first}'
            raise UsageError(f"{first} is a path, and no instruction. {remedy}")
        path, text = first, None
    if text == "-":
        if sys.stdin.isatty():
            call.terminal.line("Paste the report, and end with Ctrl+D.", to=sys.stderr)
        text = sys.stdin.buffer.read(4 * MOST_REPORT_BYTES).decode("utf-8-sig", "replace")
    return Problem.read(call.command, text, path)


@command(flags.JSON, flags.FAILING_TEST, flags.TEST_TIME)
def locate(
    call: Call,
    where: Annotated[str | None, typer.Argument(metavar="[PATH]", help="Look only in this file or folder.")] = None,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="A report, a traceback or a log; - reads standard input.")
    ] = None,
) -> int:
    """List where a fault may lie, best first. With no text, start from the tests that fail. Needs no model.

    Exits 0 if there are suspects, and 1 if there are none.
    """
    from caveman_refactor.tasks.locate import locate

    problem = problem_in(call, where, text)
    with call.open_writer() as writer:
        located = locate(call.command, writer, problem)
    if call.json:
        call.terminal.json(located.to_dict())
    else:
        show_suspects(call.terminal, located.suspects)
        for test, reason in located.set_aside.items() if located.failing else ():
            call.terminal.line(("note      ", "yellow"), f"{test} {reason}", to=sys.stderr)
        call.terminal.line((located.message, "dim" if located.suspects else ""), to=sys.stderr)
    return 0 if located.suspects else 1
