"""What each language's file and test names mean. It stands apart from `Language`, so that asking loads no parser."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

GENERATED = (".min.js",)
TYPESCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts")
_NOTHING = re.compile(r"(?!)")
_USUAL_TEST_FILE = r"^tests?_|[._](test|spec)\.\w+$"


@dataclass(frozen=True)
class Naming:
    family: str  # equal for files that the same tools check
    suffixes: tuple[str, ...]
    test_file: re.Pattern[str]  # searched for in a file's name
    test_name: re.Pattern[str] = _NOTHING
    possible_test_file: re.Pattern[str] = _NOTHING  # some runners take it
    package_file: str = ""  # it goes by the name of its folder
    has_doctests: bool = False


PYTHON = Naming(
    ".py",
    (".py",),
    test_file=re.compile(rf"{_USUAL_TEST_FILE}|^(tests?|conftest)\.py$"),
    test_name=re.compile("test"),
    possible_test_file=re.compile(r"^test|(_tests|-test|-spec)\.py$"),
    package_file="__init__.py",
    has_doctests=True,
)
JAVASCRIPT = Naming(
    ".js",
    (".js", ".jsx", ".mjs", ".cjs", *TYPESCRIPT_SUFFIXES),
    test_file=re.compile(_USUAL_TEST_FILE),
    test_name=re.compile('"'),  # a test goes by its title, in quotes
    possible_test_file=re.compile(r"-(test|spec)\.\w+$"),
)
GO = Naming(
    ".go",
    (".go",),
    test_file=re.compile(r"_test\.go$"),
    test_name=re.compile(r"(Test(?!Main$)|Example|Fuzz)(?![a-z])"),
)
_DATA = Naming("", (), test_file=re.compile(_USUAL_TEST_FILE))
_BY_SUFFIX = {suffix: naming for naming in (PYTHON, JAVASCRIPT, GO) for suffix in naming.suffixes}


def naming_of(path: str) -> Naming:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix, _DATA)
