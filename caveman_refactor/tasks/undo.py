"""Take edits back, keeping whatever the user has done since."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from caveman_refactor.errors import Conflict, UsageError
from caveman_refactor.store.journal import Run, Written
from caveman_refactor.store.writer import Rewrite, SavedMeanwhile, Writer
from indexer.codebase import Codebase
from indexer.model import SourceError
from indexer.source import Source
from indexer.splice.revert import revert


@dataclass(frozen=True)
class Undone:
    targets: list[str]
    refusals: list[str]


def undo(codebase: Codebase, writer: Writer, id: str | None, check_path: Callable[[str], object] = str) -> Undone:
    """One run or batch, or without an id the last command that wrote. Each run goes back whole or not at all."""
    with writer.lock():
        runs = {run.id: run for run in _applied(writer, id)}
        by_run: dict[str, list[Written]] = {}
        for edit in reversed(writer.journal.written(list(runs))):
            check_path(edit.old.path)
            by_run.setdefault(edit.run, []).append(edit)
        before, after = dict[str, Source](), dict[str, Source]()
        done, refusals = [], []
        for run, edits in by_run.items():
            try:
                after |= _reverted(codebase, edits, before, after)
                done.append(run)
            except Conflict as conflict:
                refusals.append(str(conflict))
        try:
            if done:
                made = {edit.old.path for run in done for edit in by_run[run] if not edit.backup}
                kept = {path: source.data for path, source in after.items() if source.text or path not in made}
                writer.write([Rewrite(path, before[path].data, kept.get(path)) for path in after], done, "undone")
        except SavedMeanwhile as path:
            raise Conflict(f"{path} was saved just now. Nothing was undone; try again.") from None
    return Undone([runs[run].target for run in done], refusals)


def _applied(writer: Writer, id: str | None) -> list[Run]:
    runs = writer.journal.find(id) if id else writer.journal.last_applied()
    if applied := [run for run in runs if run.status == "applied"]:
        return applied
    raise UsageError(f"Nothing to undo: {id} is {runs[0].status}." if runs else "There is no edit to undo.")


def _reverted(
    codebase: Codebase, edits: Sequence[Written], before: dict[str, Source], after: dict[str, Source]
) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for edit in edits:
        path, backup = edit.old.path, codebase.root / edit.backup
        kept = f"The file as it was before the edit is in {edit.backup}." * bool(edit.backup)
        label = f"{path}::{edit.new.name}".removesuffix("::")
        try:
            if path not in before:
                before[path] = codebase.read_any(path)
            current = sources.get(path) or after.get(path) or before[path]
            original = codebase.decode(path, backup.read_bytes()) if backup.is_file() else current
            reverted = revert(codebase, current, original, edit.old, edit.new, edit.additions)
        except (SourceError, UnicodeError) as error:
            raise Conflict(f"Cannot undo {label}. {error} {kept}") from None
        if not reverted:
            raise Conflict(f"{label} has been changed since the edit, so it stays. {kept}")
        sources[path] = reverted
    return sources
