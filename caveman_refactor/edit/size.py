"""How much of its target a part rewrites, apart from layout."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from indexer.codebase import Codebase, is_source
from indexer.source import Source
from indexer.source.lines import hunks
from indexer.splice.parts import Splice

_WRAPPING = re.compile(r"[\s,()\\]")  # what a formatter adds when it breaks a statement over lines
_FEW_LINES = 2  # a part that removes no more, and adds no more, is never too large


@dataclass(frozen=True)
class Size:
    """The size of one part of a change, in counted lines."""

    old: int = 0
    removed: int = 0
    added: int = 0

    @property
    def ratio(self) -> float:
        """The share that changes. A short function can gain guards, but losing over half scores over a half."""
        if not self.old:
            return 0.0  # something new takes nothing away
        new = self.old - self.removed + self.added
        return max(self.removed / self.old, (self.removed + self.added) / (self.old + new))

    @property
    def is_small(self) -> bool:
        return max(self.removed, self.added) <= _FEW_LINES


def size_of(codebase: Codebase, spliced: Splice) -> Size:
    old = _counted_lines(codebase, spliced.before, spliced.old.lines)
    if not old:
        return Size()
    numbers = [*spliced.helper_lines, *spliced.new.lines]
    new = _wrapped_as_before(_counted_lines(codebase, spliced.after, numbers), old)
    changes = hunks(old, new)
    return Size(len(old), sum(len(hunk.old) for hunk in changes), sum(len(hunk.new) for hunk in changes))


def _counted_lines(codebase: Codebase, source: Source, numbers: Sequence[int]) -> list[str]:
    """List these lines without blanks and indentation. A signature counts as one, and so does a docstring."""
    if not numbers:
        return []
    span = range(min(numbers), max(numbers) + 1)
    headings = codebase.language(source.path).headings(source, span) if is_source(source.path) else ()
    continuations = {number for heading in headings for number in heading[1:]}
    lines: list[str] = []
    for number in numbers:
        line = source.lines[number - 1].strip()
        if number in continuations and lines:
            lines[-1] += f" {line}"
        elif line:
            lines.append(line)
    return lines


def _wrapped_as_before(new: Sequence[str], old: Sequence[str]) -> list[str]:
    """Return the new lines, with the old ones in place of any statement that was only broken differently."""
    new_words, old_words = ([_WRAPPING.sub("", line) for line in lines] for lines in (new, old))
    had, has, starts = set(old), set(new), defaultdict(list)
    for number, words in enumerate(old_words):
        if words and old[number] not in has:
            starts[words[:1]].append(number)
    result, at = list[str](), 0
    while at < len(new):
        candidates = () if new[at] in had else starts[new_words[at][:1]]
        for start in candidates:
            ends = _same_run(new_words, at, old_words, start)
            # Within one line, other brackets or commas are another meaning.
            if ends and ends != (at + 1, start + 1):
                result += old[start : ends[1]]
                at = ends[0]
                break
        else:
            result.append(new[at])
            at += 1
    return result


def _same_run(new: Sequence[str], new_at: int, old: Sequence[str], old_at: int) -> tuple[int, int] | None:
    """Find where two runs of lines end that read alike when joined."""
    one, other, new_at, old_at = new[new_at], old[old_at], new_at + 1, old_at + 1
    while one != other:
        if other.startswith(one) and new_at < len(new):
            one, new_at = one + new[new_at], new_at + 1
        elif one.startswith(other) and old_at < len(old):
            other, old_at = other + old[old_at], old_at + 1
        else:
            return None
    while new_at < len(new) and not new[new_at]:  # a closing bracket
        new_at += 1
    while old_at < len(old) and not old[old_at]:
        old_at += 1
    return new_at, old_at
