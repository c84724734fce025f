"""What a verifier is asked to judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from verifiers.change import Change, FileChange, Files, new_files, old_files

Hunk = tuple[range, range]  # lines of the old version, and those that stand in their place, counted from 1
ChangedLines = tuple[tuple[str, ...], tuple[str, ...]]  # those that a text has lost, and those that it has gained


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
    weakening: str = ""  # how it claims less than its old form
    assertions: tuple[int, int] = (0, 0)  # how many it had, and has

    @property
    def title(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def inherited_pattern(self) -> str:
        """A test of a base class runs under the names of its subclasses."""
        return "[^:]*::" + self.pattern.partition("(?:::| > )")[2] if "." in self.name else self.pattern

    def matches(self, test: str) -> bool:
        return _is_of(test, self.path, self.pattern)


@dataclass(frozen=True)
class FormerTest:
    """A test that a change deletes, moves or rewrites, or a helper of tests that it rewrites."""

    path: str
    name: str
    pattern: str
    successor: Case | None
    line: int = 1  # of its successor
    was: tuple[str, ...] = ()  # the lines that it has lost
    now: tuple[str, ...] = ()  # and gained
    only_arguments_differ: bool = False  # in its calls of what has another signature

    def matches(self, test: str) -> bool:
        return _is_of(test, self.path, self.pattern)


@dataclass(frozen=True)
class CheckPolicy:
    """What is asked of a change. The defaults are for an edit that caveman makes."""

    left_out: frozenset[str] = frozenset()  # checks, by name
    is_strict: bool = True  # beyond the project's own CI: every type error counts, and new tests must be steady
    expects_formatting: bool = False  # whoever made it should have run the formatter
    proof: Literal["none", "reported", "required"] = "none"
    tries_mutants: bool = True
    required_tests: tuple[str, ...] = ()  # ids, or files, that must pass afterwards
    accepted: tuple[str, ...] = ()  # patterns of the tests that a person lets it weaken

    def accepts(self, test: str) -> bool:
        """Tell whether a pattern names this test, or its file or group. Only `*` is special, as ids hold brackets."""
        return any(_names(pattern, test) for pattern in self.accepted)

    def may_accept_some_of(self, file: str) -> bool:
        return any(_names(pattern.partition("::")[0], file) or pattern.startswith("*") for pattern in self.accepted)


@dataclass(frozen=True)
class NewName:
    """A short name before and after a rename; or a file or a module, before and after some of its code has moved."""

    old: str
    new: str

    def in_text(self, text: str) -> str:
        return re.sub(rf"(?<!\w){re.escape(self.old)}(?!\w)", lambda _: self.new, text)

    def in_test_id(self, test: str) -> str:
        file, separator, name = test.partition("::")
        return file + separator + self.in_text(name)


@dataclass(frozen=True)
class Mix:
    """The tests of one side of a change, laid over the code of the other."""

    files: Files
    renames: tuple[NewName, ...] = ()  # that were made in the tests, so that they fit that code
    borrowed: tuple[FormerTest, ...] = ()  # could not fit it, and have the form that goes with that code


@dataclass(frozen=True)
class AuditPlan:
    """How the old tests are to judge a change that alters tests. Each mix is tried if those before give no answer."""

    old_tests: tuple[Mix, ...]  # on the new code
    new_tests: tuple[Mix, ...]  # on the old code
    test_files: frozenset[str]  # that have changed, and hold tests on either side
    former_tests: tuple[FormerTest, ...] = ()
    changed_names: frozenset[str] = frozenset()  # that came, went, moved or have another signature
    beside_tests: Mapping[str, ChangedLines] = field(default_factory=dict)  # in tables, fixtures and data, by file


@dataclass(frozen=True)
class Candidate:
    """A change, with what the index knows of it. All of its regions are in one language."""

    change: Change
    lead: str  # a file that says which language's tools apply
    regions: tuple[Region, ...]
    hunks: Mapping[str, Sequence[Hunk]]  # of each changed source file in that language that is still there
    policy: CheckPolicy = field(default_factory=CheckPolicy)
    overlay: Files = field(default_factory=dict)  # stands in for the disk in both versions, as in a dry run
    renames: tuple[NewName, ...] = ()
    cases: tuple[Case, ...] = ()  # they have no regions: they are evidence, and need none
    gone_tests: tuple[str, ...] = ()  # patterns of those that it was asked to delete or move
    test_paths: frozenset[str] = frozenset()  # the changed files that hold tests, or serve them
    support: frozenset[str] = frozenset()  # in which what serves tests has changed, such as a fixture or a table
    audit: AuditPlan | None = None

    @cached_property
    def before(self) -> Files:
        return {**self.overlay, **old_files(self.change)}

    @cached_property
    def after(self) -> Files:
        return {**self.overlay, **new_files(self.change)}

    def old(self, path: str) -> bytes:
        """Read a changed file as it was. One that was not there is empty."""
        return self.before[path] or b""

    def new(self, path: str) -> bytes:
        return self.after[path] or b""

    @property
    def paths(self) -> list[str]:
        """The files that have regions."""
        return sorted({region.path for region in self.regions})

    @property
    def written_paths(self) -> list[str]:
        """The changed source files, tests included."""
        return sorted(self.hunks)

    @property
    def paths_aside(self) -> list[str]:
        """The changed files that have no region: data, tests and what is deleted."""
        changed = {path for path, file in self.change.items() if file.before != file.after}
        return sorted(changed.difference(self.paths))

    def former_path(self, path: str) -> str:
        return self.change[path].moved_from or path if path in self.change else path

    def changed_lines(self, path: str) -> frozenset[int]:
        """List the lines that the change wrote. One that moved to another depth counts, as it runs on other terms."""
        return frozenset(line for _, new in self.hunks[path] for line in new)

    def deleted_lines(self, path: str) -> set[int]:
        """List the old lines of each hunk that has less code in their place."""
        old_lines, new_lines = self.old(path).splitlines(), self.new(path).splitlines()
        deleted = set[int]()
        for old, new in self.hunks[path]:
            if _count_code(old_lines, old) > _count_code(new_lines, new):
                deleted.update(old)
        return deleted

    def may_drop(self, test: str) -> bool:
        """Tell whether a test or a file that no longer runs is for the audit to judge, and not simply lost."""
        file = test.partition("::")[0]
        if not self.audit:
            return any(_names(pattern, test) for pattern in self.gone_tests)
        return bool(self.support) or file in self.audit.test_files or self.policy.may_accept_some_of(file)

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
        return self.with_old_forms(self.regions)

    def with_old_forms(self, regions: Sequence[Region]) -> Files:
        """Put back the old data, and the old form of each of these regions that has one."""
        files = dict(self.after)
        for path in self.paths_aside:
            if path not in self.test_paths and self.before[path] is not None:
                files[path] = self.before[path]
        return self._reverted(files, [region for region in regions if region.kind != "rest" and region.old_lines])

    @property
    def with_old_support(self) -> Files:
        """The new code and the new tests, with the fixtures, helpers and tables of tests as they were."""
        return self._reverted(dict(self.after), [region for region in self.regions if region.path in self.support])

    def _reverted(self, files: dict[str, bytes | None], regions: Sequence[Region]) -> Files:
        reverted_from = dict[str, int]()
        for region in sorted(regions, key=lambda region: -region.new_lines.stop):
            path, old, new = region.path, region.old_lines, region.new_lines
            if new and new.stop <= reverted_from.get(path, new.stop):
                lines, old_lines = (files[path] or b"").splitlines(keepends=True), self.old(path).splitlines(True)
                lines[new.start - 1 : new.stop - 1] = [old_lines[number - 1] for number in old]
                files[path], reverted_from[path] = b"".join(lines), new.start
        return files

    def reversed(self, regions: Sequence[Region]) -> "Candidate":
        """Make the change that takes these regions back, in which the lines that this one deletes are new."""
        change = {path: FileChange(file.after, file.before) for path, file in self.change.items()}
        back = [replace(one, old_lines=one.new_lines, new_lines=one.old_lines, helpers=()) for one in regions]
        hunks = {region.path: [(new, old) for old, new in self.hunks[region.path]] for region in regions}
        return Candidate(change, self.lead, tuple(back), hunks, overlay=self.overlay)


def _names(pattern: str, test: str) -> bool:
    any_text = ".*".join(map(re.escape, pattern.split("*")))
    return bool(re.match(rf"{any_text}($|::| > |\[)", test, re.DOTALL))


def _is_of(test: str, path: str, pattern: str) -> bool:
    file, _, name = test.partition("::")
    return file == path and bool(re.fullmatch(pattern, name, re.DOTALL))


def _count_code(lines: Sequence[bytes], numbers: range) -> int:
    stripped = (lines[number - 1].strip() for number in numbers)
    return sum(bool(line) and not line.startswith((b"#", b"//")) for line in stripped)
