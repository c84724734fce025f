"""The one model of a change. Every task ends in one: the checks judge it, and the writer lands it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class FileChange:
    """One file before and after. None stands for a file that is not there."""

    before: bytes | None
    after: bytes | None
    moved_from: str | None = None


# Both are by path from the project's root.
Change = Mapping[str, FileChange]
Files = Mapping[str, bytes | None]  # contents that stand in for those on disk


def old_files(change: Change) -> dict[str, bytes | None]:
    return {path: file.before for path, file in change.items()}


def new_files(change: Change) -> dict[str, bytes | None]:
    return {path: file.after for path, file in change.items()}
