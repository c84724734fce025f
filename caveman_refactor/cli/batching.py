"""batch and hook: the commands that change many functions."""

import gc
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.report import table
from caveman_refactor.cli.totals import exit_code, report_each, stream_of
from caveman_refactor.cli.work import choose_work
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.result import EXIT_ENDPOINT, EXIT_USAGE, PASSED, SCHEMA, Result
from indexer.codebase import LANGUAGES
from verifiers.report import counted

if TYPE_CHECKING:
    from caveman_refactor.job import Job


class Missing(StrEnum):
    annotations = "annotations"
    docstring = "docstring"


_MOST_LEFT_SHOWN = 50
_MESSAGE = typer.Option("--message", "-m", metavar="INSTRUCTION", help="What to change in each function.")


@command(flags.WRITING, flags.UPDATE_TESTS, flags.DRY_RUN, flags.JOBS)
def batch(
    call: Call,
    functions: Annotated[
        str | None,
        typer.Argument(metavar="LIST", help="A list file, - for stdin, or a pattern: 'src/**/*.py::handle_*'."),
    ] = None,
    instruction: Annotated[str, _MESSAGE] = "",
    finder: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Fix what this linter reports, and run it again to confirm.")
    ] = None,
    findings: Annotated[str | None, typer.Option(metavar="FILE", help="A linter's output, or - for stdin.")] = None,
    uses: Annotated[str | None, typer.Option(metavar="NAME", help="The functions that use a dotted name.")] = None,
    missing: Annotated[list[Missing] | None, typer.Option(help="Only the functions that lack this.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="List the functions and their tokens; send nothing.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show each edit's diff.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Skip what is applied; reuse replies received.")] = False,
    total_budget: Annotated[
        int | None, typer.Option(metavar="TOKENS", min=1, help="Most tokens for the whole batch.")
    ] = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Split the work by file into N parts, and do part I.")] = "",
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a patch, not the source files.")] = None,
) -> int:
    """Change many functions: those of a list or a pattern, those with a linter's findings, or the users of a name.

    A list has a target a line, with an optional instruction; or is JSON Lines or CSV.

    The instructions `rename to NAME`, `move to FILE` and `delete` need no model.
    """
    from caveman_refactor.edit.session import open_session
    from caveman_refactor.llm.choose import open_models
    from caveman_refactor.tasks import worklist
    from caveman_refactor.tasks.batch import earlier_batch, refactors_among, run_batch
    from caveman_refactor.tasks.findings.placing import refuse_outdated
    from caveman_refactor.tasks.findings.sources import finder_of

    if patch and (patch.suffix in LANGUAGES or not patch.parent.is_dir() or patch.is_dir()):
        raise UsageError(f"--patch {patch}: name a file such as changes.patch, in a folder that exists.")
    opened = call.command.with_options(dry_run=call.options.dry_run or bool(patch))
    opened = opened if finder is None else opened.with_options(finder=finder_of(opened, finder))
    work = choose_work(opened, instruction, functions, findings, uses)
    items = worklist.shard(work.items, shard) if shard else work.items
    items = list(worklist.lacking(opened, items, missing)) if missing else items
    if findings and not resume:
        refuse_outdated(opened, items)
    _show_left(call, work.left)
    if plan:
        return _plan(call, items)
    results, changes = list[Result](), b""
    gc.set_threshold(10_000)  # start-up puts collection off, and a long batch would pile up its garbage
    if items:
        needs_a_model = len(refactors_among(opened, items)) < len(items)
        with ExitStack() as stack, call.open_writer() as writer:
            models = stack.enter_context(open_models(opened)) if needs_a_model else []
            batch_id = earlier_batch(writer.journal, items) if resume else ""
            with open_session(opened, writer, {item.target.path for item in items}, batch_id) as session:
                pending = run_batch(session, items, models, resume, total_budget)
                results = report_each(call, pending, len(items), session.batch, writer.journal, diffs=diff)
        changes = session.destination.patch
    if patch:
        patch.write_bytes(changes)
    if findings or finder:
        call.terminal.line(_about_findings(items, len(work.left), results, bool(finder)), to=stream_of(call))
    elif not items:
        call.terminal.line("There is no function to change.", to=stream_of(call))
    return exit_code(results)


@command(flags.WRITING, flags.JOBS, flags.MAX_FUNCTIONS)
def hook(
    call: Call,
    instruction: Annotated[str, _MESSAGE],
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...", help="Default: all staged files.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only report; exit 1 if it would change a file.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Stop the commit if the endpoint fails.")] = False,
) -> int:
    """Change the functions that the staged changes touch. Stages nothing; exits 1 when it changed a file."""
    from caveman_refactor.edit.session import open_session
    from caveman_refactor.llm.choose import open_models
    from caveman_refactor.tasks.batch import run_batch
    from caveman_refactor.tasks.hook import items_to_edit

    opened = call.command.with_options(dry_run=check)
    with call.open_writer() as writer:
        if not (items := items_to_edit(opened, writer.journal, instruction, files or ())):
            return 0
        paths = {item.target.path for item in items}
        with open_models(opened) as models, open_session(opened, writer, paths) as session:
            pending = run_batch(session, items, models, resume=True)
            results = report_each(call, pending, len(items), session.batch, writer.journal, diffs=True)
    codes = {(result.status, result.exit_code) for result in results}
    if ("applied", 0) in codes:
        call.terminal.line("Review the changes, stage them, and commit again.", to=sys.stderr)
    if {("applied", 0), ("proposed", 0)} & codes:
        return 1
    if ("error", EXIT_ENDPOINT) in codes and not strict:
        call.terminal.tell(Event("warning", "The endpoint failed, so the commit goes on unchecked (see --strict)."))
        codes.remove(("error", EXIT_ENDPOINT))
    return max((code for _, code in codes if code in (EXIT_USAGE, EXIT_ENDPOINT)), default=0)


def _show_left(call: Call, places: Sequence[str]) -> None:
    for place in places[:_MOST_LEFT_SHOWN]:
        call.terminal.line(("left      ", "yellow"), place, to=stream_of(call))
    if places:
        more = f", {len(places) - _MOST_LEFT_SHOWN:,} of them not shown" if places[_MOST_LEFT_SHOWN:] else ""
        remark = f"          {counted(len(places), 'place')} that no edit of a definition is sure to reach{more}"
        call.terminal.line((remark, "dim"), to=stream_of(call))


def _about_findings(items: "Sequence[Job]", left: int, results: Sequence[Result], has_finder: bool) -> str:
    findings = {item.typed: len(item.rules) for item in items}
    if not (total := sum(findings.values()) + left):
        return "The finder has no findings." if has_finder else "No findings were read."
    passed = [result for result in results if result.status in PASSED]
    done = unsure = 0
    for result in passed:
        count = findings.get(result.target, 0)
        done += count
        if not has_finder or any(check.name == "finder" and check.outcome == "skipped" for check in result.checks):
            unsure += count
    tally = f"{done:,} of {counted(total, 'finding')}"
    is_written = all(result.status == "applied" for result in passed)
    if not unsure:
        return f"{'Fixed' if is_written else 'Would fix'} {tally}."
    edits = f"{'Made' if is_written else 'Would make'} edits for {tally}."
    if has_finder:
        return f"{edits} Whether {unsure:,} of those are gone was not checked, as the finder did not have them before."
    return f"{edits} Whether those are gone was not checked; --finder does that."


def _plan(call: Call, items: "Sequence[Job]") -> int:
    from caveman_refactor.llm.tokens import estimate
    from caveman_refactor.prompt.brief import size
    from caveman_refactor.prompt.code import Prompt
    from caveman_refactor.prompt.context import Context
    from caveman_refactor.tasks.batch import refactors_among

    rows, total, free = [("target", "tokens")], 0, set(map(id, refactors_among(call.command, items)))
    for item in items:
        source = call.command.codebase.read(item.target.path)
        context = Context.gather(
            call.command, {source.path: source}, [item.target], item.instruction, call.options.include
        )
        tokens = (
            0 if id(item) in free else size(Prompt(context, item.instruction).messages()) + estimate(item.target.text)
        )
        rows.append((item.typed, f"{tokens:,}"))
        total += tokens
        if call.json:
            call.terminal.json(
                {"schema": SCHEMA, "target": item.typed, "instruction": item.instruction, "tokens": tokens}
            )
    if not call.json:
        closing = f"{counted(len(items), 'function')}: about {total:,} tokens in all, if each takes one round."
        call.terminal.line("\n".join([*table(rows), "", closing]))
    return 0
