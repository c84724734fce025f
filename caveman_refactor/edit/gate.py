"""What becomes of a piece of code, whoever wrote it. None of it runs before the gate."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from caveman_refactor.edit.diffs import diff_ratio
from caveman_refactor.edit.outcomes import preview, refused
from caveman_refactor.edit.queue import Candidate
from caveman_refactor.edit.session import Session
from caveman_refactor.result import Result
from indexer.model import Splice, UnusableCode
from indexer.source import Source
from indexer.splice.parts import Step, spliced
from verifiers.model import counted


def judge(session: Session, run: str, steps: Sequence[Step], read: Callable[[str], Source]) -> Result:
    """`read` gives each file as it was when the code was written. Raises Outdated if a step does not fit that."""
    project, first = session.project, steps[0].function
    try:
        splices = spliced(project.codebase, steps, read)
    except UnusableCode as error:
        return refused(error)
    if all(splice.after.text == splice.before.text for splice in splices):
        message = f"The reply leaves {first.name or first.path} as it is."
        return Result(status="unchanged", message=message, notes=splices[0].notes)
    held, most = preview(splices), max(splices, key=diff_ratio).old
    if held.diff_ratio > project.settings.max_diff and not session.choices.yes:
        share = f"{held.diff_ratio:.0%} of {most.name or most.path}, over the gate of {project.settings.max_diff:.0%}"
        held = replace(held, message=f"The edit changes {share}.")
        if not project.observer.approves(held):
            return replace(held, message=f"{held.message} To verify and apply it: caveman apply {run}")
    result = session.landing.submit(Candidate(run, steps, held.notes))
    if result.status == "conflict":
        return replace(held, status="conflict", message=result.message)
    if result.status == "rejected":
        return replace(result, notes=(*result.notes, *_advice(session, splices[0])))
    skipped = "".join(f"; {check.name} skipped" for check in result.checks if check.outcome == "skipped")
    verb = "Changed" if result.status == "applied" else "Would change"
    what = f"{first.name} in {first.path}" if first.name else first.path
    more = f" and {counted(len(steps) - 1, 'more function' if first.name else 'more file')}" * (len(steps) > 1)
    return replace(result, message=f"{verb} {what}{more} ({result.evidence}{skipped}).")


def _advice(session: Session, splice: Splice) -> list[str]:
    signature = session.project.codebase.signature
    could_help = splice.old.name and splice.old.path.endswith(".py") and not session.choices.callers
    if could_help and signature(splice.before, splice.old) != signature(splice.after, splice.new):
        return ["The edit changes the signature. To have its callers edited too, add --callers."]
    return []
