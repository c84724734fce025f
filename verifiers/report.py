"""What a verifier answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from verifiers.candidate import Case
from verifiers.change import Change
from verifiers.settings import CheckSettings

CheckStatus = Literal["passed", "failed", "skipped"]
Evidence = Literal["untested", "partly-tested", "tested"]
LEVELS: tuple[Evidence, ...] = get_args(Evidence)  # the least first


@dataclass(frozen=True)
class Gap:
    """Something that the project relies on, and that was not checked. A change with one does not pass."""

    check: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"


@dataclass(frozen=True)
class Place:
    path: str
    line: int
    function: str = ""  # known for a frame of a traceback, whose line the probes may have moved


@dataclass(frozen=True)
class Diagnostic:
    """One fault that a tool found."""

    message: str
    places: tuple[Place, ...] = ()  # of a traceback, the outermost first
    names: tuple[str, ...] = ()  # that it says are missing or misused
    test: str = ""
    output: str = ""  # all that the tool printed about it, if that is more than the message

    @property
    def path(self) -> str:
        return self.places[0].path

    @property
    def line(self) -> int:
        return self.places[0].line

    def __str__(self) -> str:
        """Describe it, with a first line that can stand alone."""
        if self.test:
            return f"{self.test} failed: {self.message}\n{self.output}".strip()
        where = f"{self.path}:{self.line}: " if self.places else ""
        return f"{where}{self.message}\n{self.output}".strip()


@dataclass(frozen=True)
class Coverage:
    evidence: Evidence = "untested"
    untested_lines: tuple[int, ...] = ()
    test_files: frozenset[str] = frozenset()  # that reach the region
    tests: frozenset[str] = frozenset()  # the passing ones there that reach it, if the runner can tell
    tests_by_line: Mapping[int, frozenset[str]] = field(default_factory=dict)  # of those, who runs each changed line
    doubt: str = ""  # why it is only partly tested, though tests ran every line that it has
    gap: Gap | None = None  # tests that could reach the region did not get to judge it


CaseStatus = Literal[
    "witness",  # it shows what the change does
    "holds",  # it passes, and shows nothing more
    "disputes",  # it fails on the new code, and either may be wrong
    "unfit",  # the test itself is at fault
]


@dataclass(frozen=True)
class CaseResult:
    """What became of one of the change's own tests."""

    case: Case
    status: CaseStatus
    ids: tuple[str, ...] = ()  # of a witness, those that show it
    reason: str = ""
    needs_a_new_name: bool = False  # the old code fails it for that alone, whatever it asserts

    @property
    def is_against(self) -> bool:
        return self.status in ("disputes", "unfit")


def rests_on_a_new_name(results: Sequence[CaseResult]) -> bool:
    """Tell whether every witness needs a new name. Then only a mutant can show that it would notice a fault."""
    witnesses = [result for result in results if result.status == "witness"]
    return bool(witnesses) and all(result.needs_a_new_name for result in witnesses)


@dataclass(frozen=True)
class Weakened:
    """An old test that is gone, does not run, or no longer minds what it did."""

    test: str
    how: str
    objects: bool  # its old form passes on the old code, and fails on the new
    accepted: bool = False  # by a person
    old_form: str = ""  # how that fails on the new code

    def __str__(self) -> str:
        objection = f", and its old form fails on the new code: {self.old_form}" if self.objects else ""
        return f"{self.test} {self.how}{objection}"


@dataclass(frozen=True)
class Updated:
    """An old test that fails on the new code, and has followed it."""

    test: str
    path: str  # where it is now
    line: int
    old_form: str  # how that fails on the new code
    new_form: str  # how that fails on the old code; empty if it cannot run there
    was: tuple[str, ...] = ()  # the lines that it has lost
    now: tuple[str, ...] = ()  # and gained


@dataclass(frozen=True)
class Mutant:
    line: int
    code: str
    path: str


@dataclass(frozen=True)
class Mutants:
    tried: int = 0
    killed: int = 0
    survivors: tuple[Mutant, ...] = ()


@dataclass(frozen=True)
class Proof:
    outcome: Literal["proven", "unproven"]
    detail: str
    tests: tuple[str, ...] = ()
    mutants: Mutants = Mutants()
    differences: tuple[str, ...] = ()
    dissenting: tuple[str, ...] = ()  # new tests that the edit fails, and that were set aside


@dataclass(frozen=True)
class Report:
    """What one checker says of a candidate."""

    outcome: CheckStatus
    detail: str  # for a person, and for the model
    diagnostics: tuple[Diagnostic, ...] = ()
    coverage: tuple[Coverage, ...] = ()  # for each region, from a checker that knows
    still_failing: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # the tests that it failed for; then others that failed, perhaps of old
    case_results: tuple[CaseResult, ...] = ()
    weakened: tuple[Weakened, ...] = ()
    updated: tuple[Updated, ...] = ()
    rests_on_coverage: bool = False  # it passed only for those regions that a test ran
    gap: Gap | None = None  # for the whole candidate; each region's own is in its coverage

    def narrowed(self, regions: range) -> "Report":
        report = replace(self, coverage=self.coverage[regions.start : regions.stop])
        if self.rests_on_coverage and all(coverage.evidence == "untested" for coverage in report.coverage):
            return replace(report, outcome="skipped", detail="no passing test was seen to run this function")
        return report


@dataclass(frozen=True)
class Inputs:
    """All that a verdict rests on. It says nothing of any other."""

    change: Change
    lead: str  # a file that says which language's tools judged it
    files: Mapping[str, str]  # a digest of each of the project's sources and settings
    settings: CheckSettings
    tools: str


@dataclass(frozen=True)
class Verdict:
    reports: dict[str, Report]  # by checker
    proof: Proof | None = None
    inputs: Inputs | None = None  # once all checks are in
    is_remembered: bool = False  # from an earlier command, with the same inputs

    @property
    def case_results(self) -> tuple[CaseResult, ...]:
        return tuple(result for report in self.reports.values() for result in report.case_results)

    @property
    def failure(self) -> Report | None:
        return next((report for report in self.reports.values() if report.outcome == "failed"), None)

    @property
    def gaps(self) -> tuple[Gap, ...]:
        found = list[Gap | None]()
        for report in self.reports.values():
            found += [report.gap, *(coverage.gap for coverage in report.coverage)]
        return tuple(dict.fromkeys(gap for gap in found if gap))

    @property
    def still_failing(self) -> tuple[str, ...]:
        return tuple(test for report in self.reports.values() for test in report.still_failing)

    @property
    def evidence(self) -> Evidence:
        known = [report.coverage for report in self.reports.values() if report.coverage]
        levels = {coverage.evidence for coverage in known[-1]} if known else {Coverage().evidence}
        return levels.pop() if len(levels) == 1 else "partly-tested"

    def narrowed(self, regions: range) -> "Verdict":
        """Keep what concerns one of several changes that were checked together."""
        return replace(self, reports={name: report.narrowed(regions) for name, report in self.reports.items()})

    def coverage(self, region: int) -> Coverage:
        known = [report.coverage[region] for report in self.reports.values() if report.coverage]
        return known[-1] if known else Coverage()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def first_few(names: Sequence[str], most: int = 3, separator: str = ", ") -> str:
    """Join the first names, and count the rest."""
    rest = f"{separator.lstrip(',')}and {len(names) - most:,} more" if names[most:] else ""
    return separator.join(names[:most]) + rest


def head_and_tail(text: str, most: int = 1600) -> str:
    """Cut the middle out of a long error. Its start names the check, and its end the cause."""
    if len(text) <= most:
        return text
    head, tail = text[: most // 2], text[-most // 2 :]
    return (head.rpartition("\n")[0] or head) + "\n[...]\n" + (tail.partition("\n")[2] or tail)
