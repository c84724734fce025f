"""The story of every edit, from top to bottom: propose, splice, gate, verify, land, and try again."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from caveman_refactor.config.options import UNCHECKED
from caveman_refactor.edit import gate
from caveman_refactor.edit.acceptance import Consent, failure_of, hold_on
from caveman_refactor.edit.candidates import candidate_of
from caveman_refactor.edit.conclusion import conclude
from caveman_refactor.edit.edit import Edit
from caveman_refactor.edit.outcomes import (
    Abandoned,
    Errored,
    HeldAtGate,
    HeldByVerdict,
    Outcome,
    Passed,
    Unchanged,
    Unusable,
)
from caveman_refactor.edit.permissions import open_to_question
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.splicing import make_edit, rebased
from caveman_refactor.edit.task import GaveUp, Step, Task
from caveman_refactor.errors import EXPECTED, Conflict
from caveman_refactor.job import Proposal
from caveman_refactor.result import Result
from caveman_refactor.store.writer import SavedMeanwhile
from indexer.errors import Outdated, SourceError, UnusableCode
from indexer.languages.permits import Permits
from indexer.source import Source
from verifiers.sandbox.runner import Stopped

_TRIES_AMID_SAVES = 4


@dataclass(frozen=True, eq=False)
class _Entry:
    """An edit that has passed the gate, and waits for its checks."""

    run: str
    permits: Permits
    edit: Edit  # in the files as its author saw them
    consent: Consent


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
                proposal = replace(proposal, required_tests=session.named_tests or proposal.required_tests)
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
    session.journal.finish(result, task.job, proposal)
    return result


def _attempt(session: Session, task: Task, proposal: Proposal) -> Outcome:
    """Splice a proposal into its files in memory, and take it through the gate. None of its code runs before that."""
    permits = open_to_question(proposal.allow, task.job.instruction)
    try:
        with session.command.stopwatch.stage("splice"):
            edit = make_edit(session, proposal, permits, proposal.seen)
    except Outdated as name:
        raise Conflict(f"{name} has been changed since run {task.id}, and your version stays.") from None
    if edit.changes_nothing:
        return Unchanged(edit)
    if objection := gate.objection_to_losses(session, edit):
        return HeldAtGate(edit, objection)
    if not proposal.is_mechanical and (objection := gate.objection_to_size(session, edit)):
        return HeldAtGate(edit, objection)
    yes = session.options.yes
    consent = Consent(to_gaps=UNCHECKED in proposal.allow, to_an_untested_small_model=yes, to_questions=yes)
    return _queue(session, _Entry(task.id, permits, edit, consent))


def _queue(session: Session, entry: _Entry) -> Outcome:
    """Wait for the checks. If they hold the edit for something that the user then approves, queue it again."""
    proposal = entry.edit.proposal
    # Edits in one language that wait together share their checks. Behaviour and proof are for one at a time.
    is_alone = proposal.preserve or proposal.prove or proposal.tests
    group = entry if is_alone else session.codebase.language_or_none(entry.edit.checked[0].old.path)
    outcome = session.queue.submit(entry, group, partial(_settle, session))  # all below runs on the checks' thread
    match outcome:
        case HeldByVerdict(edit, lack="checks", objection=objection) if session.person_approves(objection, edit.diff):
            return _queue(session, replace(entry, consent=replace(entry.consent, to_gaps=True)))
        case HeldByVerdict(edit, lack="a yes", objection=why) if session.yes_or_person_approves(why, edit.diff):
            return _queue(session, replace(entry, consent=replace(entry.consent, to_questions=True)))
    return outcome


def _settle(session: Session, entries: Sequence[_Entry]) -> dict[_Entry, Outcome]:
    """Verify and land the entries on the files as they are now, and start again if one is saved meanwhile."""
    for tries in range(_TRIES_AMID_SAVES):
        # After a first miss, other runs are kept from landing in between once more.
        with suppress(SavedMeanwhile), session.writer.lock() if tries else nullcontext():
            session.verifier.look()  # at the project's files as they are now
            edits, misfits = _rebase(session, entries)
            if not edits:
                return misfits
            return misfits | _verify_and_land(session, edits)
    busy = "Files kept changing while the edit was checked. Try `caveman apply {}`."
    return {entry: Errored(Conflict(busy.format(entry.run)), entry.edit) for entry in entries}


def _rebase(session: Session, entries: Sequence[_Entry]) -> tuple[dict[_Entry, Edit], dict[_Entry, Outcome]]:
    """Put each edit on top of those before it. Returns the edits, and the outcomes of those that no longer fit."""
    sources, edits, misfits = dict[str, Source](), dict[_Entry, Edit](), dict[_Entry, Outcome]()
    for entry in entries:
        kept = f"The edit is kept as run {entry.run}."
        try:
            edits[entry] = rebased(session, entry.edit, entry.permits, sources)
        except SourceError as error:
            misfits[entry] = Errored(Conflict(f"The file was saved meanwhile. {error} {kept}"), entry.edit)
        except Outdated as name:
            conflict = Conflict(f"{name} has been changed meanwhile, and your version stays. {kept}")
            misfits[entry] = Errored(conflict, entry.edit)
        except UnusableCode as error:
            misfits[entry] = Unusable(error)
        else:
            sources |= {path: after for path, (_, after) in edits[entry].files.items()}
    return edits, misfits


def _verify_and_land(session: Session, edits: dict[_Entry, Edit]) -> dict[_Entry, Outcome]:
    """Verify the edits as one change, and land it if the verdict is enough for each of them."""
    candidate, regions_of_each = candidate_of(session.codebase, list(edits.values()), session.destination)
    verdict, passed = session.verifier.verify(candidate), dict[_Entry, Outcome]()
    for (entry, edit), regions in zip(edits.items(), regions_of_each, strict=True):
        own = verdict.narrowed(regions)
        obstacle = failure_of(edit, own, session.settings.require) or hold_on(edit, own, candidate.cases, entry.consent)
        if obstacle:
            return {entry: obstacle} if len(edits) == 1 else {}  # without an answer, the queue tries each half
        passed[entry] = Passed(edit, own, is_written=not session.options.dry_run)
    with session.command.stopwatch.stage("write"):
        session.destination.land(candidate.change, verdict, {entry.run: edit for entry, edit in edits.items()})
    return passed


def _tries_again(task: Task, steps: Sequence[Step], outcome: Outcome) -> bool:
    """Hand the outcome back, to the last step first. The task gets only what no step has dealt with."""
    for step in reversed(steps):
        if (passed_on := step.handle(outcome)) is None:
            return True  # the step has dealt with it
        outcome = passed_on
    return task.tries_again(outcome)
