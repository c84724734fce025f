"""Signs that a fix is fitted to its test, by its values or through what it relies on."""

import re
from collections.abc import Callable, Collection, Sequence

from indexer.index.testing import is_test
from indexer.source import Source
from indexer.source.target import Target
from indexer.splice.parts import Part

_LITERAL = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|(?<![\w.])(\d+(?:\.\d+)?)(?![\w.])""")
_BRANCHES = re.compile(r"==|!=|\b(?:if|and|or)\b.*\bin\b|^\s*case\b|\}\.get\(|\}\[")
_RETURNS_A_VALUE = re.compile(r"""\s*return\s+(["'][^{]*["']|[\d.]+);?\s*$""")
_ORDINARY = re.compile(r".?|\\.|[0-2]|-1")


def special_cases(read: Callable[[str], Source], parts: Sequence[Part], test_text: str) -> list[str]:
    """List the new lines that branch on, or return, a value which the test has and their file had not."""
    of_the_test, test_lines, found = _literals(test_text), set(map(str.strip, test_text.splitlines())), []
    for part in parts:
        old = read(part.target.path).text
        values = of_the_test - _literals(old)
        for line in (line for block in part.blocks for line in block.splitlines()):
            is_new = (
                line.strip() not in old and line.strip() not in test_lines and not line.strip().startswith(("#", "//"))
            )
            if is_new and (_BRANCHES.search(line) or _RETURNS_A_VALUE.match(line)) and values & _literals(line):
                found.append(line.strip())
    return list(dict.fromkeys(found))


def relied_on(parts: Sequence[Part], test_text: str, ran: Collection[Target]) -> list[Target]:
    """List the changed fixtures, helpers and tables that the test ran, or that it or one of those names."""
    support = [target for target in ran if is_test(target.path)]
    names = set(re.findall(r"\w+", "\n".join([test_text, *(target.text for target in support)])))
    changed = [part.target for part in parts if is_test(part.target.path)]
    return [target for target in changed if target.is_new or target in support or target.short_name in names]


def _literals(text: str) -> set[str]:
    values = ("".join(groups) for groups in _LITERAL.findall(text))
    return {value for value in values if not _ORDINARY.fullmatch(value)}
