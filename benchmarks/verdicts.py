"""Seeded edits to real projects, with each project's full suite as the oracle.

rich's source release has no tests, so it gets a suite that holds each module's own demo to its present output.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from benchmarks.common import environment, release, scratch_copy, table, variables
from benchmarks.mutants import equivalents, mutants
from caveman_refactor.api import fix_in
from caveman_refactor.events import Event, Unattended
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.result import Result
from indexer.codebase import Codebase
from indexer.target import Target
from tests.endpoint import Endpoint

PACKAGES = {"click": "src/click", "rich": "rich", "jinja2": "src/jinja2"}
_STILL_DEMOS = "align box cells color columns console constrain control default_styles emoji highlighter layout"
_STILL_DEMOS += " markup padding palette panel pretty repr rule scope segment styled text theme tree _ratio _wrap"
_DEMO_TEST = """
import pathlib, runpy, sys
import rich.{module}

def test_demo(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["demo"])
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("FORCE_COLOR", "1")
    runpy.run_module("rich.{module}", run_name="__main__")
    shown, golden = capsys.readouterr().out, pathlib.Path(__file__).with_suffix(".out")
    if not golden.exists():
        golden.write_bytes(shown.encode())
    assert shown.encode() == golden.read_bytes()
"""


@dataclass
class Stopwatch(Unattended):
    """Times the test tier: from its announcement to the end of the run."""

    started: float = 0

    def tell(self, event: Event) -> None:
        if event.text == "Running the related tests":
            self.started = time.monotonic()


@dataclass(frozen=True)
class Subject:
    root: Path
    oracle: Path  # a second copy
    python: Path
    endpoint: Endpoint
    tier_seconds: list[float] = field(default_factory=list)

    def suite_passes(self, *options: str) -> bool:
        env = variables(PYTHONPATH=f"{self.oracle}/src:{self.oracle}")
        argv = [self.python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
        try:
            return not subprocess.run(argv, cwd=self.oracle, env=env, capture_output=True, timeout=60).returncode
        except subprocess.TimeoutExpired:
            return False

    def survives(self, function: Target, text: str) -> bool:
        file = self.oracle / function.path
        original = file.read_text()
        source = Codebase(self.oracle, sys.executable).read(function.path)
        last_line = function.first_line + function.text.count("\n") - 1
        try:
            file.write_text(source.with_lines(function.first_line, last_line, text).text)
            shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)
            return self.suite_passes("-x")
        finally:
            file.write_text(original)
            shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)

    def verdict(self, function: Target, text: str) -> Result:
        self.endpoint.will(f"````\n{text}````")
        watch = Stopwatch()
        project = Project.open(
            self.root, {"python": str(self.python), "api_base": self.endpoint.url, "rounds": 1}, watch
        )
        result = fix_in(project, Options(dry_run=True, yes=True), f"{function.path}:{function.first_line}", "change it")
        if result.status == "proposed" and result.evidence != "untested":
            self.tier_seconds.append(time.monotonic() - watch.started)
        return result


def _give_rich_a_suite(subject: Subject) -> None:
    """Demos that show an address, a time or a path differ between runs, and are left out."""
    tests = subject.oracle / "tests"
    tests.mkdir()
    for module in _STILL_DEMOS.split():
        test = tests / f"test_{module}.py"
        test.write_text(_DEMO_TEST.format(module=module))
        if not (subject.suite_passes(str(test)) and subject.suite_passes(str(test))):
            test.unlink()
    shutil.copytree(tests, subject.root / "tests")


def _old_failures(subject: Subject) -> list[str]:
    argv = [subject.python, "-m", "pytest", "-q", "-rfE", "-p", "no:cacheprovider"]
    env = variables(PYTHONPATH=f"{subject.oracle}/src:{subject.oracle}", COLUMNS=500)
    lines = subprocess.run(argv, cwd=subject.oracle, env=env, capture_output=True, text=True).stdout.splitlines()
    return [line.split(" ", 1)[1].split(" - ")[0] for line in lines if line.startswith(("FAILED ", "ERROR "))]


def _edits(functions: list[Target], make, seed: int) -> Iterator[tuple[Target, str]]:
    chance = random.Random(seed)
    for function in chance.sample(functions, len(functions)):
        if texts := make(function.text):
            yield function, chance.choice(texts)


def measure(name: str, count: int) -> list[object]:
    needs = [
        "pytest==9.2.0",
        "markupsafe",
        "trio",
        "markdown-it-py",
        "pygments",
        "attrs",
        f"{name}=={release(name).name.rpartition('-')[2]}",
    ]
    python = environment(f"suite-{name}", *needs) / "python"
    with scratch_copy(release(name)) as root, scratch_copy(release(name)) as oracle, Endpoint() as endpoint:
        subject, codebase = Subject(root, oracle, python, endpoint), Codebase(root, sys.executable)
        if name == "rich":
            _give_rich_a_suite(subject)
        if failing := _old_failures(subject):  # the oracle alone is spared them
            print(f"{name}: {len(failing)} tests fail before any edit", file=sys.stderr)
            with (oracle / "conftest.py").open("a") as conftest:
                conftest.write(
                    f"def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.nodeid not in {failing!r}]\n"
                )
        started = time.monotonic()
        assert all(subject.suite_passes() for _ in range(3)), f"{name}'s suite must pass to be an oracle"
        suite_seconds = (time.monotonic() - started) / 3
        paths = sorted(file.relative_to(root).as_posix() for file in (root / PACKAGES[name]).glob("*.py"))
        functions = [function for path in paths for function in codebase.functions(codebase.read(path))]
        breaking = islice((e for e in _edits(functions, mutants, 1) if not subject.survives(*e)), count)
        harmless = islice((e for e in _edits(functions, equivalents, 2) if subject.survives(*e)), count)
        counts = Counter[str]()
        for kind, edits in (("breaking", breaking), ("harmless", harmless)):
            for function, text in sorted(edits, key=lambda edit: edit[0].path):
                result = subject.verdict(function, text)
                failed = next((check.name for check in result.checks if check.outcome == "failed"), "")
                counts.update([kind, f"{kind} {failed or result.evidence}", f"{kind} {result.status}"])
                if (result.status == "proposed") != (kind == "harmless"):
                    print(name, kind, result.target, result.diff, result.checks, result.errors, file=sys.stderr)
    through = counts["breaking tested"] + counts["breaking partly-tested"]
    tier = statistics.median(subject.tier_seconds)
    return [
        *(name, counts["breaking"], counts["breaking rejected"], counts["breaking types"], through),
        *(counts["harmless"], counts["harmless"] - counts["harmless proposed"]),
        f"{tier:.2f} s of {suite_seconds:.2f} s ({tier / suite_seconds:.2f})",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PACKAGES))
    parser.add_argument("--count", type=int, default=35, help="edits of each kind for each project")
    options = parser.parse_args()
    head = ["project", "breaking", "refused", "of those, by mypy", "through as tested", "harmless", "refused"]
    table([*head, "median test tier, of the suite"], [measure(name, options.count) for name in options.projects])


if __name__ == "__main__":
    main()
