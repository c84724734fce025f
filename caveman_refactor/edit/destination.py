"""Where a change goes once it has passed: to the disk or, in a dry run, to memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from caveman_refactor.edit.edit import Edit, patch_between
from caveman_refactor.store.journal import Written
from caveman_refactor.store.writer import SavedMeanwhile, Writer, backup_of
from indexer.codebase import Codebase
from indexer.source import Source
from verifiers.change import Change, Files
from verifiers.report import Verdict
from verifiers.sandbox.runner import Stopped
from verifiers.verifier import Verifier


@dataclass(frozen=True)
class Destination:
    codebase: Codebase
    writer: Writer
    verifier: Verifier
    is_cancelled: Callable[[], bool]
    is_dry_run: bool
    # In a dry run, each file as it is and as it would be. Later edits are verified on top of these.
    _previews: dict[str, tuple[Source, Source]] = field(default_factory=dict)

    @property
    def unwritten(self) -> Files:
        """What has passed, but is not on the disk."""
        return {path: after.data for path, (_, after) in self._previews.items()}

    @property
    def patch(self) -> bytes:
        return b"".join(patch_between(before, after) for before, after in self._previews.values())

    def exists(self, path: str) -> bool:
        return path in self._previews or (self.codebase.root / path).exists()

    def read(self, path: str) -> Source:
        """Read a file with all that has landed here. A new one starts as an empty text to splice into."""
        if path in self._previews:
            return self._previews[path][1]
        return self.codebase.read_any(path) if self.exists(path) else Source(path, "", "utf-8")

    def land(self, change: Change, verdict: Verdict, edits: Mapping[str, Edit]) -> None:
        """Take a change that has passed. `edits` are its parts by run, for undo. Raises SavedMeanwhile."""
        if verdict.failure or not verdict.inputs or verdict.inputs.change != change:
            raise ValueError("only a change that has passed may land")
        if self.is_dry_run:
            for edit in edits.values():
                for path, (before, after) in edit.files.items():
                    on_disk = self._previews[path][0] if path in self._previews else before
                    self._previews[path] = on_disk, after
            return
        written = []
        for run, edit in edits.items():
            for spliced in edit.splices:
                backup = backup_of(spliced.old.path, change[spliced.old.path].before)
                written.append(Written(run, backup, spliced.old, spliced.new, spliced.additions))
        with self.writer.lock():
            if not self.verifier.is_current(verdict):
                raise SavedMeanwhile
            if self.is_cancelled():
                raise Stopped
            self.writer.write(change, list(edits), "applied", written)
