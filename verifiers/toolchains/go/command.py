"""The go command, run in the copy and kept from downloading anything."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from verifiers.errors import Unavailable
from verifiers.sandbox.folders import make_folders
from verifiers.sandbox.runner import Finished, Runner
from verifiers.sandbox.workspace import Workspace

IGNORED_FOLDER = re.compile(r"(^|/)(testdata|vendor|[_.][^/]*)/")
_NOT_DOWNLOADED = re.compile(r"([\w./-]+\.go:\d+|\S+@v[^\s:]+)(:\d+)?: module lookup disabled by GOPROXY=off")
_CACHE_VARIABLES = ("GOCACHE", "GOMODCACHE", "GOTMPDIR")


def cache_folders(project: Path, is_used: bool) -> list[Path]:
    """List where Go writes. If the project uses it, Go is asked too, since `go env -w` sets no variable."""
    names = [os.environ.get(name, "") for name in _CACHE_VARIABLES]
    if is_used:
        argv, variables = ["go", "env", *_CACHE_VARIABLES], {**os.environ, "GOTOOLCHAIN": "local", "GOWORK": "off"}
        with suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(argv, cwd=project, env=variables, input=b"", capture_output=True, timeout=30)
            names += os.fsdecode(done.stdout).splitlines()
    modules = Path(os.environ.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go", "pkg/mod")
    return [*make_folders(names), modules]


def _with_all_modules(done: Finished) -> Finished:
    """Refuse a run that failed for want of a download, which says nothing of the code."""
    if done.code and (place := _NOT_DOWNLOADED.search(done.output)):
        raise Unavailable(f"a module is not downloaded ({place[1]})")
    return done


class Go:
    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self.workspace, self.runner = workspace, runner
        self._has_toolchain: dict[Path, bool] = {}

    @cached_property
    def identity(self) -> str:
        names = ["GOVERSION", "GOOS", "GOARCH", "GOFLAGS", "CGO_ENABLED"]
        return self.run(self.workspace.home, ["env", *names], 60).output

    @property
    def mutant_file(self) -> Path:
        """It says which mutant is switched on. A variable would not reach every process that a test starts."""
        return self.workspace.home / "mutant"

    @property
    def variables(self) -> dict[str, str]:
        # A go.work above the copy would lead back to the original.
        work = self.workspace.root / "go.work"
        return {"GOPROXY": "off", "GOWORK": str(work) if work.exists() else "off"}

    def run(self, module: Path, arguments: Sequence[str], timeout: float) -> Finished:
        return _with_all_modules(self.runner.run(["go", *arguments], module, timeout, self._variables_in(module)))

    def test(self, module: Path, arguments: Sequence[str], timeout: float) -> Finished:
        argv = ["go", "test", *arguments]
        return _with_all_modules(self.runner.run_tests(argv, module, timeout, self._variables_in(module)))

    def _variables_in(self, module: Path) -> dict[str, str]:
        if not shutil.which("go"):
            raise Unavailable("go is not installed")
        if module not in self._has_toolchain:
            # With no proxy, Go still switches to one that is on the machine. Failing that, the local one may do.
            self._has_toolchain[module] = not self.runner.run(["go", "version"], module, 60, self.variables).code
        fallback = {} if self._has_toolchain[module] else {"GOTOOLCHAIN": "local"}
        return self.variables | fallback

    def packages(self, paths: Iterable[str]) -> dict[Path, list[str]]:
        """List the packages of these files, by the folder of their module."""
        found: dict[Path, list[str]] = {}
        for path in sorted(paths):
            if not (module := self.workspace.nearest(path, "go.mod")):
                raise Unavailable(f"{path} is in no module: there is no go.mod above it")
            package = f"./{os.path.relpath((self.workspace.root / path).parent, module)}"
            found[module] = [*dict.fromkeys([*found.get(module, []), package])]
        return found

    def having(self, module: Path, packages: Sequence[str], *kinds_of_file: str) -> list[str]:
        """Keep the packages that have such files. To name one that is all behind a build tag would be an error."""
        kinds = " ".join(f".{kind}" for kind in (*kinds_of_file, "InvalidGoFiles"))
        template = "{{if not (or " + kinds + ")}}{{.Dir}}{{end}}"
        without = self.run(module, ["list", "-e", "-find", "-f", template, *packages], 300).output.splitlines()
        return [package for package in packages if os.path.normpath(module / package) not in without]

    def path(self, module: Path, printed: str) -> str:
        return os.path.relpath(module / printed, self.workspace.root)
