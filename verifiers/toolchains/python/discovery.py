"""Which files hold Python's tests: by their names, by pytest's settings, and by their doctests."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

from verifiers.change import Files
from verifiers.lint.configs import has_section, table_in
from verifiers.toolchains.python.environment import Environment

TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")
TEST_DEFINITION = re.compile(rb"(?m)^\s*(?:async )?def test")
DOCTEST_OPTION = "--doctest-modules"
_PROMPT = b">>> "
_PYTEST_SETTINGS = {
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"), ""),
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_SCRIPTS = (*_PYTEST_SETTINGS, "tox.toml", "noxfile.py", "Makefile", "justfile", ".gitlab-ci.yml")


def configures_pytest(folder: Path) -> bool:
    return any(has_section(folder / name, section) for name, section in _PYTEST_SETTINGS.items())


def is_found_by_unittest(path: str) -> bool:
    """Tell whether a module or a package has the name that unittest and Django look for."""
    return path.endswith(".py") and path.removesuffix("/__init__.py").rpartition("/")[2].startswith("test")


def packages_for_unittest(paths: Collection[str]) -> Iterator[str]:
    """List the `__init__.py` of each package that unittest's discovery enters, as it takes tests from those too."""
    packages = {Path(path).parent for path in paths if Path(path).name == "__init__.py"}
    for package in packages - {Path()}:
        is_entered = packages.issuperset(package.parents[:-1])
        if is_entered or any(part.startswith("test") for part in package.parts):
            yield f"{package}/__init__.py"


def doctest_modules(env: Environment, files: Files) -> list[str]:
    """List the modules whose doctests the project's scripts run, though pytest's own settings do not."""
    modules = []
    for path, has_examples in _have_examples(env).items():
        if _PROMPT in (files[path] or b"") if path in files else has_examples:
            modules.append(path)
    return sorted(modules)


@lru_cache(maxsize=1)
def _have_examples(env: Environment) -> dict[str, bool]:
    workspace, paths = env.workspace, set(env.workspace.paths)
    scripts = [path for path in paths if path in _SCRIPTS or path.startswith(".github/workflows/")]
    if not any(DOCTEST_OPTION.encode() in workspace.read(path, {}) for path in scripts):
        return {}
    if not env.has("pytest") or DOCTEST_OPTION in _pytest_options(workspace.project):
        return {}
    modules = [path for path in paths if path.endswith(".py") and not path.endswith("conftest.py")]
    # A script outside any package is not imported to see whether it has examples.
    in_packages = [path for path in modules if str(Path(path).with_name("__init__.py")) in paths]
    return {path: _PROMPT in workspace.read(path, {}) for path in in_packages if not TEST_FILE.search(path)}


def _pytest_options(folder: Path) -> str:
    options = []
    for name, section in _PYTEST_SETTINGS.items():
        if (folder / name).is_file():
            table = table_in(folder / name, section or "pytest")
            options.append(str(table.get("ini_options", table).get("addopts", "")))
    return " ".join(options)
