"""Run the tests in the copy, by pytest, unittest or the project's own command, and read what they logged."""

import json
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from verifiers.report import Diagnostic, Outcome, Place, Unavailable
from verifiers.runner import last_words
from verifiers.toolchains.base import NO_TEST, UNFINISHED, WHOLE_COMMAND, Selection, TestRun, diagnose
from verifiers.toolchains.python.configs import has_section
from verifiers.toolchains.python.environment import Environment

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")
_UNITTEST_FILE = re.compile(r"(?:^|/)test[^/]*(?:/__init__)?\.py$")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml")
_PYTEST_SECTIONS = {"pyproject.toml": "tool.pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_PYTEST = ("-m", "pytest", "-q", "--tb=short", "--color=no", "--maxfail=0", "--continue-on-collection-errors")


def run(env: Environment, selection: Selection, timeout: float) -> TestRun:
    log, started = env.runtime / "log", time.monotonic()
    log.write_bytes(b"")
    (env.runtime / "turn").write_bytes(b"")
    output, timed_out, code = "", False, 0
    for cwd, argv, others in _commands(env, selection):
        write_plan(env, selection, others)
        done = env.runner.run(argv, cwd, started + timeout - time.monotonic(), _variables(env, cwd))
        output, timed_out, code = output + done.output[-20_000:], timed_out or done.timed_out, done.code
    records = env.workspace.relative(log.read_text(errors="replace")).splitlines()
    if env.workspace.settings.test_command:
        ending = env.workspace.relative(output[-3000:])
        records.append(
            json.dumps(["end", WHOLE_COMMAND, "failed" if code else "passed", ending, f"exit code {code}", []])
        )
    return _read(records, time.monotonic() - started, timed_out, env.workspace.relative(output))


def write_plan(env: Environment, selection: Selection, other_suites: Sequence[str]) -> None:
    """What the files of runtime/ need to know."""
    plan = {"copy": env.workspace.root, "project": env.workspace.project, "skip": [*selection.skip]}
    plan |= {"only": None if selection.only is None else [*selection.only], "other_suites": other_suites}
    (env.runtime / "plan.json").write_text(json.dumps(plan | {"record": selection.record}, default=str))


def _commands(env: Environment, selection: Selection) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each command to run, with its folder and the folders that belong to other commands."""
    root = env.workspace.root
    if command := env.workspace.settings.test_command:
        program = env.python if command[0] in ("python", "python3") else command[0]
        yield root, [program, *command[1:], *selection.named], []
        return
    tests = [path for path in env.workspace.paths if _TEST_FILE.search(path)]
    if not env.has("pytest") and any(map(_UNITTEST_FILE.search, env.workspace.paths)):
        tests += _packages_in_discovery(env)
    if not tests and not selection.named and not _configures_pytest(root):
        raise Unavailable("the project has no tests")
    wanted = selection.named or (selection.only if selection.only is not None else {*tests} - selection.skip)
    suites = defaultdict(list)
    for test in sorted(wanted):
        suites[_suite_of(env, test.partition("::")[0])].append(test)
    if not selection.named and selection.only is None:
        suites.setdefault(root, [])  # its settings may find tests that go by other names
    everywhere = {_suite_of(env, folder) for folder in {f"{Path(test).parent}/." for test in tests}}
    for suite, its_tests in suites.items():
        others = [str(other.relative_to(root)) for other in everywhere if suite in other.parents]
        if env.has("pytest"):
            named = [f"{root}/{test}" for test in its_tests if selection.named]
            yield suite, [env.python, *_PYTEST, f"--confcutdir={root}", *named], others
        else:
            yield suite, [env.python, "-m", "caveman_unittest", *its_tests], others


def _packages_in_discovery(env: Environment) -> Iterator[str]:
    """unittest's discovery also takes tests from the `__init__.py` of each package that it enters."""
    packages = {Path(path).parent for path in env.workspace.paths if Path(path).name == "__init__.py"}
    for package in packages - {Path()}:
        is_entered = packages.issuperset(package.parents[:-1])
        if is_entered or any(part.startswith("test") for part in package.parts):
            yield f"{package}/__init__.py"


def _suite_of(env: Environment, path: str) -> Path:
    """A monorepo's packages are tested one by one, unless settings at the top gather them."""
    root = env.workspace.root
    folders = (root / folder for folder in (Path(path), *Path(path).parents))
    return next((folder for folder in folders if _configures_pytest(folder)), None) or env.project_of(f"{path}/_")


def _configures_pytest(folder: Path) -> bool:
    has_its_own_file = any((folder / name).is_file() for name in _PYTEST_FILES)
    return has_its_own_file or any(has_section(folder / name, section) for name, section in _PYTEST_SECTIONS.items())


def _variables(env: Environment, cwd: Path) -> dict[str, str]:
    programs = Path(shutil.which(env.python) or env.python).parent
    return {
        "PYTHONPATH": os.pathsep.join(map(str, [env.runtime, *env.source_roots(cwd), *env.outside_path()])),
        "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
        "PYTEST_PLUGINS": ",".join(filter(None, ["caveman_pytest", os.environ.get("PYTEST_PLUGINS")])),
        "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"),
        # The copy lies inside the user's repository, and a test's `git` must not find that.
        "GIT_CEILING_DIRECTORIES": str(env.workspace.top.parent),
        **({"CAVEMAN_RECORD_UNITTEST": "1"} if env.workspace.settings.test_command else {}),
    }


def _read(records: Iterable[str], seconds: float, timed_out: bool, output: str) -> TestRun:
    """The log's records are described in runtime/caveman_probe.py."""
    outcomes: dict[str, Outcome] = {}
    failures, running = dict[str, Diagnostic](), set[str]()
    hits, shared = defaultdict[str, set[str]](set), set[str]()
    for record in filter(None, map(_parsed, records)):
        match record:
            case ["start", test]:
                running.add(test)
            case ["end", test, outcome, text, cause, frames]:
                running.discard(test)
                outcomes[test] = "failed" if test in failures else outcome
                if outcome == "failed":
                    places = [Place(*frame) for frame in frames if not Path(frame[0]).is_absolute()]
                    failures.setdefault(test, diagnose(cause or last_words(text, 1), *places, output=text))
            case ["hit", marker, test, is_shared]:
                hits[marker] |= {test} if test else running or {NO_TEST}
                if is_shared:
                    shared.add(marker)
    for test in running:  # its process died, or never came back
        outcomes[test], failures[test] = "failed", UNFINISHED
    return TestRun(outcomes, failures, hits, shared, seconds, timed_out, output)


def _parsed(line: str) -> Sequence[Any] | None:
    with suppress(ValueError):  # a process killed in mid-line
        return list(json.loads(line))
    return None
