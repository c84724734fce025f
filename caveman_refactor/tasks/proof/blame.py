"""Whether a failure is the fault of some of a change's tests."""

from collections.abc import Sequence

from caveman_refactor.edit.edit import Edit
from caveman_refactor.edit.outcomes import Failed, Verified
from caveman_refactor.tasks.proof.offers import holds
from indexer.codebase import Codebase
from indexer.source.lines import hunks
from indexer.splice.parts import Part
from verifiers.report import CaseResult, Place


def results_for(parts: Sequence[Part], outcome: Verified) -> list[CaseResult]:
    return [result for result in outcome.verdict.case_results if any(holds(part, result.case) for part in parts)]


def lies_in(codebase: Codebase, parts: Sequence[Part], failed: Failed) -> bool:
    """Tell whether all that a checker or linter has found is in lines that these parts wrote."""
    places = [fault.places[0] if fault.places and not fault.test else None for fault in failed.diagnostics]
    parts_at = [place and _part_at(codebase, failed.edit, place) for place in places]
    return all(parts_at) and any(part in parts for part in parts_at)


def _part_at(codebase: Codebase, edit: Edit, place: Place) -> Part | None:
    """Find the test part that wrote a line. An import or a helper counts for the last test of its file."""
    in_file = [(p, s) for p, s in zip(edit.proposal.tests, edit.tests, strict=True) if p.target.path == place.path]
    if not in_file:
        return None
    before, after = edit.files[place.path]
    for part, spliced in in_file:
        if (now := codebase.find_again(after, spliced.new)) and place.line in now.lines:
            return part
    return in_file[-1][0] if any(place.line - 1 in hunk.new for hunk in hunks(before.lines, after.lines)) else None
