"""The tools of JavaScript and TypeScript: node, tsc, and the project's own test runner."""

import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from verifiers.candidate import Candidate, Region
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.lint.recipes import CHECK_NAME, Recipe
from verifiers.lint.tools import Style
from verifiers.report import Diagnostic
from verifiers.settings import Tier
from verifiers.toolchains import statements
from verifiers.toolchains.base import DoesNotCompile, MutationSyntax, Selection, Survey, TestRun, Toolchain, TypeRun
from verifiers.toolchains.javascript import runners, style, tsc
from verifiers.toolchains.javascript.package import Package, packages_above
from verifiers.toolchains.javascript.scripts import AS_STATED, OTHER_CHECKS, steps_of
from verifiers.toolchains.javascript.suites import TEST_DEFINITION, Suites

_KINDS = {"js": ("commonjs", "module"), "cjs": ("commonjs",), "mjs": ("module",)}
_COMMONJS = re.compile(rb"\brequire\(|\bmodule\.exports\b|\bexports\.")
_JSX = re.compile(rb"</\w*>|/>")
_HAS_JSX = re.compile(rb"""["'](p?react|solid-js|vue)\b""")
_FRAMEWORKS = ("vitest", "jest", "mocha", "ava", "tap", "tape", "jasmine", "uvu")
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".bin")


class JavaScriptTools(Toolchain):
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    manifests = ("package.json",)
    settings_files = ("package.json", "tsconfig.json")
    mutation_syntax = MutationSyntax(r"//[^\n]*|/\*.*?\*/", "`[^`]*`", "(false)", "{}", "undefined")
    other_tools = style.OTHER_TOOLS
    remedy = "Install the project's dependencies."

    @property
    def identity(self) -> str:
        project = self.workspace.project
        manifests = (project / path for path in self.workspace.paths if path.endswith("package.json"))
        folders = [manifest.with_name("node_modules") for manifest in manifests]
        records = [folder / name for folder in folders for name in _INSTALL_RECORDS]
        installed = [record.stat().st_mtime_ns for record in records if record.exists()]
        return repr((self._node_version, installed, [str(package.folder) for package in self._suites.packages]))

    @property
    def can_select_tests(self) -> bool:
        return not self.workspace.settings.test_command and self._suites.can_select

    @property
    def test_framework(self) -> str:
        for package in self._suites.packages:
            names = [script.name for script in package.test_scripts]
            if package.test_scripts != [AS_STATED]:
                return names[0].replace("node", "node:test")
            if known := [name for name in _FRAMEWORKS if name in package.dependencies]:
                return known[0]
        return "node:test"

    def describe(self) -> Iterator[tuple[Tier, str]]:
        package = Package(self.workspace.project, self.workspace.project)
        yield "syntax", f"the parser, and node {self._node_version or 'is not installed'}"
        yield "types", package.program("tsc") or "tsc is not installed"
        names = " and ".join(dict.fromkeys(script.name for script in package.test_scripts))
        yield "tests", " ".join(self.workspace.settings.test_command) or names

    def style(self, path: str) -> Style:
        return style.style_of(self.workspace, path)

    def programs_run(self, path: str) -> set[str]:
        programs = {"tsc", "vitest", "jest"}
        for package in packages_above(self.workspace.project / path, self.workspace.copy_plan.top):
            if package.own_tests == [AS_STATED]:
                programs.update(call.program for call in steps_of(package.scripts, "test"))
        return programs

    def checking_scripts(self, path: str) -> Iterator[Recipe]:
        for package in packages_above(self.workspace.project / path, self.workspace.copy_plan.top):
            for name in filter(CHECK_NAME.fullmatch, package.scripts):
                yield Recipe(f"npm run {name}", steps_of(package.scripts, name))
            # Of this script, only the test runners are called.
            steps = steps_of(package.scripts, "test")
            yield Recipe("npm test", [call for call in steps if call.program in OTHER_CHECKS])

    def compile(self, candidate: Candidate) -> str:
        # The parser has read the file already, when the edit was spliced in. Node knows neither types nor JSX.
        checked = False
        for path in candidate.written_paths if self._node_version else ():
            if kinds := self._kinds_of(path, candidate.old(path), candidate.new(path)):
                checked = True
                if all(error := self._node_error(candidate.new(path), kind) for kind in kinds):
                    raise DoesNotCompile(Diagnostic(error.replace("[stdin]", path)))
        return "parses, also in node --check" if checked else "parses"

    def survey(self, candidate: Candidate) -> list[Survey]:
        return [statements.survey(candidate, region, _grammar(region.path)) for region in candidate.regions]

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun:
        return tsc.check(self.workspace, self.runner, files, paths, regions)

    def test_files(self, files: Files) -> list[str]:
        if not self._node_version:
            raise Unavailable("node is not installed")
        if self.workspace.settings.test_command:
            return []
        return self._suites.test_files(files)

    def count_tests(self, source: bytes) -> int:
        return len(TEST_DEFINITION.findall(source))

    def run_tests(self, files: Files, selection: Selection, timeout: float, candidate: Candidate | None) -> TestRun:
        self.test_files(files)
        self.workspace.lay(files)
        job = runners.TestJob(self.workspace, self.runner, selection, timeout, candidate)
        return job.run(self._suites.for_selection(selection), self.survey(candidate) if candidate else ())

    @property
    def _suites(self) -> Suites:
        return Suites(self.workspace, self.watched)

    @cached_property
    def _node_version(self) -> str:
        is_there = shutil.which("node")
        return self.runner.run(["node", "--version"], self.workspace.home, 60).output.strip() if is_there else ""

    def _kinds_of(self, path: str, old: bytes, new: bytes) -> list[str]:
        """List the module systems that a file may use. One that neither imports nor exports may take either."""
        if _JSX.search(new) and (not old.strip() or _HAS_JSX.search(new)):
            return []
        kinds = (kind for kind in _KINDS.get(path.rpartition(".")[2], ()) if not self._node_error(old, kind))
        return list(islice(kinds, 1) if _COMMONJS.search(old) else kinds)

    def _node_error(self, data: bytes, kind: str) -> str:
        done = self.runner.run(["node", "--check", f"--input-type={kind}"], self.workspace.home, 60, stdin=data)
        if not done.code:
            return ""
        # node names the cause last, and our first line must stand alone.
        excerpt, _, cause = done.output.partition("\n    at ")[0].strip().rpartition("\n")
        return excerpt.replace("\n", f": {cause}\n", 1).strip() or cause or "node --check failed"


def _grammar(path: str) -> object:
    import tree_sitter_javascript
    import tree_sitter_typescript

    if path.endswith(".tsx"):
        return tree_sitter_typescript.language_tsx()
    return tree_sitter_typescript.language_typescript() if path.endswith("ts") else tree_sitter_javascript.language()
