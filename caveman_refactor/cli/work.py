"""Find a batch's functions from a list, a pattern, findings or the uses of a name."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command

if TYPE_CHECKING:
    from caveman_refactor.tasks.worklist import Work


def choose_work(
    command: Command, instruction: str, functions: str | None, findings: str | None, uses: str | None
) -> "Work":
    from caveman_refactor.tasks import worklist
    from caveman_refactor.tasks.findings import placing, sources
    from caveman_refactor.tasks.users import users_of

    if sum(way is not None for way in (functions, findings or command.options.finder, uses)) > 1:
        raise UsageError("Give a list or a pattern, or findings, or --uses, and only one of them.")
    if findings is not None:
        with _opened(findings, "Pipe the findings in, or name their file.") as (name, stream):
            return placing.work_on(command, sources.from_stream(command, name, stream), instruction)
    if command.options.finder:
        return placing.work_on(command, sources.from_finder(command), instruction)
    if (uses is not None or "::" in (functions or "")) and not instruction.strip():
        raise UsageError(f'{"A pattern" if uses is None else "--uses"} needs an instruction: -m "add validation".')
    if uses is not None:
        return users_of(command, uses, instruction)
    if functions and "::" in functions:
        return worklist.Work(worklist.from_pattern(command, functions, instruction))
    advice = "Name a list file or a pattern such as 'src/**/*.py::*', or pipe a list in."
    with _opened(functions or "-", advice) as (name, stream):
        return worklist.Work(worklist.from_list(command, name, stream, instruction))


@contextmanager
def _opened(typed: str, if_nothing_is_piped: str) -> Iterator[tuple[str, BinaryIO]]:
    if typed == "-" and sys.stdin.isatty():
        raise UsageError(if_nothing_is_piped)
    with sys.stdin.buffer if typed == "-" else Path(typed).open("rb") as stream:
        yield "stdin" if typed == "-" else typed, stream
