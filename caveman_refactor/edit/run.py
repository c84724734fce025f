"""The path of every change: reply, splice, format, gate, checks, backup and write."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from caveman_refactor.edit import gate
from caveman_refactor.edit.candidates import candidate_of
from caveman_refactor.edit.conclusion import conclude
from caveman_refactor.edit.edit import Edit, diff_of
from caveman_refactor.edit.format import formatted
from caveman_refactor.edit.orphans import without_orphans
from caveman_refactor.edit.outcomes import (
    Abandoned,
    Consent,
    Errored,
    Failed,
    Held,
    Outcome,
    Passed,
    Unchanged,
    Unusable,
    Withheld,
)
from caveman_refactor.edit.permissions import allowed_by, open_to_question
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import GaveUp, Step, Task
from caveman_refactor.errors import EXPECTED, Conflict
from caveman_refactor.job import Proposal
from caveman_refactor.result import Result
from caveman_refactor.store.writer import SavedMeanwhile
from indexer.errors import Outdated, SourceError, UnusableCode
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.splice.parts import Splice, splice
from verifiers.sandbox.runner import Stopped

_TRIES_AMID_SAVES = 4


def run(session: Session, task: Task, steps: Sequence[Step] = ()) -> Result:
    """Try the task's proposals, each with what the steps add to it, until one lands or there is no other."""
    session.journal.begin(task.id, session.batch, task.job)
    proposal, outcome = None, None
    try:
        for step in steps:
            step.start()
        while outcome is None or _tries_again(task, steps, outcome):
            try:
                proposal = task.propose()
                for step in steps:
                    proposal = step.extend(proposal)
                outcome = _attempt(session, task, proposal)
            except UnusableCode as error:
                outcome = Unusable(error)
    except GaveUp as reason:
        outcome = Abandoned(str(reason), outcome)
    except Stopped:
        if not session.command.observer.is_cancelled:
            raise  # the whole command is ending, and its journal with it
        outcome = Errored(Stopped("The run was cancelled, and its edit was not written."))
    except EXPECTED as error:
        outcome = Errored(error)
    result = session.command.redactor.within(conclude(task, steps, outcome, session.verifier.is_sandboxed))
    required = session.verifier.context.settings.required_tests
    session.journal.finish(result, proposal and replace(proposal, required_tests=required))
    return result


def _tries_again(task: Task, steps: Sequence[Step], outcome: Outcome) -> bool:
    """Tell the last step first. The task hears only what no step has dealt with."""
    for step in reversed(steps):
        if not (passed_on := step.hear(outcome)):
            return True
        outcome = passed_on
    return task.tries_again(outcome)


def _attempt(session: Session, task: Task, proposal: Proposal) -> Outcome:
    """Splice, format and gate a proposal, and queue it for the checks. None of it runs before the gate."""
    permits = open_to_question(proposal.allow, task.job.instruction)

    def as_seen(path: str) -> Source:
        return proposal.seen.get(path) or session.destination.read(path)

    try:
        edit = _splice_and_format(session, proposal, permits, as_seen)
    except Outdated as name:
        raise Conflict(f"{name} has been changed since run {task.id}, and your version stays.") from None
    if edit.changes_nothing:
        return Unchanged(edit)
    losses = "" if session.options.is_reviewed else _losses_not_allowed(session, edit, as_seen)
    if losses and not session.person_approves(losses, diff_of(edit.code)):
        return Held(edit, losses)
    if task.is_gated and (objection := gate.objection(session, edit)):
        return Held(edit, objection)
    entry = _Entry(task.id, permits, edit, Consent.given(session.options.yes, proposal.allow))
    # Changes in one language that wait together share their checks. Behaviour and proof are for one at a time.
    is_alone = proposal.preserve or proposal.prove or proposal.tests
    group = entry if is_alone else session.codebase.language_or_none(edit.checked[0].old.path)
    while True:
        outcome = session.queue.submit(entry, group, partial(_settle, session))  # on the checks' thread
        match outcome:
            case Withheld(verified, _, "checks", objection) if session.person_approves(objection, verified.diff):
                entry = replace(entry, consent=replace(entry.consent, to_gaps=True))
            case Withheld(verified, _, "a yes", objection) if session.approves(objection, verified.diff):
                entry = replace(entry, consent=replace(entry.consent, to_rewritten_tests=True))
            case _:
                return outcome


def _losses_not_allowed(session: Session, edit: Edit, read: Callable[[str], Source]) -> str:
    """Say what the edit loses that --allow does not cover. Each loss has a note, so most edits need no second look."""
    if not any(spliced.notes for spliced in edit.splices):
        return ""
    try:
        careful = _splice_and_format(session, edit.proposal, allowed_by(edit.proposal.allow), read)
    except UnusableCode as refusal:
        return " ".join([*(note for spliced in edit.splices for note in spliced.notes), refusal.advice])
    if careful.files == edit.files:
        return ""
    return " ".join([*(note for note in edit.notes if note not in careful.notes), "That needs a yes, or --allow."])


def _splice_and_format(session: Session, proposal: Proposal, permits: Permits, read: Callable[[str], Source]) -> Edit:
    """Each part goes on top of those before it."""
    codebase, sources, splices = session.codebase, dict[str, Source](), list[Splice]()
    for part in proposal.all_parts:
        path = part.target.path
        spliced = splice(codebase, sources.get(path) or read(path), part, permits)
        if proposal.finder or session.verifier.lints(path):
            spliced = without_orphans(session.command, spliced)
        splices.append(formatted(codebase, spliced, session.verifier.format))
        sources[path] = splices[-1].after
    return Edit(proposal, splices, gate.ratios(codebase, splices[: len(proposal.parts)]))


@dataclass(frozen=True, eq=False)
class _Entry:
    """A change that has passed the gate, and waits for its checks."""

    run: str
    permits: Permits
    edit: Edit  # in the files as its author saw them
    consent: Consent


def _settle(session: Session, entries: Sequence[_Entry]) -> dict[_Entry, Outcome]:
    """Start again if the user saves a file during the checks, so that only what was verified is ever written."""
    for tries in range(_TRIES_AMID_SAVES):
        # After a first miss, other runs are kept from landing in between once more.
        lock = session.writer.lock() if tries else nullcontext()
        try:
            with lock:
                return _verify_and_land(session, entries)
        except SavedMeanwhile:
            continue
    busy = "Files kept changing while the edit was checked. Try `caveman apply {}`."
    return {entry: Errored(Conflict(busy.format(entry.run)), entry.edit) for entry in entries}


def _verify_and_land(session: Session, entries: Sequence[_Entry]) -> dict[_Entry, Outcome]:
    """Judge the entries as one change. Several that fail get no answer, and the queue tries each half again."""
    session.verifier.look()
    edits, outcomes = _against_the_present(session, entries)
    if not edits:
        return outcomes
    candidate, regions = candidate_of(session.codebase, list(edits.values()), session.destination)
    verdict, required = session.verifier.verify(candidate), session.settings.require
    verdicts = {entry: verdict.narrowed(share) for entry, share in zip(edits, regions, strict=True)}
    failures = {
        entry: Failed.if_so(edit, verdicts[entry], required)
        or Withheld.if_so(edit, verdicts[entry], candidate.cases, entry.consent)
        for entry, edit in edits.items()
    }
    if any(failures.values()):
        return outcomes | {entry: failure for entry, failure in failures.items() if failure and len(edits) == 1}
    session.destination.land(candidate.change, verdict, {entry.run: edit for entry, edit in edits.items()})
    return outcomes | {entry: Passed(edits[entry], verdicts[entry], session.destination.is_disk) for entry in edits}


def _against_the_present(
    session: Session, entries: Sequence[_Entry]
) -> tuple[dict[_Entry, Edit], dict[_Entry, Outcome]]:
    """Each change in the files as they now stand, on top of those before it; or why it no longer fits."""
    sources, edits, misfits = dict[str, Source](), dict[_Entry, Edit](), dict[_Entry, Outcome]()

    def read(path: str) -> Source:
        return sources.get(path) or session.destination.read(path)

    for entry in entries:
        edit, kept = entry.edit, f"The edit is kept as run {entry.run}."
        try:
            if any(read(path) != before for path, (before, _) in edit.files.items()):
                edit = _splice_and_format(session, edit.proposal, entry.permits, read)
                edit.refuse_losses_since(entry.edit)
        except SourceError as error:
            misfits[entry] = Errored(Conflict(f"The file was saved meanwhile. {error} {kept}"), entry.edit)
        except Outdated as name:
            conflict = Conflict(f"{name} has been changed meanwhile, and your version stays. {kept}")
            misfits[entry] = Errored(conflict, entry.edit)
        except UnusableCode as error:
            misfits[entry] = Unusable(error)
        else:
            edits[entry] = edit
            sources |= {path: after for path, (_, after) in edit.files.items()}
    return edits, misfits
