"""The project that a command runs in: its root, settings, interpreter and state folder."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caveman_refactor.config.layers import load_settings
from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event, Observer
from indexer.codebase import Codebase

if TYPE_CHECKING:
    from indexer.index import Index
    from verifiers.runner import Runner

_ROOT_MARKS = ("caveman.toml", "pyproject.toml", "setup.py", "setup.cfg", "go.mod", "package.json", ".git")
_WEAK_ROOT_MARKS = ("pytest.ini", "tox.ini", "manage.py", "requirements.txt", ".caveman", ".hg")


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
        root = _root_above(cwd.resolve())
        return cls(root, cwd.resolve(), flags, load_settings(root, flags), observer)

    @cached_property
    def python(self) -> str:
        """Never resolved: a virtual environment is known by where its link to Python stands."""
        if chosen := self.settings.python:
            chosen = str(Path(chosen).expanduser())
            places = [chosen] if os.sep not in chosen else [str(base / chosen) for base in (self.cwd, self.root)]
            if found := next(filter(None, (shutil.which(place) for place in places)), None):
                return found
            raise UsageError(f"{self.settings.origins['python']} names {chosen}, which is not a program.")
        environments = [
            *map(Path, filter(None, [os.environ.get("VIRTUAL_ENV")])),
            self.root / ".venv",
            self.root / "venv",
        ]
        candidates = [*(f"{environment}/bin/python" for environment in environments), "python3", "python"]
        return next(filter(None, (shutil.which(name) for name in candidates)), sys.executable)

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

    def runner(self, is_called_off: Callable[[], bool]) -> "Runner":
        from verifiers.runner import Runner

        return Runner(self.settings.secrets, is_called_off)

    @property
    def has_index(self) -> bool:
        return (self.root / ".caveman" / "index.sqlite").exists()

    @cached_property
    def index(self) -> "Index":
        """Up to date as of its first use."""
        from indexer.index import Index

        def report(done: int, total: int) -> None:
            if total >= 300 and (done == 1 or done % 50 == 0):
                self.observer.tell(Event("step" if done == 1 else "count", f"Indexing {done:,} of {total:,} files"))

        index = Index(self.codebase, self.state / "index.sqlite", report)
        index.refresh()
        return index


def _root_above(cwd: Path) -> Path:
    """A home folder often holds a repository of dot files, but is no project."""
    folders = [folder for folder in (cwd, *cwd.parents) if folder == cwd or folder not in (Path.home(), Path("/"))]
    for marks in (_ROOT_MARKS, _WEAK_ROOT_MARKS):
        for folder in folders:
            if any((folder / mark).exists() for mark in marks):
                return _workspace_above(folder, folders)
    while (cwd / "__init__.py").exists() and cwd != cwd.parent:
        cwd = cwd.parent
    return cwd


def _workspace_above(package: Path, folders: Sequence[Path]) -> Path:
    """A package of an npm or Go workspace does not build without the rest."""
    for folder in folders[folders.index(package) :]:
        manifest = folder / "package.json"
        has_workspaces = manifest.is_file() and b'"workspaces"' in manifest.read_bytes()
        for_npm = (package / "package.json").exists() and (has_workspaces or (folder / "pnpm-workspace.yaml").exists())
        if for_npm or ((package / "go.mod").exists() and (folder / "go.work").exists()):
            return folder
        if (folder / ".git").exists():
            break
    return package
