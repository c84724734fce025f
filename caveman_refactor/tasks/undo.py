"""Take edits back, keeping whatever the user has done since."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from caveman_refactor.errors import Conflict, UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import Run, Written
from caveman_refactor.store.writer import SavedMeanwhile, Writer
from caveman_refactor.tasks.dependents import Dependents
from indexer.errors import SourceError, UnusableCode
from indexer.source import Source
from indexer.splice.revert import Reverter
from verifiers.change import Change, FileChange


@dataclass(frozen=True)
class Undone:
    targets: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def undo(
    command: Command, writer: Writer, id: str | None, force: bool = False, check_path: Callable[[str], object] = str
) -> Undone:
    """One run or batch, or without an id the last command that wrote. Each run goes back whole or not at all."""
    with writer.lock():
        runs = {run.id: run for run in _applied(writer, id)}
        by_run: dict[str, list[Written]] = {}
        for edit in reversed(writer.journal.written(list(runs))):
            check_path(edit.old.path)
            by_run.setdefault(edit.run, []).append(edit)
        since, undone, done = min(run.started for run in runs.values()), Undone(), []
        undoing = _Undoing(command, since, force, [edit for edits in by_run.values() for edit in edits])
        for run, edits in by_run.items():
            try:
                undone.notes.extend(undoing.take_back(edits))
                undone.targets.append(runs[run].target)
                done.append(run)
            except Conflict as conflict:
                undone.refusals.append(str(conflict))
        try:
            if done:
                writer.write(undoing.change(), done, "undone")
        except SavedMeanwhile as path:
            raise Conflict(f"{path} was saved just now. Nothing was undone; try again.") from None
    return undone


def _applied(writer: Writer, id: str | None) -> list[Run]:
    runs = writer.journal.find(id) if id else writer.journal.last_applied()
    if applied := [run for run in runs if run.status == "applied"]:
        return applied
    raise UsageError(f"Nothing to undo: {id} is {runs[0].status}." if runs else "There is no edit to undo.")


class _Undoing:
    """The files as they are, and as they will be once the runs so far are taken back."""

    def __init__(self, command: Command, since: float, force: bool, edits: Sequence[Written]) -> None:
        """`edits` are all that will be taken back, the last first."""
        self._codebase, self._force, self._dependents = command.codebase, force, Dependents(command, since)
        self._on_disk: dict[str, Source] = {}
        self._reverted: dict[str, Source] = {}
        self._made: set[str] = set()
        self._by_write: dict[tuple[str, str], list[Written]] = {}
        for edit in edits:
            self._by_write.setdefault((edit.old.path, edit.backup), []).append(edit)

    def take_back(self, edits: Sequence[Written]) -> list[str]:
        """The edits of one run, the last first. Returns notes, or raises Conflict."""
        before, after, notes = dict[str, Source](), dict[str, Source](), []
        for edit in edits:
            path = edit.old.path
            try:
                before.setdefault(path, self._current(path))
                after[path], kept = self._reverted_from(after.get(path) or before[path], edit, self._reverted | after)
            except (SourceError, UnicodeError, UnusableCode) as error:
                raise Conflict(f"Cannot undo {edit.new.address}. {error} {_backup_of(edit)}".strip()) from None
            notes += [f"{name} stays in {path}, as it is in use or has been changed." for name in dict.fromkeys(kept)]
        if not self._force:
            notes += self._dependents.check(edits, self._reverted | before, self._reverted | after)
        self._reverted |= after
        self._made.update(edit.old.path for edit in edits if not edit.backup)
        return notes

    def change(self) -> Change:
        change = {}
        for path, source in self._reverted.items():
            is_deleted = path in self._made and _is_bare(source)
            change[path] = FileChange(self._on_disk[path].data, None if is_deleted else source.data)
        return change

    def _current(self, path: str) -> Source:
        if path not in self._on_disk:
            self._on_disk[path] = self._codebase.read_any(path)
        return self._reverted.get(path) or self._on_disk[path]

    def _is_as_written(self, current: Source, edit: Written, original: Source) -> bool:
        """Tells whether the file is just as the edit left it. Then undo need not parse it for each edit."""
        written_together = self._by_write[edit.old.path, edit.backup]
        for earlier in written_together[written_together.index(edit) :]:
            if current.between(earlier.new.first_line, earlier.new.lines.stop - 1) != earlier.new.text:
                return False
            current = _replayed_back(current, earlier)
        return current.text == original.text

    def _reverted_from(self, current: Source, edit: Written, files: dict[str, Source]) -> tuple[Source, Sequence[str]]:
        backup = self._codebase.root / edit.backup
        original = current if edit.backup else replace(current, text="")  # the edit made the file
        if backup.is_file():
            original = self._codebase.decode(current.path, backup.read_bytes())
            if not (edit.additions or edit.new.kind == "file") and self._is_as_written(current, edit, original):
                return _replayed_back(current, edit), ()

        def is_used_elsewhere(name: str) -> bool:
            return bool(self._dependents.user_of(name, current, files))

        reverted = Reverter(self._codebase, original, is_used_elsewhere).revert(
            current, edit.old, edit.new, edit.additions
        )
        if not reverted:
            fate = (
                "has been changed since the edit, or is in use"
                if edit.old.is_new
                else "has been changed since the edit"
            )
            raise Conflict(f"{edit.new.address} {fate}, so it stays. {_backup_of(edit)}".strip())
        return reverted.source, reverted.staying


def _replayed_back(source: Source, edit: Written) -> Source:
    if not edit.old.is_new:
        source = source.with_lines(edit.new.first_line, edit.new.lines.stop - 1, edit.old.text)
    for added in reversed(edit.additions):
        source = replace(source, text=source.text.replace(added.new, added.old, 1))
    return source


def _is_bare(source: Source) -> bool:
    """A new Go file was given its `package` line."""
    return bool(re.fullmatch(r"(package \w+\s*)?", source.text))


def _backup_of(edit: Written) -> str:
    return f"The file as it was before the edit is in {edit.backup}." if edit.backup else ""
