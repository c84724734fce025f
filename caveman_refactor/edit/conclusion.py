"""From the outcome of a run to its result, which is built here and nowhere else."""

from collections.abc import Sequence
from dataclasses import replace

from caveman_refactor.edit.edit import Edit
from caveman_refactor.edit.outcomes import (
    Abandoned,
    Errored,
    Failed,
    Held,
    Outcome,
    Passed,
    Unchanged,
    Unusable,
    Verified,
    Withheld,
    doubt_about,
    gaps_in,
    untested_lines,
)
from caveman_refactor.edit.task import Step, Task
from caveman_refactor.errors import EndpointError, explain
from caveman_refactor.result import PROVEN_WITH_DISSENT, Check, Edited, Result, Status, failing_syntax, status_after
from indexer.errors import InvalidSyntax
from indexer.index.testing import is_test
from verifiers.report import Proof, Verdict, counted

_NO_PROOF = Proof("unproven", "no edit has passed the checks")


def conclude(task: Task, steps: Sequence[Step], outcome: Outcome, is_sandboxed: bool) -> Result:
    status, message = _headline(task.id, outcome)
    account = sum((step.account() for step in steps), task.account())
    is_to_prove = task.is_to_prove or any(step.is_to_prove for step in steps)
    last = outcome.last if isinstance(outcome, Abandoned) else outcome
    edit = None if isinstance(last, Unusable | Abandoned | None) else last.edit
    verdict = last.verdict if isinstance(last, Verified) else Verdict({})
    missed = untested_lines(edit, verdict) if edit else []
    shown = None if isinstance(last, Unchanged) else edit
    changed = [spliced for spliced in shown.splices if spliced not in shown.idle] if shown else []
    notes = [*(edit.notes if edit else ()), *account.notes]
    by_file = {path: tuple(sorted(line for place, line in missed if place == path)) for path, _ in missed}
    return Result(
        id=task.id,
        target=task.job.typed,
        status=status,
        message=message,
        rounds=account.rounds,
        usage=account.usage,
        diff=shown.diff if shown else "",
        diff_ratio=max(shown.ratios) if shown else 0.0,
        checks=checks_of(last),
        evidence="untested" if verdict.failure else verdict.evidence,
        untested_lines=by_file.get(edit.paths[0], ()) if edit else (),
        untested_by_file=by_file,
        doubt=doubt_about(last.edit, verdict) if isinstance(last, Withheld | Passed) else "",
        unchecked=tuple(gaps_in(last.edit, verdict)) if isinstance(last, Withheld | Passed) else (),
        still_failing=verdict.still_failing,
        edited=tuple(Edited(s.old.address, is_test(s.old.path)) for s in changed),
        unresolved=tuple(account.unresolved),
        notes=tuple(notes),
        errors=tuple(account.errors),
        sandbox=is_sandboxed,
        proof=_with_dissent(verdict.proof or _NO_PROOF, edit.proposal.dissenting if edit else ())
        if is_to_prove
        else None,
        _endpoint_failed=isinstance(outcome, Errored) and isinstance(outcome.error, EndpointError),
    )


def checks_of(outcome: Outcome | None) -> tuple[Check, ...]:
    if isinstance(outcome, Verified):
        return tuple(Check(name, report.outcome, report.detail) for name, report in outcome.verdict.reports.items())
    if isinstance(outcome, Unusable) and isinstance(outcome.error, InvalidSyntax):
        return failing_syntax(outcome.reason)
    return ()


def _with_dissent(proof: Proof, tests: Sequence[str]) -> Proof:
    """A test that disagrees may be the one that is right, so `proven` never stands without it."""
    if proof.outcome != "proven" or not tests:
        return proof
    return replace(
        proof, detail=f"{proof.detail}; but the edit fails {', '.join(tests)}, set aside", dissenting=tuple(tests)
    )


def _headline(id: str, outcome: Outcome) -> tuple[Status, str]:
    match outcome:
        case Passed(edit, verdict, is_written):
            skipped = [f"{name} skipped" for name, report in verdict.reports.items() if report.outcome == "skipped"]
            standing = [verdict.evidence, *skipped, *(["unchecked"] if verdict.gaps else [])]
            proven = PROVEN_WITH_DISSENT if edit.proposal.dissenting else "proven"
            what = f"{_what(edit)} ({'; '.join([proven, *standing] if verdict.proof else standing)})."
            return ("applied", f"Changed {what}") if is_written else ("proposed", f"Would change {what}")
        case Unchanged(edit):
            return "unchanged", f"The reply leaves {edit.splices[0].old.title} as it is."
        case Held(_, objection):
            return "held", f"{objection} To verify and apply it: caveman apply {id}"
        case Withheld(lack="checks", objection=objection):
            return "held", f"{objection} To apply it unchecked: caveman apply {id}"
        case Withheld(objection=objection):
            return "held", f"{objection} To apply it as it is: caveman apply {id}"
        case Unusable() | Failed():
            return "rejected", outcome.explanation
        case Abandoned(reason):
            return "rejected", reason
        case Errored(error):
            return status_after(error), explain(error)


def _what(edit: Edit) -> str:
    first, *others = [s.new for s in edit.code if s not in edit.idle] or [edit.code[0].new]
    what = first.path if first.kind == "file" else f"{first.name} in {first.path}"
    kinds = {other.kind for other in others}
    noun = kinds.pop() if kinds in ({"file"}, {"function"}) else "definition"
    what = f"{what} and {counted(len(others), f'more {noun}')}" if others else what
    return f"{what}, with tests in {', '.join(dict.fromkeys(s.new.path for s in edit.tests))}" if edit.tests else what
