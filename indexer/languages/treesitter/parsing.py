"""Parse a text that may hold valid syntax which the grammar does not know."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node, Parser

_MOST_SKIPPED = 50  # statements; each costs a few parses of the file
_GOES_ON = re.compile(rb"\s*([)\]}>.?:|&]|$)")


@dataclass(frozen=True)
class ParseResult:
    root: Node
    shown: bytes  # what the parser was given: as long as the text, and with the same lines
    unread: Sequence[range] = ()  # lines that were blanked, counted from 1


def read(
    parser: Parser, data: bytes, masked: Callable[[bytes], Iterable[bytes]], is_valid: Callable[[], bool]
) -> ParseResult:
    """Try the text as it is, then with stand-ins, and if it is valid, without the statements that still fail."""
    plain = ParseResult(parser.parse(data).root_node, data)
    if not plain.root.has_error:
        return plain
    results = []
    for shown in dict.fromkeys(masked(data)):
        results.append(_result(parser, data, shown))
        if not results[-1].root.has_error:
            return results[-1]
    return (_skipping(parser, data, results[0]) if is_valid() else None) or results[-1]


def first_error(root: Node) -> Node | None:
    node: Node | None = root if root.has_error else None
    while node and not (node.is_error or node.is_missing):
        node = next((child for child in node.children if child.has_error), None)
    return node


def _result(parser: Parser, data: bytes, shown: bytes) -> ParseResult:
    buffer = bytearray(shown)
    root = parser.parse(buffer).root_node
    buffer[:] = data  # nodes take their text from this buffer, and it must be the file's own
    return ParseResult(root, shown)


def _skipping(parser: Parser, data: bytes, result: ParseResult) -> ParseResult | None:
    """Blank the smallest statement around each error. None if an error stays."""
    while (row := _row_of_error(result.root)) is not None:
        if len(result.unread) == _MOST_SKIPPED:
            return None
        lines = result.shown.splitlines(keepends=True)
        for rows in _statements_around(lines, min(row, len(lines) - 1)):
            statement = b"".join(lines[rows.start : rows.stop])
            if not _is_balanced(statement):
                continue
            shown = b"".join([*lines[: rows.start], re.sub(rb"\S", b" ", statement), *lines[rows.stop :]])
            attempt = _result(parser, data, shown)
            next_row = _row_of_error(attempt.root)
            if next_row is None or next_row >= rows.stop:
                result = replace(attempt, unread=[*result.unread, range(rows.start + 1, rows.stop + 1)])
                break
        else:
            return None
    return result


def _row_of_error(root: Node) -> int | None:
    if not (error := first_error(root)):
        return None
    # An error may begin with whole statements that are sound.
    loose = (child for child in error.children if child.has_error or not child.is_named)
    return next(loose, error).start_point.row


def _statements_around(lines: Sequence[bytes], row: int) -> Iterator[range]:
    """Yield the rows of each, innermost first. It goes by indentation, as the tree is of no use near an error."""
    for start in range(row, -1, -1):
        if _GOES_ON.match(lines[start]):
            continue
        depth, stop = _depth(lines[start]), start + 1
        for number in range(start + 1, len(lines)):
            line = lines[number]
            if line.strip():
                if _depth(line) < depth or (_depth(line) == depth and not _GOES_ON.match(line)):
                    break
                stop = number + 1
        if stop > row:
            yield range(start, stop)
        if not depth:
            return


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _is_balanced(code: bytes) -> bool:
    """Tell whether it may be left out and leave the blocks around it as they are."""
    return all(code.count(opening) == code.count(closing) for opening, closing in (b"()", b"[]", b"{}"))
