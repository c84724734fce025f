"""Take an edit back out of a file that may have been worked on, or formatted, since."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from indexer.codebase import Codebase
from indexer.errors import UnusableCode
from indexer.languages.draft import Addition, Statement
from indexer.languages.permits import AllowKind, Permits
from indexer.source import Source, ending_of, indent_of, plain, split_lines
from indexer.source.lines import hunks, kept
from indexer.source.target import Target
from indexer.splice.parts import Part, splice

_OF_ANY_IMPORT = {"import", "from", "const", "require", "type"}
_ANYTHING = Permits(frozenset(get_args(AllowKind)))


@dataclass(frozen=True)
class Reverted:
    source: Source
    staying: Sequence[str]  # the names of imports and helpers that stay


@dataclass(frozen=True)
class Reverter:
    codebase: Codebase
    before: Source  # the file as it was before the edit
    is_used_elsewhere: Callable[[str], bool]

    def revert(self, current: Source, old: Target, new: Target, additions: Sequence[Addition]) -> Reverted | None:
        """Take the edit out, but for imports and helpers in use. None if the target is not as the edit left it."""
        if new.kind == "file":
            merged = _merged_back(current, split_lines(old.text), split_lines(new.text))
            merged = merged or _renamed_back(current, old.text, new.text)
            return Reverted(merged, ()) if merged else None
        # What was only tidied, such as an import that went, was done last and may be anchored in the target.
        for tidied in reversed([added for added in additions if added.old and not added.names]):
            if restored := self._without_text(current, tidied, new.first_line):
                current, additions = restored, [added for added in additions if added is not tidied]
        found = self.codebase.find_reformatted(current, new)
        if not found:
            return None
        found = self.codebase.as_stored(current, found, new)
        source = current if old.is_new else self._with_old_text(current, found, old, new)
        # All go together, as they may mention each other. One that has to stay may hold others back in turn.
        staying: list[Addition] = []
        while True:
            going = [added for added in additions if added not in staying]
            smaller, stuck = self._without(going, source, found.first_line)
            # Whether a new target may go though it is in use is for the caller to say.
            optional = [added for added in going if not (old.is_new and new.short_name in added.names)]
            in_use = [added for added in optional if self._is_in_use(added, smaller)]
            if not in_use:
                break
            staying += in_use
        names = [name for added in (*staying, *stuck) for name in added.names if _mentions(name, smaller)]
        if old.is_new:
            return None if new.short_name in names else Reverted(smaller, names)
        return Reverted(self._with_needed_imports(smaller, old), names)

    def _with_old_text(self, current: Source, found: Target, old: Target, new: Target) -> Source:
        if indent_of(found.text) != indent_of(new.text):  # a formatter has indented the file anew
            return splice(self.codebase, current, Part(found, [plain(old.text)]), _ANYTHING).after
        same_endings = found.text.rstrip("\r\n") == new.text.rstrip("\r\n")
        text = old.text if same_endings else plain(old.text).replace("\n", current.newline)
        return current.with_lines(found.first_line, found.lines[-1], text.rstrip("\r\n") + ending_of(found.text))

    def _without(self, additions: Sequence[Addition], source: Source, near: int) -> tuple[Source, list[Addition]]:
        """Remove the additions. Also list those that stay, as they are no longer as they were written."""
        stuck = []
        for added in reversed(additions):
            if self._has_gained_a_head(source, added, near):
                stuck.append(added)
            elif smaller := self._without_text(source, added, near) or self._without_reformatted(source, added, near):
                source = smaller
            else:
                stuck.append(added)
        return source, stuck

    def _with_needed_imports(self, source: Source, old: Target) -> Source:
        """Bring back imports that only the old code used and that have gone since. Refuse if anything else has."""
        if source.text == self.before.text:
            return source
        language, words = self.codebase.language(source.path), _names(old.text)
        had, has = ({s.short_name for s in self.codebase.symbols(file)} for file in (self.before, source))
        old_statements = language.statements(self.before)
        unbound = _unbound(language.statements(source)) - _unbound(old_statements)
        if gone := sorted((had - has) & (unbound | set(re.findall(r"\.(\w+)", old.text))) & words):
            raise UnusableCode(f"The old code uses {gone[0]}, which has been removed since.")
        imports = [s.text for s in old_statements if s.role == "import"]
        found = self.codebase.find_again(source, old)
        if not (unbound & words and imports and found):
            return source
        return splice(self.codebase, source, Part(found, [*map(plain, imports), plain(old.text)]), _ANYTHING).after

    def _is_in_use(self, added: Addition, source: Source) -> bool:
        if any(_mentions(name, source) > _mentions(name, self.before) for name in added.names):
            return True
        if not any(_mentions(name, source) for name in added.names):
            return any(map(self.is_used_elsewhere, added.names))
        statements = self.codebase.language(source.path).statements
        unbound = _unbound(statements(source)) - _unbound(statements(self.before))
        return bool(unbound.intersection(added.names)) or any(map(self.is_used_elsewhere, added.names))

    def _has_gained_a_head(self, source: Source, added: Addition, near: int) -> bool:
        """Tell whether a decorator or comment was put above a helper. It would pass to whatever comes next."""
        if added.old or not _matches(source, added) or added.new.startswith(("\r", "\n")):
            return False
        first = source.lines_of(added.new, near).start
        symbols = (symbol for symbol in self.codebase.symbols(source) if symbol.short_name in added.names)
        above = source.between(first - 1, first - 1) if first > 1 else ""
        marks = self.codebase.language(source.path).comment_marks
        is_new_comment = above.strip().startswith(marks) and above not in self.before.lines
        return is_new_comment or any(symbol.first_line < first <= symbol.last_line for symbol in symbols)

    def _without_text(self, source: Source, added: Addition, near: int) -> Source | None:
        matches = _matches(source, added)
        if not matches or self._is_back_already(source, added):
            return None
        by_line = {len(split_lines(source.text[: match.start()])) + 1: match for match in matches}
        versions = {
            line: replace(source, text=source.text[: match.start()] + added.old + source.text[match.end() :])
            for line, match in by_line.items()
        }
        line = self._likeliest(versions, near)
        is_one_more = len(matches) > len(_matches(self.before, added))
        if not (added.old or is_one_more or self._distance(versions[line]) < self._distance(source)):
            return None  # it is the user's own
        following = next((text for text in split_lines(source.text[by_line[line].end() :]) if text.strip()), "")
        has_grown = added.names and len(indent_of(following)) > len(indent_of(added.new.lstrip("\r\n")))
        return None if has_grown else versions[line]

    def _likeliest(self, versions: Mapping[int, Source], near: int) -> int:
        """Pick, of several places with the same lines, the one without which the file is most as it was."""
        if len(versions) == 1:
            return min(versions)
        return min(versions, key=lambda line: (self._distance(versions[line]), abs(line - near)))

    def _distance(self, source: Source) -> int:
        return sum(len(hunk.old) + len(hunk.new) for hunk in hunks(self.before.lines, source.lines))

    def _is_back_already(self, source: Source, added: Addition) -> bool:
        """Tell whether it may be an import that the edit removed, and someone has written again in any form.

        If that is mistaken, `_with_needed_imports` brings it back.
        """
        if added.names or not (taken_out := _names(added.old) - _names(added.new) - _OF_ANY_IMPORT):
            return False
        statements = self.codebase.language(source.path).statements
        others = {found.text for found in statements(self.before) if not _names(found.text) <= _names(added.old)}
        imports = (found.text for found in statements(source) if found.role == "import" and found.text not in others)
        return any(taken_out <= _names(text) for text in imports)

    def _places_of(self, source: Source, added: Addition) -> list[range]:
        """List the statements that differ from it only in layout."""
        language, written, found = self.codebase.language(source.path), _words(added.new), []
        for statement in (inner for top in language.statements(source) for inner in (top, *top.members)):
            text = source.between(statement.lines[0], statement.lines[-1])
            place = replace(Target.whole_file(source), first_line=statement.lines[0], text=text)
            form_there = partial(language.form, source, place)
            if _words(text) == written and form_there(text) == form_there(added.new):
                found.append(statement.lines)
        return found

    def _without_reformatted(self, source: Source, added: Addition, near: int) -> Source | None:
        """Remove a helper that a formatter has wrapped anew, or an import that it has regrouped."""
        language, places = self.codebase.language(source.path), [] if added.old else self._places_of(source, added)
        if places and len(places) > len(self._places_of(self.before, added)):
            versions = {lines[0]: source.without_lines(lines[0], lines[-1]) for lines in places}
            return versions[self._likeliest(versions, near)]
        smaller = language.without_import(source, added.names[0]) if len(added.names) == 1 else source
        return smaller if smaller.text != source.text else None


def _unbound(statements: Sequence[Statement]) -> set[str]:
    return {name for s in statements for name in s.uses}.difference(*(s.names for s in statements))


def _words(text: str) -> list[str]:
    """Split a text into words, without white space, round brackets, separators and quotes."""
    return re.findall(r"\w+|[^\w\s(),;'\"\\]", text)


def _merged_back(current: Source, old: list[str], new: list[str]) -> Source | None:
    """Undo each changed stretch, all of which must still stand as the edit left them."""
    lines = list(current.lines)
    if not old:
        return replace(current, text="") if lines == new else None  # a new file goes whole, or stays whole
    places = {was: now for now, was in kept(new, lines).items()}
    for hunk in reversed(hunks(old, new)):
        # Lines that were only added or removed are known by their neighbours.
        is_swap = len(hunk.old) == len(hunk.new)
        known_by = hunk.new if is_swap else range(max(hunk.new.start - 1, 0), min(hunk.new.stop + 1, len(new)))
        shifts = {places[number] - number if number in places else None for number in known_by} or {0}
        shift = shifts.pop()
        if shift is None or shifts:
            return None
        lines[hunk.new.start + shift : hunk.new.stop + shift] = old[hunk.old.start : hunk.old.stop]
    return replace(current, text="".join(lines))


def _renamed_back(current: Source, old: str, new: str) -> Source | None:
    """Undo an edit that only gave one name another, however the lines have been broken since."""
    old_words, new_words = re.split(r"(\w+)", old), re.split(r"(\w+)", new)
    swaps = {pair for pair in zip(old_words, new_words, strict=False) if pair[0] != pair[1]}
    if len(old_words) != len(new_words) or len(swaps) != 1:
        return None
    [(was, now)], words = swaps, re.split(r"(\w+)", current.text)
    if now in old_words or words.count(now) != new_words.count(now) or not now.isidentifier():
        return None
    return replace(current, text="".join(was if word == now else word for word in words))


def _matches(source: Source, added: Addition) -> list[re.Match[str]]:
    # Below a last line that had no ending, it begins with that ending.
    pattern = r"{}(?![^\r\n])" if added.new.startswith(("\r", "\n")) and not ending_of(added.new) else r"(?<![^\r\n]){}"
    return list(re.finditer(pattern.format(re.escape(added.new)), source.text))


def _names(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _mentions(name: str, source: Source) -> int:
    return len(re.findall(rf"\b{re.escape(name)}\b", source.text))
