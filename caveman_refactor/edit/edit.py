"""A change as it stands in its files."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import diff_bytes, unified_diff

from caveman_refactor.edit.size import Size
from caveman_refactor.job import Proposal
from indexer.codebase import is_source
from indexer.source import Source
from indexer.splice.parts import Splice, ends, notes_on


@dataclass(frozen=True)
class Edit:
    proposal: Proposal
    splices: Sequence[Splice]  # one for each part, and then for each test
    sizes: Sequence[Size]  # one for each part

    @property
    def code(self) -> Sequence[Splice]:
        return self.splices[: len(self.proposal.parts)]

    @property
    def tests(self) -> Sequence[Splice]:
        return self.splices[len(self.proposal.parts) :]

    @property
    def checked(self) -> Sequence[Splice]:
        """The splices that evidence is about. Beside code, a file of data has none of its own."""
        return [spliced for spliced in self.code if is_source(spliced.old.path)] or self.code

    @property
    def idle(self) -> Sequence[Splice]:
        """The parts that the reply leaves as they are."""
        return [spliced for spliced in self.code if spliced.old.text == spliced.new.text and not spliced.additions]

    @property
    def files(self) -> dict[str, tuple[Source, Source]]:
        """Each file before and after."""
        return ends(self.splices)

    @property
    def paths(self) -> list[str]:
        return list(self.files)

    @property
    def changes_nothing(self) -> bool:
        """Whether the code stays as it is. Tests alone do not do what was asked."""
        return all(before.text == after.text for before, after in ends(self.code).values())

    @property
    def diff(self) -> str:
        return diff_of(self.splices)

    @property
    def notes(self) -> list[str]:
        return notes_on(self.proposal.all_parts, self.splices)


def diff_of(splices: Sequence[Splice]) -> str:
    diffs = []
    for before, after in ends(splices).values():
        encoding = before.encoding.removesuffix("-sig")  # the mark is part of the first line
        diffs.append(patch_between(before, after).decode(encoding, "replace"))
    return "".join(diffs)


def patch_between(before: Source, after: Source) -> bytes:
    """Make a unified diff that `git apply` takes, byte for byte."""
    path = before.path
    name = (f"{path}\t" if " " in path else path).encode()  # git's way to end a name with a space in it
    old, new = io.BytesIO(before.data).readlines(), io.BytesIO(after.data).readlines()
    lines = diff_bytes(unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
