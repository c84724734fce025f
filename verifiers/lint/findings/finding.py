"""One thing that a tool objects to."""

import re
from dataclasses import dataclass

_RULES = (
    re.compile(r"^(?:(?:error)?\[)?([A-Z]{1,6}\d{2,5})\b"),  # ruff, flake8, pylint, tsc
    re.compile(r"\[([\w@/.-]+)\]$"),  # mypy, and whatever we read a rule from
    re.compile(r"\((report\w+)\)$"),  # pyright
)
_PARTICULARS = re.compile(r"`.*?`|\".*?\"|'.*?'|\d+|\S*[._%]\S+")


class Unreadable(Exception):
    """The message completes "it cannot be read as findings: "."""


@dataclass(frozen=True)
class Finding:
    path: str  # as the tool wrote it
    line: int  # 0 if it names none
    message: str
    hints: tuple[str, ...] = ()
    code: str = ""  # the start of what it is about, if the tool quotes that

    @property
    def rule(self) -> str:
        return rule_of(self.message)


def rule_of(message: str) -> str:
    """Return the rule that a message names. Without one, as from `go vet`, the words that do not vary stand for it."""
    for pattern in _RULES:
        if named := pattern.search(message):
            return named[1]
    return " ".join(_PARTICULARS.sub("", message).split())
