"""Lay out the new code as the project's formatters would, and let nothing else in the file move."""

import re
from collections.abc import Callable
from dataclasses import replace

from indexer.codebase import Codebase, is_source
from indexer.draft import Addition
from indexer.errors import SourceError
from indexer.form import keep_form
from indexer.lines import Hunk, hunks
from indexer.source import Source
from indexer.splice.parts import Splice
from indexer.symbols import Symbol, outermost
from indexer.target import Target

Formatter = Callable[[str, bytes, bytes], bytes]  # of a path, the file, and the file before the edit


def formatted(codebase: Codebase, spliced: Splice, formatter: Formatter) -> Splice:
    """The formatter sees the whole file. If it had nothing to say before the edit, all that it says now is taken."""
    before, after = spliced.before, spliced.after
    if after.text == before.text or not is_source(after.path):
        return spliced
    neat = _neat(codebase, after, formatter(after.path, after.data, before.data))
    if not _changes(after, neat):
        return spliced
    was_neat = not _changes(before, _neat(codebase, before, formatter(before.path, before.data, before.data)))
    if spliced.new.kind != "file":
        spliced = _with_neat_definitions(codebase, spliced, neat)
    return _with_the_rest(codebase, spliced, neat, was_neat)


def _neat(codebase: Codebase, source: Source, data: bytes) -> Source:
    """What no longer parses, or defines other things, is no mere layout."""
    if data == source.data:
        return source
    try:
        neat = codebase.decode(source.path, data)
        is_same = [s.name for s in codebase.symbols(neat)] == [s.name for s in codebase.symbols(source)]
    except SourceError:
        return source
    return neat if is_same else source


def _with_neat_definitions(codebase: Codebase, spliced: Splice, neat: Source) -> Splice:
    after, helpers = spliced.after, spliced.helpers
    written = {*spliced.new.lines, *spliced.helper_lines}
    for symbol, its_twin in reversed(_outermost(codebase, after, neat, written)):
        was = after.between(symbol.first_line, symbol.last_line)
        now = _in_form(was, neat.between(its_twin.first_line, its_twin.last_line), after)
        if _words(was) == _words(now):  # or else it shared a line with something that the formatter moved away
            after = after.with_lines(symbol.first_line, symbol.last_line, now)
            helpers = tuple(replace(helper, new=helper.new.replace(was, now)) for helper in helpers)
    return replace(spliced, after=after, new=_found_again(codebase, after, spliced.new), helpers=helpers)


def _with_the_rest(codebase: Codebase, spliced: Splice, neat: Source, was_neat: bool) -> Splice:
    """Such as the order of imports, and the blank lines round a helper."""
    after, written = spliced.after, {n for hunk in _changes(spliced.before, spliced.after) for n in hunk.new}
    additions = []
    for hunk in reversed(_with_moves_joined(after, neat)):
        was, now = (
            "".join(after.lines[hunk.old.start : hunk.old.stop]),
            "".join(neat.lines[hunk.new.start : hunk.new.stop]),
        )
        if was_neat or (written.intersection(hunk.old) and _words(was) == _words(now)):
            tidier = after.with_lines(hunk.old.start + 1, hunk.old.stop, re.sub(r"\r?\n", after.newline, now))
            is_in_target = any(number + 1 in spliced.new.lines for number in hunk.old)
            additions += [] if is_in_target else [addition_between(after, tidier)]
            after = tidier
    new = Target.whole_file(after) if spliced.new.kind == "file" else _found_again(codebase, after, spliced.new)
    return replace(spliced, after=after, new=new, tidying=(*spliced.tidying, *additions))


def addition_between(old: Source, new: Source) -> Addition:
    """So that undo can take it back. Lines that stayed are added to it, until it is found in one place only."""
    changes = hunks(old.lines, new.lines)
    start, stop, old_stop = changes[0].new.start, changes[-1].new.stop, changes[-1].old.stop
    while not _is_unique("".join(new.lines[start:stop]), new) and (start or stop < len(new.lines)):
        start, stop, old_stop = (start - 1, stop, old_stop) if start else (start, stop + 1, old_stop + 1)
    return Addition((), "".join(old.lines[start:old_stop]), "".join(new.lines[start:stop]))


def _is_unique(lines: str, source: Source) -> bool:
    return bool(lines.strip()) and f"\n{source.text}".count(f"\n{lines}") <= 1


def _changes(old: Source, new: Source) -> list[Hunk]:
    """Line endings stay as the file has them."""
    return hunks([line.rstrip("\r\n") for line in old.lines], [line.rstrip("\r\n") for line in new.lines])


def _with_moves_joined(old: Source, new: Source) -> list[Hunk]:
    """An import that moves goes away in one place and comes back in another. Each half alone would be wrong."""
    joined: list[Hunk] = []
    is_open = False
    for hunk in _changes(old, new):
        if is_open:
            last = joined.pop()
            hunk = Hunk(range(last.old.start, hunk.old.stop), range(last.new.start, hunk.new.stop))
        joined.append(hunk)
        was, now = old.lines[hunk.old.start : hunk.old.stop], new.lines[hunk.new.start : hunk.new.stop]
        is_open = _words("".join(was)) != _words("".join(now))
    return joined


def _in_form(was: str, now: str, source: Source) -> str:
    """With the file's own line endings. Trailing blanks are the formatter's to judge, as in a long string."""
    return keep_form(was, now, source.newline, [(1, now.count("\n") + 2)])


def _found_again(codebase: Codebase, source: Source, old: Target) -> Target:
    found = codebase.find_namesake(source, old)
    assert found, "formatting keeps every definition"
    return found


def _outermost(codebase: Codebase, source: Source, neat: Source, lines: set[int]) -> list[tuple[Symbol, Symbol]]:
    """The symbols that lie in these lines, each with itself in the formatted file."""
    twins = dict(zip(codebase.symbols(source), codebase.symbols(neat), strict=True))
    inside = (symbol for symbol in twins if {symbol.first_line, symbol.last_line} <= lines)
    return [(symbol, twins[symbol]) for symbol in outermost(inside)]


def _words(text: str) -> set[str]:
    """Without numbers and the prefixes of strings, which a formatter may spell in its own way."""
    return set(re.findall(r"""\b[^\W\d]\w*\b(?!['"])""", text.lower()))
