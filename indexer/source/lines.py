"""Compare two versions of a text, line by line."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher


@dataclass(frozen=True)
class Hunk:
    """Lines of the old version, and those that stand in their place. Both count from 0."""

    old: range
    new: range


def span_of_changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> Hunk:
    """Find the one hunk that is left without the lines that both start and end with."""
    shorter, head, tail = min(len(old), len(new)), 0, 0
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    return Hunk(range(head, len(old) - tail), range(head, len(new) - tail))


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """List the differences. Only their span is compared, as difflib is quadratic in lines that repeat."""
    span = span_of_changes(old, new)
    head = span.old.start
    matcher = SequenceMatcher(None, old[head : span.old.stop], new[head : span.new.stop], autojunk=False)
    return [
        Hunk(range(head + old_start, head + old_stop), range(head + new_start, head + new_stop))
        for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes()
        if tag != "equal"
    ]


def kept(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """Map each new line that is an old one to that old one."""
    changes = hunks(old, new)
    removed = {number for hunk in changes for number in hunk.old}
    added = {number for hunk in changes for number in hunk.new}
    stayed = (number for number in range(len(old)) if number not in removed)
    return {number: next(stayed) for number in range(len(new)) if number not in added}
