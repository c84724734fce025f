"""check: verify changes that someone else made."""

import os
import sys
from contextlib import chdir
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.report import COLOURS, show_checks, show_proof, table
from caveman_refactor.cli.terminal import Terminal, summary
from caveman_refactor.errors import EXPECTED, explain
from caveman_refactor.events import Event, Unattended
from caveman_refactor.result import spans
from verifiers.report import head_and_tail

if TYPE_CHECKING:
    from caveman_refactor.tasks.check.inspection import Inspection

_MOST_LISTED = 30


@command(flags.JSON, flags.VERIFY, flags.ALLOW_UNCHECKED, flags.PRESERVE)
def check(
    call: Call,
    staged: Annotated[bool, typer.Option("--staged", help="Check what is staged, not the work tree.")] = False,
    since: Annotated[str, typer.Option(metavar="REF", help="Compare with this commit, not with HEAD.")] = "",
    mutants: Annotated[
        bool, typer.Option("--mutants", help="Mutation testing: see whether tests notice faults put into the change.")
    ] = False,
    stop_hook: Annotated[bool, typer.Option("--stop-hook", help="Answer a coding agent's Stop event.")] = False,
) -> int:
    """Check the changes since the last commit, whoever made them. Needs no model, and writes no source.

    Exits 0 if they pass, 1 if they fail, 2 on bad input, 3 if the project's tests or type checker could not run.
    """
    from caveman_refactor.tasks.check.comparison import MergeInProgress, compare
    from caveman_refactor.tasks.check.inspecting import inspect

    if stop_hook:
        _answer_stop_hook(call, staged, since, mutants)
        return 0
    try:
        comparison = compare(call.command, staged, since)
    except MergeInProgress:
        if not os.environ.get("PRE_COMMIT"):
            raise
        call.terminal.tell(Event("warning", "A merge is not checked."))  # or none could be committed
        return 0
    found = inspect(call.command, comparison, mutants)
    if call.json:
        call.terminal.json(found.to_dict())
    else:
        _show(call.terminal, found)
    return found.exit_code


def _answer_stop_hook(call: Call, staged: bool, since: str, mutants: bool) -> None:
    """Answer in JSON and never raise: to these agents the exit code 2 means "go on"."""
    from caveman_refactor.tasks.check.advice import advice
    from caveman_refactor.tasks.check.comparison import compare
    from caveman_refactor.tasks.check.stopping import folder_of, inspect_once

    try:
        with chdir(folder_of(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())):
            opened = call.open_command(Unattended())
            found = inspect_once(opened, compare(opened, staged, since), mutants)
    except Exception as error:
        cause = explain(error) if isinstance(error, EXPECTED) else f"This is a bug in caveman: {error!r}"
        call.terminal.error(f"Nothing was checked. {cause}")
        call.terminal.json({"systemMessage": f"caveman check: Nothing was checked. {cause}"})
        return
    if found and found.status == "failed":
        call.terminal.json({"decision": "block", "reason": advice(found)})
    elif found and found.status == "unchecked":
        call.terminal.json({"systemMessage": f"caveman check: The change is unchecked. {found.message}"})


def _show_evidence(terminal: Terminal, found: "Inspection") -> None:
    listed = sorted(found.changed, key=lambda changed: changed.evidence == "tested")[:_MOST_LISTED]
    rows = []
    for changed in listed:
        remark = f"no test ran {spans(changed.untested_lines)}" if changed.untested_lines else changed.doubt
        rows.append((changed.target, remark))
    for changed, row in zip(listed, table(rows), strict=True):
        terminal.line((f"{changed.evidence:<15}", COLOURS[changed.evidence]), row)
    more = len(found.changed) - len(listed)
    terminal.line(f"and {more:,} more; --json lists them all\n" if more else "")


def _show(terminal: Terminal, found: "Inspection") -> None:
    failures = [check.detail for check in found.checks if check.outcome == "failed"]
    if found.changed and not failures:
        _show_evidence(terminal, found)
    for detail in failures:
        if summary(detail) != detail.strip():
            terminal.line(head_and_tail(detail, 4000), "\n")
    show_checks(terminal, found.checks, found.sandbox)
    for weakened in found.weakened_tests[:_MOST_LISTED]:
        terminal.line(("weakened  ", "red" if weakened.objects else "yellow"), f"{weakened.test} {weakened.how}")
    if found.proof:
        show_proof(terminal, found.proof)
        for mutant in found.proof.mutants.survivors:
            terminal.line(("survives  ", "yellow"), f"{mutant.path}:{mutant.line}: {mutant.code}")
    for test in found.still_failing[:5]:
        terminal.line((f"          failed before the change too: {test}", "dim"))
    for note in found.notes:
        terminal.line(("note      ", "yellow"), note)
    terminal.line((f"{found.status:<10}", COLOURS[found.status]), found.message)
