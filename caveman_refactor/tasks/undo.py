"""Take edits back, keeping whatever the user has done since."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from caveman_refactor.errors import Conflict, UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import Run, Written
from caveman_refactor.store.writer import SavedMeanwhile, Writer
from caveman_refactor.tasks.dependents import LaterCode, UndoneFile, saved_since
from indexer.errors import SourceError, UnusableCode
from indexer.source import Source
from indexer.splice.revert import Reverter
from verifiers.change import Change, FileChange

_BARE_FILE = re.compile(r"(package \w+\s*)?")  # a new Go file was given its `package` line


@dataclass(frozen=True)
class Undone:
    targets: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def undo(
    command: Command, writer: Writer, id: str | None, force: bool = False, check_path: Callable[[str], object] = str
) -> Undone:
    """Take back a run, a batch, or else the last command that wrote. Each run goes back whole or not at all."""
    with writer.lock():
        runs = {run.id: run for run in _applied(writer, id)}
        edits = writer.journal.written(list(runs))[::-1]
        by_run = defaultdict[str, list[Written]](list)
        for edit in edits:
            check_path(edit.old.path)
            by_run[edit.run].append(edit)
        undoing = _Undoing(command, min(run.started for run in runs.values()), edits)
        done, refusals, notes = list[Run](), list[str](), list[str]()
        for run_id, own in by_run.items():
            try:
                notes += undoing.take_back(own)
                done.append(runs[run_id])
            except Conflict as conflict:
                refusals.append(str(conflict))
        try:
            if done and not force:
                undoing.later_code().refuse_if_broken(undoing.change(), _own_tests(done))
            if done:
                writer.write(undoing.change(), [run.id for run in done], "undone")
        except Conflict as conflict:
            return Undone(refusals=[*refusals, str(conflict)])
        except SavedMeanwhile as path:
            raise Conflict(f"{path} was saved just now. Nothing was undone; try again.") from None
    return Undone([run.target for run in done], refusals, notes)


def _applied(writer: Writer, id: str | None) -> list[Run]:
    runs = writer.journal.find(id) if id else writer.journal.last_applied()
    if applied := [run for run in runs if run.status == "applied"]:
        return applied
    raise UsageError(f"Nothing to undo: {id} is {runs[0].status}." if runs else "There is no edit to undo.")


def _own_tests(runs: Sequence[Run]) -> list[str]:
    """List the tests that the runs were told to make pass."""
    return [test for run in runs if run.proposal for test in run.proposal.required_tests]


class _Undoing:
    """The files as they are, and as they will be once the runs so far are taken back."""

    def __init__(self, command: Command, since: float, edits: Sequence[Written]) -> None:
        """Prepare to take back these `edits`, which come with the last first."""
        self._command, self._codebase, self._saved_since = command, command.codebase, saved_since(command, since)
        self._files: dict[str, UndoneFile] = {}
        self._made: set[str] = set()
        self._by_write = defaultdict[tuple[str, str], list[Written]](list)
        for edit in edits:
            self._by_write[edit.old.path, edit.backup].append(edit)

    def take_back(self, edits: Sequence[Written]) -> list[str]:
        """Revert the edits of one run in memory, the last first. Returns notes, or raises Conflict."""
        files, notes = dict(self._files), []
        for edit in edits:
            try:
                files[edit.old.path], staying = self._revert(edit, files)
            except (SourceError, UnicodeError, UnusableCode) as error:
                raise Conflict(f"Cannot undo {edit.new.address}. {error} {_backup_of(edit)}".strip()) from None
            for name in dict.fromkeys(staying):
                notes.append(f"{name} stays in {edit.old.path}, as it is in use or has been changed.")
        self._files = files
        self._made.update(edit.old.path for edit in edits if not edit.backup)
        return notes

    def later_code(self) -> LaterCode:
        return LaterCode(self._command, self._saved_since, self._files)

    def change(self) -> Change:
        change = {}
        for path, file in self._files.items():
            is_deleted = path in self._made and _BARE_FILE.fullmatch(file.undone.text)
            change[path] = FileChange(file.now.data, None if is_deleted else file.undone.data)
        return change

    def _revert(self, edit: Written, files: Mapping[str, UndoneFile]) -> tuple[UndoneFile, Sequence[str]]:
        """Return the file without this edit, and the names of the imports and helpers that have to stay."""
        path, backup = edit.old.path, self._codebase.root / edit.backup
        now = files[path].now if path in files else self._codebase.read_any(path)
        current = files[path].undone if path in files else now
        original = current if edit.backup else replace(current, text="")  # the edit made the file
        if backup.is_file():
            original = self._codebase.decode(path, backup.read_bytes())
            if current.text == original.text:  # the user has taken it back already, as by `git checkout`
                return UndoneFile(original, now, current), ()
            if not (edit.additions or edit.new.kind == "file") and self._is_as_written(current, edit, original):
                return UndoneFile(original, now, _replayed_back(current, edit)), ()
        later = LaterCode(self._command, self._saved_since, files)
        reverter = Reverter(self._codebase, original, partial(later.is_user_of, home=current))
        if reverted := reverter.revert(current, edit.old, edit.new, edit.additions):
            return UndoneFile(original, now, reverted.source), reverted.staying
        raise Conflict(f"{edit.new.address} has been changed since the edit, so it stays. {_backup_of(edit)}".strip())

    def _is_as_written(self, current: Source, edit: Written, original: Source) -> bool:
        """Tell whether the file is just as the edit left it. Then undo need not parse it for each edit."""
        written_together = self._by_write[edit.old.path, edit.backup]
        for earlier in written_together[written_together.index(edit) :]:
            if current.between(earlier.new.first_line, earlier.new.lines.stop - 1) != earlier.new.text:
                return False
            current = _replayed_back(current, earlier)
        return current.text == original.text


def _replayed_back(source: Source, edit: Written) -> Source:
    if not edit.old.is_new:
        source = source.with_lines(edit.new.first_line, edit.new.lines.stop - 1, edit.old.text)
    for added in reversed(edit.additions):
        source = replace(source, text=source.text.replace(added.new, added.old, 1))
    return source


def _backup_of(edit: Written) -> str:
    return f"The file as it was before the edit is in {edit.backup}." if edit.backup else ""
