"""Run `go test` on the packages that an edit can affect, and read its events and its coverage profile."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.errors import NoTests
from verifiers.report import Place
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains import statements
from verifiers.toolchains.base import WHOLE_COMMAND, Selection, Survey, TestRun, file_of
from verifiers.toolchains.go.command import IGNORED_FOLDER, Go
from verifiers.toolchains.run_builder import RunBuilder
from verifiers.toolchains.statements import CoverageReport, CoveredRange

_BLOCK = re.compile(r"^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$", re.MULTILINE)
TEST_DEFINITION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


def test_files(workspace: Workspace, files: Files) -> list[str]:
    paths = workspace.paths_with(files)
    tests = [path for path in paths if path.endswith("_test.go") and not IGNORED_FOLDER.search(path)]
    if not tests and not workspace.settings.test_command:
        raise NoTests
    return tests


def run(
    go: Go, files: Files, selection: Selection, timeout: float, candidate: Candidate | None, surveys: Sequence[Survey]
) -> TestRun:
    workspace, builder, reports = go.workspace, RunBuilder(go.workspace), list[CoverageReport]()
    if command := workspace.settings.test_command:
        argv = [workspace.program(command[0]), *command[1:], *selection.named]
        done = go.runner.run_tests(argv, workspace.root, timeout, go.variables)
        builder.add_output(done)
        builder.add(WHOLE_COMMAND, "failed" if done.code else "passed", f"exit code {done.code}\n{done.output[-3000:]}")
        return builder.finish({}, "test_command gives no coverage of Go")
    wanted = [test for test in _wanted(test_files(workspace, files), selection) if workspace.nearest(test, "go.mod")]
    profile, edited = workspace.home / "cover.out", candidate.paths if candidate else []
    has_crashed = False
    go.mutant_file.write_text(str(selection.mutant))
    for module, all_packages in go.packages(wanted).items():
        if not (packages := go.having(module, all_packages, "TestGoFiles", "XTestGoFiles")):
            continue
        profile.unlink(missing_ok=True)
        covered = ",".join(f"./{os.path.relpath((workspace.root / path).parent, module)}" for path in edited)
        covered = "./..." if selection.follows else covered
        options = [f"-coverpkg={covered}", f"-coverprofile={profile}"] if covered else []
        options += _filters(selection)
        left = timeout - (time.monotonic() - builder.started)
        done = go.test(module, ["-json", "-count=1", "-vet=off", "-timeout=0", *options, *packages], left)
        events, failures_before = _Events(builder, module, _name_of(module)), len(builder.failures)
        readable = "".join(map(events.read, done.output.splitlines()))
        builder.add_output(done, readable)
        has_crashed |= "\npanic: " in readable
        builder.add_breakdown(done, failures_before, readable)
        if candidate and profile.exists():
            reports += _reports(profile.read_text(), candidate, go)
        if selection.follows and profile.exists():
            builder.called.update(_places_run(profile.read_text(), module, go))
    return replace(builder.finish(statements.hits(surveys, reports)), has_crashed=has_crashed)


def _wanted(tests: Sequence[str], selection: Selection) -> Iterator[str]:
    for test in tests:
        places = {test, *map(str, PurePosixPath(test).parents)}
        if selection.named:
            is_wanted = any(file_of(name) in places for name in selection.named)
        else:
            is_wanted = test not in selection.skip if selection.only is None else test in selection.only
        if is_wanted:
            yield test


def _filters(selection: Selection) -> Iterator[str]:
    def pattern(tests: Sequence[str]) -> str:
        names = {re.split(r"[\[/]", test.partition("::")[2])[0] for test in tests}
        return f"^({'|'.join(map(re.escape, sorted(names)))})$"

    if selection.named and all("::" in test for test in selection.named):
        yield f"-run={pattern(selection.named)}"
    if selection.without:
        yield f"-skip={pattern([*selection.without])}"


def _name_of(module: Path) -> str:
    name = re.search(r'^module\s+"?([^\s"]+)', (module / "go.mod").read_text("utf-8-sig", "replace"), re.MULTILINE)
    return name[1] if name else ""


@dataclass
class _Events:
    builder: RunBuilder
    module: Path
    module_name: str
    printed: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    _test_files: dict[str, Mapping[str, str]] = field(default_factory=dict)

    def read(self, line: str) -> str:
        """Take in an event, and return what it would have shown a person."""
        with suppress(ValueError, TypeError, KeyError):
            event = json.loads(line)
            package, action, output = event.get("Package", ""), event["Action"], str(event.get("Output", ""))
            name, _, case = event.get("Test", "").partition("/")
            key = f"{package} {name}" if package else "build"
            self.printed[key] += "" if output.lstrip().startswith(("=== ", "--- FAIL")) else output
            if name:
                test = f"{self._files(package).get(name, package)}::{name}" + (f"[{case}]" if case else "")
                self._note(test, action, self.printed[key])
                if not case:
                    file, durations = file_of(test), self.builder.durations
                    durations[file] = durations.get(file, 0) + event.get("Elapsed", 0)
            elif action == "fail":
                files = {*self._files(package).values()}
                if not any(file_of(test) in files for test in self.builder.failures):
                    for file in files:  # it did not build, or ended outside any test
                        self.builder.add(file, "failed", self.printed["build"] + self.printed[key])
            return output
        return f"{line}\n"

    def _note(self, test: str, action: str, printed: str) -> None:
        if action == "run":  # and so it stays, if its process dies or never comes back
            self.builder.add(test, "failed")
        elif action == "fail":
            self.builder.add(test, "failed", printed or "failed")
        elif action in ("pass", "skip"):
            self.builder.add(test, "passed" if action == "pass" else "skipped")

    def _files(self, package: str) -> Mapping[str, str]:
        """Map each of a package's tests to its file."""
        if package not in self._test_files:
            files = (self.module / package.removeprefix(self.module_name).lstrip("/")).glob("*_test.go")
            self._test_files[package] = {
                name: str(file.relative_to(self.builder.workspace.root))
                for file in files
                for name in TEST_DEFINITION.findall(file.read_text("utf-8", "replace"))
            }
        return self._test_files[package]


def _places_run(profile: str, module: Path, go: Go) -> Iterator[Place]:
    prefix = f"{_name_of(module)}/"
    for file, line, *_, count in _BLOCK.findall(profile):
        if int(count):
            yield Place(go.path(module, file.removeprefix(prefix)), int(line))


def _reports(profile: str, candidate: Candidate, go: Go) -> Iterator[CoverageReport]:
    for path in candidate.paths:
        [module] = go.packages([path])
        name = f"{_name_of(module)}/{(go.workspace.root / path).relative_to(module)}"
        starts = statements.line_starts(candidate.new(path))
        ran = defaultdict[tuple[int, int], bool](bool)  # each package's tests report each block
        for file, *numbers in _BLOCK.findall(profile):
            if file in (name, name.removeprefix("std/")):
                line, column, last_line, last_column, count = map(int, numbers)
                ran[starts[line - 1] + column - 1, starts[last_line - 1] + last_column] |= count > 0
        yield {path: [CoveredRange(*block, has_run) for block, has_run in ran.items()]}
