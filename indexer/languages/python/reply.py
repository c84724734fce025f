"""Read statements out of a model's text, which may mix indentation levels, prose and broken code."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indexer.languages.python.syntax import Definition, defined_name, parse, span
from indexer.model import InvalidSyntax
from indexer.source import indent_of, split_lines

_STARTS = re.compile(r"\s*(@[\w(\[]|(async\s+)?def\s|class\s|import\s|from\s+\S+\s+import\b|\w+\s*(:.+)?=[^=])")
_BELONGS_IN_A_BODY = re.compile(r"\s*(return|yield|raise|else|elif|except|finally)\b")
_MOST_TRIES = 200


@dataclass(frozen=True)
class Piece:
    """One statement of a reply, and the lines that its node's positions count in."""

    node: ast.stmt
    lines: Sequence[str]
    owner: str = ""  # the class or function that the reply put it in

    @property
    def name(self) -> str:
        return defined_name(self.node)

    @property
    def text(self) -> str:
        first, last = span(self.node, self.lines)
        return "".join(self.lines[first - 1 : last])


def parse_piece(text: str, python: str) -> Piece:
    """Parse one statement at any indentation, without touching the strings in it."""
    indented = bool(indent_of(text))
    wrapped = "if 1:\n" * indented + text
    body = parse(wrapped, python).body
    return Piece(body[0].body[0] if indented and isinstance(body[0], ast.If) else body[0], split_lines(wrapped))


def read_pieces(block: str, target: Sequence[str], python: str) -> Iterator[Piece | InvalidSyntax]:
    """The block's imports and definitions, and an error for each broken attempt at the target.

    `target` is the qualified name in parts. A class or function named there is opened up, not yielded.
    """
    lines = split_lines(block.rstrip() + "\n")
    defines_target = re.compile(rf"\s*(async\s+)?def\s+{re.escape(target[-1])}\b")
    start = 0
    while start < len(lines):
        try:
            piece, end = _statement_at(lines, start, python) if _STARTS.match(lines[start]) else (None, start + 1)
            if piece and piece.name == target[-1] and end < len(lines) and _BELONGS_IN_A_BODY.match(lines[end]):
                raise SyntaxError("this line is indented as if outside the function", ("", 1, 1, lines[end]))
        except SyntaxError as error:
            if defines_target.match(_past_decorators(lines, start)):
                yield InvalidSyntax(f"SyntaxError: {error.msg}\n    {(error.text or '').strip()}".rstrip())
            start = _past_broken(lines, start, target)
            continue
        if piece:
            yield from _opened(piece, target)
        start = end


def _statement_at(lines: list[str], start: int, python: str) -> tuple[Piece, int]:
    """A statement ends at the first line, no deeper than its own, at which it parses."""
    errors, ends = [], _possible_ends(lines, start)
    for end in dict.fromkeys(ends[:_MOST_TRIES] + ends[-1:]):
        try:
            return parse_piece("".join(lines[start:end]), python), end
        except SyntaxError as error:
            errors.append(error)
    cut_short = ("never closed", "unterminated triple")
    raise next((e for e in errors if not any(words in e.msg for words in cut_short)), errors[-1])


def _possible_ends(lines: list[str], start: int) -> list[int]:
    depth = len(indent_of(lines[start]))
    head = next((n for n in range(start, len(lines)) if not lines[n].lstrip().startswith("@")), start)
    if not re.match(r"\s*(async\s+def|def|class)\s", lines[head]):
        return list(range(head + 1, len(lines) + 1))  # it has no body, so what is indented below it is not its own
    return [
        number
        for number in range(head + 1, len(lines))
        if len(indent_of(lines[number])) <= depth and lines[number].strip()[:1] not in ("", "#", ")")
    ] + [len(lines)]


def _past_decorators(lines: list[str], start: int) -> str:
    return next((line for line in lines[start:] if not line.lstrip().startswith("@")), "")


def _past_broken(lines: list[str], start: int, target: Sequence[str]) -> int:
    """Skip a broken statement whole, lest its insides be taken for helpers, unless the target is in it."""
    opening = re.match(r"\s*(?:class|def|async\s+def)\s+(\w+)", _past_decorators(lines, start))
    return _possible_ends(lines, start)[0] if opening and opening[1] not in target[:-1] else start + 1


def _opened(piece: Piece, target: Sequence[str]) -> Iterator[Piece]:
    *owners, name = target
    # A function may have the name of one that it is nested in.
    is_target = piece.name == name and sum(defined_name(node) == name for node in ast.walk(piece.node)) == 1
    if isinstance(piece.node, Definition) and piece.name in owners and not is_target:
        for node in piece.node.body:
            yield from _opened(Piece(node, piece.lines, piece.name), target[owners.index(piece.name) + 1 :])
    else:
        yield piece
