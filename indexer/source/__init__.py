"""A file's text, held so that it encodes back to the very same bytes."""

import codecs
import re
from dataclasses import dataclass, replace
from functools import cached_property

from indexer.errors import SourceError

# str.splitlines also breaks at form feeds and U+2028, which compilers do not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def ending_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def plain(text: str) -> str:
    """Return the text with Unix line endings, and exactly one at its end."""
    return re.sub(r"\r\n?", "\n", text).rstrip("\n") + "\n"


@dataclass
class Source:
    path: str
    text: str
    encoding: str

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @property
    def data(self) -> bytes:
        return self.text.encode(self.encoding)

    @property
    def newline(self) -> str:
        return ending_of(self.between(1, 1)) or "\n"

    def between(self, first_line: int, last_line: int) -> str:
        return "".join(self.lines[first_line - 1 : last_line])

    def lines_of(self, text: str, near: int) -> range:
        """Find these lines, without the blank ones around them; of several places, that nearest to a line."""
        code = text.strip("\r\n")
        matches = re.finditer(rf"(?<![^\r\n]){re.escape(code)}(?![^\r\n])", self.text)
        starts = [len(split_lines(self.text[: match.start()])) + 1 for match in matches]
        first = min(starts, key=lambda start: abs(start - near), default=0)
        return range(first, first + len(split_lines(code))) if starts else range(0)

    def with_lines(self, first_line: int, last_line: int, text: str) -> "Source":
        """Put `text` in place of these lines; with `last_line` one less than `first_line`, insert it."""
        return replace(self, text="".join([*self.lines[: first_line - 1], text, *self.lines[last_line:]]))

    def without_lines(self, first_line: int, last_line: int) -> "Source":
        """Remove these lines. If blank lines stood on both sides of them, only the wider gap stays."""
        above, below = first_line, last_line
        while above > 1 and not self.lines[above - 2].strip():
            above -= 1
        while below < len(self.lines) and not self.lines[below].strip():
            below += 1
        if above == 1 or below == len(self.lines):
            return self.with_lines(above, below, "")
        if first_line - above < below - last_line:
            return self.with_lines(above, last_line, "")
        return self.with_lines(first_line, below, "")


def from_utf8(path: str, data: bytes) -> Source:
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    try:
        return Source(path, data.decode(encoding), encoding)
    except UnicodeError as error:
        raise SourceError(f"{path} is not UTF-8 ({error}). Save it as UTF-8.") from error
