"""Python's tools: the project's own interpreter, mypy, and pytest or unittest."""

from collections.abc import Collection, Iterator, Sequence

from verifiers.candidate import Candidate, Files, Region
from verifiers.lines import changed_lines
from verifiers.report import Diagnostic, Place, Unavailable
from verifiers.runner import Runner
from verifiers.settings import Tier
from verifiers.toolchains.base import DoesNotCompile, Selection, Survey, TestRun, TypeRun
from verifiers.toolchains.python import mypy, runners
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.python.probes import Probed, Prober, without_probes
from verifiers.workspace import Workspace


class PythonTools:
    suffixes = (".py",)

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self.workspace = workspace
        self.environment = Environment(workspace, runner)
        self.prober = Prober(self.environment)

    @property
    def identity(self) -> str:
        return self.environment.identity

    @property
    def can_select_tests(self) -> bool:
        return not self.workspace.settings.test_command

    def describe(self) -> Iterator[tuple[Tier, str]]:
        env, command = self.environment, self.workspace.settings.test_command
        yield "syntax", f"Python {env.version} at {env.python}"
        yield "types", "the project's mypy" if env.has("mypy") else "caveman's mypy, as the project has none"
        yield (
            "tests",
            " ".join(command) or ("pytest" if env.has("pytest") else "unittest, as pytest is not installed"),
        )

    def format(self, path: str, data: bytes) -> bytes | None:
        """The language has no one layout."""
        return None

    def compile(self, candidate: Candidate) -> str:
        for path in candidate.paths:
            after = self._after(candidate, path)
            if after.error and self.prober.probe(path, candidate.before[path]).error:
                raise Unavailable(f"Python {after.version} cannot compile {path} as it was; set CAVEMAN_PYTHON")
            if after.error:
                raise DoesNotCompile(Diagnostic(after.error, (Place(path, after.error_line),)))
        return f"compiles on Python {after.version}"

    def survey(self, candidate: Candidate) -> list[Survey]:
        self.compile(candidate)
        return [
            self._after(candidate, region.path).survey(
                region, self.prober.any_version(region.path, candidate.before[region.path])
            )
            for region in candidate.regions
        ]

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun:
        return mypy.check(self.environment, files, paths, regions, self.prober)

    def run_tests(
        self, files: Files, selection: Selection, timeout: float, watched: Collection[str], candidate: Candidate | None
    ) -> TestRun:
        probed, originals = dict(files), dict[str, str]()
        for path in watched:
            if candidate and path in candidate.paths:
                file = self._after(candidate, path)
            else:
                data = files[path] if path in files else (self.workspace.project / path).read_bytes()
                file = self.prober.any_version(path, data)
            probed[path] = file.source
            originals |= file.originals
        self.workspace.lay(probed)
        return without_probes(runners.run(self.environment, selection, timeout), originals)

    def _after(self, candidate: Candidate, path: str) -> Probed:
        return self.prober.probe(
            path, candidate.after[path], changed_lines(candidate.before[path], candidate.after[path])
        )
