"""A file's text, held so that it encodes back to the very same bytes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

# str.splitlines also breaks at form feeds and U+2028, which compilers do not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def ending_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def plain(text: str) -> str:
    """The text with Unix line endings, and exactly one at its end."""
    return re.sub(r"\r\n?", "\n", text).rstrip("\n") + "\n"


@dataclass(frozen=True)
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

    def with_lines(self, first_line: int, last_line: int, text: str) -> "Source":
        """Put `text` in place of these lines; with `last_line` one less than `first_line`, insert it."""
        return replace(self, text="".join([*self.lines[: first_line - 1], text, *self.lines[last_line:]]))
