"""A function, and the ways to edit it. The product's own parser has no say in either."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

COMMENT = "Kept short on purpose."


@dataclass(frozen=True)
class Function:
    name: str
    line: int  # one that a target can name
    start: int  # the whole lines that it takes, with decorators and doc comment, as a slice of the file's lines
    stop: int
    text: str

    def replaced(self, file_text: str, text: str) -> str:
        lines = file_text.split("\n")
        return "\n".join([*lines[: self.start], text.removesuffix("\n"), *lines[self.stop :]])


def cut(file_text: str, name: str, line: int, start: int, stop: int) -> Function:
    return Function(name, line, start, stop, "\n".join(file_text.split("\n")[start:stop]) + "\n")


Rule = Callable[[str], Iterable[str]]


@dataclass(frozen=True)
class Language:
    """A rule turns a function's text into each of its edits of one kind."""

    functions: Callable[[str], list[Function]]
    breaking: dict[str, Rule]
    harmless: dict[str, Rule]


def renamed(text: str, name: str, uses: int) -> list[str]:
    """Gives up if the word also stands in a string, a key or a field, where it would not be the variable."""
    new = f"{name}2"
    edited, count = re.subn(rf"(?<![\w.]){re.escape(name)}\b", new, text)
    return [edited] if count == uses and new not in text and not name.startswith("_") else []
