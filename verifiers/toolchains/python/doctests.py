"""Doctests that a project runs from tox, a Makefile or its CI, though pytest's own settings do not ask for them."""

from functools import lru_cache
from pathlib import PurePosixPath

from verifiers.change import Files
from verifiers.lint.configs import pytest_options
from verifiers.toolchains.python.environment import TEST_FILE, Environment

OPTION = "--doctest-modules"
_PROMPT = b">>> "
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


def run_apart(env: Environment, files: Files) -> list[str]:
    """The modules of packages that have examples. A script is not imported to see whether it has any."""
    on_disk = _have_examples(env)
    return sorted(path for path in on_disk if (_PROMPT in (files[path] or b"") if path in files else on_disk[path]))


@lru_cache(maxsize=1)
def _have_examples(env: Environment) -> dict[str, bool]:
    workspace, paths = env.workspace, set(env.workspace.paths)
    scripts = [path for path in paths if path in _SCRIPTS or path.startswith(".github/workflows/")]
    if not any(OPTION.encode() in workspace.read(path, {}) for path in scripts):
        return {}
    if not env.has("pytest") or OPTION in pytest_options(workspace.project):
        return {}
    modules = (path for path in paths if path.endswith(".py") and not path.endswith("conftest.py"))
    in_packages = (path for path in modules if str(PurePosixPath(path).with_name("__init__.py")) in paths)
    return {path: _PROMPT in workspace.read(path, {}) for path in in_packages if not TEST_FILE.search(path)}
