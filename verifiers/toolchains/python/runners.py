"""Run the tests in the copy, by pytest, unittest, Django's runner or the project's own command."""

import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifiers.change import Files
from verifiers.errors import NoTests
from verifiers.sandbox.runner import Finished, cause_in
from verifiers.toolchains.base import NO_TEST_TO_BLAME, WHOLE_COMMAND, WHOLE_RUN, Selection, TestRun, diagnose, file_of
from verifiers.toolchains.python import discovery, django, log
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.run_builder import with_excess

_PYTEST = ("-m", "pytest", "-q", "--tb=short", "--color=no", "--maxfail=0", "--continue-on-collection-errors")
_NO_TESTS = 5  # the exit code of pytest and of unittest


@dataclass(frozen=True)
class _Command:
    folder: Path
    argv: Sequence[str]
    other_suites: Sequence[str] = ()  # folders beneath it that belong to other commands
    is_custom: bool = False  # it starts unittest in its own way


def test_files(env: Environment, files: Files) -> list[str]:
    paths = env.workspace.paths_with(files)
    if runner := django.runner_of(env):
        return runner.test_files(paths)
    tests = [path for path in paths if discovery.TEST_FILE.search(path)]
    if not env.has("pytest") and any(map(discovery.is_found_by_unittest, paths)):
        tests += discovery.packages_for_unittest(paths)
    tests += [path for path in discovery.doctest_modules(env, files) if path not in tests]
    if not (tests or env.workspace.settings.test_command or discovery.configures_pytest(env.workspace.project)):
        raise NoTests
    return tests


def run(env: Environment, files: Files, selection: Selection, timeout: float) -> TestRun:
    """Run tests in the copy, which has been laid with `files`."""
    file, started, endings = env.runtime / "log", time.monotonic(), list[tuple[_Command, Finished]]()
    file.write_bytes(b"")
    excess = ""
    for command in _commands(env, files, selection):
        write_plan(env, selection, command.other_suites)
        left = started + timeout - time.monotonic()
        variables = _variables(env, command, selection.seed)
        done = env.runner.run_tests(command.argv, command.folder, left, variables)
        endings.append((command, done))
        if excess := done.excess:
            break
    records = env.workspace.relative(file.read_text(errors="replace")).splitlines()
    file.unlink()  # what a test printed may be secret
    output = env.workspace.relative("".join(done.output[-20_000:] for _, done in endings))
    found = log.read(records, time.monotonic() - started, any(done.timed_out for _, done in endings), output)
    if not found.timed_out:
        for command, done in endings:
            found = _with_ending(env, found, command, done, selection.is_whole)
    return with_excess(found, excess)


def write_plan(env: Environment, selection: Selection, other_suites: Sequence[str]) -> None:
    """Write what the files of runtime/ need to know."""
    plan = {"copy": str(env.workspace.root), "project": str(env.workspace.project), "other_suites": other_suites}
    (env.runtime / "plan.json").write_text(json.dumps(plan | vars(selection), default=sorted))


def _with_ending(env: Environment, found: TestRun, command: _Command, done: Finished, is_whole: bool) -> TestRun:
    """Add a runner's failure that is no test's: on its settings, or before it has collected any."""
    text = env.workspace.relative(done.output[-3000:])
    if env.workspace.settings.test_command and not django.runner_of(env):
        test, cause = WHOLE_COMMAND, f"exit code {done.code}"
        if not done.code:
            return replace(found, outcomes={**found.outcomes, test: "passed"})
    elif done.code == 1 and is_whole and found.outcomes and not (found.failures or command.is_custom):
        test, cause = WHOLE_COMMAND, NO_TEST_TO_BLAME
    else:
        test, cause = WHOLE_RUN, cause_in(text)
        # pytest also ends with 1 for too little coverage, which a part of the tests is bound to have.
        has_run = done.code == 1 and bool(found.failures if command.is_custom else found.outcomes)
        if done.code in (0, _NO_TESTS) or has_run or found.failures.keys() & found.listed:
            return found
    failures = {**found.failures, test: diagnose(cause, output=text)}
    return replace(found, outcomes={**found.outcomes, test: "failed"}, failures=failures)


def _commands(env: Environment, files: Files, selection: Selection) -> Iterator[_Command]:
    root = env.workspace.root
    if runner := django.runner_of(env):
        if argv := runner.command(env.workspace.paths_with(files), selection):
            yield _Command(root / runner.start, [env.workspace.program(argv[0]), *argv[1:]], is_custom=True)
        return
    if command := env.workspace.settings.test_command:
        yield _Command(root, [env.workspace.program(command[0]), *command[1:], *selection.named], is_custom=True)
        return
    tests = [*map(file_of, selection.named)] or test_files(env, files)
    wanted = selection.named or (selection.only if selection.only is not None else {*tests} - selection.skip)
    pytest = [env.python, *_PYTEST, f"--confcutdir={env.workspace.top}"]
    suites, with_examples = defaultdict(list), discovery.doctest_modules(env, files)
    for test in sorted(wanted):
        if test not in with_examples:
            suites[_suite_of(env, file_of(test))].append(test)
    if not selection.named and selection.only is None and env.has("pytest"):
        suites.setdefault(root, [])  # its settings may find tests that go by other names
    everywhere = {_suite_of(env, folder) for folder in {f"{Path(test).parent}/." for test in tests}}
    for suite, own_tests in suites.items():
        others = [str(other.relative_to(root)) for other in everywhere if suite in other.parents]
        if env.has("pytest"):
            named = [f"{root}/{test}" for test in own_tests if selection.named]
            yield _Command(suite, [*pytest, *named], others)
        else:
            yield _Command(suite, [env.python, "-m", "caveman_unittest", *own_tests], others)
    if modules := [path for path in with_examples if path in wanted]:
        yield _Command(root, [*pytest, discovery.DOCTEST_OPTION, *modules])


def _suite_of(env: Environment, path: str) -> Path:
    """Find where a test is run. A monorepo's packages run one by one, unless settings at the top gather them."""
    root = env.workspace.root
    folders = (root / folder for folder in (Path(path), *Path(path).parents))
    return next(filter(discovery.configures_pytest, folders), None) or env.project_of(f"{path}/_")


def _variables(env: Environment, command: _Command, seed: int) -> dict[str, str]:
    programs = Path(shutil.which(env.python) or env.python).parent
    chosen_seed = os.environ.get("PYTHONHASHSEED", "")
    return {
        "PYTHONPATH": env.python_path(command.folder),
        "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
        "PYTEST_PLUGINS": ",".join(filter(None, ["caveman_pytest", os.environ.get("PYTEST_PLUGINS")])),
        "PYTHONHASHSEED": chosen_seed if chosen_seed.isdigit() else str(env.workspace.settings.hash_seed + seed),
        # The copy may lie inside the user's repository, and a test's `git` must not find that.
        "GIT_CEILING_DIRECTORIES": str(env.workspace.top.parent),
        **({"CAVEMAN_RECORD_UNITTEST": "1"} if command.is_custom else {}),
    }
