"""Doctests that a project runs from tox, a Makefile or its CI, though pytest's own settings do not ask for them."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from verifiers.configs import pytest_options
from verifiers.toolchains.python.environment import Environment

OPTION = "--doctest-modules"
_OF_TESTS = re.compile(r"(^|/)(conftest|test[^/]*|[^/]*_tests?)\.py$")
_SCRIPTS = (
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    "Makefile",
    "justfile",
    "pyproject.toml",
    "setup.cfg",
    ".gitlab-ci.yml",
)


@lru_cache(maxsize=1)
def run_apart(env: Environment) -> list[str]:
    """The modules of packages that have examples. A script is not imported to see whether it has any."""
    workspace, paths = env.workspace, set(env.workspace.paths)
    scripts = [path for path in paths if path in _SCRIPTS or path.startswith(".github/workflows/")]
    if not any(OPTION.encode() in workspace.read(path, {}) for path in scripts):
        return []
    if not env.has("pytest") or OPTION in pytest_options(workspace.project):
        return []
    modules = (path for path in paths if path.endswith(".py") and not _OF_TESTS.search(path))
    in_packages = (path for path in modules if str(PurePosixPath(path).with_name("__init__.py")) in paths)
    return sorted(path for path in in_packages if b">>> " in workspace.read(path, {}))
