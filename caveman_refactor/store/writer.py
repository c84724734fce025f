"""The only code that writes to the user's files: backed up first, all or none, and safe from a kill.

A write notes its plan in the journal, puts each new file beside the old one, and renames. Whoever next takes
the lock finds a plan that was left half done, makes the project whole if no later work is in the way, and says so.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple
from pathlib import Path

from filelock import FileLock

from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event, Observer
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import Journal, Written, to_json
from caveman_refactor.store.unfinished import Plan, PlannedFile, digest, digest_of, is_in_git
from verifiers.change import Change


class SavedMeanwhile(Exception):
    pass


def backup_of(path: str, data: bytes | None) -> str:
    """Name the backup of a file, from the project's root. It goes by content, so that one version is stored once."""
    return "" if data is None else f".caveman/backups/{digest(data)}-{Path(path).name[-200:]}.bak"


class Writer:
    def __init__(self, root: Path, journal: Journal, observer: Observer) -> None:
        self.root, self.journal, self._observer = root, journal, observer
        self._lock = FileLock(root / ".caveman" / "write.lock")

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the write lock, and first recover any unfinished write. A thread that holds it may take it again."""
        with self._lock:
            if plan := self._plan():
                self._recover(plan)
            yield

    def recover(self) -> None:
        if self._plan():
            with self.lock():
                pass

    def require_writable(self, path: str) -> None:
        """Refuse a read-only file. A rename would get past that, against its owner's wish."""
        file = self.root / path
        if file.exists() and not (
            file.stat().st_mode & 0o222 and all(os.access(f, os.W_OK) for f in (file, file.parent))
        ):
            raise UsageError(f"{path} is read-only. Make it writable, or use --dry-run.")

    def write(self, change: Change, runs: Sequence[str], status: str, edits: Sequence[Written] = ()) -> None:
        """Rewrite the files and give the runs their new status, as one step. The caller holds the lock."""
        planned = []
        for path, versions in change.items():
            before, after = versions.before, versions.after
            self.require_writable(path)
            self._back_up(path, before)
            if before != after:  # or it would seem never to have been renamed
                planned.append(PlannedFile(path, backup_of(path, before), digest(before), digest(after)))
        linked = [file.path for file in planned if _has_other_names(self.root / file.path)]
        with self.journal.transaction() as db:
            plan = status, to_json(runs), to_json([astuple(file) for file in planned])
            db.execute("INSERT INTO unfinished_write VALUES ('drafting', ?, ?, ?)", plan)
            db.executemany("DELETE FROM edits WHERE run = ?", [(edit.run,) for edit in edits])
            rows = [(e.run, e.old.path, e.backup, *map(to_json, (e.old, e.new, e.additions))) for e in edits]
            db.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", rows)
        try:
            for file in planned:
                self._draft(file.path, change[file.path].after)
            self.journal.rows("UPDATE unfinished_write SET stage = 'renaming'")
            for file in planned:
                if self._digest_of(file.path) != file.before:
                    raise SavedMeanwhile(file.path)
                self._put(file.path, is_deleted=not file.after)
        finally:
            is_complete = self._conclude()
        if not is_complete:  # an editor has saved its old buffer over one of them
            raise SavedMeanwhile(" or ".join(file.path for file in planned))
        for path in linked:
            self._warn(f"{path} had a hard link, which keeps the old text. Link it again if it is to follow.")

    def tidy(self) -> None:
        """Drop old runs, and the backups that only they referred to. The caller holds the lock."""
        if oldest := self.journal.forget_old():
            needed = {self.root / backup for (backup,) in self.journal.rows("SELECT backup FROM edits")}
            for backup in set((self.root / ".caveman").glob("backups/*")) - needed:
                if backup.stat().st_mtime < oldest:  # an undo's own backup has no edit that names it
                    backup.unlink()

    def _plan(self) -> Plan | None:
        for stage, status, runs, files in self.journal.rows("SELECT * FROM unfinished_write"):
            return Plan(stage, status, json.loads(runs), [PlannedFile(*file) for file in json.loads(files)])
        return None

    def _conclude(self) -> bool:
        """Record our own write if it is complete, or else take it back. Returns whether it stands."""
        plan = self._plan()
        assert plan
        is_complete = self._was_completed(plan)
        if not is_complete and plan.stage != "drafting":
            self._restore(self._written(plan))
        self._close(plan, is_complete)
        return is_complete

    def _recover(self, plan: Plan) -> None:
        """Deal with the write of a command that was killed. The user may have worked on since."""
        written = self._written(plan)
        unwritten = [file for file in plan.files if self._digest_of(file.path) == file.before]
        has_not_begun = not written and all(self._draft_of(file.path).exists() for file in plan.files)
        if plan.stage == "drafting" or has_not_begun or unwritten == plan.files:
            self._close(plan, is_complete=False)
            return
        if written == plan.files or self._was_completed(plan):
            self._report(
                plan, f"{plan.title} was interrupted, but all its files are written. It counts as {plan.status}."
            )
            self._close(plan, is_complete=True)
            return
        is_as_it_was_left = len(written) + len(unwritten) == len(plan.files)
        with suppress(OSError):  # a file that cannot be written is named with the rest
            if is_as_it_was_left and all(map(self._can_restore, written)):
                self._restore(written)
                self._report(plan, f"{plan.title} was interrupted half way, so it is taken back in {_listed(written)}.")
                self._close(plan, is_complete=False)
                return
            # What an undo has written often equals the last commit, and then only the rest is ours to touch.
            if is_as_it_was_left and plan.status == "undone" and all(map(self._can_finish, unwritten)):
                for file in unwritten:
                    self._put(file.path, is_deleted=not file.after)
                self._report(
                    plan, f"{plan.title} was interrupted half way, and is now finished in {_listed(unwritten)}."
                )
                self._close(plan, is_complete=True)
                return
        self._hand_over(plan)

    def _hand_over(self, plan: Plan) -> None:
        """Leave the files as they are, and tell the user where to find both versions of each."""
        lines = [
            f"{plan.title} was interrupted half way. It cannot be taken back safely, so the files stay as they are:"
        ]
        for file in plan.files:
            states = {file.before: "is still old", file.after: "is new"}
            remarks = [f"{file.path} {states.get(self._digest_of(file.path), 'has been changed since')}"]
            if not file.backup:
                remarks.append("it did not exist before")
            elif self._has_backup(file):
                remarks.append(f"the old text is in {file.backup}")
            else:
                remarks.append(f"its backup {file.backup} is missing or damaged")
            if not file.after:
                remarks.append("it was to be deleted")
            elif self._has_draft(file):
                draft = self._draft_of(file.path).read_bytes()
                self._back_up(file.path, draft)
                remarks.append(f"the new text is in {backup_of(file.path, draft)}")
            lines.append(f"  {'; '.join(remarks)}")
        lines.append(
            "If you have not settled it yet, give them all the old text or all the new, keeping your own work."
        )
        self._report(plan, "\n".join(lines))
        self._close(plan, is_complete=False)

    def _was_completed(self, plan: Plan) -> bool:
        return plan.stage == "renaming" and not any(
            self._draft_of(file.path).exists() or self._digest_of(file.path) == file.before for file in plan.files
        )

    def _written(self, plan: Plan) -> list[PlannedFile]:
        return [file for file in plan.files if self._digest_of(file.path) == file.after]

    def _can_restore(self, file: PlannedFile) -> bool:
        return self._has_backup(file) and not is_in_git(self.root / file.path)

    def _can_finish(self, file: PlannedFile) -> bool:
        return self._has_draft(file) and not is_in_git(self.root / file.path)

    def _has_backup(self, file: PlannedFile) -> bool:
        return self._digest_of(file.backup) == file.before

    def _has_draft(self, file: PlannedFile) -> bool:
        return digest_of(self._draft_of(file.path)) == file.after

    def _restore(self, files: Sequence[PlannedFile]) -> None:
        self.journal.rows("UPDATE unfinished_write SET stage = 'restoring'")
        for file in files:
            self._draft(file.path, (self.root / file.backup).read_bytes() if file.backup else None)
            self._put(file.path, is_deleted=not file.backup)

    def _close(self, plan: Plan, is_complete: bool) -> None:
        for file in plan.files:
            with suppress(OSError):  # a stray draft must not block every later command
                self._draft_of(file.path).unlink()
        with self.journal.transaction() as db:
            if is_complete:
                db.executemany("UPDATE runs SET status = ? WHERE id = ?", [(plan.status, run) for run in plan.runs])
            db.execute("DELETE FROM unfinished_write")

    def _report(self, plan: Plan, text: str) -> None:
        """Warn, and keep the words for `caveman log ID`, as nobody may be watching."""
        query = "UPDATE runs SET result = json_set(result, '$.message', ?) WHERE id IN (SELECT value FROM json_each(?))"
        self.journal.rows(query, text, to_json(plan.runs))
        self._warn(text)

    def _warn(self, text: str) -> None:
        self._observer.tell(Event("warning", text))

    def _back_up(self, path: str, data: bytes | None) -> None:
        if data is not None:
            backup = self.root / backup_of(path, data)
            backup.parent.mkdir(exist_ok=True)
            _write_through(backup.with_name("draft"), data).replace(backup)

    def _put(self, path: str, is_deleted: bool) -> None:
        if is_deleted:
            (self.root / path).unlink()
        else:
            self._draft_of(path).replace(self.root / path)

    def _draft(self, path: str, data: bytes | None) -> None:
        original = self.root / path
        if data is None:
            return
        if not original.exists():
            original.parent.mkdir(parents=True, exist_ok=True)
            _write_through(self._draft_of(path), data, mode=0o666)
            return
        draft = _write_through(self._draft_of(path), data)
        with suppress(PermissionError):
            os.chown(draft, original.stat().st_uid, original.stat().st_gid)
        shutil.copystat(original, draft)
        # Python and mypy would take a file of the same size and second for the old one.
        if int(original.stat().st_mtime) >= int(now := time.time()) and len(data) == original.stat().st_size:
            now = int(original.stat().st_mtime) + 1
        os.utime(draft, (now, now))

    def _draft_of(self, path: str) -> Path:
        return (self.root / path).with_name(f".caveman-{digest(path.encode())}.tmp")

    def _digest_of(self, path: str) -> str:
        return digest_of(self.root / path)


@contextmanager
def open_writer(command: Command) -> Iterator[Writer]:
    with closing(Journal(command.state, command.redactor)) as journal:
        writer = Writer(command.root, journal, command.observer)
        writer.recover()
        yield writer


def replace_file(file: Path, data: bytes) -> None:
    """Write one file that is no part of a change, whole or not at all. A link to it stays a link."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = _write_through(file.with_name(f".caveman-{digest(data)}.tmp"), data, 0o600 if file.exists() else 0o666)
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)


def _write_through(file: Path, data: bytes, mode: int = 0o600) -> Path:
    file.unlink(missing_ok=True)
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return file


def _has_other_names(file: Path) -> bool:
    return file.exists() and file.stat().st_nlink > 1


def _listed(files: Sequence[PlannedFile]) -> str:
    return ", ".join(file.path for file in files)
