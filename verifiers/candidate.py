"""What a verifier is asked to judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Files = Mapping[str, bytes]  # paths from the project's root, with contents that stand in for those on disk


class _Absent(bytes):
    pass


ABSENT = _Absent()  # in Files, a file that is not there at all. It reads as empty.


def is_same(one: bytes, other: bytes) -> bool:
    return one == other and (one is ABSENT) == (other is ABSENT)


@dataclass(frozen=True)
class Region:
    """Where one part of a change lies."""

    path: str
    name: str  # a whole file has none
    kind: Literal["function", "class", "assignment", "file", "rest"]  # the rest lies between definitions
    old_lines: range  # none if it is new
    new_lines: range
    helpers: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # of the findings that the finder must no longer have here


@dataclass(frozen=True)
class Case:
    """A test that a change brings or rewrites."""

    path: str
    name: str
    pattern: str  # of its ids, after `path::`
    is_new: bool = True
    only_grows: bool = True  # all that it had is still there
    has_same_body: bool = False  # but for names that the code has changed
    weakening: str = ""  # how it claims less than its old form
    assertions: tuple[int, int] = (0, 0)  # how many it had, and has

    @property
    def title(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def inherited_pattern(self) -> str:
        """A test of a base class runs under the names of its heirs."""
        return "[^:]*::" + self.pattern.partition("(?:::| > )")[2] if "." in self.name else self.pattern


@dataclass(frozen=True)
class FormerTest:
    """A test that a change deletes, moves or rewrites."""

    path: str
    name: str
    pattern: str
    successor: Case | None


@dataclass(frozen=True)
class Foreign:
    """What more there is to know of a change that someone else made."""

    lead: str  # a file in its language, as it may have no regions
    sources: tuple[str, ...]  # the changed files in that language that are still there, with tests
    moved: Mapping[str, str]  # each new path with the old one
    former_tests: tuple[FormerTest, ...]
    weakened_helpers: Mapping[str, str]  # each function that asserts for tests and now claims less, with how
    support: frozenset[str]  # the changed files that serve tests, and hold none
    wants_mutants: bool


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
    foreign: Foreign | None = None

    @property
    def lead(self) -> str:
        """The file that says which language's tools apply."""
        return self.foreign.lead if self.foreign else self.paths[0]

    @property
    def paths(self) -> list[str]:
        return sorted({region.path for region in self.regions})

    @property
    def written_paths(self) -> list[str]:
        """With the files of its tests."""
        return sorted(
            {*self.paths, *(case.path for case in self.cases), *(self.foreign.sources if self.foreign else ())}
        )

    @property
    def paths_aside(self) -> list[str]:
        """The changed files that have no region: data, what is deleted, and someone else's tests."""
        changed = (path for path, data in self.after.items() if not is_same(self.before[path], data))
        return sorted(set(changed).difference(self.paths, () if self.foreign else self.written_paths))

    def former_path(self, path: str) -> str:
        return self.foreign.moved.get(path, path) if self.foreign else path

    def may_drop_tests_of(self, file: str) -> bool:
        """Whether a test there that no longer runs is for the audit to judge, and not simply lost."""
        return bool(self.foreign and (self.foreign.support or file in self.test_paths))

    @property
    def tests_alone(self) -> Files:
        """The old code, with the new tests."""
        return {**self.before, **{path: self.after[path] for path in self.test_paths}}

    @property
    def code_alone(self) -> Files:
        """The new code, with the old tests."""
        return {**self.after, **{path: self.before[path] for path in self.test_paths}}

    @property
    def additions_alone(self) -> Files:
        """The new tests and new definitions, with the old form of each that was there before."""
        aside = (path for path in self.paths_aside if path not in self.test_paths and self.before[path] is not ABSENT)
        files, ends = {**self.after, **{path: self.before[path] for path in aside}}, dict[str, int]()
        for its in sorted(self.regions, key=lambda region: -region.new_lines.stop):
            is_apart = its.new_lines.stop <= ends.get(its.path, its.new_lines.stop)
            if its.kind != "rest" and its.old_lines and its.new_lines and is_apart:
                old, new = (version.splitlines(keepends=True) for version in (self.before[its.path], files[its.path]))
                new[its.new_lines.start - 1 : its.new_lines.stop - 1] = old[
                    its.old_lines.start - 1 : its.old_lines.stop - 1
                ]
                files[its.path], ends[its.path] = b"".join(new), its.new_lines.start
        return files

    def reversed(self, regions: Sequence[Region]) -> "Candidate":
        """The change that would take these regions back, in which the lines that this one deletes are new."""
        back = (replace(its, old_lines=its.new_lines, new_lines=its.old_lines, helpers=()) for its in regions)
        return Candidate(self.after, self.before, tuple(back))
