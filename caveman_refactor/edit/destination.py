"""Where an edit goes once it has passed: to the disk or, in a dry run, to memory."""

from collections.abc import Callable, Mapping
from typing import Protocol

from caveman_refactor.edit.edit import Edit
from caveman_refactor.store.journal import Written
from caveman_refactor.store.writer import Rewrite, SavedMeanwhile, Writer
from indexer.codebase import Codebase
from indexer.source import Source
from indexer.splice.parts import ends
from verifiers.candidate import Files
from verifiers.sandbox.runner import Stopped
from verifiers.verifier import Verifier


class Destination(Protocol):
    is_disk: bool

    @property
    def unwritten(self) -> Files:
        """What has passed, but is not on the disk."""

    def read(self, path: str) -> Source:
        """With all that has been put here. A file that is yet to be made reads as empty."""

    def put(self, edits: Mapping[str, Edit]) -> None:
        """By run, each on top of those before it. Raises SavedMeanwhile."""


class Disk:
    is_disk = True

    def __init__(self, codebase: Codebase, writer: Writer, verifier: Verifier, is_called_off: Callable[[], bool]):
        self._codebase, self._writer, self._verifier, self._is_called_off = codebase, writer, verifier, is_called_off

    @property
    def unwritten(self) -> Files:
        return {}

    def read(self, path: str) -> Source:
        return _on_disk(self._codebase, path)

    def put(self, edits: Mapping[str, Edit]) -> None:
        with self._writer.lock():
            if saved := self._verifier.look():
                raise SavedMeanwhile(*saved)
            if self._is_called_off():
                raise Stopped
            files = ends(spliced for edit in edits.values() for spliced in edit.splices)
            rewrites = {path: self._rewrite(before, after) for path, (before, after) in files.items()}
            written = [
                Written(run, rewrites[s.old.path].backup, s.old, s.new, s.additions)
                for run, edit in edits.items()
                for s in edit.splices
            ]
            self._writer.write(list(rewrites.values()), list(edits), "applied", written)

    def _rewrite(self, before: Source, after: Source) -> Rewrite:
        exists = bool(before.text) or (self._codebase.root / before.path).exists()
        return Rewrite(before.path, before.data if exists else None, after.data)


class Preview:
    """Later edits of a dry run are verified on top of the earlier ones."""

    is_disk = False

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self.files: dict[str, tuple[Source, Source]] = {}  # as they are, and as they would be

    @property
    def unwritten(self) -> Files:
        return {path: after.data for path, (_, after) in self.files.items()}

    def read(self, path: str) -> Source:
        return self.files[path][1] if path in self.files else _on_disk(self._codebase, path)

    def put(self, edits: Mapping[str, Edit]) -> None:
        for path, (before, after) in ends(s for edit in edits.values() for s in edit.splices).items():
            as_it_is = self.files[path][0] if path in self.files else before
            self.files[path] = as_it_is, after


def _on_disk(codebase: Codebase, path: str) -> Source:
    return codebase.read_any(path) if (codebase.root / path).exists() else Source(path, "", "utf-8")
