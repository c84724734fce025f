"""How a run ended. This module owns the statuses, the exit codes and the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from caveman_refactor.errors import Conflict, EndpointError, explain
from verifiers.report import CheckStatus, Evidence, Gap, Proof
from verifiers.settings import TIERS

Status = Literal["applied", "proposed", "unchanged", "rejected", "held", "conflict", "error"]

SCHEMA = 1
PASSED = ("applied", "proposed")
PROVEN_WITH_DISSENT = "proven, though a test disagrees"
REMEMBERED = "Nothing has changed since these checks passed, so they were not run again."
EXIT_USAGE = 2
EXIT_CONFLICT = 3
EXIT_ENDPOINT = 4
EXIT_BUG = 70
EXIT_INTERRUPTED = 130
_EXIT_CODES = {"applied": 0, "proposed": 0, "unchanged": 1, "rejected": 1, "error": 2, "held": 3, "conflict": 3}


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt_tokens + other.prompt_tokens, self.completion_tokens + other.completion_tokens)


@dataclass(frozen=True)
class Check:
    name: str
    outcome: CheckStatus
    detail: str


@dataclass(frozen=True)
class Edited:
    target: str  # a definition, or a whole file
    is_test: bool


@dataclass(frozen=True)
class Suspect:
    target: str
    why: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """The keys of `--json`, as attributes."""

    id: str = ""
    target: str = ""
    status: Status
    message: str
    rounds: int = 0
    usage: Usage = Usage()
    diff: str = ""
    diff_ratio: float = 0.0
    checks: tuple[Check, ...] = ()
    evidence: Evidence = "untested"
    untested_lines: tuple[int, ...] = ()
    untested_by_file: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    doubt: str = ""  # why it is partly tested, apart from those lines
    unchecked: tuple[Gap, ...] = ()
    still_failing: tuple[str, ...] = ()
    edited: tuple[Edited, ...] = ()
    suspects: tuple[Suspect, ...] = ()  # if no target was named
    unresolved: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    sandbox: bool = False  # whether the checks ran in the sandbox
    proof: Proof | None = None  # unless it was asked for
    _endpoint_failed: bool = False

    @property
    def exit_code(self) -> int:
        return EXIT_ENDPOINT if self._endpoint_failed else _EXIT_CODES[self.status]

    @property
    def not_run(self) -> str:
        """Say what a partly tested edit lacks."""
        places = [f"{spans(lines)} of {path}" for path, lines in self.untested_by_file.items()]
        return "; ".join(filter(None, [f"no test ran {' or '.join(places)}" if places else "", self.doubt]))

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA} | {key: value for key, value in asdict(self).items() if not key.startswith("_")}


def spans(lines: Sequence[int]) -> str:
    """Word line numbers, as in "lines 3-5, 9"."""
    starts = [line for line in lines if line - 1 not in lines]
    ends = [line for line in lines if line + 1 not in lines]
    runs = (f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True))
    return f"{'lines' if lines[1:] else 'line'} {', '.join(runs)}"


def failing_syntax(detail: str) -> tuple[Check, ...]:
    later = (Check(tier, "skipped", "an earlier check failed") for tier in TIERS[1:])
    return Check("syntax", "failed", detail), *later


def status_after(error: BaseException) -> Status:
    return "conflict" if isinstance(error, Conflict) else "error"


def failed_with(error: BaseException, target: str = "") -> Result:
    """Make the result of an error that comes before any run."""
    is_endpoint = isinstance(error, EndpointError)
    return Result(target=target, status=status_after(error), message=explain(error), _endpoint_failed=is_endpoint)
