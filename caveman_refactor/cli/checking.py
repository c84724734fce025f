"""check: verify changes that someone else made."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import chdir
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.report import COLOURS, show_checks, show_proof, table
from caveman_refactor.cli.terminal import Terminal, summary
from caveman_refactor.errors import EXPECTED, UsageError, explain
from caveman_refactor.events import Event, Unattended
from caveman_refactor.result import spans
from verifiers.report import Updated, counted, head_and_tail

if TYPE_CHECKING:
    from caveman_refactor.tasks.check.inspection import Inspection

_MOST_LISTED, _MOST_LINES, _MOST_PATTERNS = 30, 6, 3
_MARGIN = " " * 10


class Format(StrEnum):
    TEXT = "text"
    GITHUB = "github"
    SARIF = "sarif"


@command(flags.JSON, flags.VERIFY, flags.ALLOW_UNCHECKED, flags.PRESERVE)
def check(
    call: Call,
    staged: Annotated[bool, typer.Option("--staged", help="Check what is staged, not the work tree.")] = False,
    since: Annotated[str, typer.Option(metavar="REF", help="Compare with this commit, not with HEAD.")] = "",
    accept: Annotated[
        list[str] | None, typer.Option(metavar="TEST", help="Let the change weaken this test, or these: * is any text.")
    ] = None,
    format: Annotated[Format, typer.Option(help="Print annotations for a pull request, or SARIF.")] = Format.TEXT,
    mutants: Annotated[
        bool, typer.Option("--mutants", help="Mutation testing: see whether tests notice faults put into the change.")
    ] = False,
    stop_hook: Annotated[bool, typer.Option("--stop-hook", help="Answer a coding agent's hook event.")] = False,
) -> int:
    """Check the changes since the last commit, by the tests as they were. Needs no model, and writes no source.

    Exits 0 if they pass, 1 if they fail, 2 on bad input, 3 if the project's tests or type checker could not run.
    """
    from caveman_refactor.tasks.check.comparison import MergeInProgress, accepted_in_trailers, compare
    from caveman_refactor.tasks.check.inspecting import inspect

    if stop_hook:
        _answer_stop_hook(call, staged, since, mutants, accept or ())
        return 0
    if call.json and format is not Format.TEXT:
        raise UsageError("--json and --format each choose what is printed. Give one.")
    try:
        comparison = compare(call.command, staged, since)
    except MergeInProgress:
        if not os.environ.get("PRE_COMMIT"):
            raise
        call.terminal.tell(Event("warning", "A merge is not checked."))  # or none could be committed
        return 0
    found = inspect(comparison, mutants, [*(accept or ()), *accepted_in_trailers(comparison)])
    if call.json:
        call.terminal.json(found.to_dict())
    elif format is Format.TEXT:
        _show(call.terminal, found)
    else:
        _print_for_a_program(call, found, format)
    return found.exit_code


def _print_for_a_program(call: Call, found: "Inspection", format: Format) -> None:
    from caveman_refactor.cli import formats
    from caveman_refactor.tasks.git import Git

    prefix = PurePosixPath(Git(call.command.root).line("rev-parse", "--show-prefix"))
    if format is Format.SARIF:
        call.terminal.json(formats.sarif(found, prefix))
        return
    for line in formats.workflow_commands(found, prefix):
        call.terminal.line(line)
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(file).open("a", encoding="utf-8", errors="backslashreplace") as stream:
            stream.write(formats.job_summary(found, prefix))


def _answer_stop_hook(call: Call, staged: bool, since: str, mutants: bool, accepted: Sequence[str]) -> None:
    """Answer in JSON and never raise: to these agents the exit code 2 means "go on"."""
    from caveman_refactor.tasks.check.stopping import HookAnswer, HookEvent, StopHook

    event = None
    try:
        event = HookEvent.read(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        with chdir(event.root):
            answer = StopHook(call.open_command(Unattended()), event, staged, since, mutants, tuple(accepted)).answer()
    except Exception as error:
        if event and event.is_start:
            return  # the first stop will meet the same trouble, and say so
        cause = explain(error) if isinstance(error, EXPECTED) else f"This is a bug in caveman: {error!r}"
        call.terminal.error(f"Nothing was checked. {cause}")
        answer = HookAnswer(message=f"caveman check: Nothing was checked. {cause}")
    if answer.reason:
        call.terminal.json({"decision": "block", "reason": answer.reason})
    elif answer.message:
        call.terminal.json({"systemMessage": answer.message})


def _show(terminal: Terminal, found: "Inspection") -> None:
    failures = [check for check in found.checks if check.outcome == "failed"]
    for check in failures:
        if summary(check.detail) != check.detail.strip() and check.name != "old-tests":
            terminal.line(head_and_tail(check.detail, 4000), "\n")
    _show_tests(terminal, found)
    if not failures:
        _show_evidence(terminal, found)
    for note in found.notes:
        terminal.line(("note      ", "yellow"), note)
    if found.notes:
        terminal.line()
    show_checks(terminal, found.checks, found.sandbox)
    if found.proof:
        show_proof(terminal, found.proof)
        for mutant in found.proof.mutants.survivors:
            terminal.line(("survives  ", "yellow"), f"{mutant.path}:{mutant.line}: {mutant.code}")
    for test in found.still_failing[:5]:
        terminal.line((f"{_MARGIN}failed before the change too: {test}", "dim"))
    terminal.line((f"{found.status:<10}", COLOURS[found.status]), found.message)
    _show_how_to_accept(terminal, found)


def _show_how_to_accept(terminal: Terminal, found: "Inspection") -> None:
    faults = [fault for fault in found.annotations if fault.level == "error" and fault.test]
    # A test that has stopped running has no place at which it failed.
    tests = [fault.test for fault in faults if fault.rule == "weakened" or not fault.path]
    patterns = list(dict.fromkeys(test.partition("::")[0] for test in tests)) if tests[_MOST_PATTERNS:] else tests
    if patterns:
        options = " ".join(f"--accept {shlex.quote(pattern)}" for pattern in patterns)
        trailer = f"a trailer such as `Caveman-Accept: {patterns[0]}`"
        terminal.line(f"{_MARGIN}If that is meant, add {options}, or end the commit's message with {trailer}.")


def _show_tests(terminal: Terminal, found: "Inspection") -> None:
    """Show each expectation that has changed, and then each test that is weakened."""
    for test in found.updated_tests[:_MOST_LISTED]:
        _show_update(terminal, "updated   ", test)
    rewritten = list({(test.path, test.line): test for test in found.uncompared_tests if test.was}.values())
    for test in rewritten[:_MOST_LINES]:
        _show_update(terminal, "follows   ", test)
    if found.uncompared_tests:
        count = counted(len(found.uncompared_tests), "old test")
        terminal.line(
            ("follows   ", "yellow"), f"{count} could not judge the change: {found.uncompared_tests[0].old_form}"
        )
    weakened_tests = sorted(found.weakened_tests, key=lambda test: not test.objects)
    for weakened in weakened_tests[:_MOST_LISTED]:
        label = (
            ("accepted  ", "yellow") if weakened.accepted else ("weakened  ", "red" if weakened.objects else "yellow")
        )
        terminal.line(label, str(weakened))
    if more := len(found.updated_tests[_MOST_LISTED:]) + len(weakened_tests[_MOST_LISTED:]):
        terminal.line(f"and {more:,} more; --json lists them all")
    if found.updated_tests or found.uncompared_tests or weakened_tests:
        terminal.line()


def _show_update(terminal: Terminal, label: str, test: Updated) -> None:
    terminal.line((label, "yellow"), test.test)
    for mark, colour, lines in (("-", "red", test.was), ("+", "green", test.now)):
        for line in lines[:_MOST_LINES]:
            terminal.line(_MARGIN, (f"{mark} {line}", colour))
        if more := len(lines[_MOST_LINES:]):
            terminal.line(_MARGIN, (f"{mark} and {counted(more, 'more line')}", "dim"))
    if test.new_form:
        terminal.line(_MARGIN, ("as it was, on the new code: ", "dim"), test.old_form)
        terminal.line(_MARGIN, ("as it is, on the old code:  ", "dim"), test.new_form)


def _show_evidence(terminal: Terminal, found: "Inspection") -> None:
    listed = sorted(found.changed, key=lambda changed: changed.evidence == "tested")[:_MOST_LISTED]
    rows = []
    for changed in listed:
        remark = f"no test ran {spans(changed.untested_lines)}" if changed.untested_lines else changed.doubt
        rows.append((changed.target, remark))
    for changed, row in zip(listed, table(rows), strict=True):
        terminal.line((f"{changed.evidence:<15}", COLOURS[changed.evidence]), row)
    if listed:
        more = len(found.changed) - len(listed)
        terminal.line(f"and {more:,} more; --json lists them all\n" if more else "")
