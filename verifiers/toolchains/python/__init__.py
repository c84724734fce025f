"""Python's tools: the project's own interpreter, mypy, and pytest or unittest."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from verifiers.lines import changed_lines
from verifiers.model import Change, DoesNotCompile, Edit, Files, Selection, Survey, TestRun, Tier, TypeRun, Unavailable
from verifiers.runner import Processes
from verifiers.toolchains.python import mypy, runners
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.python.probes import Probed, Prober
from verifiers.workspace import Workspace


@dataclass(frozen=True)
class PythonTools:
    workspace: Workspace
    processes: Processes
    suffixes: tuple[str, ...] = (".py",)

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.workspace, self.processes)

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.environment)

    @property
    def identity(self) -> str:
        return self.environment.identity

    @property
    def can_select_tests(self) -> bool:
        return not self.workspace.options.test_command

    def describe(self) -> Iterator[tuple[Tier, str]]:
        env, command = self.environment, self.workspace.options.test_command
        yield "syntax", f"Python {env.version} at {env.python}"
        yield "types", "the project's mypy" if env.has("mypy") else "caveman's mypy, as the project has none"
        yield (
            "tests",
            " ".join(command) or ("pytest" if env.has("pytest") else "unittest, as pytest is not installed"),
        )

    def compile(self, change: Change) -> str:
        for path in change.paths:
            after = self._after(change, path)
            if after.error and self.prober.probe(path, change.before[path]).error:
                raise Unavailable(f"Python {after.version} cannot compile {path} as it was; set CAVEMAN_PYTHON")
            if after.error:
                raise DoesNotCompile(after.error)
        return f"compiles on Python {after.version}"

    def survey(self, change: Change) -> list[Survey]:
        self.compile(change)
        return [
            self._after(change, edit.path).survey(edit, self.prober.any_version(edit.path, change.before[edit.path]))
            for edit in change.edits
        ]

    def check_types(self, files: Files, paths: Sequence[str], edits: Sequence[Edit]) -> TypeRun:
        return mypy.check(self.environment, files, paths, edits, self.prober)

    def run_tests(
        self, files: Files, selection: Selection, timeout: float, watched: Collection[str], change: Change | None
    ) -> TestRun:
        probed = dict(files)
        for path in watched:
            data = files[path] if path in files else (self.workspace.project / path).read_bytes()
            edited = change and path in change.paths
            probed[path] = (
                self._after(change, path) if change and edited else self.prober.any_version(path, data)
            ).source
        self.workspace.lay(probed)
        return runners.run(self.environment, selection, timeout)

    def _after(self, change: Change, path: str) -> Probed:
        return self.prober.probe(path, change.after[path], changed_lines(change.before[path], change.after[path]))
