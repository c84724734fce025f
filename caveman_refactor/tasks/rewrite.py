"""What a refactor comes to, in any language."""

from collections.abc import Sequence
from dataclasses import dataclass

from caveman_refactor.tasks.leftovers import Leftover
from indexer.errors import Refused
from indexer.source import Source
from verifiers.candidate import NewName
from verifiers.report import first_few

_MOST_USERS_NAMED = 10


@dataclass(frozen=True)
class Rewrite:
    files: Sequence[tuple[Source, str]]  # each with its new text
    renames: Sequence[NewName] = ()
    leftovers: Sequence[Leftover] = ()
    notes: Sequence[str] = ()
    questions: Sequence[str] = ()  # each worded to follow "the edit"


def refuse_if_used(name: str, places: Sequence[str]) -> None:
    if places:
        users = first_few(list(dict.fromkeys(places)), _MOST_USERS_NAMED)
        raise Refused(f"{name} is still used, at {users}. Change those first, or delete them along with it.")


def refuse_if_used_elsewhere(name: str, places: Sequence[str]) -> None:
    """Refuse a rename that was asked for in words, and would reach beyond the definition."""
    if places:
        raise Refused(f"{name} may be used at {places[0]}. To rename it all the same, add --callers.")
