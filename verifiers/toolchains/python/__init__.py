"""Python's tools: the project's own interpreter, its type checker, its linters and its test runner."""

import json
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from verifiers.candidate import Candidate, Case, Region
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.lint.tools import Style
from verifiers.report import Diagnostic, Place
from verifiers.sandbox.workspace import Workspace
from verifiers.settings import Tier
from verifiers.toolchains.base import (
    DoesNotCompile,
    MutatedFile,
    MutationSyntax,
    Patience,
    Selection,
    Survey,
    TestRun,
    Toolchain,
    TypeRun,
    file_of,
)
from verifiers.toolchains.python import discovery, django, loading, runners, shapes, style, typechecking
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.python.probes import Probed, Prober, without_probes

# Of mypy's errors, those that Python itself would raise.
_FAILS_WHEN_RUN = re.compile(
    r'\[(name-defined|used-before-def|call-arg|import-not-found)\]|^Module (".*" )?has no attr'
)


class PythonTools(Toolchain):
    suffixes = (".py",)
    manifests = ("pyproject.toml", "setup.py")
    settings_files = (".toml", ".cfg", ".ini")
    mutation_syntax = MutationSyntax(r"#[^\n]*", r"""\"{3}.*?\"{3}|'{3}.*?'{3}""", "False", "pass", "None")
    other_tools = style.OTHER_TOOLS
    tells_tests_apart, runs_files_apart = True, False
    reflection = r"\b(dir|vars|globals|getattr|getmembers)\(|__dict__"

    @cached_property
    def environment(self) -> Environment:
        return Environment.of(self.workspace, self.runner)

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.environment)

    def in_second_copy(self, workspace: Workspace) -> Self:
        second = type(self)(workspace, self.runner)
        second.environment, second.prober = replace(self.environment, workspace=workspace), self.prober
        return second

    @property
    def identity(self) -> str:
        return self.environment.identity

    @property
    def can_select_tests(self) -> bool:
        return not self.workspace.settings.test_command or bool(django.runner_of(self.environment))

    @property
    def remedy(self) -> str:
        python = self.environment.python
        return f"Install the project's development dependencies for {python}, or set `python` to the one that has them."

    @property
    def test_framework(self) -> str:
        if django.runner_of(self.environment):
            return "django.test"
        return "pytest" if self.environment.has("pytest") else "unittest"

    def describe(self) -> Iterator[tuple[Tier, str]]:
        env, command = self.environment, self.workspace.settings.test_command
        yield "syntax", f"Python {env.version} at {env.python}"
        self.workspace.lay({})
        checker = typechecking.checker_for(env, "_").name
        is_ours = checker == "mypy" and not env.has("mypy")
        yield "types", "caveman's mypy, as the project has none" if is_ours else f"the project's {checker}"
        if runner := django.runner_of(env):
            command = runner.argv
        yield "tests", " ".join(command) or ("pytest" if env.has("pytest") else "unittest, as pytest is not installed")

    def command_variables(self) -> dict[str, str]:
        variables = {"UV_NO_SYNC": "1", "MYPY_CACHE_DIR": str(self.workspace.home / "finder-mypy")}
        prefix = Path(self.environment.python).parent.parent
        if (prefix / "pyvenv.cfg").exists():
            variables["VIRTUAL_ENV"] = variables["UV_PROJECT_ENVIRONMENT"] = str(prefix)
        return variables

    def import_variables(self, files: Files) -> dict[str, str]:
        if not any(path.endswith(self.suffixes) for path in self.workspace.paths):
            return {}
        self.workspace.lay(files)
        return {"PYTHONPATH": self.environment.import_path(self.workspace.root)}

    def style(self, path: str) -> Style:
        return style.style_of(self.environment, path)

    def programs_run(self, path: str) -> set[str]:
        checker = typechecking.checker_for(self.environment, path).name
        return {"pytest", checker, checker.removeprefix("based")}

    def compile(self, candidate: Candidate) -> str:
        for path in candidate.written_paths:
            after = self._after(candidate, path)
            if after.error and self.prober.probe(path, candidate.old(path)).error:
                raise Unavailable(f"Python {after.version} cannot compile {path} as it was; set CAVEMAN_PYTHON")
            if after.error:
                raise DoesNotCompile(Diagnostic(after.error, (Place(path, after.error_line),)))
        return f"compiles on Python {after.version}" if candidate.written_paths else "no source file has new text"

    def survey(self, candidate: Candidate) -> list[Survey]:
        self.compile(candidate)
        surveys = []
        for region in candidate.regions:
            before = self.prober.any_version(region.path, candidate.old(region.path))
            surveys.append(self._after(candidate, region.path).survey(region, before))
        return surveys

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun:
        return typechecking.check(self.environment, files, paths, regions, self.prober)

    def checks_types_of(self, path: str) -> bool:
        checker = typechecking.checker_for(self.environment, path)
        return checker.is_chosen and checker.looks_at(path)

    def fails_when_run(self, error: Diagnostic, files: Files) -> bool:
        is_provided_for = typechecking.expects_missing_module(error, files.get(error.path) or b"")
        return bool(_FAILS_WHEN_RUN.search(error.message)) and not is_provided_for

    def test_files(self, files: Files) -> list[str]:
        return runners.test_files(self.environment, files)

    def count_tests(self, source: bytes) -> int:
        return len(discovery.TEST_DEFINITION.findall(source))

    def fixture_scope(self, path: str) -> str | None:
        return path.removesuffix("conftest.py") if path.endswith("conftest.py") else None

    def linked_sources(self) -> list[str]:
        return [f"{folder}/__init__.py" for folder in self.workspace.linked_folders()]

    def selection_of(self, tests: Collection[str]) -> Selection:
        return Selection(only=frozenset(map(file_of, tests)), just=frozenset(tests))

    def selection_for(self, cases: Sequence[Case]) -> Selection:
        patterns = (f"{re.escape(case.path)}::(?:{case.pattern}|{case.inherited_pattern})" for case in cases)
        return Selection(only=frozenset(case.path for case in cases), matching=tuple(patterns))

    def run_tests(self, files: Files, selection: Selection, timeout: float, candidate: Candidate | None) -> TestRun:
        probed = {path: self._after(candidate, path) for path in candidate.paths} if candidate else {}
        if path := file_of(selection.record):
            probed[path] = self.prober.any_version(path, self.workspace.read(path, files))
        self.workspace.lay({**files, **{path: file.source for path, file in probed.items()}})
        run = runners.run(self.environment, files, selection, timeout)
        return without_probes(run, {line: was for file in probed.values() for line, was in file.originals.items()})

    def try_mutants(
        self, files: Files, mutants: Sequence[MutatedFile], first: Collection[str], patience: Patience, timeout: float
    ) -> Mapping[int, Collection[str]]:
        if self.test_framework != "pytest" or not self.can_select_tests or sys.platform != "linux":
            return {}  # macOS's libraries crash in a fork
        listed = [{"path": m.path, "source": m.data.decode("latin-1"), "tests": sorted(m.tests)} for m in mutants]
        plan = {"mutants": listed, "first": sorted(first), "timeout": timeout, **vars(patience)}
        (self.environment.runtime / "mutants.json").write_text(json.dumps(plan))
        selection = self.selection_of({test for mutant in mutants for test in mutant.tests})
        return self.run_tests(files, replace(selection, tries_mutants=True), timeout, None).killers

    def shape(self, path: str, data: bytes) -> Mapping[str, str]:
        return shapes.shape(path, data)

    def modules_to_load(self, candidate: Candidate, tested: Collection[str]) -> Collection[str]:
        surveyed = zip(candidate.regions, self.survey(candidate), strict=True)
        altered = {region.path for region, survey in surveyed if survey.changes_loading}
        # A cycle may load from the end at which the tests enter it, and fail from another.
        cycles = [loading.new_cycle(self.environment, candidate, path) for path in candidate.paths]
        return altered.difference(tested).union(*cycles)

    def failure_to_load(self, files: Files, path: str) -> Diagnostic | None:
        return loading.failure_to_load(self.environment, files, path)

    def _after(self, candidate: Candidate, path: str) -> Probed:
        return self.prober.probe(path, candidate.new(path), candidate.changed_lines(path))
