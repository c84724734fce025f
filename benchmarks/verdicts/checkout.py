"""A project's checkout, and its oracle."""

import hashlib
import json
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock
from pathspec import GitIgnoreSpec

from benchmarks.common import BIN, CACHE, variables

_KILOBYTES = 6_000_000  # a broken loop can fill the memory long before its time-out
_BRANCH = "benchmark-elsewhere"
_AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")


@dataclass(frozen=True)
class Project:
    """An entry of projects.toml."""

    name: str
    repository: str
    commit: str
    edits: int
    timeout: float
    source: list[str]
    tests: list[str]
    format: str
    oracle: dict[str, str]
    demands_format: bool = True


@dataclass(frozen=True)
class Answer:
    failed: str = ""  # the first tool that did
    output: str = ""
    seconds: float = 0


def user_variables(url: str = "") -> dict[str, str]:
    """Nothing that points to an interpreter or a tool outside the checkout."""
    env = {name: value for name, value in variables(url).items() if name not in ("CAVEMAN_PYTHON", "VIRTUAL_ENV")}
    return env | {"PATH": os.pathsep.join(part for part in os.get_exec_path() if Path(part) != BIN)}


def run(
    argv: Sequence[str], cwd: Path, env: dict[str, str], timeout: float, given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Leaves no process of the group behind. A time-out is a failure like any other."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=True, **pipes) as child:
        try:
            output, errors = child.communicate(given, timeout)
            return subprocess.CompletedProcess(argv, child.returncode, output, errors)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, 124, b"", f"no end after {timeout} s".encode())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


class Checkout:
    def __init__(self, project: Project, root: Path) -> None:
        self.project, self.root = project, root
        self.cache = CACHE / "verdicts" / project.name
        self.originals: dict[str, str] = {}

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Waits for any other run, and gives the files back as they were."""
        self.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self.cache / "lock"):
            if not self.root.is_dir() or self.git("rev-parse", "HEAD").strip() != self.project.commit:
                raise SystemExit(
                    f"{self.root} must be a checkout of {self.project.repository} at {self.project.commit}"
                )
            if changes := self.git("status", "--short"):
                raise SystemExit(f"{self.root} has changes:\n{changes}")
            try:
                yield
            finally:
                for path, text in self.originals.items():
                    self.write(path, text)

    @contextmanager
    def on_another_branch(self) -> Iterator[None]:
        """Switch to a branch that has none of the saves so far."""
        self.git(*_AUTHOR, "stash", "--quiet")
        self.git("switch", "--quiet", "--create", _BRANCH)
        try:
            yield
        finally:
            self.git("checkout", "--quiet", "-")
            self.git("branch", "--quiet", "--delete", "--force", _BRANCH)
            self.git("stash", "pop", "--quiet")

    @contextmanager
    def with_another_package(self) -> Iterator[None]:
        """Install a Python package that nothing uses."""
        files = [folder / "unused_package.py" for folder in self.root.glob(".venv/lib/*/site-packages")]
        for file in files:
            file.touch()
        try:
            yield
        finally:
            for file in files:
                file.unlink()

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True)

    def texts(self, patterns: list[str]) -> dict[str, str]:
        paths = GitIgnoreSpec.from_lines(patterns).match_files(self.git("ls-files").splitlines())
        return {path: self.read(path) for path in paths}

    def read(self, path: str) -> str:
        """Also notes the first text of each file, so that it is put back whoever changes it."""
        text = (self.root / path).read_bytes().decode()
        self.originals.setdefault(path, text)
        return text

    def write(self, path: str, text: str) -> None:
        if text != self.read(path):
            file = self.root / path
            # Python and mypy take a file of the same size and second for unchanged.
            time.sleep(max(0, min(1.05, int(file.stat().st_mtime) + 1.05 - time.time())))
            file.write_bytes(text.encode())

    def formatted(self, path: str, text: str) -> str | None:
        done = self._tool(self.project.format.format(file=shlex.quote(path)), text.encode())
        return None if done.returncode else done.stdout.decode()

    def judge(self, path: str, text: str) -> Answer:
        """The answer for the tree as it is, but with this text in that file."""
        if self.project.demands_format and self.formatted(path, text) != text:
            return Answer("format")
        return self.answer({path: text})

    def answer(self, changes: dict[str, str]) -> Answer:
        state = [self.project.commit, self.project.oracle, self.git("diff-index", "-p", "HEAD"), changes]
        memo = self.cache / f"{hashlib.sha256(json.dumps(state).encode()).hexdigest()}.json"
        if memo.exists():
            return Answer(**json.loads(memo.read_text()))
        before = {path: self.read(path) for path in changes}
        try:
            for path, text in changes.items():
                self.write(path, text)
            answer = self.run_oracle()
        finally:
            for path, text in before.items():
                self.write(path, text)
        if changes or not answer.failed:  # else the installation is at fault, and may be put right
            memo.write_text(json.dumps(asdict(answer)))
        return answer

    def run_oracle(self) -> Answer:
        started = time.monotonic()
        for tool, command in self.project.oracle.items():
            if (done := self._tool(command)).returncode:
                output = (done.stdout + done.stderr).decode(errors="replace")[-1500:]
                return Answer(tool, output, round(time.monotonic() - started, 2))
        return Answer(seconds=round(time.monotonic() - started, 2))

    def _tool(self, command: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = user_variables() | {"NO_COLOR": "1"}
        env["PATH"] = os.pathsep.join([f"{self.root}/.venv/bin", f"{self.root}/node_modules/.bin", env["PATH"]])
        # The product must not find the oracle's caches in the checkout.
        env |= {name: str(self.cache / name) for name in ("PYTHONPYCACHEPREFIX", "MYPY_CACHE_DIR", "RUFF_CACHE_DIR")}
        return run(["sh", "-c", f"ulimit -d {_KILOBYTES}; {command}"], self.root, env, self.project.timeout, given)
