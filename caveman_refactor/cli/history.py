"""log: past runs, from the journal."""

import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.report import COLOURS, table
from caveman_refactor.result import SCHEMA, Usage

if TYPE_CHECKING:
    from caveman_refactor.store.journal import Journal, Run

_RUNS_LISTED = 20


@command(flags.JSON)
def log(
    call: Call, id: Annotated[str | None, typer.Argument(metavar="ID", help="Of an edit or a batch.")] = None
) -> int:
    """List past edits and their tokens; for one edit, show each prompt, reply and check, and the diff."""
    with call.open_writer() as writer:
        journal = writer.journal
        runs = journal.find(id) if id else journal.latest(_RUNS_LISTED)
        if len(runs) == 1 and id:
            _show_run(call, journal, runs[0])
        else:
            _list_runs(call, journal, runs)
    return 0


def _list_runs(call: Call, journal: "Journal", runs: "list[Run]") -> None:
    if call.json:
        summaries = [_summary(journal, run) for run in runs]
        call.terminal.json({"schema": SCHEMA, "runs": summaries, "totals": [*map(asdict, journal.spending())]})
    elif not runs:
        call.terminal.line("No runs yet.")
    else:
        listing = [("id", "when", "status", "tokens", "target", "instruction")]
        for run in runs:
            tokens = sum(past.completion.usage.total for past in journal.rounds(run.id))
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))
            instruction = " ".join(run.instruction.split())[:40]
            listing.append((run.id, when, run.status, f"{tokens:,}", run.target, instruction))
        totals = [("day", "model", "requests", "sent", "received", "cost")]
        for day in journal.spending():
            counts = f"{day.requests:,}", f"{day.prompt_tokens:,}", f"{day.completion_tokens:,}"
            totals.append((day.day, day.model, *counts, "-" if day.cost is None else f"{day.cost:.4f}"))
        call.terminal.line("\n".join([*table(listing), "", *table(totals)]))


def _show_run(call: Call, journal: "Journal", run: "Run") -> None:
    rounds, line = journal.rounds(run.id), call.terminal.line
    if call.json:
        exchanges = [
            {"model": r.model, "messages": [*map(asdict, r.messages)], "reply": r.completion.text, "verdict": r.verdict}
            for r in rounds
        ]
        call.terminal.json(run.result | {"schema": SCHEMA} | _summary(journal, run) | {"exchanges": exchanges})
        return
    line((run.status, COLOURS.get(run.status, "")), f"  {run.target}  {run.instruction}")
    for past in rounds:
        usage = past.completion.usage
        spent = f"{usage.prompt_tokens:,} tokens sent, {usage.completion_tokens:,} received"
        line((f"\nRound {past.number}, {past.model}: {spent}", "cyan"))
        for message in past.messages:
            line((f"[{message.role}]\n", "dim"), message.content)
        line(("[reply]\n", "dim"), past.completion.text, ("\n[checks]\n", "dim"), past.verdict or "none ran")
    if diff := run.result.get("diff"):
        line()
        call.terminal.diff(diff, {})
    line("\n", run.result.get("message", ""))
    for backup in dict.fromkeys(edit.backup for edit in journal.written([run.id]) if edit.backup):
        line(f"The file as it was: {backup}")


def _summary(journal: "Journal", run: "Run") -> dict[str, object]:
    usage = sum((past.completion.usage for past in journal.rounds(run.id)), Usage())
    about = {"id": run.id, "batch": run.batch, "started": run.started, "status": run.status}
    return {**about, "target": run.target, "instruction": run.instruction, "usage": asdict(usage)}
