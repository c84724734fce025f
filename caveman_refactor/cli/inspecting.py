"""context, index and doctor: the commands that show how caveman sees a project."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.editing import TargetArgument
from caveman_refactor.cli.report import table
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.result import SCHEMA
from verifiers.report import Report


@command(flags.JSON, flags.TARGETS, flags.INCLUDE, flags.TEST)
def context(
    call: Call,
    target: TargetArgument,
    instruction: Annotated[str, typer.Argument(metavar="INSTRUCTION")] = "INSTRUCTION",
) -> int:
    """Print the first request exactly as it would be sent, and its size. Sends nothing."""
    from caveman_refactor.prompt.brief import size
    from caveman_refactor.prompt.code import Prompt, whole_file_tokens
    from caveman_refactor.prompt.context import Context
    from caveman_refactor.tasks.targets import find_targets

    sources, targets = find_targets(call.command, target)
    source = sources[targets[0].path]
    failing = _failing_test(call, source.path)
    gathered = Context.gather(call.command, sources, targets, instruction, call.options.include, failing)
    messages = Prompt(gathered, instruction, failing).messages()
    if call.json:
        symbols = [{"name": s.name, "path": s.path, "kind": s.kind} for s in gathered.symbols if s.kind != "import"]
        request = {"schema": SCHEMA, "messages": [*map(asdict, messages)], "tokens": size(messages), "symbols": symbols}
        call.terminal.json(request, is_verbatim=True)
        return 0
    for message in messages:
        call.terminal.line((f"[{message.role}]\n", "dim"), message.content, "\n", verbatim=message.content)
    call.terminal.line(
        f"About {size(messages):,} tokens; the whole file would take {whole_file_tokens(source, instruction):,}."
    )
    return 0


def _failing_test(call: Call, path: str) -> Report | None:
    if not call.options.tests:
        return None
    from caveman_refactor.edit.session import open_session

    dry = call.command.with_options(dry_run=True)
    with call.open_writer() as writer, open_session(dry, writer, [path]) as session:
        return session.failing


@command(flags.JSON)
def index(
    call: Call,
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file or folder to list.")] = ".",
    callers: Annotated[str | None, typer.Option(metavar="TARGET", help="List who calls this function instead.")] = None,
) -> int:
    """Build or refresh the index, and list functions, signatures and types."""
    if callers:
        return _callers(call, callers)
    opened, place = call.command, (call.command.cwd / path).resolve()
    if not place.exists() or not place.is_relative_to(opened.root):
        raise UsageError(f"There is no {path} in the project at {opened.root}. Run this from its own project.")
    under = "/".join(place.relative_to(opened.root).parts)
    found = opened.codebase.symbols(opened.codebase.read(under)) if place.is_file() else opened.index.symbols(under)
    symbols = [symbol for symbol in found if symbol.is_listed]
    for problem in () if place.is_file() else opened.index.problems(under):
        call.terminal.tell(Event("warning", f"Not indexed: {problem}"))
    if call.json:
        call.terminal.json({"schema": SCHEMA, "symbols": [*map(asdict, symbols)]})
    elif symbols:
        call.terminal.line("\n".join(f"{s.path}::{s.name}  {s.signature}" for s in symbols))
    return 0


def _callers(call: Call, target: str) -> int:
    from caveman_refactor.tasks.users import callers_of

    found = callers_of(call.command, target)
    if call.json:
        call.terminal.json({"schema": SCHEMA, "callers": [*map(asdict, found)]})
        return 0
    for use in found:
        doubt = "" if use.certain else "  (uncertain: by its name alone)"
        call.terminal.line(f"{use.path}:{use.line}  {use.function or '(top level)'}{doubt}")
    if not found:
        call.terminal.line(f"No call resolves to {target}.", to=sys.stderr)
    return 0


@command(flags.MODEL, flags.ESCALATE)
def doctor(call: Call) -> int:
    """Show the settings in force and where each came from, and try the endpoint and the project's tools."""
    from caveman_refactor.tasks.doctor import examine, settings_in_force

    call.terminal.line(
        "\n".join(table([("setting", "value", "from"), *settings_in_force(call.command.settings)])), "\n"
    )
    code = 0
    for remark in examine(call.command):
        call.terminal.line((f"{remark.job:<9}", "red" if remark.exit_code else "green"), remark.text)
        code = max(code, remark.exit_code)
    return code
