"""The index as the checks see it: not built until one needs it, and asked again only after files have changed."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from caveman_refactor.project.command import Command
from indexer.codebase import family_of
from indexer.index.testing import is_test

if TYPE_CHECKING:
    from indexer.index.database import Index


class IndexReach:
    def __init__(self, command: Command, is_loose: bool) -> None:
        self._command, self._is_loose = command, is_loose
        self._answers: dict[frozenset[str], frozenset[str]] = {}
        self._is_fresh = False

    def out_of_reach(self, paths: Collection[str]) -> frozenset[str]:
        key = frozenset(paths)
        if key not in self._answers:
            self._answers[key] = self._index.out_of_reach(paths)
        return self._answers[key]

    def possible_users(self, path: str, name: str) -> list[str]:
        if self._is_loose:
            return []
        return self._index.possible_users(path, name)

    def tests_reaching(self, paths: Collection[str]) -> set[str]:
        out, families = self.out_of_reach(paths), set(map(family_of, paths))
        return {path for path in self._command.index.paths() - out if is_test(path) and family_of(path) in families}

    def unindexed(self, paths: Collection[str]) -> set[str]:
        return set(paths) - self._command.index.paths()

    def forget(self) -> None:
        self._answers.clear()
        self._is_fresh = False

    @property
    def _index(self) -> "Index":
        if not self._is_fresh:
            self._command.index.refresh()
            self._is_fresh = True
        return self._command.index
