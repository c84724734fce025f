"""A change as it stands in its files."""

from collections.abc import Sequence
from dataclasses import dataclass

from caveman_refactor.change import Change
from caveman_refactor.edit.diffs import patch_text
from indexer.codebase import Codebase
from indexer.errors import UnusableCode
from indexer.source import Source
from indexer.splice.parts import Splice, ends, notes_on
from verifiers.candidate import Candidate, Files, Region


@dataclass(frozen=True)
class Edit:
    change: Change
    splices: Sequence[Splice]  # one for each part
    ratios: Sequence[float]  # how much each of them changes, for the gate

    @property
    def files(self) -> dict[str, tuple[Source, Source]]:
        """Each before and after."""
        return ends(self.splices)

    @property
    def paths(self) -> list[str]:
        return list(self.files)

    @property
    def changes_nothing(self) -> bool:
        return all(before.text == after.text for before, after in self.files.values())

    @property
    def diff(self) -> str:
        return "".join(patch_text(before, after) for before, after in self.files.values())

    @property
    def notes(self) -> list[str]:
        return notes_on(self.change.parts, self.splices)

    def refuse_losses_since(self, earlier: "Edit") -> None:
        """A helper that could be placed at first is left out once its name is taken."""
        for now, then in zip(self.splices, earlier.splices, strict=True):
            for text in now.left_out.keys() - then.left_out.keys():
                raise UnusableCode(f"Another edit has taken a name meanwhile; choose another. {now.left_out[text]}")


def candidate_of(codebase: Codebase, edits: Sequence[Edit], unwritten: Files) -> tuple[Candidate, list[range]]:
    """Edits that build on each other as one candidate, and for each of them which regions are its own."""
    files = ends(spliced for edit in edits for spliced in edit.splices)
    regions, shares = list[Region](), []
    for edit in edits:
        shares.append(range(len(regions), len(regions) + len(edit.splices)))
        regions += [_region(codebase, spliced, *files[spliced.old.path]) for spliced in edit.splices]
    before = {path: first.data for path, (first, _) in files.items()}
    after = {path: last.data for path, (_, last) in files.items()}
    renames = tuple(rename for edit in edits for rename in edit.change.renames)
    return Candidate({**unwritten, **before}, {**unwritten, **after}, tuple(regions), renames), shares


def _region(codebase: Codebase, spliced: Splice, first: Source, last: Source) -> Region:
    old, new = codebase.find_again(first, spliced.old), codebase.find_again(last, spliced.new)
    assert old and new, "targets that overlap are never in flight together"
    helpers = tuple(name for helper in spliced.helpers for name in helper.names if name != new.short_name)
    return Region(new.path, new.name, new.kind, range(0) if old.is_new else old.lines, new.lines, helpers)
