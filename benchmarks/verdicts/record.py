"""What is logged of an edit, and the table of a run."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.common import table

_TIERS = ("types", "lint", "tests")


@dataclass
class Record:
    project: str
    number: int
    target: str
    function: str
    kind: str
    is_test: bool
    is_meant_to_break: bool
    saved: str | None  # the file that was saved just before
    diff: str
    oracle_failed: str  # the tool, or nothing; of an applied edit, the answer is for the bytes that were written
    oracle_output: str
    oracle_seconds: float
    written_diff: str = ""  # from the formatted edit to those bytes
    status: str = ""  # nothing if the product was not run
    message: str = ""
    evidence: str | None = None
    checks: list[dict[str, str]] = field(default_factory=list)
    seconds: float = 0

    @property
    def is_wrongly_tested(self) -> bool:
        return bool(self.oracle_failed) and self.status == "applied" and self.evidence == "tested"

    @property
    def is_wrongly_refused(self) -> bool:
        """An error or a crash leaves the user without the edit too."""
        return not self.oracle_failed and self.status not in ("applied", "")

    def skips(self, tier: str) -> bool:
        """For a reason other than an earlier failure. A tier that an applied edit does not list was skipped too."""
        for check in self.checks:
            if check["name"] == tier:
                return check["outcome"] == "skipped" and check["detail"] != "an earlier check failed"
        return self.status == "applied"


def _row(name: str, records: Sequence[Record]) -> list[object]:
    failing = [record for record in records if record.oracle_failed]
    as_tested = sum(record.is_wrongly_tested for record in records)
    return [
        *(name, len(records), len(failing), as_tested, sum(r.status == "applied" for r in failing) - as_tested),
        *(len(records) - len(failing), sum(record.is_wrongly_refused for record in records)),
        sum(record.is_wrongly_refused and record.status == "held" for record in records),
        *(sum(record.skips(tier) for record in records) for tier in _TIERS),
        f"{statistics.median(record.seconds for record in records):.1f}",
    ]


def report(records: Sequence[Record]) -> bool:
    """Prints the table, and says whether both targets were met."""
    if not records:
        return False
    head = ["project", "edits", "oracle fails", "applied as `tested`", "applied with less", "oracle passes", "refused"]
    names = dict.fromkeys(record.project for record in records)
    rows = [*(_row(name, [r for r in records if r.project == name]) for name in names), _row("all", records)]
    head += ["of those, held", *(f"{tier} skipped" for tier in _TIERS), "median seconds"]
    shown = range(len(head)) if any(record.status for record in records) else (0, 1, 2, 5)
    table([head[column] for column in shown], [[row[column] for column in shown] for row in rows])
    refused, passing = sum(r.is_wrongly_refused for r in records), sum(not r.oracle_failed for r in records)
    return not any(record.is_wrongly_tested for record in records) and refused * 100 < max(passing, 1)
