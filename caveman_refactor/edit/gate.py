"""The two things that need a yes before an edit's code is run: what it loses, and how much it rewrites."""

from caveman_refactor.config.settings import Settings
from caveman_refactor.edit.edit import Edit, diff_of
from caveman_refactor.edit.permissions import allowed_by
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.splicing import make_edit
from indexer.errors import UnusableCode


def objection_to_losses(session: Session, edit: Edit) -> str:
    """Say what the edit loses that neither --allow nor a person has permitted. Empty if it may go on."""
    losses = "" if session.options.is_reviewed else _losses_not_allowed(session, edit)
    return "" if not losses or session.person_approves(losses, diff_of(edit.code)) else losses


def objection_to_size(session: Session, edit: Edit) -> str:
    """Say how the edit is too large, unless that is approved. Empty if it may go on."""
    limit = session.settings.max_diff
    lets_small_ones_by = limit >= Settings().max_diff  # whoever lowers the gate wants to see small edits too
    too_large = []
    for spliced, size in zip(edit.code, edit.sizes, strict=True):
        if size.ratio > limit and not (lets_small_ones_by and size.is_small):
            too_large.append((size.ratio, spliced.old.title))
    if not too_large:
        return ""
    ratio, title = max(too_large)
    objection = f"The edit changes {ratio:.0%} of {title}, over the gate of {limit:.0%}."
    return "" if session.yes_or_person_approves(objection, diff_of(edit.code)) else objection


def _losses_not_allowed(session: Session, edit: Edit) -> str:
    """Splice the edit again with only --allow in force, and say what that changes."""
    notes = [note for spliced in edit.splices for note in spliced.notes]
    if not notes:  # each loss has one
        return ""
    originals = {path: before for path, (before, _) in edit.files.items()}
    try:
        careful = make_edit(session, edit.proposal, allowed_by(edit.proposal.allow), originals)
    except UnusableCode as refusal:
        return " ".join([*notes, refusal.advice])
    if careful.files == edit.files:
        return ""
    return " ".join([*(note for note in edit.notes if note not in careful.notes), "That needs a yes, or --allow."])
