"""The table of commands."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from caveman_refactor.cli import (
    agents,
    batching,
    checking,
    editing,
    flags,
    history,
    inspecting,
    problems,
    refactoring,
    reviewing,
)

_SETTINGS = {"help_option_names": ["-h", "--help"]}


def _without_types_on_switches(parameters: list[Any]) -> list[Any]:
    """Hide the `<bool>` that typer would show, as if a switch took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types_on_switches(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types_on_switches(super().get_params(ctx))


def _before_any_command(version: flags.Version = False) -> None:
    pass


def _app(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        cls=_Group,
        help=help,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings=_SETTINGS,
    )


fix_app = _app()
fix_app.command(cls=_Command, context_settings=_SETTINGS)(editing.fix)

caveman_app = _app("Make a small change to code, and prove it before it is written. Start with: caveman fix")
caveman_app.callback()(_before_any_command)
for panel, commands in {
    "Every day": (editing.fix, checking.check, editing.undo),
    "Refactor": (refactoring.rename, refactoring.move, refactoring.delete),
    "Many edits": (batching.batch, batching.hook, reviewing.review, reviewing.apply, reviewing.drop),
    "Agents": (agents.agent, agents.mcp, agents.install_hooks, agents.uninstall_hooks),
    "Inspect": (problems.locate, inspecting.context, inspecting.index, history.log, inspecting.doctor),
}.items():
    for command in commands:
        caveman_app.command(cls=_Command, rich_help_panel=panel)(command)
