"""A change as it stands in its files."""

from collections.abc import Sequence
from dataclasses import dataclass

from caveman_refactor.edit.diffs import patch_text
from caveman_refactor.job import Proposal
from indexer.codebase import is_source
from indexer.errors import UnusableCode
from indexer.source import Source
from indexer.splice.parts import Splice, ends, notes_on


@dataclass(frozen=True)
class Edit:
    proposal: Proposal
    splices: Sequence[Splice]  # one for each part, and then for each test
    ratios: Sequence[float]  # how much each part changes, for the gate

    @property
    def code(self) -> Sequence[Splice]:
        return self.splices[: len(self.proposal.parts)]

    @property
    def tests(self) -> Sequence[Splice]:
        return self.splices[len(self.proposal.parts) :]

    @property
    def checked(self) -> Sequence[Splice]:
        """Those that evidence is about. Beside code, a file of data has none of its own."""
        return [spliced for spliced in self.code if is_source(spliced.old.path)] or self.code

    @property
    def idle(self) -> Sequence[Splice]:
        """The parts that the reply leaves as they are."""
        return [spliced for spliced in self.code if spliced.old.text == spliced.new.text and not spliced.additions]

    @property
    def files(self) -> dict[str, tuple[Source, Source]]:
        """Each before and after."""
        return ends(self.splices)

    @property
    def paths(self) -> list[str]:
        return list(self.files)

    @property
    def changes_nothing(self) -> bool:
        """Tests alone do not do what was asked."""
        return all(before.text == after.text for before, after in ends(self.code).values())

    @property
    def diff(self) -> str:
        return diff_of(self.splices)

    @property
    def notes(self) -> list[str]:
        return notes_on(self.proposal.all_parts, self.splices)

    def refuse_losses_since(self, earlier: "Edit") -> None:
        """A helper that could be placed at first is left out once its name is taken."""
        for now, then in zip(self.splices, earlier.splices, strict=True):
            for text in now.left_out.keys() - then.left_out.keys():
                raise UnusableCode(f"Another edit has taken a name meanwhile; choose another. {now.left_out[text]}")


def diff_of(splices: Sequence[Splice]) -> str:
    return "".join(patch_text(before, after) for before, after in ends(splices).values())
