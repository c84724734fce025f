"""How results look to a person."""

import sys
from collections.abc import Iterable, Sequence
from textwrap import indent
from typing import TYPE_CHECKING

from caveman_refactor.cli.terminal import Marks, Terminal, summary
from caveman_refactor.result import PASSED, PROVEN_WITH_DISSENT, Check, Result, Suspect
from verifiers.report import Proof, counted, first_few, head_and_tail

if TYPE_CHECKING:
    from caveman_refactor.tasks.undo import Undone

_MOST_LEFT_SHOWN, _MOST_SUSPECTS_SHOWN = 15, 3
COLOURS = {
    **dict.fromkeys(("passed", "applied", "proposed", "tested", "proven"), "green"),
    **dict.fromkeys(("skipped", "held", "conflict", "partly-tested", "untested", "unchanged", "unproven"), "yellow"),
    "unchecked": "yellow",
    **dict.fromkeys(("failed", "rejected", "error"), "red"),
}


def show_result(
    terminal: Terminal, result: Result, whole_file_tokens: int = 0, with_diff: bool = True, with_undo: bool = True
) -> None:
    if result.status == "error":
        terminal.error(result.message)
        return
    if result.diff and with_diff:
        terminal.diff(result.diff, marks_in(result))
        terminal.line()
    show_checks(terminal, result.checks, result.sandbox)
    if result.status in PASSED:
        terminal.line("evidence  ", (result.evidence, COLOURS[result.evidence]), _evidence(result))
    if result.proof and result.checks and result.status != "rejected":
        show_proof(terminal, result.proof)
    for test in result.still_failing[:5]:
        terminal.line((f"          failed before the edit too: {test}", "dim"))
    if len(result.edited) > 1:
        for edited in result.edited:
            terminal.line(f"edited    {edited.target}", ("  (a test)" if edited.is_test else "", "yellow"))
    if result.status == "rejected":
        show_suspects(terminal, result.suspects[:_MOST_SUSPECTS_SHOWN], "suspect   ")
    for use in result.unresolved[:_MOST_LEFT_SHOWN]:
        terminal.line(("left      ", "yellow"), use)
    if more := len(result.unresolved[_MOST_LEFT_SHOWN:]):
        terminal.line(("left      ", "yellow"), f"and {more:,} more; --json lists them all")
    if result.status in PASSED:
        for gap in result.unchecked:
            terminal.line(("unchecked ", "yellow"), gap.cause)
    for note in result.notes:
        terminal.line(("note      ", "yellow"), note)
    if result.rounds:
        usage = result.usage
        comparison = f" (the whole file: about {whole_file_tokens:,} sent a round)" if whole_file_tokens else ""
        spent = f"{usage.prompt_tokens:,} sent, {usage.completion_tokens:,} received, {counted(result.rounds, 'round')}"
        terminal.line(f"tokens    {spent}", (comparison, "dim"))
    if result.status == "rejected":
        for number, error in enumerate(result.errors, 1):
            excerpt = indent(head_and_tail(error, 800), " " * 10).lstrip()
            terminal.line((f"round {number:<4}", "red"), excerpt, to=sys.stderr)
    message = result.message
    if result.status == "proposed":
        message += f" To apply: caveman apply {result.id}"
    elif result.status == "applied" and with_undo:
        message += f" To undo: caveman undo {result.id}"
    stream = sys.stderr if result.exit_code else sys.stdout
    terminal.line((f"{result.status:<10}", COLOURS[result.status]), message, to=stream)


def show_checks(terminal: Terminal, checks: Sequence[Check], is_sandboxed: bool) -> None:
    width = max([10, *(len(check.name) + 1 for check in checks)])
    for check in checks:
        outcome = check.outcome if check.outcome == "passed" else check.outcome.upper()
        terminal.line(check.name.ljust(width), (f"{outcome:<9}", COLOURS[check.outcome]), summary(check.detail))
    if any(check.outcome == "passed" for check in checks) and not is_sandboxed:
        terminal.line("sandbox   ", ("not in force", "yellow"), ": the checks could write to your files")


def show_suspects(terminal: Terminal, suspects: Sequence[Suspect], label: str = "") -> None:
    for number, suspect in enumerate(suspects, 1):
        terminal.line(label or f"{number:<4}", suspect.target, (f"  {suspect.why}", "dim"))


def show_proof(terminal: Terminal, proof: Proof) -> None:
    terminal.line("proof     ", (proof.outcome, COLOURS[proof.outcome]), f": {proof.detail}")
    for difference in proof.differences:
        terminal.line(f"differs   {difference}")


def marks_in(result: Result) -> Marks:
    """Return the remarks for a diff: mutants that survived, and lines that no test ran though it ran others."""
    marks = dict[tuple[str, int], str]()
    for mutant in result.proof.mutants.survivors if result.proof else ():
        earlier = marks.get((mutant.path, mutant.line))
        marks[mutant.path, mutant.line] = (
            f"{earlier}, or `{mutant.code}`" if earlier else f"tests also pass with `{mutant.code}`"
        )
    if result.evidence == "partly-tested":
        for path, lines in result.untested_by_file.items():
            marks |= {(path, line): "no test ran this" for line in lines}
    return marks


def show_undone(terminal: Terminal, undone: "Undone") -> None:
    for target in undone.targets:
        terminal.line(("undone  ", "green"), target)
    for note in undone.notes:
        terminal.line(("note    ", "yellow"), note)
    for refusal in undone.refusals:
        terminal.error(refusal)


def show_row(terminal: Terminal, result: Result) -> None:
    """Show one function of many, in one line."""
    if result.status in PASSED:
        skipped = [f"{check.name} SKIPPED" for check in result.checks if check.outcome == "skipped"]
        evidence = f"{result.evidence}: {summary(result.not_run)}" if result.doubt else result.evidence
        unsandboxed = [] if result.sandbox else ["no sandbox"]
        proven = [PROVEN_WITH_DISSENT if result.proof.dissenting else "proven"] if result.proof else []
        places = [use.partition(" ")[0] for use in result.unresolved]
        left = [f"left as it was at {first_few(places)}"] if places else []
        detail = "; ".join([*proven, evidence, *skipped, *unsandboxed, *left, *result.notes])
    else:
        detail = summary(result.errors[-1]) if result.status == "rejected" and result.errors else result.message
        detail = detail if result.unchecked else summary(detail)  # the remedy comes last
    status = (f"{result.status:<10}", COLOURS[result.status])
    terminal.line(status, (f"{result.id:<10}", "dim"), result.target, (f"  {detail}", "dim"))


def table(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _evidence(result: Result) -> str:
    if result.evidence == "partly-tested":
        advice = "; --prove would add a test" if result.untested_by_file and not result.proof else ""
        return f": {result.not_run}{advice}"
    return ": passing tests ran every changed line" if result.evidence == "tested" else ": read the diff yourself"
