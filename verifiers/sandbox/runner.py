"""Run a check so that nothing of it outlives the run, and nothing of ours reaches it."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

from verifiers.errors import Unavailable
from verifiers.sandbox.confinement import Sandbox
from verifiers.sandbox.processes import ProcessTree
from verifiers.stopwatch import Stopwatch

# Its input closes when this process ends in any way, SIGKILL included. Then it ends the check's group.
_WATCHDOG = ("/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"')
_WITHHELD = ("CAVEMAN_", "GIT_", "PRE_COMMIT", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_", "PYTHONDONTWRITEBYTECODE")
_VOLATILE = re.compile(
    r"_|(OLD)?PWD|SHLVL|\w*(SESSION|WINDOW)_?ID|(SSH|TMUX|VSCODE|KITTY|WEZTERM|GNOME_TERMINAL)(_\w+)?"
)
_MEGABYTE = 1 << 20
_MOST_OUTPUT = 64 * _MEGABYTE
_MEASURE_SECONDS = 0.05


class Stopped(Exception):
    """The run was called off, so its checks mean nothing."""


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    timed_out: bool
    excess: str = ""  # the limit that it was stopped for, worded to follow "it went over"


@dataclass(frozen=True)
class Conversation:
    """A tool that answers on its standard output for as long as it is asked."""

    input: IO[bytes]
    output: IO[bytes]
    _errors: IO[bytes]

    @property
    def last_words(self) -> str:
        self._errors.seek(0)
        return cause_in(self._errors.read(_MOST_OUTPUT).decode(errors="replace"))


@dataclass(frozen=True)
class Runner:
    """The one place where the processes of a check start."""

    secrets: Sequence[str] = field(repr=False)
    is_called_off: Callable[[], bool]
    sandbox: Sandbox
    passed: Sequence[str] = ()  # variables that checks get although they look like keys
    memory_limit: int = 0  # in megabytes; 0 for none
    stopwatch: Stopwatch = field(default_factory=Stopwatch, repr=False)

    def environment(self) -> dict[str, str]:
        return {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_WITHHELD)
            and (name in self.passed or not name.endswith("_API_KEY"))
            and not any(secret in value for secret in self.secrets)
        }

    def steady_environment(self) -> list[tuple[str, str]]:
        """List the variables that checks get, without those that only tell one shell from another."""
        return sorted(pair for pair in self.environment().items() if not _VOLATILE.fullmatch(pair[0]))

    def withheld(self) -> list[str]:
        """Name the user's own variables that a test might miss."""
        return [name for name in os.environ.keys() - self.environment().keys() if not name.startswith(_WITHHELD)]

    def run(
        self, argv: Sequence[str], cwd: Path, timeout: float, env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> Finished:
        """Run a tool, with standard output and errors in the order in which they came. Raises Unavailable."""
        return _within_limits(argv, self.run_tests(argv, cwd, timeout, env, stdin))

    def run_tests(
        self, argv: Sequence[str], cwd: Path, timeout: float, env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> Finished:
        """Run the project's code. Going over a limit may be the candidate's fault, so it is told in `excess`."""
        # Files, not pipes: a grandchild that holds a pipe open would keep us waiting.
        with tempfile.TemporaryFile() as output:
            return self._run(argv, cwd, timeout, env or {}, stdin, output, output)

    def answer(
        self, argv: Sequence[str], cwd: Path, timeout: float, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> tuple[bytes, Finished]:
        """Run a tool, and return its standard output apart from its errors. Raises Unavailable."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            done = self._run(argv, cwd, timeout, env or {}, stdin, output, errors)
            output.seek(0)
            return output.read(_MOST_OUTPUT), _within_limits(argv, done)

    @contextmanager
    def conversation(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator[Conversation]:
        """Start a tool, and end it afterwards. Raises Unavailable."""
        with tempfile.TemporaryFile() as errors, self._started(argv, cwd, env, PIPE, PIPE, errors) as child:
            assert child.stdin
            assert child.stdout
            yield Conversation(child.stdin, child.stdout, errors)

    @contextmanager
    def _started(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], *streams: IO[bytes] | int
    ) -> Iterator[subprocess.Popen[bytes]]:
        self.stopwatch.count_process()
        variables, (stdin, stdout, stderr) = {**self.environment(), "PWD": str(cwd), **env}, streams
        try:
            child = self.sandbox.start(
                argv, cwd=cwd, env=variables, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            raise Unavailable(f"cannot run {argv[0]}: {error.strerror}") from error
        watchdog = [*_WATCHDOG, str(child.pid)]
        with child, subprocess.Popen(watchdog, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True):
            try:
                yield child
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)

    def _run(
        self,
        argv: Sequence[str],
        cwd: Path,
        timeout: float,
        env: Mapping[str, str],
        stdin: bytes,
        output: IO[bytes],
        errors: IO[bytes],
    ) -> Finished:
        started = time.monotonic()
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            with self._started(argv, cwd, env, given, output, errors) as child:
                timed_out, excess = self._wait(child, started + timeout, (output, errors))
        errors.seek(0)
        text = errors.read(_MOST_OUTPUT).decode(errors="replace")
        return Finished(child.returncode, text, timed_out, excess)

    def _wait(self, child: subprocess.Popen[bytes], deadline: float, files: Sequence[IO[bytes]]) -> tuple[bool, str]:
        """Wait for it to end, or end it. Returns whether time ran out, and the limit that it went over."""
        tree, measured = ProcessTree(child.pid), time.monotonic()
        while not self.is_called_off():
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.02)
                return False, _excess_of_output(files)
            excess = ""
            if time.monotonic() - measured > _MEASURE_SECONDS:
                excess, measured = self._excess(tree, files), time.monotonic()
            if excess or time.monotonic() > deadline:
                tree.kill()
                return not excess, excess
        tree.kill()
        raise Stopped

    def _excess(self, tree: ProcessTree, files: Sequence[IO[bytes]]) -> str:
        tree.look()
        if self.memory_limit and tree.holds_more_than(self.memory_limit * _MEGABYTE):
            return f"the memory_limit of {self.memory_limit} MB"
        return _excess_of_output(files, tree.largest_capture())


def _excess_of_output(files: Sequence[IO[bytes]], captured: int = 0) -> str:
    largest = max(captured, *(os.fstat(file.fileno()).st_size for file in files))
    return f"the limit of {_MOST_OUTPUT // _MEGABYTE} MB of output" if largest > _MOST_OUTPUT else ""


def _within_limits(argv: Sequence[str], done: Finished) -> Finished:
    if done.excess:
        tool = argv[argv.index("-m") + 1] if "-m" in argv[1:3] else Path(argv[0]).name
        raise Unavailable(f"{tool} went over {done.excess}")
    return done


def last_words(output: str, lines: int = 3) -> str:
    """Return the end of a tool's output, on one line."""
    stripped = [line.strip(" =!") for line in output.splitlines()]
    last = [line for line in stripped if line][-lines:]
    return " ".join(last)[-400:] or "it printed nothing"


def cause_in(output: str) -> str:
    """Return the last line of a tool's output that names an error, or else its end."""
    errors = re.findall(r"(?m)^\W*(?:E +)?(.*\b(?:\w*(?:Error|Exception)|Improperly\w+|error|ERROR): .*)", output)
    return str(errors[-1]).strip()[:300] if errors else last_words(output)
