"""What a verifier is asked, what it answers, and what it needs from a language's tools."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

Tier = Literal["syntax", "types", "tests"]
Outcome = Literal["passed", "failed", "skipped"]
Evidence = Literal["untested", "partly-tested", "tested"]
Files = Mapping[str, bytes]  # paths from the project's root, with contents that stand in for those on disk


class Unavailable(Exception):
    """A check cannot run. The message says why, and becomes the reason for `skipped`."""


class DoesNotCompile(Exception):
    pass


@dataclass(frozen=True)
class Check:
    name: str
    outcome: Outcome
    detail: str


@dataclass(frozen=True)
class Options:
    python: str
    last_tier: Tier = "tests"
    required_tests: tuple[str, ...] = ()
    test_command: tuple[str, ...] = ()
    test_timeout: float | None = None
    preserve: bool = False
    exclude: tuple[str, ...] = ()
    secrets: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Edit:
    path: str
    name: str  # empty for a change anywhere in the file
    old_line: int  # where the function starts, before and after the change
    new_lines: range
    helpers: tuple[str, ...] = ()
    may_silence: bool = False  # the instruction itself asks to suppress a checker


@dataclass(frozen=True)
class Change:
    before: Files
    after: Files
    edits: tuple[Edit, ...]

    @property
    def paths(self) -> list[str]:
        return sorted({edit.path for edit in self.edits})


@dataclass(frozen=True)
class Coverage:
    evidence: Evidence = "untested"
    untested_lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class Verdict:
    checks: tuple[Check, ...]
    coverage: tuple[Coverage, ...]  # one for each edit
    still_failing: tuple[str, ...] = ()

    @property
    def failure(self) -> Check | None:
        return next((check for check in self.checks if check.outcome == "failed"), None)


class Reach(Protocol):
    """What the index knows, in paths."""

    def out_of_reach(self, paths: Collection[str]) -> frozenset[str]: ...

    def possible_users(self, path: str, name: str) -> list[str]: ...


@dataclass(frozen=True)
class Survey:
    """What one edit touched. A marker is a name that a test run reports when it passes that place."""

    entry: str
    lines: Mapping[int, Sequence[str]]  # each changed executable line, with the markers on it
    changes_interface: bool
    shows_without_a_call: bool  # a signature, a docstring or an import can break a test that never calls


@dataclass(frozen=True)
class TypeFault:
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class TypeRun:
    checker: str
    faults: tuple[TypeFault, ...]
    blind_spot: str = ""  # why the checker did not look at an edited function, if it did not


@dataclass(frozen=True)
class Selection:
    """Which tests to run: the `named` ones, else those in the files of `only`, else all but `skip`."""

    skip: frozenset[str] = frozenset()
    only: frozenset[str] | None = None
    named: tuple[str, ...] = ()
    record: str = ""  # the entry marker of a function whose arguments are to be kept
    without: frozenset[str] = frozenset()  # tests to leave out; only asked of a run that reports UNATTRIBUTED


NO_TEST = ""  # who passed a marker when no test was running: an import, for one
WHOLE_COMMAND = "test_command"  # the id under which a command's exit code counts as one more test
UNATTRIBUTED = "*"  # shared by a run that cannot tell which test passed which marker: any test may reach any edit


@dataclass(frozen=True)
class TestRun:
    """Test ids start with their file and `::`."""

    outcomes: Mapping[str, Outcome]
    failures: Mapping[str, str]
    hits: Mapping[str, Collection[str]]  # each marker with the tests that passed it
    shared: Collection[str]  # markers passed on behalf of later tests, as in a session's fixture
    seconds: float
    timed_out: bool
    output: str
    blind_spot: str = ""  # why there are no hits, though tests may have run the edit

    def having(self, outcome: Outcome) -> set[str]:
        return {test for test, its in self.outcomes.items() if its == outcome}


class Toolchain(Protocol):
    """One language's tools. Each method lays the files that it is given into the copy itself."""

    @property
    def suffixes(self) -> tuple[str, ...]: ...

    @property
    def identity(self) -> str:
        """Changes when the installed tools or packages do, which outdates any baseline."""

    @property
    def can_select_tests(self) -> bool: ...

    def describe(self) -> Iterable[tuple[Tier, str]]:
        """What each tier would use, for `caveman doctor`."""

    def compile(self, change: Change) -> str:
        """Says what compiled it. Raises DoesNotCompile or Unavailable."""

    def survey(self, change: Change) -> list[Survey]: ...

    def check_types(self, files: Files, paths: Sequence[str], edits: Sequence[Edit]) -> TypeRun: ...

    def run_tests(
        self, files: Files, selection: Selection, timeout: float, watched: Collection[str], change: Change | None
    ) -> TestRun:
        """Reports entry to each function of the `watched` files, if it can, and the markers of the `change`."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
