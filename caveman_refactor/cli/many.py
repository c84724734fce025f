"""batch and hook."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.report import marks_in, show_row, show_totals, table
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.result import EXIT_ENDPOINT, EXIT_USAGE, Result, Usage
from indexer.codebase import LANGUAGES
from verifiers.report import counted

if TYPE_CHECKING:
    from caveman_refactor.change import Subject


class Missing(StrEnum):
    annotations = "annotations"
    docstring = "docstring"


_MESSAGE = typer.Option("--message", "-m", metavar="INSTRUCTION", help="What to change in each function.")


@command(
    flags.JSON,
    flags.DRY_RUN,
    flags.EDIT,
    flags.JOBS,
    flags.PROOF,
    flags.UPDATE_TESTS,
    flags.CHECKS,
    flags.PRESERVE,
    flags.MODEL,
    flags.ESCALATE,
)
def batch(
    call: Call,
    functions: Annotated[
        str, typer.Argument(metavar="LIST", help="A list file, - for stdin, or a pattern: 'src/**/*.py::handle_*'.")
    ] = "-",
    instruction: Annotated[str, _MESSAGE] = "",
    missing: Annotated[list[Missing] | None, typer.Option(help="Only the functions that lack this.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="List the functions and their tokens; send nothing.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Skip what is applied; reuse replies received.")] = False,
    total_budget: Annotated[int | None, typer.Option(metavar="TOKENS", min=1, help="For the whole batch.")] = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Take one of N shares, split by file.")] = "",
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a patch, not the source files.")] = None,
) -> int:
    """Change many functions. A list has a target a line, with an optional instruction; or is JSON Lines or CSV."""
    from caveman_refactor.edit import diffs
    from caveman_refactor.edit.destination import Preview
    from caveman_refactor.edit.session import open_session
    from caveman_refactor.llm.choose import open_models
    from caveman_refactor.store.writer import open_writer
    from caveman_refactor.tasks import worklist
    from caveman_refactor.tasks.batch import earlier_batch, run_batch

    project, items = call.project, _items(call, functions, instruction)
    items = worklist.shard(items, shard) if shard else items
    items = list(worklist.lacking(project, items, missing)) if missing else items
    if plan:
        return _plan(call, items)
    if patch and (patch.suffix in LANGUAGES or not patch.parent.is_dir() or patch.is_dir()):
        raise UsageError(f"--patch {patch}: name a file such as changes.patch, in a folder that exists.")
    options = replace(call.options, dry_run=call.options.dry_run or bool(patch))
    with open_models(project) as models, open_writer(project) as writer:
        batch_id = earlier_batch(writer.journal, items) if resume else ""
        with open_session(project, writer, options, {item.target.path for item in items}, batch_id) as session:
            codes = _report(call, run_batch(session, items, models, resume, total_budget), len(items), session.batch)
    if patch:
        assert isinstance(session.destination, Preview)
        files = session.destination.files.values()
        patch.write_bytes(b"".join(diffs.patch(old.path, old.data, new.data) for old, new in files))
    return max((code for status, code in codes if status != "unchanged"), default=0)


@command(
    flags.JSON,
    flags.EDIT,
    flags.JOBS,
    flags.CAP,
    flags.PROOF,
    flags.CHECKS,
    flags.PRESERVE,
    flags.MODEL,
    flags.ESCALATE,
)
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
    from caveman_refactor.store.writer import open_writer
    from caveman_refactor.tasks.batch import run_batch
    from caveman_refactor.tasks.hook import items_to_edit

    project, options = call.project, replace(call.options, dry_run=check)
    with open_writer(project) as writer:
        if not (items := items_to_edit(project, writer.journal, instruction, files or ())):
            return 0
        paths = {item.target.path for item in items}
        with open_models(project) as models, open_session(project, writer, options, paths) as session:
            codes = _report(call, run_batch(session, items, models, resume=True), len(items), session.batch, True)
    if ("applied", 0) in codes:
        call.terminal.line("Review the changes, stage them, and commit again.", to=sys.stderr)
    if {("applied", 0), ("proposed", 0)} & codes:
        return 1
    if ("error", EXIT_ENDPOINT) in codes and not strict:
        call.terminal.tell(Event("warning", "The endpoint failed, so the commit goes on unchecked (see --strict)."))
        codes.remove(("error", EXIT_ENDPOINT))
    return max((code for _, code in codes if code in (EXIT_USAGE, EXIT_ENDPOINT)), default=0)


def _items(call: Call, functions: str, instruction: str) -> "list[Subject]":
    from caveman_refactor.tasks import worklist

    if "::" in functions:
        if not instruction.strip():
            raise UsageError('A pattern needs an instruction: -m "add validation".')
        return worklist.from_pattern(call.project, functions, instruction)
    if functions == "-" and sys.stdin.isatty():
        raise UsageError("Name a list file or a pattern such as 'src/**/*.py::*', or pipe a list in.")
    with sys.stdin.buffer if functions == "-" else Path(functions).open("rb") as stream:
        data = stream.read(worklist.MAX_LIST_BYTES + 1)
    return worklist.from_list(call.project, "stdin" if functions == "-" else functions, data, instruction)


def _plan(call: Call, items: "Sequence[Subject]") -> int:
    from caveman_refactor.edit.brief import size
    from caveman_refactor.edit.context import Context
    from caveman_refactor.edit.prompt import Prompt
    from caveman_refactor.tokens import estimate

    rows, total = [("target", "tokens")], 0
    for item in items:
        source = call.project.codebase.read(item.target.path)
        context = Context.gather(
            call.project, {source.path: source}, [item.target], item.instruction, call.options.include
        )
        tokens = size(Prompt(context, item.instruction).messages()) + estimate(item.target.text)
        rows.append((item.typed, f"{tokens:,}"))
        total += tokens
        if call.json:
            call.terminal.json({"schema": 1, "target": item.typed, "instruction": item.instruction, "tokens": tokens})
    if not call.json:
        closing = f"{counted(len(items), 'function')}: about {total:,} tokens in all, if each takes one round."
        call.terminal.line("\n".join([*table(rows), "", closing]))
    return 0


def _report(call: Call, results: Iterable[Result], total: int, batch: str, diffs: bool = False) -> set[tuple[str, int]]:
    """Show each result as it comes, then the totals. Returns the statuses and exit codes that occurred."""
    counts, usage, codes = Counter[tuple[str, str]](), Usage(), set[tuple[str, int]]()
    call.terminal.count_to(total)
    for result in results:
        passed = result.status in ("applied", "proposed")
        if call.json:
            call.terminal.json(result.to_dict() | {"batch": batch})
        else:
            show_row(call.terminal, result)
            if passed and (diffs or call.options.dry_run):
                call.terminal.diff(result.diff, marks_in(result))
        if result.exit_code == EXIT_ENDPOINT and ("error", EXIT_ENDPOINT) not in codes:
            call.terminal.error(result.message)
        counts[result.status, result.evidence if passed else ""] += 1
        codes.add((result.status, result.exit_code))
        usage += result.usage
        call.terminal.advance()
    show_totals(call.terminal, counts, usage, batch, call.json)
    return codes
