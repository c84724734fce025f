"""Take an edit back out of a file that may have been worked on, or formatted, since."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from indexer.codebase import Codebase
from indexer.draft import Addition
from indexer.errors import SourceError
from indexer.lines import hunks, kept
from indexer.permits import Leave, Permits
from indexer.source import Source, ending_of, indent_of, plain, split_lines
from indexer.splice.parts import Part, splice
from indexer.target import Target


@dataclass(frozen=True)
class Reverted:
    source: Source
    kept: Sequence[str]  # the names of imports and helpers that stay


@dataclass(frozen=True)
class Reverter:
    codebase: Codebase
    before: Source  # the file as it was before the edit
    is_used_elsewhere: Callable[[str], bool]

    def revert(self, current: Source, old: Target, new: Target, additions: Sequence[Addition]) -> Reverted | None:
        """None if the target is no longer as the edit left it. An import or helper that is in use stays."""
        if new.kind == "file":
            merged = _merged_back(current, split_lines(old.text), split_lines(new.text))
            merged = merged or _renamed_back(current, old.text, new.text)
            return Reverted(merged, ()) if merged else None
        found = self.codebase.find_reformatted(current, new)
        if not found:
            return None
        source = current if old.is_new else self._with_old_text(current, found, old, new)
        # All go together, as they may mention each other. One that has to stay may hold others back in turn.
        staying: list[Addition] = []
        while True:
            smaller, stuck = self._without([added for added in additions if added not in staying], source)
            in_use = [added for added in additions if added not in staying and self._is_in_use(added, smaller)]
            if not in_use:
                break
            staying += in_use
        names = [name for added in (*staying, *stuck) for name in added.names if _mentions(name, smaller)]
        return None if old.is_new and new.short_name in names else Reverted(smaller, names)

    def _with_old_text(self, current: Source, found: Target, old: Target, new: Target) -> Source:
        if indent_of(found.text) != indent_of(new.text):  # a formatter has indented the file anew
            anything = Permits(frozenset(get_args(Leave)))
            return splice(self.codebase, current, Part(found, [plain(old.text)]), anything).after
        same_endings = found.text.rstrip("\r\n") == new.text.rstrip("\r\n")
        text = old.text if same_endings else plain(old.text).replace("\n", current.newline)
        return current.with_lines(found.first_line, found.lines[-1], text.rstrip("\r\n") + ending_of(found.text))

    def _without(self, additions: Sequence[Addition], source: Source) -> tuple[Source, list[Addition]]:
        """With those that are no longer as they were written."""
        stuck = []
        for added in reversed(additions):
            if smaller := _without_text(source, added) or self._without_reformatted(source, added):
                source = smaller
            else:
                stuck.append(added)
        return source, stuck

    def _is_in_use(self, added: Addition, source: Source) -> bool:
        more_often = (_mentions(name, source) > _mentions(name, self.before) for name in added.names)
        return any(more_often) or any(map(self.is_used_elsewhere, added.names))

    def _without_reformatted(self, source: Source, added: Addition) -> Source | None:
        """A formatter may have regrouped an import, or wrapped a helper anew."""
        if len(added.names) != 1:
            return None
        language, [name] = self.codebase.language(source.path), added.names
        as_written = added.new.strip("\r\n") + "\n"
        for found in (target for target in self.codebase.targets(source) if target.short_name == name):
            try:
                if language.form(source, found, found.text) == language.form(source, found, as_written):
                    return source.without_lines(found.first_line, found.lines[-1])
            except (SyntaxError, SourceError):
                return None
        smaller = language.without_import(source, name)
        return smaller if smaller.text != source.text else None


def _merged_back(current: Source, old: list[str], new: list[str]) -> Source | None:
    """Each changed stretch must still stand as the edit left it."""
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
    """If the edit only gave one name another, it does not matter how the lines have been broken since."""
    old_words, new_words = re.split(r"(\w+)", old), re.split(r"(\w+)", new)
    swaps = {pair for pair in zip(old_words, new_words, strict=False) if pair[0] != pair[1]}
    if len(old_words) != len(new_words) or len(swaps) != 1:
        return None
    [(was, now)], words = swaps, re.split(r"(\w+)", current.text)
    if now in old_words or words.count(now) != new_words.count(now) or not now.isidentifier():
        return None
    return replace(current, text="".join(was if word == now else word for word in words))


def _without_text(source: Source, added: Addition) -> Source | None:
    match = re.search(rf"(?:^|(?<=[\r\n])){re.escape(added.new)}", source.text)
    if not match:
        return None
    taken_out = [line.strip() for line in split_lines(added.old) if line.strip() and line not in added.new]
    if not added.names and all(line.removeprefix("import ") in source.text for line in taken_out):
        return None  # an import that the edit removed is back already
    before, after = source.text[: match.start()], source.text[match.end() :]
    following = next((line for line in split_lines(after) if line.strip()), "")
    if len(indent_of(following)) > len(indent_of(added.new.lstrip("\r\n"))):
        return None  # the helper has grown since
    return replace(source, text=before + added.old + after)


def _mentions(name: str, source: Source) -> int:
    return len(re.findall(rf"\b{re.escape(name)}\b", source.text))
