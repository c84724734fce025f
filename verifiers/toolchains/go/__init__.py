"""Go's tools: gofmt, go build, go vet and go test."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from verifiers.candidate import Candidate, Case, Region
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.lint.configs import SettingsFiles
from verifiers.lint.tools import Command, Formatter, Style
from verifiers.report import Diagnostic, Place
from verifiers.sandbox.runner import last_words
from verifiers.sandbox.workspace import Workspace
from verifiers.settings import Tier
from verifiers.toolchains import statements
from verifiers.toolchains.base import (
    DoesNotCompile,
    MutatedFile,
    MutationSyntax,
    Selection,
    Survey,
    TestRun,
    Toolchain,
    TypeRun,
    diagnose,
)
from verifiers.toolchains.go import testing
from verifiers.toolchains.go.command import IGNORED_FOLDER, Go, cache_folders

_FAULT = re.compile(r"^(?:vet: )?(.+?\.go):(\d+):(?:\d+:)? (.*(?:\n\t.*)*)", re.MULTILINE)
_CYCLE = re.compile(r"imports .*: import cycle not allowed")
_BUILD = ("build", "-buildvcs=false", "-o", "/dev/null")
_ALL_ERRORS = "-gcflags=-e"  # what is built with it serves neither vet nor the tests
_SECONDS = 900
_OTHER_TOOLS: Mapping[str, SettingsFiles] = {
    "golangci-lint": {f".golangci.{suffix}": "" for suffix in ("yml", "yaml", "toml", "json")},
    "staticcheck": {"staticcheck.conf": ""},
    "revive": {"revive.toml": "", ".revive.toml": ""},
    **{name: {} for name in ("gofumpt", "goimports", "govulncheck", "gosec")},
}


class GoTools(Toolchain):
    suffixes = (".go",)
    manifests = ("go.mod",)
    settings_files = (".mod",)
    mutation_syntax = MutationSyntax(r"//[^\n]*|/\*.*?\*/", "`[^`]*`", "false", "{}", "")
    other_tools = _OTHER_TOOLS
    test_framework = "the testing package"
    remedy = "Install Go and run `go mod download`, as checks download nothing."

    @cached_property
    def go(self) -> Go:
        return Go(self.workspace, self.runner)

    def in_second_copy(self, workspace: Workspace) -> Self:
        return self  # Go compiles on every core, and would compile everything again in another folder

    @property
    def identity(self) -> str:
        return self.go.identity

    @staticmethod
    def cache_folders(project: Path, paths: Collection[str]) -> list[Path]:
        is_used = (project / "go.mod").exists() or any(path.endswith(".go") for path in paths)
        return cache_folders(project, is_used)

    def describe(self) -> Iterator[tuple[Tier, str]]:
        yield "syntax", f"the parser and gofmt of {self.go.identity.split()[0]}"
        yield "types", "go build and go vet"
        yield "tests", " ".join(self.workspace.settings.test_command) or "go test"

    def style(self, path: str) -> Style:
        gofmt = Command("gofmt", ["gofmt"], (), self.workspace.project)
        return Style([Formatter(gofmt)] if shutil.which("gofmt") else [])

    def programs_run(self, path: str) -> set[str]:
        return {"go", "gofmt"}

    def compile(self, candidate: Candidate) -> str:
        # The parser has read the file already, when the edit was spliced in.
        if not shutil.which("gofmt"):
            return "parses; gofmt is not installed"
        for path in candidate.written_paths:
            done = self.runner.run(["gofmt", "-e", "-l"], self.workspace.home, 60, stdin=candidate.new(path))
            if done.code:
                raise DoesNotCompile(Diagnostic(done.output.replace("<standard input>", path).strip()))
        return "parses, also in gofmt -e"

    def survey(self, candidate: Candidate) -> list[Survey]:
        import tree_sitter_go

        return [statements.survey(candidate, region, tree_sitter_go.language()) for region in candidate.regions]

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun:
        """Build all of a module, as a changed method can break a package that never names it."""
        self.workspace.lay(files)
        faults = dict[Diagnostic, None]()
        for module, packages in self.go.packages(path for path in paths if not IGNORED_FOLDER.search(path)).items():
            if self._faults(module, [*_BUILD, "./..."]):
                faults |= dict.fromkeys(self._faults(module, [*_BUILD, _ALL_ERRORS, "./..."]))
            if built := self.go.having(module, packages, "GoFiles", "CgoFiles", "TestGoFiles", "XTestGoFiles"):
                faults |= dict.fromkeys(self._faults(module, ["vet", *built]))
        run = TypeRun("go build and go vet", (*faults,))
        partial = [self._with_blind_spot(run, path) for path in dict.fromkeys(region.path for region in regions)]
        return max(partial, key=lambda found: (found.has_stopped, bool(found.blind_spot)), default=run)

    def silent_users(self, path: str, paths: Collection[str]) -> Collection[str]:
        # The nearest file will do, as its whole module is built.
        sources = sorted(file for file in paths if file.endswith(".go") and not IGNORED_FOLDER.search(file))
        for folder in PurePosixPath(path).parents:
            if near := [file for file in sources if folder in PurePosixPath(file).parents]:
                return [min(near, key=lambda file: file.count("/"))]
        return ()

    def test_files(self, files: Files) -> list[str]:
        return testing.test_files(self.workspace, files)

    def count_tests(self, source: bytes) -> int:
        names = testing.TEST_DEFINITION.findall(source.decode(errors="replace"))
        return sum(name.startswith("Test") for name in names)  # an example with no output never runs

    def selection_for(self, cases: Sequence[Case]) -> Selection:
        if any("." in case.name for case in cases):  # a method of a suite runs within some other test
            return super().selection_for(cases)
        return self.selection_of([f"{case.path}::{case.name}" for case in cases])

    def run_tests(self, files: Files, selection: Selection, timeout: float, candidate: Candidate | None) -> TestRun:
        self.workspace.lay(files)
        return testing.run(self.go, files, selection, timeout, candidate, self.survey(candidate) if candidate else ())

    def compile_in(self, files: Files, mutants: Sequence[MutatedFile]) -> tuple[Files, Collection[int]]:
        from verifiers.toolchains.go.mutants import compiled_in

        def build(laid: Files, path: str) -> list[Diagnostic]:
            self.workspace.lay(laid)
            [(module, packages)] = self.go.packages([path]).items()
            return self._faults(module, [*_BUILD, _ALL_ERRORS, *packages])

        with suppress(Unavailable):
            if self.can_select_tests:
                return compiled_in(files, mutants, build, self.go.mutant_file)
        return files, ()

    def _faults(self, module: Path, arguments: Sequence[str]) -> list[Diagnostic]:
        done = self.go.run(module, arguments, _SECONDS)
        found = []
        for path, line, message in _FAULT.findall(done.output):
            found.append(diagnose(message, Place(self.go.path(module, path), int(line))))
        for cycle in _CYCLE.findall(done.output):  # this one error comes with no place
            found.append(Diagnostic(cycle, (Place(self.go.path(module, "go.mod"), 1),)))
        if done.timed_out or (done.code and not found):
            why = "out of time" if done.timed_out else last_words(done.output)
            raise Unavailable(f"go {arguments[0]} could not run: {why}")
        return found

    def _with_blind_spot(self, run: TypeRun, path: str) -> TypeRun:
        if IGNORED_FOLDER.search(path):
            return replace(run, blind_spot=f"Go leaves the folder of {path} out")
        [(module, packages)] = self.go.packages([path]).items()
        arguments = ["list", "-e", "-export", "-json=IgnoredGoFiles,Error,DepsErrors", *packages]
        done = self.go.run(module, arguments, _SECONDS)
        listing = re.search(r"^\{.*\}", done.output, re.DOTALL | re.MULTILINE)
        facts: dict[str, Any] = json.loads(listing[0]) if listing else {"Error": {"Err": done.output}}
        if path.rpartition("/")[2] in facts.get("IgnoredGoFiles", ()):
            return replace(run, blind_spot=f"build constraints leave {path} out on this machine")
        errors = [facts["Error"]] if "Error" in facts else facts.get("DepsErrors", [])
        if not errors:
            return run
        cause = last_words(errors[0]["Err"])
        return replace(run, blind_spot=f"the package did not build before the edit either: {cause}", has_stopped=True)
