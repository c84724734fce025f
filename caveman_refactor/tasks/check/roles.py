"""Which changed files judge the code: tests, their helpers and data, and the scripts and settings that run them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.versions import Versions
from caveman_refactor.tasks.git import Git
from indexer.codebase import family_of
from indexer.index.testing import is_test, may_be_a_test, rewrites_doctests, tests_in
from verifiers.change import FileChange

_SERVES_TESTS = re.compile(
    r"(^|/)(testdata|test[-_]data|test[-_]?(utils?|helpers?)|__(snapshots|mocks|fixtures)__|goldens?)/"
    r"|\.(snap|ambr|golden|approved\.\w+)$"
)
_RUNNER_FILES = {
    ".py": re.compile(r"\.?pytest\.(ini|toml)|(site|user)customize\.py"),
    ".js": re.compile(r"(vitest?|jest)[.-].*|setupTests\.\w+|\.mocharc\..*"),
}
_COMMAND_FILES = re.compile(r"(?i)(gnu)?makefile|.*\.(mk|sh)|justfile|tox\.(ini|toml)|noxfile\.py|taskfile\.ya?ml")
_OF_PYTEST = re.compile(rb"^\[(?:tool[.:])?pytest\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_OF_A_JAVASCRIPT_RUNNER = ("scripts", "jest", "mocha", "ava")
_PROSE = (".md", ".rst", ".adoc")


def judges(comparison: Comparison, versions: Versions, path: str, family: str) -> bool:
    """Tell whether a changed file is on the side of the tests, in the check of one language."""
    name, file = PurePosixPath(path).name, versions.change[path]
    if _is_in_the_command(path, comparison.command.settings.test_command) or _sets_up_the_runner(name, file, family):
        return True
    if family_of(path) not in (family, ""):
        return False
    if is_test(path) or _SERVES_TESTS.search(path):
        return True
    if family_of(path):
        return may_be_a_test(path) and _holds_tests(versions, path)
    if family == ".py" and rewrites_doctests(*(_text(data) for data in (file.before, file.after))):
        return True
    return file.before is not None and not path.endswith(_PROSE) and _only_tests_name(comparison, path)


def _is_in_the_command(path: str, test_command: Sequence[str]) -> bool:
    if path in (word.removeprefix("./") for part in test_command for word in part.split()):
        return True
    return bool(test_command and _COMMAND_FILES.fullmatch(PurePosixPath(path).name))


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
