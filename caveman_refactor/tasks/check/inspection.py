"""How a check ended. This module owns its statuses and its JSON."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from caveman_refactor.result import SCHEMA, Check
from verifiers.report import Evidence, Gap, Proof, Updated, Weakened

_EXIT_CODES = {"passed": 0, "failed": 1, "unchecked": 3}


@dataclass(frozen=True)
class Changed:
    target: str  # a definition; or a file, for what lies between its definitions
    evidence: Evidence
    untested_lines: tuple[int, ...]
    doubt: str = ""  # why it is partly tested, apart from those lines


@dataclass(frozen=True)
class Annotation:
    """One thing for a reviewer to see, at its place."""

    level: Literal["error", "warning", "note"]
    rule: str  # a check's name, or the kind of remark
    message: str
    path: str = ""
    line: int = 1
    test: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}" if self.path else self.message


@dataclass(frozen=True)
class Inspection:
    status: Literal["passed", "failed", "unchecked"]
    message: str
    checks: tuple[Check, ...] = ()
    still_failing: tuple[str, ...] = ()
    changed: tuple[Changed, ...] = ()
    weakened_tests: tuple[Weakened, ...] = ()
    updated_tests: tuple[Updated, ...] = ()
    uncompared_tests: tuple[Updated, ...] = ()  # neither form can run on the other's code
    proof: Proof | None = None
    notes: tuple[str, ...] = ()
    sandbox: bool = False
    unchecked: tuple[Gap, ...] = ()
    annotations: tuple[Annotation, ...] = ()

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.status]

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA} | asdict(self)
