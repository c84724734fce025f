"""The only code that writes to the user's files: backed up first, all or none, and safe from a kill.

A write notes its plan in the journal, puts each new file beside the old one, and renames. Whoever next
takes the lock finds a plan that was left half done, and either completes the record or restores the files.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from caveman_refactor.errors import UsageError
from caveman_refactor.project import Project
from caveman_refactor.store.journal import Journal, Written, to_json


class SavedMeanwhile(Exception):
    pass


@dataclass(frozen=True)
class Rewrite:
    path: str
    before: bytes | None  # None for a file that is not there
    after: bytes | None

    @property
    def backup(self) -> str:
        """From the project's root. Named by its content, so that one version is stored once."""
        name = f"{_digest(self.before)}-{Path(self.path).name[-200:]}.bak"
        return "" if self.before is None else f".caveman/backups/{name}"


class Writer:
    def __init__(self, root: Path, journal: Journal) -> None:
        self.root, self.journal = root, journal
        self._lock = FileLock(root / ".caveman" / "write.lock")

    @contextmanager
    def lock(self) -> Iterator[None]:
        """A thread that holds it may take it again."""
        with self._lock:
            self._conclude()
            yield

    def recover(self) -> None:
        if self.journal.rows("SELECT 1 FROM unfinished_write"):
            with self.lock():
                pass

    def require_writable(self, path: str) -> None:
        """A rename would get past a read-only file, whose owner meant it to stay as it is."""
        file = self.root / path
        if file.exists() and not (
            file.stat().st_mode & 0o222 and all(os.access(f, os.W_OK) for f in (file, file.parent))
        ):
            raise UsageError(f"{path} is read-only. Make it writable, or use --dry-run.")

    def write(self, files: Sequence[Rewrite], runs: Sequence[str], status: str, edits: Sequence[Written] = ()) -> None:
        """Rewrite the files and give the runs their new status, as one step. The caller holds the lock."""
        for file in files:
            self.require_writable(file.path)
            self._back_up(file)
        files = [file for file in files if file.before != file.after]  # or they would seem never to have been renamed
        plan = [(file.path, file.backup, _digest(file.before), _digest(file.after)) for file in files]
        with self.journal.transaction() as db:
            db.execute(
                "INSERT INTO unfinished_write VALUES ('drafting', ?, ?, ?)", (status, to_json(runs), to_json(plan))
            )
            db.executemany("DELETE FROM edits WHERE run = ?", [(edit.run,) for edit in edits])
            rows = [(e.run, e.old.path, e.backup, *map(to_json, (e.old, e.new, e.additions))) for e in edits]
            db.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", rows)
        try:
            for file in files:
                self._draft(file.path, file.after)
            self.journal.rows("UPDATE unfinished_write SET stage = 'renaming'")
            for file in files:
                if self._digest_of(file.path) != _digest(file.before):
                    raise SavedMeanwhile(file.path)
                self._put(file.path, file.after)
        finally:
            is_complete = self._conclude()
        if not is_complete:  # an editor has saved its old buffer over one of them
            raise SavedMeanwhile(" or ".join(file.path for file in files))

    def tidy(self) -> None:
        """Drop old runs, and the backups that only they referred to. The caller holds the lock."""
        if self.journal.forget_old():
            [(oldest,)] = self.journal.rows("SELECT min(started) FROM runs")
            needed = {self.root / backup for (backup,) in self.journal.rows("SELECT backup FROM edits")}
            for backup in set((self.root / ".caveman").glob("backups/*")) - needed:
                if backup.stat().st_mtime < oldest:  # an undo's own backup has no edit that names it
                    backup.unlink()

    def _conclude(self) -> bool:
        """Record a write that is complete, or take back one that is not. Returns whether all stands."""
        complete = True
        for stage, status, runs, plan in self.journal.rows("SELECT * FROM unfinished_write"):
            files = json.loads(plan)
            complete = stage == "renaming" and not any(
                self._draft_of(path).exists() or self._digest_of(path) == before for path, _, before, _ in files
            )
            if not complete:
                self.journal.rows("UPDATE unfinished_write SET stage = 'restoring'")
                for path, backup, _, after in files if stage != "drafting" else ():
                    if self._digest_of(path) == after:
                        data = (self.root / backup).read_bytes() if backup else None
                        self._draft(path, data)
                        self._put(path, data)
                for path, *_ in files:
                    self._draft_of(path).unlink(missing_ok=True)
            with self.journal.transaction() as db:
                if complete:
                    db.execute(
                        "UPDATE runs SET status = ? WHERE id IN (SELECT value FROM json_each(?))", (status, runs)
                    )
                db.execute("DELETE FROM unfinished_write")
        return complete

    def _back_up(self, file: Rewrite) -> None:
        if file.before is not None:
            backup = self.root / file.backup
            backup.parent.mkdir(exist_ok=True)
            _write_through(backup.with_name("draft"), file.before).replace(backup)

    def _put(self, path: str, data: bytes | None) -> None:
        if data is None:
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
        return (self.root / path).with_name(f".caveman-{_digest(path.encode())}.tmp")

    def _digest_of(self, path: str) -> str:
        return _digest((self.root / path).read_bytes()) if (self.root / path).is_file() else ""


@contextmanager
def open_writer(project: Project) -> Iterator[Writer]:
    with closing(Journal(project.state, project.redactor)) as journal:
        writer = Writer(project.root, journal)
        writer.recover()
        yield writer


def _write_through(file: Path, data: bytes, mode: int = 0o600) -> Path:
    file.unlink(missing_ok=True)
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return file


def _digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:16]
