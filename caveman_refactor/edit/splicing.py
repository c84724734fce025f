"""From a proposal to an edit: its code in its files, laid out as the project would."""

from collections.abc import Mapping

from caveman_refactor.edit.edit import Edit
from caveman_refactor.edit.format import formatted
from caveman_refactor.edit.orphans import without_orphans
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.size import size_of
from caveman_refactor.job import Proposal
from indexer.errors import UnusableCode
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.splice.parts import Splice, splice


def make_edit(session: Session, proposal: Proposal, permits: Permits, sources: Mapping[str, Source]) -> Edit:
    """Splice and format each part on top of those before it. `sources` stand in for the destination's files."""
    codebase, latest, splices = session.codebase, dict(sources), list[Splice]()
    formatter = session.formatter({*(part.target.path for part in proposal.all_parts), *session.destination.unwritten})
    for part in proposal.all_parts:
        path = part.target.path
        source = latest.get(path) or session.destination.read(path)
        spliced = splice(codebase, source, part, permits, is_by_a_model=not proposal.is_mechanical)
        if proposal.finder or session.verifier.lints(path):
            spliced = without_orphans(session.command, spliced)
        spliced = formatted(codebase, spliced, formatter)
        splices.append(spliced)
        latest[path] = spliced.after
    return Edit(proposal, splices, [size_of(codebase, spliced) for spliced in splices[: len(proposal.parts)]])


def rebased(session: Session, edit: Edit, permits: Permits, sources: Mapping[str, Source]) -> Edit:
    """Make an edit again if its files have changed since. Raises SourceError, Outdated or UnusableCode."""
    present = {path: sources.get(path) or session.destination.read(path) for path in edit.files}
    if all(present[path] == before for path, (before, _) in edit.files.items()):
        return edit
    again = make_edit(session, edit.proposal, permits, present)
    for now, then in zip(again.splices, edit.splices, strict=True):
        # A helper that could be placed at first is left out once its name is taken.
        for text in now.left_out.keys() - then.left_out.keys():
            raise UnusableCode(f"Another edit has taken a name meanwhile; choose another. {now.left_out[text]}")
    return again
