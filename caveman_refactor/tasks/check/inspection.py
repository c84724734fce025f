"""How a check ended. This module owns its statuses and its JSON."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from caveman_refactor.result import SCHEMA, Check
from verifiers.report import Evidence, Gap, Proof, Weakened

_EXIT_CODES = {"passed": 0, "failed": 1, "unchecked": 3}


@dataclass(frozen=True)
class Changed:
    target: str  # a definition; or a file, for what lies between its definitions
    evidence: Evidence
    untested_lines: tuple[int, ...]
    doubt: str = ""  # why it is partly tested, apart from those lines


@dataclass(frozen=True)
class Inspection:
    status: Literal["passed", "failed", "unchecked"]
    message: str
    checks: tuple[Check, ...] = ()
    still_failing: tuple[str, ...] = ()
    changed: tuple[Changed, ...] = ()
    weakened_tests: tuple[Weakened, ...] = ()
    proof: Proof | None = None
    notes: tuple[str, ...] = ()
    sandbox: bool = False
    unchecked: tuple[Gap, ...] = ()

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.status]

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA} | asdict(self)
