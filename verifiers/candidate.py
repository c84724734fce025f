"""What a verifier is asked to judge."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Files = Mapping[str, bytes]  # paths from the project's root, with contents that stand in for those on disk


@dataclass(frozen=True)
class Region:
    """Where one part of a change lies."""

    path: str
    name: str  # a whole file has none
    kind: Literal["function", "class", "assignment", "file"]
    old_line: int | None  # where it started, unless it is new
    new_lines: range
    helpers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """The project with a change in it. All of its regions are in one language."""

    before: Files
    after: Files
    regions: tuple[Region, ...]

    @property
    def paths(self) -> list[str]:
        return sorted({region.path for region in self.regions})
