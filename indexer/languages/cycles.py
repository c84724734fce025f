"""Refuse a move that closes an import cycle, in any language."""

from collections.abc import Callable, Iterable, Sequence

from indexer.errors import Refused


class CycleWatch:
    def __init__(self, loaded_by: Callable[[str], set[str]], paths: Iterable[str], old: str, new: str) -> None:
        """Note what these files load before code moves from `old` to `new`. `loaded_by` gives that as it then is."""
        self._loaded_by, self._old, self._new = loaded_by, old, new
        self._before = {path: loaded_by(path) for path in (old, new, *paths)}
        self._were_mutual = self._are_mutual()
        self._in_a_cycle = {path for path in self._before if self._chain(path, path)}

    def refuse_new_cycle(self, needed: Sequence[str], can_come_along: bool = True) -> None:
        """Refuse, and name what the moved code has `needed` of its old file.

        Where there was a cycle already, only the checks can tell whether the files still load.
        """
        way_out = "To move all that it needs there too, add --along." if can_come_along else "Not all of that can move."
        advice = f"The moved code needs {', '.join(needed)}. {way_out}" if needed else "Choose another file."
        if self._are_mutual() and not self._were_mutual:
            raise Refused(f"{self._old} and {self._new} would import each other, in a cycle. {advice}")
        excused = self._in_a_cycle | ({self._new} if self._old in self._in_a_cycle else set())
        for path in sorted(self._before.keys() - excused):
            for added in sorted(self._loaded_by(path) - self._before[path]):
                if chain := self._chain(added, path):
                    raise Refused(f"The move would make an import cycle: {' -> '.join([path, *chain])}. {advice}")

    def _are_mutual(self) -> bool:
        return self._old in self._loaded_by(self._new) and self._new in self._loaded_by(self._old)

    def _chain(self, start: str, goal: str) -> list[str]:
        """Return the shortest chain of imports from one file to another, with both. Empty if there is none."""
        chains, seen = [[start]], {start}
        for chain in chains:
            for path in sorted(self._loaded_by(chain[-1])):
                if path == goal:
                    return [*chain, goal]
                if path not in seen:
                    seen.add(path)
                    chains.append([*chain, path])
        return []
