"""The table of commands."""

import typer

from caveman_refactor.cli import agents, editing, inspecting, many


def _app(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


fix_app = _app()
fix_app.command(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})(editing.fix)

caveman_app = _app("Change one function at a time with a language model, verified before it is written.")
for panel, commands in {
    "Edit": (editing.fix, editing.apply, editing.undo, many.batch, many.hook),
    "Agents": (agents.agent, agents.mcp),
    "Inspect": (inspecting.context, inspecting.index, inspecting.log, inspecting.doctor),
}.items():
    for command in commands:
        caveman_app.command(rich_help_panel=panel)(command)
