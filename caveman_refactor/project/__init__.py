"""The project that a command runs in: its root, settings, interpreter and state folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caveman_refactor.config.layers import load_settings, misspelt_variables
from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event, Observer
from caveman_refactor.project.interpreter import interpreter_of, oldest_version
from caveman_refactor.project.redaction import Redactor
from caveman_refactor.project.roots import root_above
from indexer.codebase import Codebase

if TYPE_CHECKING:
    from indexer.index.database import Index


@dataclass
class Project:
    root: Path
    cwd: Path
    flags: Mapping[str, Any]
    settings: Settings
    observer: Observer

    @classmethod
    def open(cls, cwd: Path, flags: Mapping[str, Any], observer: Observer) -> "Project":
        if not cwd.is_dir():
            raise UsageError(f"There is no folder {cwd}.")
        for warning in misspelt_variables():
            observer.tell(Event("warning", warning))
        root = root_above(cwd.resolve())
        return cls(root, cwd.resolve(), flags, load_settings(root, flags), observer)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor.for_project(self.root, self.settings.secrets)

    @cached_property
    def python(self) -> str:
        return interpreter_of(self.root, self.cwd, self.settings)

    @cached_property
    def python_version(self) -> str:
        return oldest_version(self.root, self.python)

    @cached_property
    def codebase(self) -> Codebase:
        return Codebase(self.root, self.python, self.settings.exclude)

    @cached_property
    def state(self) -> Path:
        folder = self.root / ".caveman"
        folder.mkdir(mode=0o700, exist_ok=True)
        ignore = folder / ".gitignore"
        if not ignore.exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
        return folder

    @property
    def has_index(self) -> bool:
        return (self.root / ".caveman" / "index.sqlite").exists()

    @cached_property
    def index(self) -> "Index":
        """Up to date as of its first use."""
        from indexer.index.database import Index

        def report(done: int, total: int) -> None:
            if total >= 300 and (done == 1 or done % 50 == 0):
                self.observer.tell(Event("step" if done == 1 else "count", f"Indexing {done:,} of {total:,} files"))

        index = Index(self.codebase, self.state / "index.sqlite", report)
        index.refresh()
        return index
