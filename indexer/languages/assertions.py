"""What a test claims, read from its lines alone. It only ever sends a model's rewrite back, or words a message."""

import re
from collections import Counter
from collections.abc import Iterator

from indexer.source import indent_of

_STRING_OR_COMMENT = re.compile(
    r"""(?P<string>\"{3}.*?\"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`)"""
    r"""|(?:^|(?<=\s))(?:#|// )[^\n]*""",
    re.DOTALL,
)
_ASSERTS = re.compile(r"(?i)assert|\b(expect|should|raises|warns|fail\w*|require \.|(t|b|tb) \. (error|fatal))")
_KEYWORD = re.compile(r"(?<= )(\w+) = (?!=)")
WAY_OUT = re.compile(
    r"\b(return|break|continue|except|catch|suppress|[sS]kip\w*|importorskip|xfail|expectedFailure|todo|xit|xtest)\b"
)

_Line = tuple[str, ...]  # a statement's words, after those of the statements that it stands in


def count_of(test: str) -> int:
    return sum(bool(_ASSERTS.search(_without_strings(line[-1]))) for line in _lines(test))


def differs(old: str, new: str) -> bool:
    """Tell whether two tests differ in more than layout. To move a statement into a block or out of it is more."""
    return old != new and (old.split() != new.split() or list(_lines(old)) != list(_lines(new)))


def weakening(old: str, new: str) -> str:
    """Say how the new form of a test claims less than the old, if it does."""
    has = list(_lines(new))
    for line in filter(_is_claim, _lines(old)):
        if not (match := next((other for other in has if _says_the_same(line, other)), None)):
            return f"loses `{_as_written(line[-1], old)}`"
        has.remove(match)
    ways_out = [Counter(WAY_OUT.findall(_STRING_OR_COMMENT.sub("", text))) for text in (old, new)]
    for word in ways_out[1] - ways_out[0]:
        return f"gains `{word}`"
    return ""


def only_adds(old: str, new: str) -> bool:
    """Tell whether every word of the old form is still there, in its order."""
    rest = iter(_words(new))
    return all(word in rest for word in _words(old)) and not weakening(old, new)


def _says_the_same(old: _Line, new: _Line) -> bool:
    # An argument that gains its keyword is the same argument.
    had = _KEYWORD.findall(" ".join(old))

    def masked(words: str) -> str:
        return _KEYWORD.sub(lambda found: found[0] if found[1] in had else "", words)

    return old == new or list(map(masked, old)) == list(map(masked, new))


def _is_claim(line: _Line) -> bool:
    return any(_ASSERTS.search(_without_strings(words)) for words in line)


def _lines(test: str) -> Iterator[_Line]:
    """Yield each statement, however it is wrapped. The test's own head is left out, as it may gain a fixture."""
    around: list[tuple[int, str]] = []
    for statement in _statements(test):
        depth, words = len(indent_of(statement)), " ".join(_words(statement))
        around = [*(outer for outer in around if outer[0] < depth), (depth, words)]
        if line := tuple(words for _, words in around[1:]):
            yield line


def _statements(test: str) -> Iterator[str]:
    masked = _STRING_OR_COMMENT.sub(lambda found: "_" * len(found[0]), test)
    start, open_brackets = 0, list[str]()
    for found in re.finditer(r"[()\[\]{}]|\n(?!\s*\.)|\Z", masked):
        if found[0] in ("(", "[", "{"):
            open_brackets.append(found[0])
        elif found[0] in (")", "]", "}"):
            del open_brackets[-1:]
        elif open_brackets[-1:] in ([], ["{"]) or not found[0]:
            if _words(statement := test[start : found.start()]):
                yield statement
            start = found.end()


def _words(code: str) -> list[str]:
    """Split code into words, without what a formatter changes."""
    bare = _STRING_OR_COMMENT.sub(lambda found: found["string"] or "", code).replace("'", '"')
    return re.findall(r"\w+|[^\w\s(),;]", bare)


def _without_strings(words: str) -> str:
    return re.sub(r'"[^"]*"', "", words)


def _as_written(words: str, test: str) -> str:
    return next(" ".join(line.split()) for line in _statements(test) if " ".join(_words(line)) == words)[:120]
