"""What one command was asked for. Unlike settings, these cannot be stored in a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from caveman_refactor.errors import UsageError
from indexer.languages.permits import AllowKind
from verifiers.settings import FinderCommand

UNCHECKED = "unchecked"


@dataclass(frozen=True, kw_only=True)
class Options:
    dry_run: bool = False
    yes: bool = False
    is_reviewed: bool = False  # a person has named this very edit, which is a yes to what it loses
    preserve: bool = False
    callers: bool = False
    along: bool = False  # a move takes with it what its targets need of their file
    update_tests: bool = False
    new: bool = False
    also: Sequence[str] = ()
    allow: Sequence[str] = ()
    tests: Sequence[str] = ()
    include: Sequence[str] = ()
    finder: FinderCommand | None = None


def allow_list(words: Sequence[str]) -> list[str]:
    """Split and check the values of --allow."""
    values, kinds = [value.strip() for word in words for value in word.split(",")], (UNCHECKED, *get_args(AllowKind))
    for value in values:
        if value not in kinds and not re.fullmatch(r"@[\w.:$#]+", value):
            raise UsageError(f"--allow must be one of {', '.join(kinds)}, or a name such as @cache, not {value!r}.")
    return values
