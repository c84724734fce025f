"""A model's request to see more: definitions and files by name, or the places that hold a text."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from caveman_refactor.project.command import Command
from indexer.errors import SourceError
from indexer.index.testing import is_test
from indexer.source import Source
from indexer.source.secrets import without_secrets

MAY_ASK = 'To see more code first, reply `NEED: names, "text to find"`.'
_NEED = re.compile(r"\A[\s`*]*(?:\w+\n)?NEED\**:(.+)[\s`]*\Z|^\W*NEED\**:(.+)\s*\Z", re.MULTILINE)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)+)"|'([^']+)'""")
_MOST_LINES_FOUND, _LONGEST_LINE = 12, 110


@dataclass(frozen=True)
class Needs:
    names: tuple[str, ...]
    texts: tuple[str, ...]


def needs_in(reply: str) -> Needs | None:
    """Read what a reply asks to see. It asks for nothing if it has code as well."""
    asked = _NEED.search(reply)
    if not asked or "```" in reply[: asked.start()]:
        return None
    line = asked[1] or asked[2]
    texts = tuple(double.replace('\\"', '"') or single for double, single in _QUOTED.findall(line))
    names = re.findall(r"[\w$#][\w$@./:-]*(?<![.:])", re.sub(r"\(.*?\)|\band\b", "", _QUOTED.sub("", line)))
    return Needs(tuple(names), texts) if names or texts else None


def places_of(command: Command, read: Callable[[str], Source], text: str) -> str:
    """List the lines of source that hold a text, each under the definition that it is in, and tests last."""
    longest_word, lines = max(re.findall(r"\w+", text), key=len, default=""), list[str]()
    for path in sorted(command.index.holding(longest_word), key=lambda path: (is_test(path), path)):
        with suppress(SourceError):
            source = read(path)
            for number, line in enumerate(source.lines, 1):
                if text in line and len(lines) <= _MOST_LINES_FOUND:
                    around = [target.address for target in command.codebase.targets(source) if number in target.lines]
                    lines.append(f"{around[-1] if around else path}: {without_secrets(line.strip())[:_LONGEST_LINE]}")
        if lines[_MOST_LINES_FOUND:]:
            lines[_MOST_LINES_FOUND:] = ["and more"]
            break
    return "\n".join([f'"{text}" is in:', *lines]) if lines else f'"{text}" is in no source file.'
