"""The tools of JavaScript and TypeScript: node, tsc, and the project's own test runner."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from verifiers.candidate import Candidate, Files, Region
from verifiers.report import Diagnostic, Unavailable
from verifiers.runner import Runner
from verifiers.settings import Tier
from verifiers.toolchains import statements
from verifiers.toolchains.base import DoesNotCompile, Selection, Survey, TestRun, TypeRun
from verifiers.toolchains.javascript import runners, tsc
from verifiers.toolchains.javascript.package import Package
from verifiers.workspace import Workspace

_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".bin")


class JavaScriptTools:
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    can_select_tests = False

    def __init__(self, workspace: Workspace, runner: Runner, edited: Collection[str]) -> None:
        """The tests of the packages that hold the `edited` files are run."""
        self.workspace, self.runner, self.edited = workspace, runner, edited

    @cached_property
    def identity(self) -> str:
        project = self.workspace.project
        manifests = (project / path for path in self.workspace.paths if path.endswith("package.json"))
        folders = [manifest.with_name("node_modules") for manifest in manifests]
        records = [folder / name for folder in folders for name in _INSTALL_RECORDS]
        return repr((self._node_version, [record.stat().st_mtime_ns for record in records if record.exists()]))

    def describe(self) -> Iterator[tuple[Tier, str]]:
        package = Package(self.workspace.project, self.workspace.project)
        yield "syntax", f"the parser, and node {self._node_version or 'is not installed'}"
        yield "types", package.program("tsc") or "tsc is not installed"
        runner = package.test_script
        yield "tests", " ".join(self.workspace.settings.test_command) or (runner.name if runner else "no runner found")

    def format(self, path: str, data: bytes) -> bytes | None:
        """The language has no one layout."""
        return None

    def compile(self, candidate: Candidate) -> str:
        """The parser has read the file already, when the edit was spliced in. Node knows neither types nor JSX."""
        checked = False
        for path in (path for path in candidate.paths if path.endswith("js") and self._node_version):
            kinds = (kind for kind in ("commonjs", "module") if not self._node_error(candidate.before[path], kind))
            if kind := next(kinds, ""):
                checked = True
                if error := self._node_error(candidate.after[path], kind):
                    raise DoesNotCompile(Diagnostic(error.replace("[stdin]", path)))
        return "parses, also in node --check" if checked else "parses"

    def survey(self, candidate: Candidate) -> list[Survey]:
        return [statements.survey(candidate, region, _grammar(region.path)) for region in candidate.regions]

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun:
        return tsc.check(self.workspace, self.runner, files, paths, regions)

    def run_tests(
        self, files: Files, selection: Selection, timeout: float, watched: Collection[str], candidate: Candidate | None
    ) -> TestRun:
        if not self._node_version:
            raise Unavailable("node is not installed")
        self.workspace.lay(files)
        job = runners.Job(self.workspace, self.runner, selection, timeout, candidate)
        return job.run(
            [path for path in self.edited if path.endswith(self.suffixes)], self.survey(candidate) if candidate else ()
        )

    @cached_property
    def _node_version(self) -> str:
        is_there = shutil.which("node")
        return self.runner.run(["node", "--version"], self.workspace.home, 60).output.strip() if is_there else ""

    def _node_error(self, data: bytes, kind: str) -> str:
        done = self.runner.run(["node", "--check", f"--input-type={kind}"], self.workspace.home, 60, stdin=data)
        return (done.output.partition("\n    at ")[0].strip() or "node --check failed") if done.code else ""


def _grammar(path: str) -> object:
    import tree_sitter_javascript
    import tree_sitter_typescript

    if path.endswith(".tsx"):
        return tree_sitter_typescript.language_tsx()
    return tree_sitter_typescript.language_typescript() if path.endswith("ts") else tree_sitter_javascript.language()
