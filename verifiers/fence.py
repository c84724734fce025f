"""Keep the processes of a check from writing outside the copy, temporary folders and tools' caches."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from verifiers.folders import user_cache

T = TypeVar("T")

_LEAST_LANDLOCK = 3  # of Linux 6.2; the earlier ones let any file be truncated
_SCRATCH = ("/tmp", "/var/tmp", "/dev/shm", "/dev/pts")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx")
_CACHE_VARIABLES = ("XDG_RUNTIME_DIR", "GOCACHE", "GOMODCACHE", "GOTMPDIR", "UV_CACHE_DIR", "RUFF_CACHE_DIR")


class CannotFence(Exception):
    """The message says what the system lacks."""


class Fence(Protocol):
    is_in_force: bool

    def guards(self, path: Path) -> bool:
        """Whether no check can write to it."""

    def around(self, start: Callable[[], T]) -> T:
        """The processes that `start` makes are inside the fence, and so are all theirs."""

    def close(self) -> None: ...


class NoFence:
    is_in_force = False

    def guards(self, path: Path) -> bool:
        return False

    def around(self, start: Callable[[], T]) -> T:
        return start()

    def close(self) -> None:
        pass


class Landlock:
    """The kernel binds one thread and whatever that starts. So one thread is bound, and starts every process."""

    is_in_force = True

    def __init__(self, own: Path) -> None:
        if sys.platform != "linux":
            raise CannotFence("it needs Linux")
        self._writable = [folder.resolve() for folder in (own, *_shared_folders()) if folder.is_dir()]
        self._inside = ThreadPoolExecutor(1, "fence")
        try:
            self._inside.submit(_bind_this_thread, self._writable).result()
        except (OSError, ValueError) as error:
            self.close()
            raise CannotFence("it needs Landlock, of Linux 6.2 or later, which is missing or switched off") from error

    def guards(self, path: Path) -> bool:
        real = path.resolve()
        return not any(real.is_relative_to(folder) or folder.is_relative_to(real) for folder in self._writable)

    def around(self, start: Callable[[], T]) -> T:
        return self._inside.submit(start).result()

    def close(self) -> None:
        self._inside.shutdown()


def _shared_folders() -> list[Path]:
    go_modules = Path(os.environ.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go", "pkg/mod")
    named = filter(os.path.isabs, (os.environ.get(name, "") for name in _CACHE_VARIABLES))
    caches = [user_cache().parent, *map(Path, named)]
    for cache in caches:
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)  # a tool could not make it from inside
    return [*caches, go_modules, *map(Path, (tempfile.gettempdir(), *_SCRATCH))]


def _bind_this_thread(writable: Sequence[Path]) -> None:
    from landlock import FSAccess, Ruleset, landlock_abi_version

    if landlock_abi_version() < _LEAST_LANDLOCK:
        raise OSError("Landlock is too old")
    writing = FSAccess.all() & ~(FSAccess.EXECUTE | FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV)
    rules = Ruleset(writing)
    rules.allow(*writable)
    rules.allow(*filter(os.path.exists, _DEVICES), rules=FSAccess.WRITE_FILE | FSAccess.TRUNCATE)
    rules.apply()
    os.close(rules._fd)  # the library has no call for this, and a server makes a fence for each request
