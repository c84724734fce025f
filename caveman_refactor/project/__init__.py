"""A project, which outlives the commands that run in it. What belongs to one of those is in command.py."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caveman_refactor.config.layers import load_settings
from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import UsageError
from caveman_refactor.project.interpreter import interpreter_of
from caveman_refactor.project.roots import root_above
from indexer.codebase import Codebase

if TYPE_CHECKING:
    from indexer.index.database import Index


class Project:
    """A root folder, and what has been read from it since the last refresh. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"There is no folder {folder}.")
        self.root = root_above(folder.resolve())
        self.refresh()

    def refresh(self) -> None:
        """Take in changed settings and files. A command that is under way keeps what it has read."""
        self._settings: dict[str, Settings] = {}
        self._codebases: dict[object, Codebase] = {}
        self._indexed: set[Codebase] = set()

    def settings(self, flags: Mapping[str, Any]) -> Settings:
        """Return the settings in force under these flags."""
        known, key = self._settings, repr(flags)
        if key not in known:
            known[key] = load_settings(self.root, flags)
        return known[key]

    def codebase(self, settings: Settings, cwd: Path) -> Codebase:
        """Return the source files, as read with these settings. A relative `python` counts from `cwd`."""
        known, key = self._codebases, (settings.python, settings.exclude, cwd)
        if key not in known:
            known.setdefault(key, Codebase(self.root, interpreter_of(self.root, cwd, settings), settings.exclude))
        return known[key]

    def index(self, codebase: Codebase, on_progress: Callable[[int, int], None]) -> "Index":
        """Return the index, brought up to date if this is its first use since the last refresh."""
        from indexer.index.database import Index

        index, indexed = Index(codebase, self.state / "index.sqlite", on_progress), self._indexed
        if codebase not in indexed:
            index.refresh()
            indexed.add(codebase)
        return index

    @property
    def has_index(self) -> bool:
        return (self.root / ".caveman" / "index.sqlite").exists()

    @property
    def state(self) -> Path:
        """The folder for our own files. It is made if it is missing."""
        folder = self.root / ".caveman"
        folder.mkdir(mode=0o700, exist_ok=True)
        ignore = folder / ".gitignore"
        if not ignore.exists() or not ignore.stat().st_size:
            ignore.write_text("*\n")
        return folder
