"""What the copy takes of the user's files: which are copied, which are linked, and which are left out.

What is small is copied. What is large is linked if the sandbox guards it, and is otherwise left out.
"""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from verifiers.sandbox.confinement import Sandbox
from verifiers.sandbox.folders import Walk
from verifiers.settings import CheckSettings

LARGE_FILE_BYTES = 100_000_000
LARGE_DATA_BYTES, LARGE_DATA_FILES = 50_000_000, 5_000  # for what git ignores, or lies outside the project
_MOST_LOOKED_AT = 20_000  # of the things in a large folder, for links
_LEFT_OUT = {".git", ".hg", ".svn", ".jj", ".caveman", "__pycache__", ".tox", ".nox", ".direnv"}
_CACHES = {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".coverage"}
NEVER_COPIED = _LEFT_OUT | _CACHES
_PACKAGE_CACHES = {".cache", ".tmp", ".vite", ".vite-temp", ".vitest"}  # in node_modules; the copy makes its own
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class File:
    status: os.stat_result


@dataclass(frozen=True)
class Folder:
    pass


@dataclass(frozen=True)
class Link:
    target: str


Entry = File | Folder | Link


@dataclass
class Allowance:
    size: int = LARGE_DATA_BYTES
    count: int = LARGE_DATA_FILES

    def takes(self, original: Path) -> bool:
        """Tell whether a file or folder fits, and if so use up that much of the allowance."""
        size, count = self.size, self.count
        for file_size in _sizes(original):
            size, count = size - file_size, count - 1
            if size < 0 or count < 0:
                return False
        self.size, self.count = size, count
        return True


class CopyPlan:
    """The plan of the copy. Paths count from `top`, the repository's root, in which the project lies."""

    def __init__(
        self,
        top: Path,
        project: Path,
        settings: CheckSettings,
        sandbox: Sandbox,
        watched: Collection[str],
        is_ignored: Callable[[str], bool],
    ) -> None:
        self.top, self.project, self.is_ignored = top, project, is_ignored
        self.prefix = "" if top == project else f"{project.relative_to(top)}/"
        self.left_out: set[str] = set()  # for their size
        self.environments: set[str] = set()  # which are left out too
        self._settings, self._sandbox = settings, sandbox
        self._watched = {Path(self.prefix + path) for path in watched}
        self._on_the_way = {folder for path in (*self._watched, Path(self.prefix, "_")) for folder in path.parents}
        self._is_guarded: dict[Path, bool] = {}
        self._is_small: dict[Path, bool] = {}
        self._for_neighbours = Allowance()  # one for all of them, as a repository may have hundreds

    def walk(self) -> Iterator[tuple[str, Entry]]:
        """List what the copy takes, each folder before what is in it."""
        walk = Walk(self.top)
        links_to = {"": [self.top]}  # each folder, with the targets of the links that lead to it
        for path, entry in walk:
            with suppress(FileNotFoundError, PermissionError):
                planned = self._entry_for(path, entry)
                if isinstance(planned, Folder):
                    followed = links_to[path.rpartition("/")[0]]
                    if entry.is_symlink() and entry.name != "node_modules":
                        target = Path(entry.path).resolve()
                        if any(folder.is_relative_to(target) for folder in followed):
                            continue  # a circle
                        followed = [*followed, target]
                    links_to[path] = followed
                    walk.enter(path)
                if planned:
                    yield path, planned

    def _entry_for(self, path: str, entry: os.DirEntry[str]) -> Entry | None:
        if entry.name in NEVER_COPIED or self._is_excluded(path):
            return None
        if "/node_modules/" in f"/{path}/":
            return self._of_packages(path, entry)
        if entry.is_symlink():
            return self._of_link(path)
        if entry.is_dir():
            return self._of_folder(path)
        status = entry.stat()
        is_data = status.st_size > LARGE_DATA_BYTES and self.is_ignored(path.removeprefix(self.prefix))
        if is_data or status.st_size > LARGE_FILE_BYTES:
            return self._linked(path)
        return File(status) if stat.S_ISREG(status.st_mode) else None

    def _is_excluded(self, path: str) -> bool:
        if self._settings.is_loose:  # only the script, and the modules beside it that it may import
            kinds = {(file.parent, file.suffix) for file in self._watched}
            return Path(path) not in self._on_the_way and (Path(path).parent, Path(path).suffix) not in kinds
        return path.startswith(self.prefix) and path.removeprefix(self.prefix) in self._settings.exclude

    def _of_folder(self, path: str) -> Entry | None:
        original = self.top / path
        if Path(path) in self._on_the_way:
            return Folder()
        if _is_environment(original):
            self.environments.add(os.path.relpath(original, self.project))
            return None
        if path.startswith(self.prefix):
            is_data = self.is_ignored(f"{path.removeprefix(self.prefix)}/")
            return self._linked(path) if is_data and not self._fits(original) else Folder()
        if Path(path).parent not in self._on_the_way:
            return Folder()  # inside a neighbour that is being copied
        if self._sandbox.guards(original) or not self._fits(original, self._for_neighbours):
            return self._linked(path)
        return Folder()

    def _of_link(self, path: str) -> Entry | None:
        original = self.top / path
        real = Path(os.path.realpath(original))
        if real.is_relative_to(self.top):
            return Link(os.path.relpath(real, original.parent))
        if not real.exists() or _is_environment(real):
            return None
        if not self._fits(real):
            return self._linked(path)
        if real.is_dir():
            return Folder()
        return File(real.stat()) if real.is_file() else Link(str(real))  # a device or a socket

    def _of_packages(self, path: str, entry: os.DirEntry[str]) -> Entry | None:
        """Link installed packages one by one, so that those of a workspace can lead to their copies."""
        if entry.name in _PACKAGE_CACHES:
            return None
        if entry.is_dir() and (entry.name == "node_modules" or entry.name.startswith("@")):
            return Folder()
        real = Path(os.path.realpath(entry.path))
        if real.is_relative_to(self.top) and "node_modules" not in real.relative_to(self.top).parts:
            return Link(os.path.relpath(real, (self.top / path).parent))
        return Link(str(real))

    def _linked(self, path: str) -> Link | None:
        original = (self.top / path).resolve()
        if self._is_safe_to_link(original):
            return Link(str(original))
        self.left_out.add(os.path.relpath(self.top / path, self.project))
        return None

    def _is_safe_to_link(self, original: Path) -> bool:
        """Tell whether the sandbox guards it, and every place to which a link inside it leads."""
        if original not in self._is_guarded:
            links = (Path(entry.path) for entry in islice(_beneath(original), _MOST_LOOKED_AT) if entry.is_symlink())
            places = chain([original], filter(Path.exists, links))
            self._is_guarded[original] = all(map(self._sandbox.guards, places))
        return self._is_guarded[original]

    def _fits(self, original: Path, allowance: Allowance | None = None) -> bool:
        if original not in self._is_small:
            self._is_small[original] = (allowance or Allowance()).takes(original)
        return self._is_small[original]


def _sizes(original: Path) -> Iterator[int]:
    """Yield the size of each thing there that would be copied."""
    if not original.is_dir():
        yield original.stat().st_size
    for entry in _beneath(original):
        with suppress(OSError):
            yield entry.stat(follow_symlinks=False).st_size


def _beneath(original: Path) -> Iterator[os.DirEntry[str]]:
    """List what is in a folder, the nearest first, without what would be left out anyway."""
    walk = Walk(original)
    for path, entry in walk:
        if entry.name not in _LEFT_OUT and entry.name != "node_modules":
            yield entry
            with suppress(PermissionError):
                if entry.is_dir(follow_symlinks=False) and not _is_environment(original / path):
                    walk.enter(path)


def _is_environment(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _ENVIRONMENT_MARKS)
