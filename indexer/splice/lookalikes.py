"""Undo a model's swap of a no-break space or a curly quote for a plain one, which a diff would hide."""

import unicodedata
from collections import Counter

from indexer.languages.draft import Draft
from indexer.source import split_lines

_QUOTES_AND_DASHES = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212", "''\"\"-----")


def restore_lookalikes(draft: Draft, old: str) -> list[str]:
    """Put back each old line of the target that changed only by a look-alike. Returns notes."""
    target = draft.target
    if old.isascii() and target.text.isascii():
        return []
    old_lines, lines = split_lines(old), split_lines(target.text)
    # If nothing else has changed, that was the edit.
    if _appearance(old) != _appearance(target.text):
        originals = {_appearance(line): line.strip(" \t\r\n") for line in old_lines}
        had = {line.strip(" \t\r\n") for line in old_lines}
        for number, line in enumerate(lines):
            code = line.strip(" \t\r\n")
            if code not in had:
                lines[number] = line.replace(code, originals.get(_appearance(line), code))
    text, notes = "".join(lines), []
    if text != target.text:
        draft.source = draft.source.with_lines(target.first_line, target.lines[-1], text)
        notes.append(f"The reply swapped {_odd_characters(text, target.text)} for a look-alike; the old one was kept.")
    if changed := _odd_characters(old, text):
        notes.append(f"The edit adds or removes characters that are hard to see: {changed}.")
    return notes


def _appearance(text: str) -> str:
    visible = (character for character in text if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFKC", "".join(visible)).translate(_QUOTES_AND_DASHES).strip()


def _odd_characters(one: str, other: str) -> str:
    """List the characters that look like others, or like nothing, and that the two have in different numbers."""

    def is_odd(character: str) -> bool:
        return not character.isascii() and (_appearance(character) != character or unicodedata.combining(character) > 0)

    counts = [Counter(filter(is_odd, text)) for text in (one, other)]
    differing = sorted((counts[0] - counts[1]) + (counts[1] - counts[0]))
    return ", ".join(f"U+{ord(character):04X}" for character in differing)
