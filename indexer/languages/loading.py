"""What a refactor does to the loading of files, in any language: cycles that it closes, and files that it drops."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from indexer.errors import Refused


class Loader(Protocol):
    """The project's files, as they are at the time of asking."""

    def loaded_by(self, path: str) -> set[str]:
        """List the project's files that one imports while it loads."""

    def first_effect(self, path: str) -> int:
        """Return the first line at which loading a file does more than define names, or else 0."""


class LoadWatch:
    def __init__(self, loader: Loader, paths: Iterable[str]) -> None:
        """Note what these files load, before they are changed."""
        self._loader = loader
        self._before = {path: loader.loaded_by(path) for path in paths}
        self._reached = {path: set(self._chains(path)) for path in self._before}

    def refuse_new_cycle(self, old: str, new: str, needed: Sequence[str], can_come_along: bool = True) -> None:
        """Refuse a move from `old` to `new` that closes a cycle. The moved code has `needed` these names of the old.

        Where there was a cycle already, only the checks can tell whether the files still load.
        """
        way_out = "To move all that it needs there too, add --along." if can_come_along else "Not all of that can move."
        advice = f"The moved code needs {', '.join(needed)}. {way_out}" if needed else "Choose another file."
        were_mutual = old in self._before[new] and new in self._before[old]
        if not were_mutual and old in self._loader.loaded_by(new) and new in self._loader.loaded_by(old):
            raise Refused(f"{old} and {new} would import each other, in a cycle. {advice}")
        excused = {path for path, reached in self._reached.items() if path in reached}
        for path in sorted(self._before.keys() - excused - ({new} if old in excused else set())):
            if self._loader.loaded_by(path) - self._before[path] and (cycle := self._chains(path).get(path)):
                raise Refused(f"The move would make an import cycle: {' -> '.join(cycle)}. {advice}")

    def lost_effects(self) -> Iterator[str]:
        """Word, to follow "the edit", each file with effects that another no longer loads."""
        lost = dict[str, str]()
        for path, reached in self._reached.items():
            if self._before[path] - self._loader.loaded_by(path):
                lost = dict.fromkeys(reached - self._chains(path).keys() - {path}, path) | lost
        for dropped, path in sorted(lost.items()):
            if line := self._loader.first_effect(dropped):
                yield f"has {path} no longer load {dropped}, which does something as it loads, at line {line}"

    def _chains(self, start: str) -> dict[str, list[str]]:
        """Map each file that one comes to load to the shortest chain of imports that leads there."""
        chains, pending = dict[str, list[str]](), [[start]]
        for chain in pending:
            for path in sorted(self._loader.loaded_by(chain[-1]) - chains.keys()):
                chains[path] = [*chain, path]
                pending.append(chains[path])
        return chains
