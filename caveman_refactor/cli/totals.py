"""Many results: each as it comes, and then their sum."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

from caveman_refactor.cli.call import Call
from caveman_refactor.cli.report import marks_in, show_row, table
from caveman_refactor.result import EXIT_ENDPOINT, PASSED, Result, Usage
from verifiers.report import first_few

if TYPE_CHECKING:
    from caveman_refactor.store.journal import Journal


def report_each(
    call: Call,
    pending: Iterable[Result],
    total: int,
    batch: str,
    journal: "Journal",
    *,
    diffs: bool = False,
    spent: bool = True,
) -> list[Result]:
    terminal, results = call.terminal, list[Result]()
    terminal.count_to(total)
    for result in pending:
        if call.json:
            terminal.json(result.to_dict() | {"batch": batch})
        else:
            show_row(terminal, result)
            is_preview = result.status in PASSED and call.options.dry_run
            if is_preview or (diffs and result.status in (*PASSED, "held")):
                terminal.diff(result.diff, marks_in(result))
        if result.exit_code == EXIT_ENDPOINT and all(earlier.exit_code != EXIT_ENDPOINT for earlier in results):
            terminal.error(result.message)
        results.append(result)
        terminal.advance()
    lines = [*_counts(results), "", *_causes(results), *([_spending(results, journal)] if spent else ())]
    terminal.line("\n".join(["", *lines, *_next_steps(results, batch)]).rstrip(), to=stream_of(call))
    return results


def stream_of(call: Call) -> TextIO:
    """Return the stream for what a person reads, which must not mix with JSON."""
    return sys.stderr if call.json else sys.stdout


def exit_code(results: Sequence[Result]) -> int:
    return max((result.exit_code for result in results if result.status != "unchanged"), default=0)


def _counts(results: Sequence[Result]) -> Iterable[str]:
    counts = Counter((result.status, result.evidence if result.status in PASSED else "") for result in results)
    rows = [(status, evidence, f"{count:,}") for (status, evidence), count in sorted(counts.items())]
    return table([("status", "evidence", "functions"), *rows])


def _causes(results: Sequence[Result]) -> list[str]:
    groups = defaultdict(list)
    for result in results:
        if result.status not in (*PASSED, "unchanged"):
            groups[_cause(result)].append(result.target)
    rows = [
        (cause, f"{len(targets):,}", first_few(targets))
        for cause, targets in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]
    return [*table([("why not", "functions", "which"), *rows]), ""] if rows else []


def _cause(result: Result) -> str:
    if failed := [check.name for check in result.checks if check.outcome == "failed"]:
        return f"{failed[0]} failed"
    if result.status == "held" and result.unchecked:
        return "could not be checked"
    if result.status == "held":
        return "needs proof or approval" if result.checks else "too large, or removes something"
    if result.status == "rejected" and result.checks:
        return "too little evidence"
    if result.status == "rejected":
        return "no usable reply" if result.errors else "over the budget"
    if result.status == "conflict":
        return "saved meanwhile"
    return "the endpoint failed" if result.exit_code == EXIT_ENDPOINT else "an error"


def _spending(results: Sequence[Result], journal: "Journal") -> str:
    usage = sum((result.usage for result in results), Usage())
    cost = journal.cost_of([result.id for result in results if result.rounds])
    price = "; no prices are set" if cost is None else f"; cost {cost:.4f}"
    return f"{usage.prompt_tokens:,} tokens sent, {usage.completion_tokens:,} received{price if usage.total else ''}."


def _next_steps(results: Sequence[Result], batch: str) -> Iterator[str]:
    statuses = {result.status for result in results}
    if batch and statuses & {"held", "proposed"}:
        yield f"To go through those that wait: caveman review {batch}"
    if batch and "applied" in statuses:
        yield f"To undo all of it: caveman undo {batch}"
