"""What one command was asked for. Unlike settings, these cannot be stored in a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast, get_args

from caveman_refactor.errors import UsageError
from indexer.permits import Leave
from verifiers.settings import FinderCommand


@dataclass(frozen=True, kw_only=True)
class Options:
    dry_run: bool = False
    yes: bool = False
    preserve: bool = False
    callers: bool = False
    update_tests: bool = False
    new: bool = False
    also: Sequence[str] = ()
    allow: Sequence[Leave] = ()
    tests: Sequence[str] = ()
    include: Sequence[str] = ()
    finder: FinderCommand | None = None


def leave_in(words: Sequence[str]) -> list[Leave]:
    kinds = [kind.strip() for word in words for kind in word.split(",")]
    for kind in kinds:
        if kind not in get_args(Leave):
            raise UsageError(f"--allow must be one of {', '.join(get_args(Leave))}, not {kind!r}.")
    return cast(list[Leave], kinds)
