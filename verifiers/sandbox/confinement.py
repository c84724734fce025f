"""Keep the processes of a check from writing outside the copy, temporary folders and tools' caches."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from verifiers.sandbox.folders import make_folders, user_cache

_LEAST_LANDLOCK = 3  # of Linux 6.2; the earlier ones let any file be truncated
_SCRATCH = ("/tmp", "/var/tmp", "/dev/shm", "/dev/pts")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx")
_OWN_PROCESS = "/proc"  # a thread is named there, and no rule can name a process that has yet to start
_CACHE_VARIABLES = ("XDG_RUNTIME_DIR", "UV_CACHE_DIR", "RUFF_CACHE_DIR")
_ISOLATE = Path(__file__).with_name("isolate.py")


class SandboxUnavailable(Exception):
    """The message says what the system lacks."""


@dataclass(frozen=True)
class Isolation:
    """What Landlock cannot do, and namespaces can; see isolate.py."""

    has_network: bool = True
    guarded: Path | None = None
    writable: Sequence[Path] = ()  # inside the guarded folder

    @property
    def is_needed(self) -> bool:
        return bool(self.guarded) or not self.has_network

    def require(self) -> None:
        """Try it once. Raises SandboxUnavailable."""
        if sys.platform != "linux":
            raise SandboxUnavailable("it needs Linux")
        try:
            code = self.start(["/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait()
        except OSError as error:
            raise SandboxUnavailable(
                f"it needs user namespaces, which this system refuses ({error.strerror})"
            ) from error
        if code:
            raise SandboxUnavailable(f"{sys.executable} cannot run {_ISOLATE}")

    def start(self, argv: Sequence[str], rules: int | None = None, **options: Any) -> subprocess.Popen[bytes]:
        reading, writing = os.pipe()
        network = "open" if self.has_network else "closed"
        plan = [writing, "" if rules is None else rules, network, self.guarded or "", *self.writable]
        launcher = [sys.executable, "-I", "-S", "-B", str(_ISOLATE), *map(str, plan), "--"]
        with os.fdopen(reading, "rb") as report:
            try:
                passed = [writing] if rules is None else [writing, rules]
                child = subprocess.Popen([*launcher, *argv], pass_fds=passed, **options)
            finally:
                os.close(writing)
            if error_number := report.read():
                child.wait()
                raise OSError(int(error_number), os.strerror(int(error_number)))
        return child


@dataclass(frozen=True)
class NoSandbox:
    isolation: Isolation = Isolation()
    is_in_force = False

    @property
    def terms(self) -> tuple[bool, bool]:
        """Whether writes are confined, and whether the network is open."""
        return False, self.isolation.has_network

    def guards(self, path: Path) -> bool:
        return False

    def start(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        if self.isolation.is_needed:
            return self.isolation.start(argv, **options)
        return subprocess.Popen(argv, **options)

    def close(self) -> None:
        pass


class Landlock:
    """The kernel binds one thread and whatever that starts. So one thread is bound, and starts every process.

    Landlock cannot close a part of a folder that it leaves open. A project that lies in one is mounted read-only.
    """

    def __init__(self, project: Path, folders: Sequence[Path], isolation: Isolation) -> None:
        if sys.platform != "linux":
            raise SandboxUnavailable("it needs Linux")
        self._writable = [folder.resolve() for folder in (*folders, *_shared_folders()) if folder.is_dir()]
        self._isolation, self._inside = isolation, ThreadPoolExecutor(1, "sandbox")
        try:
            self._rules = self._inside.submit(_bind_this_thread, self._writable).result()
        except (OSError, ValueError) as error:
            self._inside.shutdown()
            raise SandboxUnavailable(
                "it needs Landlock, of Linux 6.2 or later, which is missing or switched off"
            ) from error
        self.opening = self._guard(project.resolve())  # why checks can write to the project, if they can

    @property
    def is_in_force(self) -> bool:
        return not self.opening

    @property
    def terms(self) -> tuple[bool, bool]:
        return True, self._isolation.has_network

    def guards(self, path: Path) -> bool:
        """Tell whether no check can write to a path."""
        real, guarded = path.resolve(), self._isolation.guarded
        writable = self._isolation.writable if guarded and real.is_relative_to(guarded) else self._writable
        return not any(real.is_relative_to(folder) or folder.is_relative_to(real) for folder in writable)

    def start(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """Start a process inside the sandbox, with the options of `Popen`. All that it starts are inside too."""
        if self._isolation.is_needed:
            return self._isolation.start(argv, self._rules, **options)
        return self._inside.submit(lambda: subprocess.Popen(argv, **options)).result()

    def close(self) -> None:
        self._inside.shutdown()
        os.close(self._rules)

    def _guard(self, project: Path) -> str:
        """Close the project, if it lies in a writable folder. Returns why it stays open, if it does."""
        if project in self._writable:
            return f"{project} is itself a temporary folder or a cache, where checks must be able to write"
        around = next((folder for folder in self._writable if project.is_relative_to(folder)), None)
        if not around:
            return ""
        inside = sorted({folder for folder in self._writable if folder.is_relative_to(project)})
        isolation = replace(self._isolation, guarded=project, writable=inside)
        try:
            isolation.require()
        except SandboxUnavailable as lack:
            return f"the project lies in {around}, where checks may write. To guard it there, {lack}"
        self._isolation = isolation
        return ""


Sandbox = Landlock | NoSandbox


def _shared_folders() -> list[Path]:
    caches = make_folders([str(user_cache().parent), *(os.environ.get(name, "") for name in _CACHE_VARIABLES)])
    return [*caches, *map(Path, (tempfile.gettempdir(), *_SCRATCH))]


def _bind_this_thread(writable: Sequence[Path]) -> int:
    """Confine this thread, and return the descriptor of the rules for the caller to close."""
    from landlock import FSAccess, Ruleset, landlock_abi_version

    if landlock_abi_version() < _LEAST_LANDLOCK:
        raise OSError("Landlock is too old")
    writing = FSAccess.all() & ~(FSAccess.EXECUTE | FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV)
    rules = Ruleset(writing)
    rules.allow(*writable)
    rules.allow(*filter(os.path.exists, (*_DEVICES, _OWN_PROCESS)), rules=FSAccess.WRITE_FILE | FSAccess.TRUNCATE)
    rules.apply()
    return int(rules._fd)  # the library has no call for this
