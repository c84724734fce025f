"""What the checks ask of the project's index."""

from collections.abc import Collection
from typing import Protocol


class Reach(Protocol):
    def out_of_reach(self, paths: Collection[str]) -> frozenset[str]:
        """List the files from which no chain of imports leads to any of these."""

    def possible_users(self, path: str, name: str) -> list[str]:
        """List the files that can import this definition, or with no name its module, and that mention it."""

    def tests_reaching(self, paths: Collection[str]) -> set[str]:
        """List the files that are named like tests, and can import any of these."""

    def unindexed(self, paths: Collection[str]) -> set[str]:
        """List those whose own imports are unknown, as they are linked, hidden or ignored."""

    def forget(self) -> None:
        """Drop what is known, as source files have changed."""
