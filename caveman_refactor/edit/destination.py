"""Where a change goes once it has passed: to the disk or, in a dry run, to memory."""

from collections.abc import Callable, Mapping
from typing import Protocol

from caveman_refactor.edit.edit import Edit
from caveman_refactor.store.journal import Written
from caveman_refactor.store.writer import SavedMeanwhile, Writer, backup_of
from indexer.codebase import Codebase
from indexer.source import Source
from indexer.splice.parts import ends
from verifiers.change import Change, Files
from verifiers.report import Verdict
from verifiers.sandbox.runner import Stopped
from verifiers.verifier import Verifier


class Destination(Protocol):
    is_disk: bool

    @property
    def unwritten(self) -> Files:
        """What has passed, but is not on the disk."""

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> Source:
        """Read a file with all that has landed here. A new one starts as an empty text to splice into."""

    def land(self, change: Change, verdict: Verdict, edits: Mapping[str, Edit]) -> None:
        """Take a change that has passed. `edits` are its parts by run, for undo. Raises SavedMeanwhile."""


class Disk:
    is_disk = True

    def __init__(self, codebase: Codebase, writer: Writer, verifier: Verifier, is_called_off: Callable[[], bool]):
        self._codebase, self._writer, self._verifier, self._is_called_off = codebase, writer, verifier, is_called_off

    @property
    def unwritten(self) -> Files:
        return {}

    def exists(self, path: str) -> bool:
        return (self._codebase.root / path).exists()

    def read(self, path: str) -> Source:
        return self._codebase.read_any(path) if self.exists(path) else Source(path, "", "utf-8")

    def land(self, change: Change, verdict: Verdict, edits: Mapping[str, Edit]) -> None:
        if verdict.failure or not verdict.inputs or verdict.inputs.change != change:
            raise ValueError("only a change that has passed may land")
        written = []
        for run, edit in edits.items():
            for spliced in edit.splices:
                backup = backup_of(spliced.old.path, change[spliced.old.path].before)
                written.append(Written(run, backup, spliced.old, spliced.new, spliced.additions))
        with self._writer.lock():
            if not self._verifier.is_current(verdict):
                raise SavedMeanwhile
            if self._is_called_off():
                raise Stopped
            self._writer.write(change, list(edits), "applied", written)


class Preview:
    """Later edits of a dry run are verified on top of the earlier ones."""

    is_disk = False

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self.files: dict[str, tuple[Source, Source]] = {}  # as they are, and as they would be

    @property
    def unwritten(self) -> Files:
        return {path: after.data for path, (_, after) in self.files.items()}

    def exists(self, path: str) -> bool:
        return path in self.files or self._disk.exists(path)

    def read(self, path: str) -> Source:
        return self.files[path][1] if path in self.files else self._disk.read(path)

    def land(self, change: Change, verdict: Verdict, edits: Mapping[str, Edit]) -> None:
        for path, (before, after) in ends(spliced for edit in edits.values() for spliced in edit.splices).items():
            as_it_is = self.files[path][0] if path in self.files else before
            self.files[path] = as_it_is, after
