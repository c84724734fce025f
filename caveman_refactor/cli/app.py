"""The table of commands."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from caveman_refactor.cli import agents, batching, checking, editing, flags, history, inspecting, problems, reviewing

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
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings=_SETTINGS,
    )


fix_app = _app()
fix_app.command(cls=_Command, context_settings=_SETTINGS)(editing.fix)

caveman_app = _app("Change one function at a time with a language model, verified before it is written.")
caveman_app.callback()(_before_any_command)
for panel, commands in {
    "Edit and check": (editing.fix, problems.locate, batching.batch, batching.hook, checking.check),
    "Review": (reviewing.review, reviewing.apply, reviewing.drop, editing.undo),
    "Agents": (agents.agent, agents.mcp, agents.install_hooks, agents.uninstall_hooks),
    "Inspect": (inspecting.context, inspecting.index, history.log, inspecting.doctor),
}.items():
    for command in commands:
        caveman_app.command(cls=_Command, rich_help_panel=panel)(command)
