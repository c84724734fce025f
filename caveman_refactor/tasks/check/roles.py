"""Which changed files judge the code: tests, their helpers and data, and the scripts and settings that run them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.versions import Versions
from caveman_refactor.tasks.git import Git
from indexer.codebase import family_of
from indexer.index.testing import is_test, may_be_a_test, rewrites_doctests, serves_tests, tests_in
from verifiers.change import FileChange
from verifiers.testing.reach_cache import PROSE

_RUNNER_FILES = {
    ".py": re.compile(r"\.?pytest\.(ini|toml)|(site|user)customize\.py|\.env\.test.*"),
    ".js": re.compile(r"(vitest|jest)[.-].*|vite\.config\..*|setupTests\.\w+|\.mocharc\..*|\.env\.test.*"),
}
# The files in which a runner is told to load a module, and how they spell its name.
_NAME_MODULES = {
    ".py": (("conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"), ('{}"', "{}'", " {}", ".{}")),
    ".js": (("vite*.config.*", "vitest.workspace.*", "jest.config.*"), ("/{}.", '/{}"', "/{}'", '"{}.', "'{}.")),
}
_COMMAND_FILES = re.compile(r"(?i)(gnu)?makefile|.*\.(mk|sh)|justfile|tox\.(ini|toml)|noxfile\.py|taskfile\.ya?ml")
_OF_PYTEST = re.compile(rb"^\[(?:tool[.:])?pytest\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_PYTEST_PLUGINS = re.compile(r"pytest_plugins\s*=\s*(?:[\[(][^\])]*|.*)|-p\W+[\w.]+\W")
_OF_A_JAVASCRIPT_RUNNER = ("scripts", "jest", "mocha", "ava")


def judging_files(comparison: Comparison, versions: Versions, family: str) -> frozenset[str]:
    """List the changed files that are on the side of the tests, in the check of one language."""
    found = {path for path in versions.change if _judges(comparison, versions, path, family)}
    sources = [path for path in versions.old if family_of(path) == family and path not in found]
    return frozenset(found.union(_loaded_by_the_runner(comparison, sources, family)))


def _loaded_by_the_runner(comparison: Comparison, sources: Sequence[str], family: str) -> Iterator[str]:
    """Pick the modules that the runner's settings name, as plugins or set-up files, and that nothing else does."""
    if not (sources and comparison.base and family in _NAME_MODULES):
        return
    git, (settings, spellings) = Git(comparison.command.root), _NAME_MODULES[family]
    text = git.text_of([f":(glob)**/{name}" for name in settings], comparison.base)
    if family == ".py":  # a conftest.py names much of the code too, as when it patches it
        text = " ".join(_PYTEST_PLUGINS.findall(text))
    for path in sources:
        stem = PurePosixPath(path).stem
        if any(spelling.format(stem) in text for spelling in spellings):
            words = [stem] if family == ".py" else [spelling.format(stem) for spelling in spellings]
            naming = git.files_holding(words, comparison.base, whole_words=family == ".py")
            users = (PurePosixPath(other) for other in naming if family_of(other) == family and other != path)
            if all(any(map(user.match, settings)) for user in users):
                yield path


def _judges(comparison: Comparison, versions: Versions, path: str, family: str) -> bool:
    name, file = PurePosixPath(path).name, versions.change[path]
    if _is_in_the_command(path, comparison.command.settings.test_command) or _sets_up_the_runner(name, file, family):
        return True
    if family_of(path) not in (family, ""):
        return False
    if family == ".js" and _is_run_by_npm_test(comparison, path):
        return True
    if serves_tests(path):
        return True
    if family_of(path):
        return may_be_a_test(path) and _holds_tests(versions, path)
    if family == ".py" and rewrites_doctests(*(_text(data) for data in (file.before, file.after))):
        return True
    return file.before is not None and not path.endswith(PROSE) and _only_tests_name(comparison, path)


def _is_in_the_command(path: str, test_command: Sequence[str]) -> bool:
    if path in (word.removeprefix("./") for part in test_command for word in part.split()):
        return True
    return bool(test_command and _COMMAND_FILES.fullmatch(PurePosixPath(path).name))


def _is_run_by_npm_test(comparison: Comparison, path: str) -> bool:
    """Tell whether a `test` script starts this file, as `node scripts/run.js` does."""
    for folder in PurePosixPath(path).parents if comparison.base else ():
        with suppress(OSError, ValueError, AttributeError):
            scripts = json.loads((comparison.command.root / folder / "package.json").read_bytes()).get("scripts", {})
            started = (
                rf"\b(node|tsx|ts-node|bash|sh)( -\S+)* (\./)?{re.escape(str(PurePosixPath(path).relative_to(folder)))}"
            )
            return any(re.search(started, script) for name, script in scripts.items() if name.startswith("test"))
    return False


def _sets_up_the_runner(name: str, file: FileChange, family: str) -> bool:
    if family in _RUNNER_FILES and _RUNNER_FILES[family].fullmatch(name):
        return True
    versions = file.before or b"", file.after or b""
    if family == ".py" and name.endswith((".toml", ".ini", ".cfg")):
        old, new = ([section.strip() for section in _OF_PYTEST.findall(data)] for data in versions)
        return old != new
    if family == ".js" and name == "package.json":
        with suppress(ValueError, AttributeError):
            old, new = ([json.loads(data).get(key) for key in _OF_A_JAVASCRIPT_RUNNER] for data in versions)
            return old != new
    return False


def _holds_tests(versions: Versions, path: str) -> bool:
    sources = (side[path] for side in (versions.old, versions.new) if path in side)
    tests = (test for source in sources for test in tests_in(versions.codebase, source))
    return any(re.search("assert|expect", test.text) and not re.match("test[a-z]", test.name) for test in tests)


def _only_tests_name(comparison: Comparison, path: str) -> bool:
    """Tell whether a file of data, or else its folder, is spelt out by tests and by no other code."""
    file, git = PurePosixPath(path), Git(comparison.command.root)
    if not comparison.base or file.name in ("package.json", "go.mod") or file.suffix in (".toml", ".lock", ".sum"):
        return False
    for name in filter(None, (file.name, file.parent.name)):
        words = [f"{before}{name}{after}" for before in "\"'/" for after in "\"'/"]
        if naming := [other for other in git.files_holding(words, comparison.base) if family_of(other)]:
            return all(map(is_test, naming))
    return False


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")
