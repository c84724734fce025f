"""The places where a name still stands that a change has not dealt with."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from indexer.source import split_lines
from indexer.source.secrets import REDACTED, looks_secret, without_secrets

_SHOWN_CHARACTERS = 100


class Why(Enum):
    """Why a place was not changed. The likeliest uses come first."""

    OTHER_DEFINITION = "is another definition of it"
    OUTSIDE_FUNCTIONS = "is outside any function"
    AROUND_THE_EDIT = "is in or around the edited function"
    LABEL = "names it in a string"
    OLD_PATCH = "patches the old module, which the moved code no longer reads"
    UNRESOLVED = "may or may not mean it"
    UNPARSED = "is in a file that cannot be parsed"
    LOOKS_LIKE_A_USE = "looks like a use, outside the indexed Python files"
    KEPT = "was left as it is by the model"
    UNREAD = "was not searched"
    STRING = "is in a string"
    DEFINITION = "defines the same name"
    CODE = "has the same name"
    BROKEN_FILE = "cannot be parsed"
    TEXT = "mentions it"


@dataclass(frozen=True)
class Leftover:
    path: str
    line: int
    why: Why
    text: str

    @classmethod
    def at(cls, path: str, number: int, why: Why, line: str, position: int = 0) -> "Leftover":
        """Cut the line short and redact it: ignored files are searched too, and the result may go to an agent."""
        start = position - _SHOWN_CHARACTERS // 2 if len(line[:position].lstrip()) > _SHOWN_CHARACTERS * 0.7 else 0
        text = without_secrets(line[start:].strip()[: _SHOWN_CHARACTERS * 10])
        words = [REDACTED if looks_secret(word) else word for word in text.split(" ")]
        return cls(path, number, why, " ".join(words)[:_SHOWN_CHARACTERS])

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def may_be_a_use(self) -> bool:
        return self.why in (Why.UNRESOLVED, Why.UNPARSED, Why.LOOKS_LIKE_A_USE)

    def __str__(self) -> str:
        return f"{self.place} {self.why.value}: {self.text}"


def listed(leftovers: Iterable[Leftover]) -> list[str]:
    """Word the leftovers, the likeliest uses first, with one entry for each line."""
    ranks, first = list(Why), dict[str, Leftover]()
    for leftover in sorted(leftovers, key=lambda one: (ranks.index(one.why), one.path, one.line)):
        first.setdefault(leftover.place, leftover)
    return [str(leftover) for leftover in first.values()]


def lines_matching(texts: Mapping[str, str], pattern: re.Pattern[str], why: Why = Why.TEXT) -> Iterator[Leftover]:
    for path, text in texts.items():
        for number, line in enumerate(split_lines(text), 1):
            if found := pattern.search(line):
                yield Leftover.at(path, number, why, line, found.start())
