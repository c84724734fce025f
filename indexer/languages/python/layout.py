"""Give a reply's code the indentation of the place that it goes to."""

import ast
import io
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from indexer.languages.python.reply import Piece
from indexer.languages.python.syntax import Definition, docstring, span
from indexer.source import indent_of, plain, split_lines


@dataclass(frozen=True)
class Indentation:
    margin: str
    step: str

    @classmethod
    def of(cls, piece: Piece) -> "Indentation":
        margin = indent_of(piece.text)
        node = piece.node
        inner = indent_of(piece.lines[node.body[0].lineno - 1]) if isinstance(node, Definition) else ""
        return cls(margin, inner.removeprefix(margin) or ("\t" if "\t" in margin else "    "))


def tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    with suppress(tokenize.TokenError, SyntaxError):
        yield from tokenize.generate_tokens(io.StringIO(plain(text)).readline)


def reindent(piece: Piece, wanted: Indentation, old: str = "") -> str:
    """Move code to another indentation. Lines inside a string stay, as they are part of its value.

    Two kinds of string do move: a docstring, and one that the model shifted along with the code around
    it, so that moving it brings back a string of the `old` text.
    """
    lines, given = split_lines(piece.text), Indentation.of(piece)
    if given == wanted:
        return piece.text
    moved = list(_moved(lines, given, wanted))
    offset = span(piece.node, piece.lines)[0] - 1
    definitions = (node for node in ast.walk(piece.node) if isinstance(node, Definition))
    docstrings = {found.lineno - offset for node in definitions if (found := docstring(node))}
    old = plain(old)
    for first, last in long_strings(piece.text):
        as_given, as_moved = "".join(lines[first:last]), "".join(moved[first:last])
        aligned = all(line.startswith(indent_of(lines[first - 1])) for line in lines[first:last] if line.strip())
        if not (f"\n{as_moved}" in old or (first in docstrings and aligned)) or (
            f"\n{as_given}" in old and first not in docstrings
        ):
            moved[first:last] = lines[first:last]
    return "".join(moved)


def _moved(lines: list[str], given: Indentation, wanted: Indentation) -> Iterator[str]:
    """Each line at its new place: a statement by its depth, any other line along with its statement."""
    shifts: dict[int, tuple[str, str]] = {}
    if given.step != wanted.step:
        depth, at_start = -bool(given.margin), True
        for token in tokens("".join(lines)):
            if token.type in (tokenize.INDENT, tokenize.DEDENT):
                depth += 1 if token.type == tokenize.INDENT else -1
            elif at_start and token.type not in (tokenize.COMMENT, tokenize.NL, tokenize.ENDMARKER):
                shifts[token.start[0]] = indent_of(token.line), wanted.margin + wanted.step * depth
                at_start = False
            at_start = at_start or token.type == tokenize.NEWLINE
    by_indent = dict(shifts.values())
    shift = given.margin, wanted.margin
    for number, line in enumerate(lines, 1):
        shift = shifts.get(number, shift)
        indent = indent_of(line)
        here = (indent, by_indent[indent]) if line.lstrip().startswith("#") and indent in by_indent else shift
        if not line.strip() or not line.startswith(here[0]):
            yield line
        else:
            # Inside brackets: a few whole steps are nesting, and anything else is alignment.
            extra = indent.removeprefix(here[0])
            is_nesting = extra in (given.step * steps for steps in range(1, 4))
            yield here[1] + (extra.replace(given.step, wanted.step) if is_nesting else extra) + line[len(indent) :]


def long_strings(text: str) -> Iterator[tuple[int, int]]:
    """The first and last line of each string that spans lines."""
    opened: list[int] = []
    for token in tokens(text):
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            opened.append(token.start[0])
        elif kind == "STRING" or kind.endswith("STRING_END"):
            first = token.start[0] if kind == "STRING" else opened.pop()
            if first < token.end[0] and not opened:
                yield first, token.end[0]


def meaning(node: ast.AST) -> list[object]:
    """What a tree does, whatever its layout and the white space in its strings."""

    def describe(part: ast.AST) -> object:
        plain_fields = [v for _, v in ast.iter_fields(part) if not isinstance(v, ast.AST | list)]
        if isinstance(part, ast.Constant) and isinstance(part.value, str | bytes):
            plain_fields = list(part.value.split())
        sizes = [len(value) for _, value in ast.iter_fields(part) if isinstance(value, list)]
        return type(part).__name__, repr(plain_fields), sizes

    return [describe(part) for part in ast.walk(node)]
