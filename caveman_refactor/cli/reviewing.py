"""review, apply and drop: what becomes of edits that are held or proposed."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from caveman_refactor.cli import flags
from caveman_refactor.cli.call import Call, command
from caveman_refactor.cli.editing import finish
from caveman_refactor.cli.report import COLOURS, show_checks, show_result
from caveman_refactor.cli.terminal import Terminal
from caveman_refactor.cli.totals import exit_code, report_each
from caveman_refactor.errors import EXPECTED, UsageError, explain
from caveman_refactor.events import Event, Unattended
from caveman_refactor.result import Check
from verifiers.report import counted

if TYPE_CHECKING:
    from caveman_refactor.store.journal import Run
    from caveman_refactor.store.writer import Writer

_Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Edits, or a batch for all of its edits that wait.")]
_CHOICES = "[a]pply, [d]rop, [s]kip, [r]emark and ask again, [q]uit: "


@command(flags.JSON, flags.DRY_RUN, flags.ALLOW, flags.CHECKS, flags.PRESERVE)
def apply(call: Call, ids: _Ids) -> int:
    """Verify and apply edits that were held for your approval, or proposed by --dry-run. Needs no model."""
    from caveman_refactor.tasks import applying
    from caveman_refactor.tasks.review import runs_named

    with call.open_writer() as writer:
        runs = runs_named(writer.journal, ids, undone_too=True)
        results = applying.apply(call.command, writer, runs)
        if [runs[0].id] == ids:
            return finish(call, next(results))
        batch = runs[0].batch if len({run.batch for run in runs}) == 1 else ""
        return exit_code(report_each(call, results, len(runs), batch, writer.journal, spent=False))


@command()
def drop(call: Call, ids: _Ids) -> int:
    """Discard edits that were held for your approval, or proposed by --dry-run."""
    from caveman_refactor.tasks.review import runs_named

    with call.open_writer() as writer:
        for run in runs_named(writer.journal, ids):
            writer.journal.drop(run.id)
            call.terminal.line(("dropped   ", "yellow"), (f"{run.id:<10}", "dim"), run.target)
    return 0


@command(flags.ALLOW, flags.CHECKS, flags.MODEL)
def review(
    call: Call,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="Of an edit or a batch. Default: all.")] = None,
) -> int:
    """Walk through the edits that wait for you: apply, drop, skip, or ask again with a remark."""
    from caveman_refactor.tasks.review import runs_named

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("review needs a terminal. Without one, use `caveman log ID`, `apply ID` and `drop ID`.")
    with call.open_writer() as writer:
        _Review(call, writer).walk(runs_named(writer.journal, [id]) if id else writer.journal.waiting())
    return 0


@dataclass
class _ProgressOnly(Unattended):
    """Shows progress and asks nothing, as the review itself will ask."""

    terminal: Terminal

    def tell(self, event: Event) -> None:
        self.terminal.tell(event)


@dataclass
class _Review:
    call: Call
    writer: "Writer"
    applied: int = 0
    dropped: int = 0

    def walk(self, runs: "Sequence[Run]") -> None:
        """Take all the answers, and then apply together. What does not land is shown again."""
        pending, terminal = list(runs), self.call.terminal
        while pending:
            chosen, has_quit = self._choose(pending)
            pending = self._apply(chosen)
            if has_quit:
                break
        left = len(runs) - self.applied - self.dropped
        tally = f"\n{self.applied:,} applied, {self.dropped:,} dropped, {counted(left, 'edit')} still waiting."
        terminal.line(tally if runs else "No edit is held or proposed.")

    def _choose(self, runs: "Sequence[Run]") -> "tuple[list[Run], bool]":
        """Ask about each edit. Returns those to apply, and whether the user has quit."""
        chosen = list["Run"]()
        for number, run in enumerate(runs, 1):
            while (choice := self._ask(run, f"{number} of {len(runs)}")) == "r":
                try:
                    run = self._ask_again(run)
                except EXPECTED as error:
                    self.call.terminal.error(explain(error))
            if choice == "q":
                return chosen, True
            if choice == "a":
                chosen.append(run)
            elif choice == "d":
                self.writer.journal.drop(run.id)
                self.dropped += 1
        return chosen, False

    def _ask(self, run: "Run", position: str) -> str:
        self._show(run, position)
        while (choice := (self.call.terminal.ask(_CHOICES) or "q").strip().lower()[:1]) not in [*"adsrq"]:
            pass
        return choice

    def _apply(self, runs: "Sequence[Run]") -> "list[Run]":
        """Apply the edits, and return those that still wait."""
        from caveman_refactor.tasks.applying import apply

        left = []
        for run, result in zip(runs, apply(self.call.command, self.writer, runs), strict=True):
            self.call.terminal.line()
            show_result(self.call.terminal, result, with_diff=result.diff != run.result.get("diff"))
            self.applied += result.status == "applied"
            left += [] if result.status == "applied" else self.writer.journal.find(run.id)
        return left

    def _ask_again(self, run: "Run") -> "Run":
        from caveman_refactor.tasks.review import ask_again

        terminal = self.call.terminal
        if not (remark := terminal.ask("What should be different? ").strip()):
            return run
        result = ask_again(self.call.open_command(_ProgressOnly(terminal)), self.writer, run, remark)
        if result.status in ("held", "proposed"):
            return self.writer.journal.find(result.id)[0]
        show_result(terminal, result)
        return run

    def _show(self, run: "Run", position: str) -> None:
        terminal, result = self.call.terminal, run.result
        terminal.line((f"\n{position}  ", "cyan"), run.target, (f"  {run.id}", "dim"))
        terminal.line((run.instruction, "dim"), "\n")
        terminal.diff(result.get("diff", ""), {})
        terminal.line()
        show_checks(terminal, [Check(**check) for check in result.get("checks", ())], result.get("sandbox", True))
        for note in result.get("notes", ()):
            terminal.line(("note      ", "yellow"), note)
        message = result.get("message", "").partition(" To ")[0]
        terminal.line((f"{run.status:<10}", COLOURS.get(run.status, "")), message)
