"""What the checks need from a language's tools."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol, Self

from verifiers.candidate import Candidate, Case, Region
from verifiers.change import Files
from verifiers.lint.configs import SettingsFiles
from verifiers.lint.recipes import Recipe
from verifiers.lint.tools import Style
from verifiers.report import CheckStatus, Diagnostic, Place, Report
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace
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
    spared: frozenset[str] = frozenset()  # test functions to leave out as if they were not there; see `Trace`
    stops_early: bool = False  # the run may end with the first file in which a test fails
    traces: bool = False  # learn which functions each file enters
    follows: bool = False  # learn which functions each test calls, however slow that makes it
    tries_mutants: bool = False  # see Toolchain.try_mutants
    mutant: int | None = None  # to switch on; see Toolchain.compile_in
    seed: int = 0  # for the order of sets, where a language lets that be chosen
    record: str = ""  # the entry marker of a function whose arguments are to be kept

    @property
    def is_whole(self) -> bool:
        return self.only is None and self.just is None and not (self.named or self.skip or self.without or self.spared)

    @property
    def is_by_test(self) -> bool:
        """Whether it names single tests, which are taken to be few."""
        return bool(self.matching) or (bool(self.named) and all("::" in test for test in self.named))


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
    by_test: Mapping[str, Collection[str]]  # those that slow tests rest on, from a runner that can spare one


@dataclass(frozen=True, kw_only=True)
class TestRun:
    """One run's results. Ids start with their file and `::`; a file that did not load has its path for an id."""

    outcomes: Mapping[str, CheckStatus] = field(default_factory=dict)
    failures: Mapping[str, Diagnostic] = field(default_factory=dict)
    hits: Mapping[str, Collection[str]] = field(default_factory=dict)  # each marker with the tests that passed it
    is_attributed: bool = True  # or else all hits are NO_TEST's
    durations: Mapping[str, float] = field(default_factory=dict)  # by file, without the runner's start
    seconds: float = 0
    timed_out: bool = False
    output: str = ""
    listed: Collection[str] = ()  # from a runner that tells what it is going to run
    preloaded: Collection[str] = ()  # modules that any test may use without importing them
    trace: Trace | None = None
    called: Mapping[str, Collection[Place]] = field(default_factory=dict)  # each followed test, with a line of each
    killers: Mapping[int, Collection[str]] = field(default_factory=dict)  # of each mutant that the run tried
    blind_spot: str = ""  # why there are no hits, though tests may have run the edit
    has_crashed: bool = False  # a test brought its process down, so later ones had no turn
    has_stopped_early: bool = False
    excess: str = ""  # the limit of memory or output that the run was stopped for

    def having(self, outcome: CheckStatus) -> set[str]:
        return {test for test, status in self.outcomes.items() if status == outcome}

    def failure_of(self, test: str) -> Diagnostic:
        """Find why a test failed: by itself, with its file, or with the whole run."""
        return next(filter(None, map(self.failures.get, (test, file_of(test), WHOLE_RUN, WHOLE_COMMAND))))


def file_of(test: str) -> str:
    return test.partition("::")[0]


@dataclass(frozen=True)
class MutationSyntax:
    """The little that mutation testing must know of a language."""

    comments: str  # a regular expression, as is the next
    other_strings: str  # besides those in single or double quotes
    false_condition: str
    empty_statement: str
    empty_result: str  # empty if no value fits every function


@dataclass(frozen=True)
class MutatedFile:
    path: str
    data: bytes
    tests: frozenset[str]  # that run the mutated line


@dataclass(frozen=True)
class Patience:
    """How long tests may take on a mutant, before it counts as hanging."""

    grace: float
    slowdown: float


class Toolchain(Protocol):
    """One language's tools: all that the checks know of that language.

    To add a language, subclass this in a package beside `go/`, the shortest model, and list the class in `TOOLCHAINS`
    in verifier.py. Members with no body or value are required. A method that takes `files` lays them into the copy
    itself, starts its processes through `runner`, and raises Unavailable if a tool is missing.
    """

    suffixes: ClassVar[tuple[str, ...]]
    manifests: ClassVar[tuple[str, ...]]  # the files that mark the folder of a package
    settings_files: ClassVar[tuple[str, ...]]  # how their names end; a change to one outdates a verdict
    mutation_syntax: ClassVar[MutationSyntax]
    other_tools: ClassVar[Mapping[str, SettingsFiles]] = {}  # that a project may use; they are named if not run
    tells_tests_apart: ClassVar[bool] = False  # whether its runs are attributed
    runs_files_apart: ClassVar[bool] = True  # in no set order, so that none can rely on another's having run
    reflection: ClassVar[str] = "(?!)"  # matches code that can find a function without naming it; see `shape`

    workspace: Workspace
    runner: Runner
    watched: Sequence[str] = ()  # this language's files that the command may change

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self.workspace, self.runner = workspace, runner

    def in_second_copy(self, workspace: Workspace) -> Self:
        """Return the tools that check types while these run tests, or these if the two had better take turns."""
        return type(self)(workspace, self.runner)

    # The environment

    @property
    def identity(self) -> str:
        """A text that changes when the installed tools or packages do, which outdates any baseline."""

    @property
    def remedy(self) -> str:
        """A sentence on what to do if the project's tests or type checker lack something."""

    def describe(self) -> Iterable[tuple[Tier, str]]:
        """Say what each tier would use, for `caveman doctor`."""

    @staticmethod
    def cache_folders(project: Path, paths: Collection[str]) -> list[Path]:
        """List the folders outside the copy that the sandbox must let the tools write to."""
        return []

    def command_variables(self) -> dict[str, str]:
        """Return what a command of the user's needs in order to find the project's environment from the copy."""
        return {}

    def import_variables(self, files: Files) -> dict[str, str]:
        """Return what makes a command of the user's import the copy, and not an installed original."""
        return {}

    # Syntax, types and style

    def compile(self, candidate: Candidate) -> str:
        """Compile the changed files, and say what did. Raises DoesNotCompile."""

    def survey(self, candidate: Candidate) -> list[Survey]:
        """Find what the change touched in each of its regions."""

    def check_types(self, files: Files, paths: Sequence[str], regions: Sequence[Region]) -> TypeRun:
        """Run the type checker on `paths`, and make sure that it looked at `regions`."""

    def silent_users(self, path: str, paths: Collection[str]) -> Collection[str]:
        """Pick which of `paths` to check when a file is deleted, if they can use it without naming it."""
        return ()

    def checks_types_of(self, path: str) -> bool:
        """Tell whether the project's own settings have the type checker look at a file."""
        return True

    def fails_when_run(self, error: Diagnostic, files: Files) -> bool:
        """Tell whether a type error counts even in a file that the project does not check."""
        return True

    def style(self, path: str) -> Style:
        """Find the formatters and linters that the project has chosen for a file. Any thread may ask."""

    def programs_run(self, path: str) -> set[str]:
        """Name the programs that the three tiers run for a file."""

    def checking_scripts(self, path: str) -> Iterable[Recipe]:
        """List the scripts in this language's manifests that check a file."""
        return ()

    # Tests

    @property
    def test_framework(self) -> str:
        """What a new test is to be written for."""

    @property
    def can_select_tests(self) -> bool:
        return not self.workspace.settings.test_command

    def test_files(self, files: Files) -> list[str]:
        """List the files that are named like tests; the runner has the last word. Raises NoTests."""

    def count_tests(self, source: bytes) -> int:
        """Count the tests that a file seems to define."""

    def fixture_scope(self, path: str) -> str | None:
        """Return how the paths of the tests begin for which the runner loads this file unasked, if it does."""
        return None

    def linked_sources(self) -> list[str]:
        """List the modules behind links to folders, through which a test can import code under another name."""
        return []

    def selection_of(self, tests: Collection[str]) -> Selection:
        """Select these tests and no others."""
        return Selection(named=tuple(sorted(tests)))

    def selection_for(self, cases: Sequence[Case]) -> Selection:
        """Select tests whose ids are not known yet, with as few others as the runner allows."""
        return Selection(only=frozenset(case.path for case in cases))

    def run_tests(self, files: Files, selection: Selection, timeout: float, candidate: Candidate | None) -> TestRun:
        """Run tests. With a candidate, report which markers of its surveys they pass."""

    def try_mutants(
        self, files: Files, mutants: Sequence[MutatedFile], first: Collection[str], patience: Patience, timeout: float
    ) -> Mapping[int, Collection[str]]:
        """Try many mutants in one start of the runner, if that can be done. The `first` tests go before the rest.

        Returns the tests that fail first on each mutant, by its number. One that is missing needs a run of its own.
        """
        return {}

    def compile_in(self, files: Files, mutants: Sequence[MutatedFile]) -> tuple[Files, Collection[int]]:
        """Put many mutants in the files, to spare a build for each. Returns those, and the numbers of the mutants."""
        return files, ()

    def shape(self, path: str, data: bytes) -> Mapping[str, str]:
        """Digest each function of a traced file, by its entry marker, and each other part, by any key."""
        return {}

    # Loading, where a module can fail on import though it compiles

    def modules_to_load(self, candidate: Candidate, tested: Collection[str]) -> Collection[str]:
        """List the files that the change may keep from loading, unseen by the tests that ran the `tested` ones."""
        return ()

    def failure_to_load(self, files: Files, path: str) -> Diagnostic | None:
        return None

    # The old function beside the new. The candidate has one region.

    can_compare: ClassVar[bool] = False

    def compare(self, candidate: Candidate, test_files: frozenset[str]) -> Report:
        """Require the same behaviour on the same inputs, starting from the calls that these tests make."""
        raise NotImplementedError

    def differences(self, candidate: Candidate, tests: Collection[str]) -> tuple[str, ...]:
        """Describe a few inputs on which the two differ, starting from the calls that these tests make."""
        return ()


def is_about_a_name(failure: Diagnostic) -> bool:
    """Tell whether it reads like a missing definition, attribute or parameter."""
    return bool(_ABOUT_A_NAME.search(failure.message))


def diagnose(message: str, *places: Place, output: str = "") -> Diagnostic:
    """Make a diagnostic from a tool's own words."""
    quoted = _QUOTED_NAME.findall(message) if _ABOUT_A_NAME.search(message) else []
    return Diagnostic(message, places, tuple(dict.fromkeys(map("".join, quoted))), output=output)
