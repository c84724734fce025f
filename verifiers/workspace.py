"""A private copy of the project, kept between runs and brought up to date before each check."""

import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from verifiers.candidate import Files
from verifiers.folders import user_cache
from verifiers.report import Unavailable
from verifiers.settings import CheckSettings

MAX_FILES = 300_000
LINK_ABOVE_BYTES = 100_000_000
_COPIES = 4
_IDLE_SECONDS = 30 * 86_400
_LEFT_OUT = {".git", ".hg", ".svn", ".jj", ".caveman", "__pycache__", ".tox", ".nox", ".direnv"}
_CACHES = {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".coverage"}
_CLOCK_TICK_NS = 2_000_000_000
_FOLDER, _LINK = "folder", "link "

# Each path with the stamp that it had when last seen, and its content: a digest, a link or a folder.
_Listing = dict[str, tuple[str, str]]


@dataclass
class Workspace:
    project: Path
    home: Path  # the copy's own folder, with room beside it for caches
    settings: CheckSettings
    _lock: BaseFileLock
    _originals: _Listing
    _copies: _Listing

    @classmethod
    def claim(cls, project: Path, state: Path, settings: CheckSettings) -> "Workspace":
        """The first copy that no other run is using."""
        # The user's own jest or vitest would find the tests of a copy that lay inside the project.
        copies = _in_cache(project) if (project / "package.json").exists() else state / "copies"
        copies.mkdir(exist_ok=True)
        (copies / "pyvenv.cfg").touch()  # pytest and its like never look inside an environment
        for number in cycle(range(_COPIES)):
            lock = FileLock(copies / f"{number}.lock", thread_local=False)
            with suppress(Timeout):
                lock.acquire(timeout=0.02)
                break
        home = copies / str(number)
        (home / "tree" / project.name).mkdir(parents=True, exist_ok=True)
        try:
            saved = json.loads((home / "listing.json").read_bytes())
            originals, present = ({path: (a, b) for path, (a, b) in part.items()} for part in saved)
        except (OSError, ValueError):
            originals, present = {}, {}
        return cls(project, home, settings, lock, originals, present)

    def close(self) -> None:
        with suppress(OSError):
            (self.home / "listing.json").write_text(json.dumps([self._originals, self._copies]))
        self._lock.release()

    @property
    def root(self) -> Path:
        return self.home / "tree" / self.project.name  # a project that is itself a package needs its name

    @property
    def paths(self) -> list[str]:
        return [path for path, (_, content) in self._originals.items() if content != _FOLDER]

    def nearest(self, path: str, name: str) -> Path | None:
        """The closest folder of the copy, above this file, that holds `name`."""
        folders = (self.root / folder for folder in Path(path).parents)
        return next((folder for folder in folders if (folder / name).exists()), None)

    def relative(self, text: str) -> str:
        """A tool's output, with paths as the user knows them."""
        return text.replace(f"{self.root}/", "").replace(str(self.root), ".")

    def look(self) -> set[str]:
        """Take in the project as it is now. Returns the paths that differ from the last look."""
        settled, found = time.time_ns() - _CLOCK_TICK_NS, {}
        for path, status in self._walk(self.project, self._is_wanted):
            stamp, content = self._originals.get(path, ("", ""))
            with suppress(PermissionError, FileNotFoundError):
                content = content if stamp == _stamp(status) else self._content(path, status)
                found[path] = _stamp(status) if status.st_ctime_ns < settled else "", content
            if len(found) > MAX_FILES:
                break
        old, self._originals = self._originals, found
        common = old.keys() & found.keys()
        return (old.keys() ^ found.keys()) | {path for path in common if old[path][1] != found[path][1]}

    def fingerprint(self, files: Files) -> str:
        return _digest(repr(sorted(self._contents(files).items())).encode())

    def lay(self, files: Files) -> None:
        """Make the copy equal the project with these files in it. Whatever tests left behind goes."""
        if len(self._originals) > MAX_FILES:
            raise Unavailable(f"the project has over {MAX_FILES:,} files; list its data under `exclude`")
        wanted, intact = self._contents(files), set()

        def keep(path: str, status: os.stat_result) -> bool:
            if stat.S_ISDIR(status.st_mode) and path.endswith("__pycache__"):
                return False
            if path in wanted and (wanted[path] == _FOLDER) == stat.S_ISDIR(status.st_mode):
                return True
            _remove(self.root / path)
            return False

        for path, status in self._walk(self.root, keep):
            if stat.S_ISDIR(status.st_mode) or self._copies.get(path) == (_stamp(status), wanted[path]):
                intact.add(path)
        for path in sorted(wanted.keys() - intact):
            with suppress(FileNotFoundError):  # deleted since the last look
                self._write(path, wanted[path], files.get(path))
                self._copies[path] = _stamp((self.root / path).lstat()), wanted[path]
        self._copies = {path: entry for path, entry in self._copies.items() if path in wanted}

    def _contents(self, files: Files) -> dict[str, str]:
        folders = {str(folder): _FOLDER for path in files for folder in Path(path).parents[:-1]}
        originals = {path: content for path, (_, content) in self._originals.items()}
        return folders | originals | {path: _digest(data) for path, data in files.items()}

    @staticmethod
    def _walk(top: Path, admit: Callable[[str, os.stat_result], bool]) -> Iterator[tuple[str, os.stat_result]]:
        folders = [""]
        for folder in folders:
            with suppress(PermissionError, FileNotFoundError), os.scandir(f"{top}/{folder}") as entries:
                for entry in list(entries):
                    with suppress(FileNotFoundError):
                        path, status = folder + entry.name, entry.stat(follow_symlinks=False)
                        if admit(path, status):
                            yield path, status
                            if stat.S_ISDIR(status.st_mode) and entry.name != "node_modules":
                                folders.append(f"{path}/")

    def _is_wanted(self, path: str, status: os.stat_result) -> bool:
        name = path.rpartition("/")[2]
        if name in _LEFT_OUT or name in _CACHES or path in self.settings.exclude:
            return False
        if stat.S_ISDIR(status.st_mode):
            return not any((self.project / path / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
        return stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)

    def _content(self, path: str, status: os.stat_result) -> str:
        original = self.project / path
        if stat.S_ISLNK(status.st_mode):
            target = Path(os.path.realpath(original))
            inside = target.is_relative_to(self.project)
            return _LINK + (os.path.relpath(target, original.parent) if inside else str(target))
        if status.st_size > LINK_ABOVE_BYTES or original.name == "node_modules":
            return _LINK + str(original)
        return _FOLDER if stat.S_ISDIR(status.st_mode) else _digest(original.read_bytes())

    def _write(self, path: str, content: str, data: bytes | None) -> None:
        copy, original, draft = self.root / path, self.project / path, self.home / "draft"
        if content == _FOLDER:
            copy.mkdir()
            return
        draft.unlink(missing_ok=True)
        if content.startswith(_LINK):
            draft.symlink_to(content.removeprefix(_LINK))
        else:
            data = original.read_bytes() if data is None else data
            for secret in self.settings.secrets:  # a .env file may hold the key
                data = data.replace(secret.encode(), b"withheld")
            draft.write_bytes(data)
            if original.exists():
                shutil.copymode(original, draft)
            # mypy and .pyc files trust size and whole seconds, so no two versions may share a second.
            second = max(time.time(), copy.lstat().st_mtime + 1) if os.path.lexists(copy) else time.time()
            os.utime(draft, (int(second), int(second)))
        draft.replace(copy)


def _in_cache(project: Path) -> Path:
    """Copies of projects that are gone, or have not been edited for a month, are removed."""
    cache = user_cache() / "copies"
    own = cache / _digest(bytes(project))
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    (own / "origin").write_bytes(bytes(project))
    for note in cache.glob("*/origin"):
        with suppress(OSError):  # another run may be tidying too
            is_idle = time.time() - note.stat().st_mtime > _IDLE_SECONDS
            if is_idle or not Path(os.fsdecode(note.read_bytes())).exists():
                _remove(note.parent)
    return own


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        path.chmod(0o700)
        for child in path.iterdir():
            _remove(child)
        path.rmdir()
    else:
        path.unlink()
