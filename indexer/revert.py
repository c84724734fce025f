"""Take an edit back out of a file that may have been worked on since."""

import re
from collections.abc import Sequence
from dataclasses import replace

from indexer.codebase import Codebase
from indexer.model import Addition, Function
from indexer.source import Source, ending_of, indent_of, plain, split_lines


def revert(
    codebase: Codebase, current: Source, original: Source, old: Function, new: Function, additions: Sequence[Addition]
) -> Source | None:
    """None if the function is no longer as the edit left it. An import or helper that is in use stays."""
    found = codebase.find_again(current, new)
    if not found:
        return None
    same_endings = found.text.rstrip("\r\n") == new.text.rstrip("\r\n")
    text = old.text if same_endings else plain(old.text).replace("\n", current.newline)
    last_line = found.first_line + len(split_lines(found.text)) - 1
    source = current.with_lines(found.first_line, last_line, text.rstrip("\r\n") + ending_of(found.text))
    # Removing one helper may free another, or an import.
    pending = list(additions)
    while step := next(filter(None, (_without(source, original, added) for added in reversed(pending))), None):
        source = step[0]
        pending.remove(step[1])
    return source


def _without(source: Source, original: Source, added: Addition) -> tuple[Source, Addition] | None:
    match = re.search(rf"(?:^|(?<=[\r\n])){re.escape(added.new)}", source.text)
    if not match:
        return None
    before, after = source.text[: match.start()], source.text[match.end() :]
    following = next((line for line in split_lines(after) if line.strip()), "")
    if len(indent_of(following)) > len(indent_of(added.new.lstrip("\r\n"))):
        return None  # the helper has grown since
    text = before + added.old + after
    mentions = [re.compile(rf"\b{re.escape(name)}\b").findall for name in added.names]
    if any(len(find(text)) > len(find(original.text)) for find in mentions):
        return None
    return replace(source, text=text), added
