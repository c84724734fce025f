"""A private copy of the project, kept between runs and brought up to date before each check."""

import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

from filelock import FileLock, Timeout

from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.sandbox import repository
from verifiers.sandbox.copy_plan import CopyPlan, Entry, File, Link
from verifiers.sandbox.folders import Walk, user_cache
from verifiers.settings import CheckSettings

MAX_FILES = 300_000
_COPIES = 4
_IDLE_SECONDS = 30 * 86_400
_CLOCK_TICK_NS = 2_000_000_000
_VERSION_FILES = (".python-version", ".tool-versions", ".node-version", ".nvmrc", ".go-version")
_FOLDER, _LINK = "folder", "link "

# Each path, from the top of the repository, with the stamp that it had when last seen, and its content: a digest,
# a link or a folder.
Listing = dict[str, tuple[str, str]]


@contextmanager
def claim_home(project: Path, state: Path) -> Iterator[Path]:
    """Lock the first folder for a copy that no other run is using."""
    try:
        # Inside the project, the user's own linters and test runners would find the copy.
        copies = _in_cache(project)
        shutil.rmtree(state / "copies", ignore_errors=True)
    except OSError:  # a container may have no home to write to
        (copies := state / "copies").mkdir(exist_ok=True)
        (copies / "pyvenv.cfg").touch()  # pytest and its like never look inside an environment
    for number in cycle(range(_COPIES)):
        lock = FileLock(copies / f"{number}.lock", thread_local=False)
        with suppress(Timeout):
            lock.acquire(timeout=0.02)
            break
    try:
        (copies / str(number)).mkdir(exist_ok=True)
        yield copies / str(number)
    finally:
        lock.release()


class Workspace:
    def __init__(self, home: Path, copy_plan: CopyPlan, settings: CheckSettings) -> None:
        self.home = home  # the copy's own folder, with room beside it for caches
        self.copy_plan, self.settings, self.project = copy_plan, settings, copy_plan.project
        self.top = home / "tree" / copy_plan.top.name  # a project that is itself a package needs its name
        self.root = self.top / copy_plan.prefix
        self.paths: list[str] = []  # the project's own files and links, at the last look
        self.seen: Listing = {}  # the project, at the last look
        self._copies: Listing = {}
        self.top.mkdir(parents=True, exist_ok=True)
        _copy_version_files(self.project, home)
        with suppress(OSError, ValueError):
            top, *parts = json.loads((home / "listing.json").read_bytes())
            if top == str(copy_plan.top):
                self.seen, self._copies = ({path: (a, b) for path, (a, b) in part.items()} for part in parts)

    def close(self) -> None:
        with suppress(OSError):
            listing = [str(self.copy_plan.top), self.seen, self._copies]
            (self.home / "listing.json").write_text(json.dumps(listing))

    def contents(self, files: Files) -> dict[str, str]:
        """Map each of `paths` to a text that changes when it does."""
        prefix, contents = self.copy_plan.prefix, {}
        for path_from_top, content in self._contents(files).items():
            path = path_from_top.removeprefix(prefix)
            if path_from_top.startswith(prefix) and content != _FOLDER and "/node_modules/" not in f"/{path}":
                contents[path] = content
        return contents

    def paths_with(self, files: Files) -> set[str]:
        return {path for path in (*self.paths, *files) if files.get(path, b"") is not None}

    def linked_folders(self) -> list[str]:
        links = (path for path, content in self.contents({}).items() if content.startswith(_LINK))
        return [path for path in links if (self.project / path).is_dir()]

    def read(self, path: str, files: Files) -> bytes:
        return (files[path] or b"") if path in files else (self.project / path).read_bytes()

    def program(self, name: str) -> str:
        """Find the program of a command in the settings. The copy has no environment, so the project's is used."""
        if name in ("python", "python3"):
            return self.settings.python
        if os.sep in name:
            return name if name.removeprefix("./") in self.paths else str(self.project / name)
        return shutil.which(name, path=os.pathsep.join(map(str, self.program_folders(self.project)))) or name

    def program_folders(self, root: Path) -> list[Path]:
        return [Path(self.settings.python).parent, root / "node_modules/.bin"]

    def nearest(self, path: str, name: str) -> Path | None:
        """Find the closest folder of the copy, above this file, that holds `name`."""
        folders = (self.root / folder for folder in Path(path).parents)
        return next((folder for folder in folders if (folder / name).exists()), None)

    def relative(self, text: str) -> str:
        """Return a tool's output, with paths as the user knows them."""
        up = os.path.relpath(self.top, self.root)
        return text.replace(f"{self.root}/", "").replace(str(self.root), ".").replace(str(self.top), up)

    def look(self) -> set[str]:
        """Take in the project as it is now. Returns its paths that differ from the last look."""
        settled, found = time.time_ns() - _CLOCK_TICK_NS, {}
        for path, planned in self.copy_plan.walk():
            with suppress(PermissionError, FileNotFoundError):
                found[path] = self._entry(path, planned, settled)
            if len(found) > MAX_FILES:
                break
        return self.take_in(found)

    def take_in(self, seen: Listing) -> set[str]:
        """Take in what a look has seen, which may be another workspace's. Returns the paths that differ."""
        old, self.seen = self.contents({}), seen
        now = self.contents({})
        self.paths = list(now)
        return {path for path, _ in old.items() ^ now.items()}

    def fingerprint(self, files: Files) -> str:
        return _digest(repr(sorted(self._contents(files).items())).encode())

    def lay(self, files: Files) -> None:
        """Make the copy equal the project with these files in it. Whatever tests left behind goes."""
        if len(self.seen) > MAX_FILES:
            raise Unavailable(f"the project has over {MAX_FILES:,} files; list its data under `exclude`")
        wanted = self._contents(files)
        for path in sorted(wanted.keys() - self._prune(wanted)):
            with suppress(FileNotFoundError):  # deleted since the last look
                self._write(path, wanted[path], files.get(os.path.relpath(self.top / path, self.root)))
                self._copies[path] = _stamp((self.top / path).lstat()), wanted[path]
        self._copies = {path: entry for path, entry in self._copies.items() if path in wanted}
        if not self.settings.is_loose:
            repository.mirror(self.copy_plan.top, self.top)

    def rewritten(self) -> list[str]:
        """List the files of the copy that a tool has written to since it was laid."""
        paths = []
        for path, (stamp, content) in self._copies.items():
            file = self.top / path
            if content != _FOLDER and (not os.path.lexists(file) or _stamp(file.lstat()) != stamp):
                paths.append(path)
        return paths

    def _prune(self, wanted: Mapping[str, str]) -> set[str]:
        """Remove from the copy what is not wanted, and return the paths that are as wanted already."""
        walk, intact = Walk(self.top), set()
        for path, entry in walk:
            with suppress(FileNotFoundError, PermissionError):
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_folder and (path.endswith("__pycache__") or path == ".git"):
                    continue
                if path not in wanted or (wanted[path] == _FOLDER) != is_folder:
                    _remove(self.top / path)
                elif is_folder:
                    intact.add(path)
                    walk.enter(path)
                elif self._copies.get(path) == (_stamp(entry.stat(follow_symlinks=False)), wanted[path]):
                    intact.add(path)
        return intact

    def _contents(self, files: Files) -> dict[str, str]:
        """Map each path to its content. The given files get real folders, so that none is written through a link."""
        given = {self.copy_plan.prefix + path: _digest(data) for path, data in files.items() if data is not None}
        absent = {self.copy_plan.prefix + path for path, data in files.items() if data is None}
        folders = {str(folder): _FOLDER for path in given for folder in Path(path).parents[:-1]}
        return {path: content for path, (_, content) in self.seen.items() if path not in absent} | folders | given

    def _entry(self, path: str, planned: Entry, settled: int) -> tuple[str, str]:
        if not isinstance(planned, File):
            return "", _LINK + planned.target if isinstance(planned, Link) else _FOLDER
        stamp, content = self.seen.get(path, ("", ""))
        if stamp != _stamp(planned.status):
            is_program = planned.status.st_mode & stat.S_IXUSR
            content = _digest((self.copy_plan.top / path).read_bytes()) + ("+x" if is_program else "")
        return _stamp(planned.status) if planned.status.st_ctime_ns < settled else "", content

    def _write(self, path: str, content: str, data: bytes | None) -> None:
        copy, original, draft = self.top / path, self.copy_plan.top / path, self.home / "draft"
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


def _copy_version_files(project: Path, home: Path) -> None:
    """Let shims choose as they do in the project. They look upwards from where a process starts, which is in `home`."""
    for name in _VERSION_FILES:
        (home / name).unlink(missing_ok=True)
        for folder in (project, *project.parents):
            with suppress(OSError):
                shutil.copyfile(folder / name, home / name)
                break


def _in_cache(project: Path) -> Path:
    """Make the folder for a project's copies, and remove those of projects that are gone or long idle."""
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
