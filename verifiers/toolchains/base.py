"""What the checks need from a language's tools."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from verifiers.candidate import Candidate, Files, Region
from verifiers.report import Diagnostic, Outcome, Place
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


class DoesNotCompile(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


@dataclass(frozen=True)
class TypeRun:
    checker: str
    diagnostics: tuple[Diagnostic, ...]
    blind_spot: str = ""  # why the checker did not look at an edited function, if it did not


@dataclass(frozen=True)
class Selection:
    """Which tests to run: the `named` ones, else those in the files of `only`, else all but `skip`."""

    skip: frozenset[str] = frozenset()
    only: frozenset[str] | None = None
    named: tuple[str, ...] = ()
    record: str = ""  # the entry marker of a function whose arguments are to be kept
    without: frozenset[str] = frozenset()  # tests to leave out; only asked of a run that reports UNATTRIBUTED


UNFINISHED = Diagnostic("its process died")  # or never came back
NO_TEST = ""  # who passed a marker when no test was running: an import, for one
WHOLE_COMMAND = "test_command"  # the id under which a command's exit code counts as one more test
UNATTRIBUTED = "*"  # shared by a run that cannot tell which test passed which marker: any test may reach any edit


@dataclass(frozen=True)
class TestRun:
    """Test ids start with their file and `::`."""

    outcomes: Mapping[str, Outcome]
    failures: Mapping[str, Diagnostic]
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

    def format(self, path: str, data: bytes) -> bytes | None:
        """The whole file as the project would have it laid out, if it has a way."""

    def compile(self, candidate: Candidate) -> str:
        """Says what compiled it. Raises DoesNotCompile or Unavailable."""

    def survey(self, candidate: Candidate) -> list[Survey]: ...

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun: ...

    def run_tests(
        self, files: Files, selection: Selection, timeout: float, watched: Collection[str], candidate: Candidate | None
    ) -> TestRun:
        """Reports entry to each function of the `watched` files, if it can, and the markers of the `change`."""


def diagnose(message: str, *places: Place, output: str = "") -> Diagnostic:
    """From a tool's own words."""
    quoted = _QUOTED_NAME.findall(message) if _ABOUT_A_NAME.search(message) else []
    return Diagnostic(message, places, tuple(dict.fromkeys(map("".join, quoted))), output=output)
