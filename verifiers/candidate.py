"""What a verifier is asked to judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Files = Mapping[str, bytes]  # paths from the project's root, with contents that stand in for those on disk


class _Absent(bytes):
    pass


ABSENT = _Absent()  # in Files, a file that is not there at all. It reads as empty.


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
class Case:
    """A test that a change brings or rewrites."""

    path: str
    name: str
    pattern: str  # of its ids, after `path::`
    is_new: bool = True
    only_grows: bool = True  # all that it had is still there
    weakening: str = ""  # how it claims less than its old form
    assertions: tuple[int, int] = (0, 0)  # how many it had, and has

    @property
    def title(self) -> str:
        return self.name.rpartition(".")[2]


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
    cases: tuple[Case, ...] = ()  # they have no regions: they are evidence, and need none
    test_paths: frozenset[str] = frozenset()  # the changed files that hold them, or serve them
    wants_proof: bool = False

    @property
    def paths(self) -> list[str]:
        return sorted({region.path for region in self.regions})

    @property
    def written_paths(self) -> list[str]:
        """With the files of its tests."""
        return sorted({*self.paths, *(case.path for case in self.cases)})

    @property
    def tests_alone(self) -> Files:
        """The old code, with the new tests."""
        return {**self.before, **{path: self.after[path] for path in self.test_paths}}

    def reversed(self, regions: Sequence[Region]) -> "Candidate":
        """The change that would take these regions back, in which the lines that this one deletes are new."""
        back = (replace(its, old_lines=its.new_lines, new_lines=its.old_lines, helpers=()) for its in regions)
        return Candidate(self.after, self.before, tuple(back))
