"""Signs that a fix is fitted to its test, which only a person can judge."""

import re
from collections.abc import Callable, Sequence

from indexer.source import Source
from indexer.splice.parts import Part
from verifiers.report import Diagnostic

_LITERAL = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|(?<![\w.])(\d+(?:\.\d+)?)(?![\w.])""")
_BRANCHES = re.compile(r"==|!=|\b(?:if|and|or)\b.*\bin\b|^\s*case\b|\}\.get\(|\}\[")
_RETURNS_A_VALUE = re.compile(r"""\s*return\s+(["'][^{]*["']|[\d.]+);?\s*$""")
_EQUALS_A_NUMBER = re.compile(r"==\s*\d[\d.]*|\d[\d.]*(?=\s*==)")
_NOTICES_TESTS = re.compile(
    r"(?i)pytest|unittest|vitest|jest_worker|NODE_ENV|testing\.Testing|_getframe|inspect\.stack"
)
_ASSERTS = re.compile(r"(?i)assert")
_ORDINARY = re.compile(r".?|\\.|[0-2]|-1")


def special_cases(read: Callable[[str], Source], parts: Sequence[Part], test_text: str) -> list[str]:
    """List the new lines that single out a value of the test, an odd number, or a test run as such."""
    of_the_test, test_lines, found = literals(test_text), set(map(str.strip, test_text.splitlines())), []
    for part in parts:
        old = read(part.target.path).text
        had = literals(old)
        for line in (line.strip() for block in part.blocks for line in block.splitlines()):
            if line in old or line in test_lines or line.startswith(("#", "//")):
                continue
            values = (of_the_test & singled_out(line)) | literals(" ".join(_EQUALS_A_NUMBER.findall(line)))
            if values - had or _NOTICES_TESTS.search(line):
                found.append(line)
    return list(dict.fromkeys(found))


def singled_out(line: str) -> set[str]:
    """List the values on which a line branches, or that it returns as they are."""
    return literals(line) if _BRANCHES.search(line) or _RETURNS_A_VALUE.match(line) else set()


def loosened_assertions(
    read: Callable[[str], Source], parts: Sequence[Part], failures: Sequence[Diagnostic]
) -> list[str]:
    """List the assertions at which tests failed, and that the edit changes. Helpers of tests may lie among the code."""
    found = []
    for place in (place for failure in failures for place in failure.places[-1:]):
        for part in parts:
            if part.target.path == place.path and place.line in part.target.lines:
                line = read(place.path).between(place.line, place.line).strip()
                if _ASSERTS.search(line) and not any(line in block for block in part.blocks):
                    found.append(line)
    return found


def literals(text: str) -> set[str]:
    values = ("".join(groups) for groups in _LITERAL.findall(text))
    return {value for value in values if not _ORDINARY.fullmatch(value)}
