"""rename, move and delete."""

from typing import Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.completion import complete_target
from caveman_refactor.cli.editing import TargetArgument, finish

_Targets = Annotated[
    list[str],
    typer.Argument(metavar="TARGET...", help="path.py::name, or path.py:LINE.", autocompletion=complete_target),
]


@command(flags.REFACTORING)
def rename(
    call: Call, target: TargetArgument, name: Annotated[str, typer.Argument(metavar="NAME", help="The new name.")]
) -> int:
    """Rename a function, class or constant, with all its uses. Needs no model.

    \b
    caveman rename shop/money.py::percent_of share_of
    """
    return _make(call, "rename", [target], name)


@command(flags.ALONG, flags.REFACTORING)
def move(
    call: Call,
    targets: _Targets,
    path: Annotated[str, typer.Argument(metavar="PATH", help="The file to move to, new or not.")],
) -> int:
    """Move definitions to another file, with the imports that they need. Their users follow. Needs no model.

    \b
    caveman move shop/money.py::split_evenly shop/shares.py
    """
    return _make(call, "move", targets, path)


@command(flags.REFACTORING)
def delete(call: Call, targets: _Targets) -> int:
    """Delete definitions that nothing uses, and the imports that only they needed. Needs no model.

    \b
    caveman delete shop/legacy.py::old_total
    """
    return _make(call, "delete", targets, "")


def _make(call: Call, kind: str, targets: list[str], to: str) -> int:
    from caveman_refactor.tasks.refactor import make_refactor
    from caveman_refactor.tasks.refactor.request import refactor_named

    refactor = refactor_named(call.command, kind, targets, to, call.command.cwd)
    with call.open_writer() as writer:
        return finish(call, make_refactor(call.command, writer, refactor))
