"""What a verifier is asked to judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Files = Mapping[str, bytes]  # paths from the project's root, with contents that stand in for those on disk


@dataclass(frozen=True)
class Region:
    """Where one part of a change lies."""

    path: str
    name: str  # a whole file has none
    kind: Literal["function", "class", "assignment", "file"]
    old_lines: range  # none if it is new
    new_lines: range
    helpers: tuple[str, ...] = ()


@dataclass(frozen=True)
class NewName:
    """A function's short name, before and after a plain rename."""

    old: str
    new: str

    def in_text(self, text: str) -> str:
        return re.sub(rf"\b{self.old}\b", self.new, text)

    def in_test_id(self, test: str) -> str:
        return re.sub(rf"(?<=::){self.old}(?=$|\[)", self.new, test, count=1)


@dataclass(frozen=True)
class Candidate:
    """The project with a change in it. All of its regions are in one language."""

    before: Files
    after: Files
    regions: tuple[Region, ...]
    renames: tuple[NewName, ...] = ()

    @property
    def paths(self) -> list[str]:
        return sorted({region.path for region in self.regions})

    def reversed(self, regions: Sequence[Region]) -> "Candidate":
        """The change that would take these regions back, in which the lines that this one deletes are new."""
        back = (replace(its, old_lines=its.new_lines, new_lines=its.old_lines, helpers=()) for its in regions)
        return Candidate(self.after, self.before, tuple(back))
