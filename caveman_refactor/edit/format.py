"""Lay out the new code as the language's formatter would, and let nothing else in the file move."""

import re
from collections.abc import Callable
from dataclasses import replace

from indexer.codebase import Codebase
from indexer.form import keep_form
from indexer.source import Source
from indexer.splice.parts import Splice
from indexer.symbols import Symbol

Formatter = Callable[[str, bytes], bytes | None]


def formatted(codebase: Codebase, spliced: Splice, formatter: Formatter) -> Splice:
    """The formatter sees the whole file. Of its work, only the definitions that the splice wrote are taken."""
    after = spliced.after
    if spliced.new.kind == "file" or after.text == spliced.before.text:
        return spliced
    data = formatter(after.path, after.data)
    if data is None or data == after.data:
        return spliced
    neat, helpers = codebase.decode(after.path, data), spliced.helpers
    written = {*spliced.new.lines, *(number for helper in helpers for number in after.lines_of(helper.new))}
    for symbol, its_twin in reversed(_outermost(codebase, after, neat, written)):
        was = after.between(symbol.first_line, symbol.last_line)
        now = keep_form(was, neat.between(its_twin.first_line, its_twin.last_line), after.newline, ())
        if _words(was) == _words(now):  # or else it shared a line with something that the formatter moved away
            after = after.with_lines(symbol.first_line, symbol.last_line, now)
            helpers = tuple(replace(helper, new=helper.new.replace(was, now)) for helper in helpers)
    old = spliced.new
    new = next(t for t in codebase.targets(after) if (t.name, t.occurrence) == (old.name, old.occurrence))
    return replace(spliced, after=after, new=new, helpers=helpers)


def _outermost(codebase: Codebase, source: Source, neat: Source, lines: set[int]) -> list[tuple[Symbol, Symbol]]:
    """The symbols that lie in these lines, each with itself in the formatted file."""
    pairs, end = [], 0
    for symbol, twin in zip(codebase.symbols(source), codebase.symbols(neat), strict=True):
        if symbol.first_line > end and {symbol.first_line, symbol.last_line} <= lines:
            pairs.append((symbol, twin))
            end = symbol.last_line
    return pairs


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
