"""The places that a function's new signature may reach, in any language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from caveman_refactor.tasks.leftovers import Leftover

Role = Literal[
    "call",
    "override",
    "base",  # the method that it overrides
    "link",  # it only declares the name, or passes it on
    "other",  # no edit of a function can be sure to mend it
]


@dataclass(frozen=True, eq=False)
class Call:
    role: Role
    left: Leftover  # how it is listed if it stays
    spelling: str  # what it calls the function
    is_still_in: Callable[[str], bool]  # a new text of the function around it


@dataclass(frozen=True)
class Calls:
    calls: Sequence[Call]
    claim: str  # why a library may call it too, as a clause
    # Given the calls that are dealt with: the other places that have its name, and notes.
    rest: Callable[[Sequence[Call]], tuple[Sequence[Leftover], Sequence[str]]]
