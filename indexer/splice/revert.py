"""Take an edit back out of a file that may have been worked on since."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from indexer.codebase import Codebase
from indexer.model import Addition, Function
from indexer.source import Source, ending_of, indent_of, plain, split_lines


def revert(
    codebase: Codebase, current: Source, original: Source, old: Function, new: Function, additions: Sequence[Addition]
) -> Source | None:
    """None if the function is no longer as the edit left it. An import or helper that is in use stays."""
    if not new.name:
        return _merged_back(current, split_lines(old.text), split_lines(new.text))
    found = codebase.find_again(current, new)
    if not found:
        return None
    same_endings = found.text.rstrip("\r\n") == new.text.rstrip("\r\n")
    text = old.text if same_endings else plain(old.text).replace("\n", current.newline)
    source = current.with_lines(found.first_line, found.lines[-1], text.rstrip("\r\n") + ending_of(found.text))
    # Removing one helper may free another, or an import.
    pending = list(additions)
    while step := next(filter(None, (_without(source, original, added) for added in reversed(pending))), None):
        source = step[0]
        pending.remove(step[1])
    return source


def _merged_back(current: Source, old: list[str], new: list[str]) -> Source | None:
    """Each changed stretch must still stand as the edit left it, between the same neighbours."""
    lines = list(current.lines)
    intact = SequenceMatcher(None, new, lines, autojunk=False).get_matching_blocks()
    for tag, start, end, old_start, old_end in SequenceMatcher(None, new, old, autojunk=False).get_opcodes()[::-1]:
        first, last = max(start - 1, 0), min(end + 1, len(new))
        shifts = [block.b - block.a for block in intact if block.a <= first and last <= block.a + block.size]
        if tag != "equal":
            if not shifts or (not old and lines != new):  # a new file goes whole, or stays whole
                return None
            lines[start + shifts[0] : end + shifts[0]] = old[old_start:old_end]
    return replace(current, text="".join(lines))


def _without(source: Source, original: Source, added: Addition) -> tuple[Source, Addition] | None:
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
    text = before + added.old + after
    mentions = [re.compile(rf"\b{re.escape(name)}\b").findall for name in added.names]
    if any(len(find(text)) > len(find(original.text)) for find in mentions):
        return None
    return replace(source, text=text), added
