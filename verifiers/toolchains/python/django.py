"""`manage.py test`, with the labels that select tests."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from verifiers.errors import NoTests
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.base import Selection, file_of
from verifiers.toolchains.python.discovery import configures_pytest, is_found_by_unittest
from verifiers.toolchains.python.environment import Environment


@dataclass(frozen=True)
class DjangoRunner:
    argv: tuple[str, ...]
    start: Path  # where the command is run, from the project's root
    base: Path  # of manage.py, from which labels count

    def test_files(self, paths: Collection[str]) -> list[str]:
        """List the test files as discovery finds them: in packages only."""
        packages = {Path(path).parent for path in paths if path.endswith("/__init__.py")}
        tests = []
        for path in map(Path, filter(is_found_by_unittest, paths)):
            if path.is_relative_to(self.base):
                folders = [self.base / folder for folder in path.relative_to(self.base).parents[:-1]]
                if packages.issuperset(folders):
                    tests.append(str(path))
        # A package's label would run all that is in it; it is needed only if no file there looks like a test.
        holders = {str(Path(test).parent / "__init__.py") for test in tests if not test.endswith("/__init__.py")}
        if not tests:
            raise NoTests
        return [test for test in tests if test not in holders]

    def command(self, paths: Collection[str], selection: Selection) -> list[str]:
        """Build the command for a selection. It is empty if nothing is to run."""
        if selection.named:
            tests: Collection[str] = selection.named
        elif selection.only is not None:
            tests = selection.only
        elif selection.skip:
            tests = set(self.test_files(paths)) - selection.skip
        else:
            return [*self.argv, "--noinput"]
        return [*self.argv, "--noinput", "--", *sorted(map(self._label, tests))] if tests else []

    def _label(self, test: str) -> str:
        file = file_of(test)
        if os.sep not in file and not file.endswith(".py"):
            return test  # a label already
        module = os.path.relpath(file, self.base).removesuffix(".py").removesuffix("/__init__")
        return ".".join([*module.split("/"), *test.split("::")[1:]])


def runner_of(env: Environment) -> DjangoRunner | None:
    """Find Django's runner, unless the project has chosen pytest or a command that names its own tests."""
    workspace = env.workspace
    if command := workspace.settings.test_command:
        at = next((n for n, word in enumerate(command) if Path(word).name == "manage.py"), len(command))
        if command[at + 1 : at + 2] == ("test",) and not _names_tests(command[at + 1 :]):
            return DjangoRunner(command, Path(), Path(command[at]).parent)
        return None
    if not (script := _manage_script(workspace)):
        return None
    folders = (workspace.project, workspace.project / script.parent)
    has_conftest = any(path.rpartition("/")[2] == "conftest.py" for path in workspace.paths)
    if env.has("pytest") and (has_conftest or any(map(configures_pytest, folders))):
        return None
    return DjangoRunner(("python", "manage.py", "test"), script.parent, script.parent)


def _names_tests(words: Sequence[str]) -> bool:
    """Tell whether any word after the first may be a label."""
    return any(not word.startswith("-") and before != "--parallel" for before, word in pairwise(words))


def _manage_script(workspace: Workspace) -> Path | None:
    """Find the project's own manage.py. One deeper in a library, or in a folder of examples, is not."""
    scripts = [path for path in workspace.paths if path.rpartition("/")[2] == "manage.py" and path.count("/") < 2]
    for script in sorted(scripts, key=lambda path: path.count("/")):
        if not script.startswith(("example", "demo", "sample")):
            return Path(script) if b"django" in workspace.read(script, {}).lower() else None
    return None
