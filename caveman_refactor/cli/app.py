"""The table of commands."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from caveman_refactor.cli import agents, checking, editing, inspecting, many, reviewing

_SETTINGS = {"help_option_names": ["-h", "--help"]}


def _without_types_on_switches(parameters: list[Any]) -> list[Any]:
    """typer would show `<bool>`, as if a switch took a value."""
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


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"caveman-refactor {version('caveman-refactor')}")
        raise typer.Exit


_Version = Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)]


def _before_any_command(version: _Version = False) -> None:
    pass


def _with_version(command: Callable[..., None]) -> Callable[..., None]:
    def run(version: bool, **arguments: Any) -> None:
        command(**arguments)

    option = inspect.Parameter("version", inspect.Parameter.KEYWORD_ONLY, annotation=_Version, default=False)
    vars(run)["__signature__"] = inspect.Signature([*inspect.signature(command).parameters.values(), option])
    run.__doc__, run.__annotations__ = command.__doc__, {**command.__annotations__, "version": _Version}
    return run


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
fix_app.command(cls=_Command, no_args_is_help=True, context_settings=_SETTINGS)(_with_version(editing.fix))

caveman_app = _app("Change one function at a time with a language model, verified before it is written.")
caveman_app.callback()(_before_any_command)
for panel, commands in {
    "Edit and check": (editing.fix, many.batch, many.hook, checking.check),
    "Review": (reviewing.review, reviewing.apply, reviewing.drop, editing.undo),
    "Agents": (agents.agent, agents.mcp),
    "Inspect": (inspecting.context, inspecting.index, inspecting.log, inspecting.doctor),
}.items():
    for command in commands:
        caveman_app.command(cls=_Command, rich_help_panel=panel)(command)
