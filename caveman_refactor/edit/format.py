"""Lay out the new code as the project's formatters would, and let nothing else in the file move or change meaning."""

import re
from collections.abc import Callable
from dataclasses import replace

from indexer.codebase import Codebase, is_source
from indexer.errors import SourceError
from indexer.languages.draft import Addition
from indexer.source import Source
from indexer.source.form import keep_form
from indexer.source.lines import Hunk, hunks
from indexer.source.symbols import Symbol, outermost
from indexer.source.target import Target
from indexer.splice.parts import Splice

Formatter = Callable[[str, bytes, bytes], bytes]  # of a path, the file, and the file before the edit

_MOST_HUNKS_IN_A_MOVE = 6  # each costs a parse of the file


def formatted(codebase: Codebase, spliced: Splice, formatter: Formatter) -> Splice:
    """Take from the formatter's answer each piece that keeps the file's meaning.

    The formatter sees the whole file. If it had nothing to say before the edit, all that it says now is wanted.
    """
    before, after = spliced.before, spliced.after
    if after.text == before.text or not is_source(after.path):
        return spliced
    neat = _decoded(codebase, after, formatter(after.path, after.data, before.data))
    if neat and not _changes(after, neat):
        return spliced
    if not neat or not _defines_the_same(codebase, after, neat):
        return _with_a_note(spliced)
    neat_before = _decoded(codebase, before, formatter(before.path, before.data, before.data))
    tidier = _Tidier(codebase, spliced, neat, was_neat=bool(neat_before and not _changes(before, neat_before)))
    if spliced.new.kind != "file":
        tidier.take_definitions()
    tidier.take_the_rest()
    return _with_a_note(tidier.spliced) if tidier.has_refused else tidier.spliced


class _Tidier:
    """Moves a splice towards the formatter's version of its file, `neat`, one harmless piece at a time."""

    def __init__(self, codebase: Codebase, spliced: Splice, neat: Source, was_neat: bool) -> None:
        self.spliced = spliced
        self.has_refused = False
        self._codebase, self._neat, self._was_neat = codebase, neat, was_neat
        self._language = codebase.language(neat.path)
        self._meaning = self._language.meaning(spliced.after)
        self._is_faithful = self._keeps_meaning(neat)

    def take_definitions(self) -> None:
        """Lay out the target and its helpers, each whole or not at all."""
        spliced = self.spliced
        after, helpers = spliced.after, spliced.helpers
        for symbol, counterpart in reversed(_outermost(self._codebase, after, self._neat, _own_lines(spliced))):
            was = after.between(symbol.first_line, symbol.last_line)
            now = _in_form(was, self._neat.between(counterpart.first_line, counterpart.last_line), after)
            tidier = after.with_lines(symbol.first_line, symbol.last_line, now)
            if now == was or self._keeps_meaning(tidier):
                after = tidier
                helpers = tuple(replace(helper, new=helper.new.replace(was, now)) for helper in helpers)
            elif not self._is_faithful:  # or else it shares a line with something that the formatter moved away
                self.has_refused = True
        new = _found_again(self._codebase, after, spliced.new)
        self.spliced = replace(spliced, after=after, new=new, helpers=helpers)

    def take_the_rest(self) -> None:
        """Take such things as the order of imports, and the blank lines round a helper."""
        spliced = self.spliced
        after, additions = spliced.after, []
        for hunk in reversed(self._harmless_hunks()):
            tidier = self._with_hunk(after, hunk)
            if not any(number + 1 in spliced.new.lines for number in hunk.old):
                additions.append(addition_between(after, tidier))
            after = tidier
        is_file = spliced.new.kind == "file"
        new = Target.whole_file(after) if is_file else _found_again(self._codebase, after, spliced.new)
        self.spliced = replace(spliced, after=after, new=new, tidying=(*spliced.tidying, *additions))

    def _harmless_hunks(self) -> list[Hunk]:
        """Pick the wanted hunks that keep the meaning. The two hunks of an import that moves are joined."""
        spliced = self.spliced
        pending = _changes(spliced.after, self._neat)
        if self._is_faithful and self._was_neat and (spliced.new.kind == "file" or len(pending) == 1):
            return pending
        written = {number for hunk in _changes(spliced.before, spliced.after) for number in hunk.new}
        # Half a definition laid out anew would be indented in two ways.
        untouchable = {line - 1 for line in _own_lines(spliced)} if self.has_refused else set()
        longest_move = len(pending) if self._is_faithful and self._was_neat else _MOST_HUNKS_IN_A_MOVE

        def is_wanted(hunk: Hunk) -> bool:
            return self._was_neat or not written.isdisjoint(hunk.old)

        taken = []
        while pending:
            first, count = pending[0], 1
            joined = [_joined(first, last) for last in pending[:longest_move]]
            if is_wanted(joined[-1]):
                harmless = next((hunk for hunk in joined if self._is_harmless(hunk, untouchable)), None)
                if harmless:
                    count = joined.index(harmless) + 1
                    taken += [harmless] if is_wanted(harmless) else []
                elif is_wanted(first) and not self._is_faithful:
                    self.has_refused = True
            del pending[:count]
        return taken

    def _is_harmless(self, hunk: Hunk, untouchable: set[int]) -> bool:
        return untouchable.isdisjoint(hunk.old) and self._keeps_meaning(self._with_hunk(self.spliced.after, hunk))

    def _with_hunk(self, source: Source, hunk: Hunk) -> Source:
        text = self._neat.between(hunk.new.start + 1, hunk.new.stop)
        return source.with_lines(hunk.old.start + 1, hunk.old.stop, re.sub(r"\r?\n", source.newline, text))

    def _keeps_meaning(self, source: Source) -> bool:
        try:
            return self._meaning.is_kept_in(self._language.meaning(source))
        except SourceError:
            return False


def _decoded(codebase: Codebase, source: Source, data: bytes) -> Source | None:
    try:
        return source if data == source.data else codebase.decode(source.path, data)
    except SourceError:
        return None


def _defines_the_same(codebase: Codebase, source: Source, neat: Source) -> bool:
    try:
        old_symbols, new_symbols = codebase.symbols(source), codebase.symbols(neat)
    except SourceError:
        return False
    return [symbol.name for symbol in old_symbols] == [symbol.name for symbol in new_symbols]


def _with_a_note(spliced: Splice) -> Splice:
    note = (
        f"The formatter would change more than the layout of {spliced.after.path}, so some of it is left unformatted."
    )
    return replace(spliced, notes=(*spliced.notes, note))


def _own_lines(spliced: Splice) -> set[int]:
    return {*spliced.new.lines, *spliced.helper_lines}


def _joined(first: Hunk, last: Hunk) -> Hunk:
    return Hunk(range(first.old.start, last.old.stop), range(first.new.start, last.new.stop))


def addition_between(old: Source, new: Source) -> Addition:
    """Describe a difference for undo, with enough unchanged lines that it is found in one place only."""
    changes = hunks(old.lines, new.lines)
    start, stop, old_stop = changes[0].new.start, changes[-1].new.stop, changes[-1].old.stop
    while not _is_unique("".join(new.lines[start:stop]), new) and (start or stop < len(new.lines)):
        start, stop, old_stop = (start - 1, stop, old_stop) if start else (start, stop + 1, old_stop + 1)
    return Addition((), "".join(old.lines[start:old_stop]), "".join(new.lines[start:stop]))


def _is_unique(lines: str, source: Source) -> bool:
    return bool(lines.strip()) and f"\n{source.text}".count(f"\n{lines}") <= 1


def _changes(old: Source, new: Source) -> list[Hunk]:
    """List the hunks that differ in more than their line endings."""
    return hunks([line.rstrip("\r\n") for line in old.lines], [line.rstrip("\r\n") for line in new.lines])


def _in_form(was: str, now: str, source: Source) -> str:
    """Give formatted text the file's own line endings. Trailing blanks are the formatter's to judge."""
    return keep_form(was, now, source.newline, [(1, now.count("\n") + 2)])


def _found_again(codebase: Codebase, source: Source, old: Target) -> Target:
    found = codebase.find_namesake(source, old)
    assert found, "formatting keeps every definition"
    return found


def _outermost(codebase: Codebase, source: Source, neat: Source, lines: set[int]) -> list[tuple[Symbol, Symbol]]:
    """Pair each outermost symbol in these lines with itself in the formatted file."""
    counterparts = dict(zip(codebase.symbols(source), codebase.symbols(neat), strict=True))
    inside = (symbol for symbol in counterparts if {symbol.first_line, symbol.last_line} <= lines)
    return [(symbol, counterparts[symbol]) for symbol in outermost(inside)]
