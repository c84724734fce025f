"""From the outcome of a run to its result, which is built here and nowhere else."""

from collections.abc import Sequence
from dataclasses import replace

from caveman_refactor.edit.acceptance import doubt_about, gaps_in, untested_lines
from caveman_refactor.edit.edit import Edit
from caveman_refactor.edit.outcomes import (
    Abandoned,
    Errored,
    Failed,
    HeldAtGate,
    HeldByVerdict,
    Outcome,
    Passed,
    Unchanged,
    Unusable,
    Verified,
)
from caveman_refactor.edit.task import Step, Task
from caveman_refactor.errors import EndpointError, explain
from caveman_refactor.result import (
    PROVEN_WITH_DISSENT,
    REMEMBERED,
    Check,
    Edited,
    Result,
    Status,
    failing_syntax,
    status_after,
)
from indexer.errors import InvalidSyntax
from indexer.index.testing import is_test
from verifiers.report import Proof, counted


def conclude(task: Task, steps: Sequence[Step], outcome: Outcome, is_sandboxed: bool) -> Result:
    status, message = _headline(task.id, outcome)
    account = sum((step.account() for step in steps), task.account())
    last = outcome.last if isinstance(outcome, Abandoned) else outcome
    edit = None if isinstance(last, Unusable | Abandoned | None) else last.edit
    is_to_prove = task.is_to_prove or any(step.is_to_prove for step in steps)
    result = Result(
        id=task.id,
        target=task.job.typed,
        status=status,
        message=message,
        rounds=account.rounds,
        usage=account.usage,
        checks=checks_of(last),
        suspects=tuple(account.suspects),
        unresolved=tuple(account.unresolved),
        notes=(*(edit.notes if edit else ()), *account.notes),
        errors=tuple(account.errors),
        sandbox=is_sandboxed,
        proof=_proof_in(last) if is_to_prove else None,
        _endpoint_failed=isinstance(outcome, Errored) and isinstance(outcome.error, EndpointError),
    )
    if edit and not isinstance(last, Unchanged):
        changed = [spliced.old for spliced in edit.splices if spliced not in edit.idle]
        edited = tuple(Edited(target.address, is_test(target.path)) for target in changed)
        result = replace(result, diff=edit.diff, diff_ratio=max(size.ratio for size in edit.sizes), edited=edited)
    return _with_evidence(result, last) if isinstance(last, Verified) else result


def _with_evidence(result: Result, outcome: Verified) -> Result:
    edit, verdict = outcome.edit, outcome.verdict
    missed = untested_lines(edit, verdict)
    by_file = {path: tuple(sorted(line for place, line in missed if place == path)) for path, _ in missed}
    if not isinstance(outcome, Failed):
        result = replace(result, doubt=doubt_about(edit, verdict), unchecked=tuple(gaps_in(edit, verdict)))
    return replace(
        result,
        notes=(*result.notes, *([REMEMBERED] if verdict.is_remembered else ())),
        evidence="untested" if verdict.failure else verdict.evidence,
        untested_lines=by_file.get(edit.paths[0], ()),
        untested_by_file=by_file,
        still_failing=verdict.still_failing,
    )


def checks_of(outcome: Outcome | None) -> tuple[Check, ...]:
    if isinstance(outcome, Verified):
        return tuple(Check(name, report.outcome, report.detail) for name, report in outcome.verdict.reports.items())
    if isinstance(outcome, Unusable) and isinstance(outcome.error, InvalidSyntax):
        return failing_syntax(outcome.reason)
    return ()


def _proof_in(outcome: Outcome | None) -> Proof:
    if not (isinstance(outcome, Verified) and outcome.verdict.proof):
        return Proof("unproven", "no edit has passed the checks")
    proof, tests = outcome.verdict.proof, tuple(outcome.edit.proposal.dissenting)
    if proof.outcome != "proven" or not tests:
        return proof
    # A test that disagrees may be the one that is right, so `proven` never stands without it.
    return replace(proof, detail=f"{proof.detail}; but the edit fails {', '.join(tests)}, set aside", dissenting=tests)


def _headline(id: str, outcome: Outcome) -> tuple[Status, str]:
    match outcome:
        case Passed(edit, verdict, is_written):
            skipped = [f"{name} skipped" for name, report in verdict.reports.items() if report.outcome == "skipped"]
            qualifiers = [verdict.evidence, *skipped, *(["unchecked"] if verdict.gaps else [])]
            proven = PROVEN_WITH_DISSENT if edit.proposal.dissenting else "proven"
            what = f"{_what(edit)} ({'; '.join([proven, *qualifiers] if verdict.proof else qualifiers)})."
            return ("applied", f"Changed {what}") if is_written else ("proposed", f"Would change {what}")
        case Unchanged(edit):
            return "unchanged", f"The reply leaves {edit.splices[0].old.title} as it is."
        case HeldAtGate(_, objection):
            return "held", f"{objection} To verify and apply it: caveman apply {id}"
        case HeldByVerdict(lack="checks", objection=objection):
            return "held", f"{objection} To apply it unchecked: caveman apply {id}"
        case HeldByVerdict(objection=objection):
            return "held", f"{objection} To apply it as it is: caveman apply {id}"
        case Unusable() | Failed():
            return "rejected", outcome.explanation
        case Abandoned(reason):
            return "rejected", reason
        case Errored(error):
            return status_after(error), explain(error)


def _what(edit: Edit) -> str:
    first, *others = [spliced.new for spliced in edit.code if spliced not in edit.idle] or [edit.code[0].new]
    what = first.path if first.kind == "file" else f"{first.name} in {first.path}"
    if kinds := {other.kind for other in others}:
        noun = kinds.pop() if kinds in ({"file"}, {"function"}) else "definition"
        what += f" and {counted(len(others), f'more {noun}')}"
    if test_files := dict.fromkeys(spliced.new.path for spliced in edit.tests):
        what += f", with tests in {', '.join(test_files)}"
    return what
