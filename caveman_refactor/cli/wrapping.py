"""Break long lines between words, where a terminal would break them anywhere."""

import re
from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

# A command that is offered for copying stays in one piece.
_WORD = re.compile(r"(?P<gap> *)(?:`?caveman (?:undo|apply|log) [^ ]+|[^ ]+)")
_LABEL = re.compile(r"[^ ]* {2,}")
_WIDEST_LABEL = 12


def wrapped(spans: Sequence[str], columns: int) -> list[str]:
    """The same spans, which make up one text. Further lines hang under the text that follows a label."""
    characters, start = list("".join(spans)), 0
    for line in "".join(spans).split("\n"):
        label = spans[0] if start == 0 and spans[1:] and spans[0].endswith(" ") else ""
        indent = _indent(line, label)
        for gap in _breaks(line, indent, columns):
            characters[start + gap.start : start + gap.stop] = ["\n" + " " * indent, *[""] * (len(gap) - 1)]
        start += len(line) + 1
    pieces, start = [], 0
    for span in spans:
        pieces.append("".join(characters[start : start + len(span)]))
        start += len(span)
    return pieces


def _indent(line: str, label: str) -> int:
    found = _LABEL.match(line)
    width = len(label or (found[0] if found else ""))
    return width if width <= _WIDEST_LABEL else 2


def _breaks(line: str, indent: int, columns: int) -> Iterator[range]:
    """The runs of spaces at which to break. A word that fits on no line, such as a path, stays whole."""
    column = 0
    for word in _WORD.finditer(line.rstrip(" ")):
        width, gap = _width(word[0]), range(*word.span("gap"))
        if column + width > columns and column > indent and gap:
            yield gap
            column = indent - len(gap)
        column += width


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text.expandtabs())
