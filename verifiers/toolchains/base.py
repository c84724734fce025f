"""What the checks need from a language's tools."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from verifiers.candidate import Candidate, Case, Region
from verifiers.change import Files
from verifiers.lint.tools import Style
from verifiers.report import CheckStatus, Diagnostic, Place
from verifiers.settings import Tier

_ABOUT_A_NAME = re.compile(
    r"not defined|no attribute|cannot import|[Uu]ndefined|Cannot find name|does not exist|argument"
)
_QUOTED_NAME = re.compile(r"""["']([A-Za-z_]\w+)["']|undefined: (\w+)""")


@dataclass(frozen=True)
class Survey:
    """What one edit touched. A marker is a name that a test run reports when it passes that place."""

    entry: str
    lines: Mapping[int, Sequence[str]]  # each changed executable line, with the markers on it
    changes_interface: bool = True
    shows_without_a_call: bool = True  # a signature, a docstring or an import can break a test that never calls
    changes_loading: bool = False  # what runs on import is no longer the same
    touches_state: bool = False  # it may leave something behind that breaks a later test


class DoesNotCompile(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


@dataclass(frozen=True)
class TypeRun:
    checker: str
    diagnostics: tuple[Diagnostic, ...]
    blind_spot: str = ""  # why the checker did not look at an edited function, if it did not
    has_stopped: bool = False  # the blind spot is a fault, and not what the project's settings ask for


@dataclass(frozen=True)
class Selection:
    """Which tests to run: the `named` ones, else those in the files of `only`, else all but `skip`.

    A runner that cannot narrow a run so far runs more.
    """

    skip: frozenset[str] = frozenset()
    only: frozenset[str] | None = None
    named: tuple[str, ...] = ()
    just: frozenset[str] | None = None  # the other tests of those files are only to be listed
    matching: tuple[str, ...] = ()  # likewise, but as patterns of whole ids
    without: frozenset[str] = frozenset()  # tests to leave out; only asked of a run that is not attributed
    traces: bool = False  # learn which functions each file enters
    seed: int = 0  # for the order of sets, where a language lets that be chosen
    record: str = ""  # the entry marker of a function whose arguments are to be kept

    @property
    def is_whole(self) -> bool:
        return self.only is None and self.just is None and not (self.named or self.skip or self.without)


NO_TEST_TO_BLAME = "every test passes, but the runner fails the whole"  # as for too little coverage
UNFINISHED = Diagnostic("its process died")  # or never came back
NO_TEST = ""  # who passed a marker when no test was running: an import, for one
WHOLE_COMMAND = "test_command"  # the id under which a command's exit code counts as one more test
WHOLE_RUN = "the test run"  # the id of a failure that is no test's own
ANYTHING = "*"  # entered by a test that starts a process; as `path::*`, any function of that file


@dataclass(frozen=True)
class Trace:
    entered: Mapping[str, Collection[str]]  # each test file with the entry markers that it passed
    shared: Collection[str]  # passed on behalf of later tests: on import, or under a cache


@dataclass(frozen=True, kw_only=True)
class TestRun:
    """Test ids start with their file and `::`. A file that did not load has its path for an id."""

    outcomes: Mapping[str, CheckStatus]
    failures: Mapping[str, Diagnostic]
    hits: Mapping[str, Collection[str]]  # each marker with the tests that passed it
    is_attributed: bool  # or else all hits are NO_TEST's
    durations: Mapping[str, float]  # by file, without the runner's start
    seconds: float
    timed_out: bool
    output: str
    listed: Collection[str] = ()  # from a runner that tells what it is going to run
    preloaded: Collection[str] = ()  # modules that any test may use without importing them
    trace: Trace | None = None
    blind_spot: str = ""  # why there are no hits, though tests may have run the edit
    has_crashed: bool = False  # a test brought its process down, so later ones had no turn
    excess: str = ""  # the limit of memory or output that the run was stopped for

    def having(self, outcome: CheckStatus) -> set[str]:
        return {test for test, its in self.outcomes.items() if its == outcome}


def file_of(test: str) -> str:
    return test.partition("::")[0]


class Toolchain(Protocol):
    """One language's tools. Each method lays the files that it is given into the copy itself."""

    @property
    def suffixes(self) -> tuple[str, ...]: ...

    @property
    def identity(self) -> str:
        """Changes when the installed tools or packages do, which outdates any baseline."""

    @property
    def can_select_tests(self) -> bool: ...

    @property
    def remedy(self) -> str:
        """A sentence on what to do if the project's tests or type checker lack something."""

    @property
    def test_framework(self) -> str:
        """What a new test is to be written for."""

    def describe(self) -> Iterable[tuple[Tier, str]]:
        """What each tier would use, for `caveman doctor`."""

    def style(self, path: str) -> Style:
        """The formatters and linters that the project has chosen for a file. Any thread may ask."""

    def compile(self, candidate: Candidate) -> str:
        """Says what compiled it. Raises DoesNotCompile or Unavailable."""

    def survey(self, candidate: Candidate) -> list[Survey]: ...

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun: ...

    def silent_users(self, path: str, paths: Collection[str]) -> Collection[str]:
        """Which of `paths` to check when a file is deleted, if they can use it without naming it."""
        return ()

    def checks_types_of(self, test_file: str) -> bool:
        """Whether the project's own settings have the checker look at it."""
        return True

    def test_files(self, files: Files) -> list[str]:
        """Those that look like tests; the runner has the last word. Raises Unavailable if there can be none."""

    def selection_of(self, tests: Collection[str]) -> Selection:
        """These tests and no others."""
        return Selection(named=tuple(sorted(tests)))

    def selection_for(self, cases: Sequence[Case]) -> Selection:
        """Tests that have yet to run, so that their ids are not known. With as few others as the runner allows."""
        return Selection(only=frozenset(case.path for case in cases))

    def run_tests(self, files: Files, selection: Selection, timeout: float, candidate: Candidate | None) -> TestRun:
        """With a candidate, it reports the markers of its surveys."""

    def shape(self, path: str, data: bytes) -> Mapping[str, str]:
        """For a traced file: a digest of each function, by its entry marker, and of each other part, by any key."""
        return {}


def is_about_a_name(failure: Diagnostic) -> bool:
    """Whether it reads like a missing definition, attribute or parameter."""
    return bool(_ABOUT_A_NAME.search(failure.message))


def diagnose(message: str, *places: Place, output: str = "") -> Diagnostic:
    """From a tool's own words."""
    quoted = _QUOTED_NAME.findall(message) if _ABOUT_A_NAME.search(message) else []
    return Diagnostic(message, places, tuple(dict.fromkeys(map("".join, quoted))), output=output)
