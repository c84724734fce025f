"""Files of text in a request: the passages that a model is shown, and how it sends them back."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from caveman_refactor.prompt.definitions import with_secrets_back
from caveman_refactor.prompt.reply import fence_for, fences_in
from indexer.errors import UnusableCode
from indexer.source import Source, plain
from indexer.source.form import keep_form
from indexer.source.secrets import without_secrets
from indexer.source.target import Target
from indexer.splice.guards import refuse_elision
from indexer.splice.parts import Part

_LONGEST_WHOLE, _LONGEST_PASSAGE, _MOST_PASSAGES = 2500, 1200, 3  # two in characters
_SENT_BACK = "PASSAGE "  # opens a block that holds a passage, and is followed by its label


@dataclass(frozen=True)
class Passage:
    source: Source
    lines: range

    @property
    def text(self) -> str:
        return self.source.between(self.lines.start, self.lines.stop - 1)

    @property
    def label(self) -> str:
        is_whole = len(self.lines) == len(self.source.lines)
        return self.source.path if is_whole else f"{self.source.path}:{self.lines[0]}-{self.lines[-1]}"

    def __str__(self) -> str:
        if not self.text:
            return f"{self.label} is new."
        fence = fence_for(self.text)
        return f"{self.label}\n{fence}\n{without_secrets(plain(self.text))}{fence}"


def passages_of(source: Source, words: Collection[str]) -> list[Passage]:
    """Pick what to show of a file: all of a short one, or else the lines around those that hold most of the words."""
    if len(source.text) <= _LONGEST_WHOLE:
        return [Passage(source, range(1, len(source.lines) + 1))]
    is_a_log = re.match(r"change|history|news|release", PurePosixPath(source.path).name, re.IGNORECASE)
    scores = {number: sum(word in line for word in words) for number, line in enumerate(source.lines, 1)}
    best = [] if is_a_log else sorted(filter(scores.get, scores), key=lambda number: -scores[number])
    spans = list[range]()
    for number in best or [1]:
        span = _around(source, number)
        if len(spans) < _MOST_PASSAGES and not any({*span} & {*other} for other in spans):
            spans.append(span)
    return [Passage(source, span) for span in sorted(spans, key=lambda span: span.start)]


def _around(source: Source, number: int) -> range:
    first = last = number
    while first > 1 and len(source.between(first - 1, last)) <= _LONGEST_PASSAGE // 3:
        first -= 1
    while last < len(source.lines) and len(source.between(first, last + 1)) <= _LONGEST_PASSAGE:
        last += 1
    # A passage that ends within a paragraph invites the model to finish it, or to drop it.
    gaps = [line for line in range(number + 1, last + 1) if not source.lines[line - 1].strip()]
    return range(first, gaps[-1] if gaps and last < len(source.lines) else last + 1)


def blocks_with_passages(reply: str, passages: Sequence[Passage], has_code_too: bool) -> Iterator[str]:
    """Yield the fenced blocks of a reply. Each that is under the label of a passage is marked as that."""
    fences = fences_in(reply)
    for fence in fences:
        named = [one for one in passages if re.search(rf"(?<![\w/]){re.escape(one.label)}(?![\w:]\d)", fence.heading)]
        in_the_file = [one for one in passages if one.source.path in fence.heading]
        meant = named or in_the_file or ([] if has_code_too or fences[1:] else passages)
        if len(meant) != 1:
            yield fence.code
        elif fence.markup in meant[0].text or fence.code.count("```") % 2 != meant[0].text.count("```") % 2:
            raise UnusableCode(f"A fence in the text of {meant[0].label} ends its block. Fence it with `````.")
        else:
            yield f"{_SENT_BACK}{meant[0].label}\n{fence.code}"


def code_in(blocks: Sequence[str]) -> list[str]:
    return [block for block in blocks if not block.startswith(_SENT_BACK)]


def text_parts(blocks: Sequence[str], passages: Sequence[Passage]) -> list[Part]:
    """Make a part of each file that these blocks change."""
    sent = {label: text for label, _, text in (block.partition("\n") for block in blocks)}
    files = dict[str, tuple[Source, Source]]()
    for passage in sorted(passages, key=lambda passage: -passage.lines.start):
        if text := sent.get(_SENT_BACK + passage.label):
            before, after = files.get(passage.source.path, (passage.source, passage.source))
            rewritten = _in_the_old_form(passage, text)
            files[before.path] = before, after.with_lines(passage.lines.start, passage.lines.stop - 1, rewritten)
    return [Part.whole_file(before, after.text) for before, after in files.values() if after.text != before.text]


def _in_the_old_form(passage: Passage, text: str) -> str:
    """Give a rewritten passage the line endings of the old one, and the blank lines at its edges."""
    text = with_secrets_back(text, [Target.whole_file(passage.source)])
    refuse_elision(passage.text, text, ("#", "<!--"))
    if not (core := passage.text.strip("\r\n")):
        return plain(text)
    before, _, after = passage.text.partition(core)
    return before + keep_form(core, text.strip("\n"), passage.source.newline, ()) + after
