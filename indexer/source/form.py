"""Keep the bytes of the lines that a rewrite left alone."""

from collections.abc import Iterable

from indexer.source import ending_of, plain, split_lines
from indexer.source.lines import kept


def keep_form(old: str, new: str, newline: str, long_strings: Iterable[tuple[int, int]]) -> str:
    """Give unchanged lines their old endings and trailing blanks, and the others `newline`.

    `long_strings` are the first and last lines of those in `new`, where a trailing blank has a meaning.
    """
    old_lines, new_lines = split_lines(old), split_lines(new)
    in_strings = {number for first, last in long_strings for number in range(first - 1, last - 1)}
    result = [line.rstrip("\r\n") + newline for line in new_lines]
    for number, was in kept([*map(str.rstrip, old_lines)], [*map(str.rstrip, new_lines)]).items():
        line = old_lines[was]
        if number not in in_strings or plain(line) == plain(new_lines[number]):
            result[number] = line if ending_of(line) else line + newline
    return "".join(result).rstrip("\r\n") + ending_of(old)
