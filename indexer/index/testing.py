"""Which files and definitions are tests, and what a runner calls them."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from indexer.codebase import Codebase
from indexer.errors import SourceError
from indexer.languages.assertions import count_of
from indexer.languages.naming import naming_of
from indexer.source import Source
from indexer.source.target import Target

MARKS_OF_A_TEST = re.compile(r"^tests?_|[._](tests?|spec)$")  # on the stem of a file's name
_TEST_FOLDERS = {"test", "tests", "__tests__"}
_SERVES_TESTS = re.compile(
    r"(^|/)(testdata|test[-_]data|test[-_]?(utils?|helpers?)|__(snapshots|mocks|fixtures)__|goldens?)/"
    r"|\.(snap|ambr|golden|approved\.\w+)$"
)
_EXAMPLE = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!>>> |"{3}|'{3})\S.*)*""")
_PLACEHOLDER = re.compile(r"\$\{.*?\}|\$\w+|%[a-z#]")


def is_test(path: str) -> bool:
    """Tell whether a file holds tests or serves them. A folder's path ends in a slash."""
    *folders, name = path.split("/")
    return not _TEST_FOLDERS.isdisjoint(folders) or bool(naming_of(name).test_file.search(name))


def serves_tests(path: str) -> bool:
    """Tell whether a file is a test, or lies where their helpers and data do."""
    return is_test(path) or bool(_SERVES_TESTS.search(path))


def may_be_a_test(path: str) -> bool:
    """Tell whether a file's name leaves it open: `testcalc.py` holds tests, and `testing.py` seldom does."""
    return bool(naming_of(path).possible_test_file.search(path.rpartition("/")[2]))


def subject_of(path: str) -> str:
    """Return the name that a module and its tests have in common."""
    file = PurePosixPath(path)
    if file.stem in ("__init__", "index", "tests"):
        return file.parent.name
    return MARKS_OF_A_TEST.sub("", file.stem).strip("_")


def names_a_test(path: str, short_name: str) -> bool:
    return bool(naming_of(path).test_name.match(short_name))


def is_a_test(target: Target) -> bool:
    return target.kind == "function" and names_a_test(target.path, target.short_name)


def tests_in(codebase: Codebase, source: Source) -> list[Target]:
    """List the tests of a file. A function inside another is a helper, whatever its name."""
    functions = codebase.functions(source)
    names = {function.name for function in functions}
    return [found for found in functions if names_a_test(found.path, found.short_name) and found.owner not in names]


def rewritten_asserters(codebase: Codebase, old: Source, new: Source) -> Iterator[tuple[Target, Target]]:
    """Yield each function that asserted something, test or helper, and has been changed, with its new form."""
    for function in codebase.functions(old):
        namesake = codebase.find_namesake(new, function)
        if namesake and namesake.text != function.text and count_of(function.text):
            yield function, namesake


def test_with_id(codebase: Codebase, id: str, read: Callable[[str], Source]) -> Target | None:
    """Find the test that a runner calls by this id. An inherited one is found if its base is in the same file."""
    path, _, name = id.partition("::")
    try:
        tests = tests_in(codebase, read(path)) if name and is_test(path) else []
    except SourceError:
        return None
    exact = [test for test in tests if re.fullmatch(id_pattern(test.name), name, re.DOTALL)]
    inherited = [test for test in tests if re.fullmatch(f"[^:]*::{id_pattern(test.short_name)}", name, re.DOTALL)]
    return exact[-1] if exact else inherited[0] if len(inherited) == 1 else None


def owner_of_doctest(codebase: Codebase, id: str, read: Callable[[str], Source]) -> Target | None:
    """Find the definition that holds a doctest, which pytest calls by that definition's dotted name."""
    path, _, name = id.partition("::")
    try:
        targets = codebase.targets(read(path)) if naming_of(path).has_doctests and not is_test(path) else {}
    except SourceError:
        return None
    owners = (target for target in targets if name.endswith(f".{target.name}") and ">>>" in target.text)
    return max(owners, key=lambda target: len(target.name), default=None)


def rewrites_doctests(old: str, new: str) -> bool:
    """Tell whether any of the old text's examples, with what it expects, is not in the new text."""
    had, has = ({" ".join(example.split()) for example in _EXAMPLE.findall(text)} for text in (old, new))
    return not had.issubset(has)


def without_doctests(text: str) -> list[str]:
    return _EXAMPLE.sub("", text).split()


def id_pattern(name: str) -> str:
    """Build a pattern for what follows `path::` in each id of this test or group, with any parameters."""
    parts = (_PLACEHOLDER.split(part.strip('"')) for part in name.split("."))
    # In a title, dots have become underscores, and a backslash may be an escape.
    titles = (".*".join(re.sub(r"_|(?:\\.)+|[^\w]", _loosely, piece) for piece in pieces) for pieces in parts)
    return "(?:::| > )".join(titles) + r"(?:(?:\[|::| > ).*)?"


def _loosely(found: re.Match[str]) -> str:
    if found[0] == "_":
        return "[_.:]"
    return r"\s+" if found[0] == " " else ".+" if found[0][0] == "\\" else re.escape(found[0])
