"""Go's tools: gofmt, go build, go vet and go test."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verifiers.model import (
    Change,
    DoesNotCompile,
    Edit,
    Files,
    Selection,
    Survey,
    TestRun,
    Tier,
    TypeFault,
    TypeRun,
    Unavailable,
)
from verifiers.runner import Processes, last_words
from verifiers.toolchains import statements
from verifiers.toolchains.go import testing
from verifiers.toolchains.go.command import Go
from verifiers.workspace import Workspace

_FAULT = re.compile(r"^(?:vet: )?(.+?\.go):(\d+):(?:\d+:)? (.*(?:\n\t.*)*)", re.MULTILINE)
_SECONDS = 900


@dataclass(frozen=True)
class GoTools:
    workspace: Workspace
    processes: Processes
    suffixes: tuple[str, ...] = (".go",)

    @cached_property
    def go(self) -> Go:
        return Go(self.workspace, self.processes)

    @property
    def identity(self) -> str:
        return self.go.identity

    @property
    def can_select_tests(self) -> bool:
        return not self.workspace.options.test_command

    def describe(self) -> Iterator[tuple[Tier, str]]:
        yield "syntax", f"the parser and gofmt of {self.go.identity.split()[0]}"
        yield "types", "go build and go vet"
        yield "tests", " ".join(self.workspace.options.test_command) or "go test"

    def compile(self, change: Change) -> str:
        """The parser has read the file already, when the edit was spliced in."""
        if not shutil.which("gofmt"):
            return "parses; gofmt is not installed"
        for path in change.paths:
            done = self.processes.run(["gofmt", "-e", "-l"], self.workspace.home, 60, stdin=change.after[path])
            if done.code:
                raise DoesNotCompile(done.output.replace("<standard input>", path).strip())
        return "parses, also in gofmt -e"

    def survey(self, change: Change) -> list[Survey]:
        import tree_sitter_go

        return [statements.survey(change, edit, tree_sitter_go.language()) for edit in change.edits]

    def check_types(self, files: Files, paths: Sequence[str], edits: Sequence[Edit]) -> TypeRun:
        """All of a module is built, as a changed method can break a package that never names it."""
        self.workspace.lay(files)
        faults = dict[TypeFault, None]()
        for module, packages in self.go.packages(paths).items():
            for arguments in (["build", "-gcflags=-e", "-o", "/dev/null", "./..."], ["vet", *packages]):
                done = self.go.run(module, arguments, _SECONDS)
                found = [
                    TypeFault(self.go.path(module, path), int(line), message)
                    for path, line, message in _FAULT.findall(done.output)
                ]
                if done.timed_out or (done.code and not found):
                    why = "out of time" if done.timed_out else last_words(done.output)
                    raise Unavailable(f"go {arguments[0]} could not run: {why}")
                faults |= dict.fromkeys(found)
        blind_spots = (self._blind_spot(edit.path) for edit in edits)
        return TypeRun("go build and go vet", (*faults,), next(filter(None, blind_spots), ""))

    def run_tests(
        self, files: Files, selection: Selection, timeout: float, watched: Collection[str], change: Change | None
    ) -> TestRun:
        self.workspace.lay(files)
        return testing.run(self.go, selection, timeout, change, self.survey(change) if change else ())

    def _blind_spot(self, path: str) -> str:
        [(module, packages)] = self.go.packages([path]).items()
        done = self.go.run(
            module, ["list", "-e", "-export", "-json=IgnoredGoFiles,Error,DepsErrors", *packages], _SECONDS
        )
        listing = re.search(r"^\{.*\}", done.output, re.DOTALL | re.MULTILINE)
        facts: dict[str, Any] = json.loads(listing[0]) if listing else {"Error": {"Err": done.output}}
        if path.rpartition("/")[2] in facts.get("IgnoredGoFiles", ()):
            return f"build constraints leave {path} out on this machine"
        errors = [facts["Error"]] if "Error" in facts else facts.get("DepsErrors", [])
        return f"the package did not build before the edit either: {last_words(errors[0]['Err'])}" if errors else ""
