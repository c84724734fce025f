"""Run a package's tests in the copy by vitest, jest, `node --test` or the project's own command."""

import json
import re
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.errors import Unavailable
from verifiers.lint.calls import Call
from verifiers.lint.options import Arguments
from verifiers.report import CheckStatus
from verifiers.sandbox.runner import Finished, Runner
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains import statements
from verifiers.toolchains.base import WHOLE_COMMAND, Selection, Survey, TestRun, file_of
from verifiers.toolchains.javascript import coverage
from verifiers.toolchains.javascript.package import Package
from verifiers.toolchains.javascript.scripts import AS_STATED, TestScript
from verifiers.toolchains.run_builder import RunBuilder
from verifiers.toolchains.statements import CoverageReport

_NOISE = re.compile(r"\x1b\[[\d;]*m|\n\s+at .*(?:node_modules|node:|<anonymous>\)).*")
_TOO_LITTLE_COVERAGE = re.compile(r"^(ERROR: (Coverage for|Uncovered)|Jest: ).*threshold", re.MULTILINE)
_UNHANDLED = re.compile(r"Vitest caught \d+ unhandled")
_OUTCOMES: dict[str, CheckStatus] = {"passed": "passed", "failed": "failed"}
_SEPARATOR = " > "
# npm is to download nothing, and cannot write its logs from inside the sandbox.
_NPM_SETTINGS = (("npm_config_offline", "true"), ("npm_config_update_notifier", "false"), ("npm_config_logs_max", "0"))


@dataclass
class TestJob:
    workspace: Workspace
    runner: Runner
    selection: Selection
    timeout: float
    candidate: Candidate | None  # coverage is taken only of a candidate

    def run(self, suites: Mapping[Path, Selection], surveys: Sequence[Survey]) -> TestRun:
        """Test the packages in these folders, each with its share of the selection."""
        workspace, reports, blind_spot = self.workspace, list[CoverageReport](), ""
        if command := workspace.settings.test_command:
            argv = [workspace.program(command[0]), *command[1:], *self.selection.named]
            reports += self._run_as_stated(argv, workspace.root)
            suites = {}
        for folder, share in suites.items():
            package = Package(workspace.root / folder, workspace.top)
            for script in package.test_scripts:
                reports += self._run_script(package, script, share)
                if script.name == "vitest" and not _provider(package):
                    blind_spot = "vitest cannot show what they ran without @vitest/coverage-v8"
        if self.candidate and self.candidate.paths and not reports:
            blind_spot = blind_spot or f"their coverage does not show {self.candidate.paths[0]} as it is written"
        return self._builder.finish(statements.hits(surveys, reports), blind_spot)

    def _run_as_stated(self, argv: Sequence[str], folder: Path, script: TestScript = AS_STATED) -> list[CoverageReport]:
        """Run a command whose exit code counts as one test."""
        done = self._start(argv, folder, script.variables, takes_coverage=True)
        self._builder.add_output(done)
        output = _NOISE.sub("", done.output)[-3000:]
        cause = f"exit code {done.code} of `{shlex.join([Path(argv[0]).name, *argv[1:]])}`"
        self._add(WHOLE_COMMAND, "failed" if done.code else "passed", f"{cause}\n{output}")
        return list(coverage.v8(self._out, self.workspace.root, self._edited, is_of_any_runner=True))

    def _run_npm_test(self, package: Package) -> list[CoverageReport]:
        return self._run_as_stated(["npm", "test"], package.folder, replace(AS_STATED, variables=_NPM_SETTINGS))

    def _builds(self, package: Package, step: Call) -> bool:
        """Run a step of the build, and tell whether it passed. If not, it may need what only npm gives it."""
        program = package.program(step.program)
        return bool(program) and not self._start([str(program), *step.arguments], package.folder, step.variables).code

    def _run_script(self, package: Package, script: TestScript, share: Selection) -> list[CoverageReport]:
        if script == AS_STATED or not all(self._builds(package, step) for step in script.build):
            return self._run_npm_test(package)
        failures_before = len(self._builder.failures)
        command_of = {"vitest": self._vitest, "jest": self._jest, "node": self._node}[script.name]
        done = self._start(
            command_of(package, script.arguments, share), package.folder, script.variables, script.name == "node"
        )
        self._builder.add_output(done)
        has_found_tests = self._read_report()
        if script.arguments.places and not (has_found_tests or done.code or share.named):
            return self._run_npm_test(package)  # what we took for a filter may be none
        output = _NOISE.sub("", done.output)
        # Coverage is taken of the edited files alone, so its thresholds mean nothing.
        if not _TOO_LITTLE_COVERAGE.search(output) or _UNHANDLED.search(output):
            self._builder.add_breakdown(done, failures_before, output)
        if self.selection.follows:
            self._builder.called.update(coverage.functions_called(self._out, self.workspace.root))
        read = coverage.v8 if script.name == "node" else coverage.istanbul
        return list(read(self._out, self.workspace.root, self._edited))

    def _vitest(self, package: Package, arguments: Arguments, share: Selection) -> list[str]:
        # Only a reporter for people tells of an error that no test caught.
        options = ["--reporter=json", "--reporter=dot", f"--outputFile.json={self._report}", "--bail=0", "--no-cache"]
        if "--passWithNoTests" not in arguments.words:
            options.append("--passWithNoTests")
        globs = self._globs(package)
        if (provider := _provider(package)) and (globs or self.selection.follows):
            options += ["--coverage.enabled", f"--coverage.provider={provider}", "--coverage.reporter=json"]
            options += [f"--coverage.reportsDirectory={self._out}/coverage", "--coverage.reportOnFailure"]
            options += ["--coverage.exclude=**/node_modules/**", *(f"--coverage.include={path}" for path in globs)]
        else:
            options += ["--coverage.enabled=false"]
        options += [f"--exclude={path}" for path in self._globs(package, sorted(share.skip))]
        files = [str(self.workspace.root / file) for file in _files(share)]
        stated = [*arguments.places, *arguments.words]
        return [_program(package, "vitest"), "run", *files, *stated, *options, *self._titles("--testNamePattern")]

    def _jest(self, package: Package, arguments: Arguments, share: Selection) -> list[str]:
        has_coverage = "true" if self._globs(package) or self.selection.follows else "false"
        options = ["--json", f"--outputFile={self._report}", "--ci", "--bail=0", "--watchman=false"]
        options += ["--passWithNoTests", f"--coverage={has_coverage}", f"--coverageDirectory={self._out}/coverage"]
        options += ["--coverageReporters=json", "--coverageProvider=babel"]
        options += [f"--collectCoverageFrom=**/{Path(path).name}" for path in self._globs(package)]
        files = [re.escape(str(self.workspace.root / file)) for file in _files(share)]
        if share.skip:
            files = [f"^(?!.*({'|'.join(map(re.escape, sorted(share.skip)))})$)"]
        stated = [*arguments.places, *arguments.words]
        return [_program(package, "jest"), *files, *stated, *options, *self._titles("--testNamePattern")]

    def _node(self, package: Package, arguments: Arguments, share: Selection) -> list[str]:
        reporter = Path(__file__).with_name("reporter.mjs").as_uri()
        options = [f"--test-reporter={reporter}", f"--test-reporter-destination={self._report}"]
        # A shell would have expanded these.
        files = [str(file) for place in arguments.places for file in _expanded(package.folder, place)]
        files = [str(self.workspace.root / file) for file in _files(share)] or files
        return ["node", *options, *self._titles("--test-name-pattern"), *arguments.words, *files]

    def _start(
        self, argv: Sequence[str], folder: Path, stated: Iterable[tuple[str, str]], takes_coverage: bool = False
    ) -> Finished:
        """Start a program with the `stated` variables. With `takes_coverage`, node itself reports what ran."""
        shutil.rmtree(self._out, ignore_errors=True)
        self._out.mkdir()
        variables = {"CI": "1", "NO_COLOR": "1", **dict(stated)}
        variables["GIT_CEILING_DIRECTORIES"] = str(self.workspace.top.parent)
        variables["PATH"] = f"{folder}/node_modules/.bin:{self.runner.environment().get('PATH', '')}"
        if Package(folder, self.workspace.top).installed("vitest"):
            options = (self.runner.environment() | variables).get("NODE_OPTIONS", "")
            preload = json.dumps(str(Path(__file__).with_name("buildinfo.cjs")), ensure_ascii=False)
            variables |= {"NODE_OPTIONS": f"{options} --require {preload}", "CAVEMAN_RESULTS": str(self._out)}
        if (self.candidate or self.selection.follows) and takes_coverage:
            variables["NODE_V8_COVERAGE"] = f"{self._out}/coverage"
        return self.runner.run_tests(argv, folder, self.timeout - (time.monotonic() - self._builder.started), variables)

    def _read_report(self) -> bool:
        """Add its tests to the run, and tell whether it has any."""
        results = []
        with suppress(OSError, ValueError):  # it never got that far
            results = json.loads(self._report.read_bytes())["testResults"]
        for result in results:
            file, tests, seen = self.workspace.relative(result["name"]), result["assertionResults"], Counter[str]()
            self._builder.durations[file] = sum(test.get("duration") or 0 for test in tests) / 1000
            for test in tests:
                name = _SEPARATOR.join([*filter(None, test["ancestorTitles"]), test["title"]])
                seen[name] += 1
                text = _NOISE.sub("", "\n".join(test["failureMessages"] or ())) or "failed"
                repeat = f"[{seen[name]}]" if seen[name] > 1 else ""
                self._add(f"{file}::{name}{repeat}", _OUTCOMES.get(test["status"], "skipped"), text)
            has_failed_test = any(test["status"] == "failed" for test in tests)
            if not tests or (result.get("status") == "failed" and not has_failed_test):
                text = _NOISE.sub("", result.get("message") or "failed")
                self._add(file, _OUTCOMES.get(result.get("status"), "skipped"), text)
        return bool(results)

    def _add(self, test: str, outcome: CheckStatus, text: str) -> None:
        """Record an outcome. Two scripts may run one test: a failure outweighs a pass, and that a skip."""
        earlier = self._builder.outcomes.get(test, "skipped")
        if earlier == "skipped" or (earlier == "passed" and outcome == "failed"):
            self._builder.add(test, outcome, text)

    def _titles(self, option: str) -> Iterator[str]:
        """Select tests by title. jest and vitest match it with its groups' titles; node tries each alone as well."""

        def pattern(names: Iterable[Sequence[str]]) -> str:
            escaped = ([re.sub(r"[^\w\s]", r"\\\g<0>", title) for title in name] for name in names)
            patterns = "|".join(sorted({"(?: | > )".join(name) for name in escaped}))
            return patterns.replace("\\\0", r"\x00")  # no argument can hold that character

        named, without = ([*map(_titles_of, tests)] for tests in (self.selection.named, self.selection.without))
        if named and all(named):
            yield f"{option}=(?:^| )(?:{pattern(name[-1:] for name in named)})$"
        elif any(without):
            parts = (part for name in without for n in range(len(name)) for part in (name[: n + 1], name[n : n + 1]))
            yield f"{option}=^(?! ?(?:<root>|{pattern(parts)})$)"

    def _globs(self, package: Package, paths_of: Iterable[str] | None = None) -> list[str]:
        """Make globs for those of these files, or of the edited ones, that are in the package."""
        files = (self.workspace.root / path for path in (self._edited if paths_of is None else paths_of))
        paths = (str(file.relative_to(package.folder)) for file in files if file.is_relative_to(package.folder))
        return [re.sub(r"[^\w./-]", "?", path) for path in paths]  # a route's file may be called [id].ts

    @property
    def _edited(self) -> dict[str, bytes]:
        return {path: self.candidate.new(path) for path in self.candidate.paths} if self.candidate else {}

    @property
    def _out(self) -> Path:
        return self.workspace.home / "results"

    @property
    def _report(self) -> Path:
        return self._out / "report.json"

    @cached_property
    def _builder(self) -> RunBuilder:
        return RunBuilder(self.workspace)


def _files(share: Selection) -> list[str]:
    return sorted({*map(file_of, share.named)} or share.only or ())


def _titles_of(test: str) -> list[str]:
    name = re.sub(r"\[\d+\]$", "", test.partition("::")[2])
    return name.split(_SEPARATOR) if name else []


def _program(package: Package, name: str) -> str:
    if program := package.program(name):
        return program
    raise Unavailable(f"{name} is not installed; install the project's dependencies")


def _provider(package: Package) -> str:
    return next((name for name in ("istanbul", "v8") if package.installed(f"@vitest/coverage-{name}")), "")


def _expanded(folder: Path, word: str) -> list[Path | str]:
    return [*sorted(folder.glob(word))] if "*" in word and not word.startswith("/") else [word]
