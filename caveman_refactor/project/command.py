"""One command, API call or MCP call: what it was given, and the project as it sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caveman_refactor.config.layers import misspelt_variables
from caveman_refactor.config.options import Options
from caveman_refactor.config.settings import Settings
from caveman_refactor.events import Event, Observer, Unattended
from caveman_refactor.project import Project
from caveman_refactor.project.interpreter import oldest_version
from caveman_refactor.project.redaction import Redactor
from indexer.codebase import Codebase
from verifiers.stopwatch import Stopwatch

if TYPE_CHECKING:
    from indexer.index.database import Index

_FILES_WORTH_PROGRESS = 300


@dataclass(frozen=True)
class Command:
    project: Project
    cwd: Path
    settings: Settings
    flags: Mapping[str, Any]  # the settings that it was given, which outrank those in files
    observer: Observer
    options: Options = field(default_factory=Options)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    @classmethod
    def open(
        cls,
        cwd: Path,
        flags: Mapping[str, Any],
        observer: Observer | None = None,
        options: Options | None = None,
        project: Project | None = None,
    ) -> "Command":
        """Start a command in this project, or else in the one that `cwd` lies in."""
        project, observer = project or Project(cwd), observer or Unattended()
        for warning in misspelt_variables():
            observer.tell(Event("warning", warning))
        return cls(project, cwd.resolve(), project.settings(flags), flags, observer, options or Options())

    def with_options(self, **changes: Any) -> "Command":
        return replace(self, options=replace(self.options, **changes))

    def with_settings(self, **changes: Any) -> "Command":
        return replace(self, settings=replace(self.settings, **changes))

    def warn(self, text: str) -> None:
        self.observer.tell(Event("warning", text))

    @property
    def root(self) -> Path:
        return self.project.root

    @cached_property
    def state(self) -> Path:
        return self.project.state

    @cached_property
    def codebase(self) -> Codebase:
        return self.project.codebase(self.settings, self.cwd)

    @cached_property
    def index(self) -> "Index":
        def report(done: int, total: int) -> None:
            if total >= _FILES_WORTH_PROGRESS and (done == 1 or done % 50 == 0):
                self.observer.tell(Event("step" if done == 1 else "count", f"Indexing {done:,} of {total:,} files"))

        with self.stopwatch.stage("index"):
            return self.project.index(self.codebase, report)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor.for_project(self.root, self.settings.secrets)

    @cached_property
    def python_version(self) -> str:
        return oldest_version(self.root, self.codebase.python)
